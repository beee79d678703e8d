//! Decides which federates can save their state, and what each class saves.

use std::collections::HashSet;

use lfc_model::{Diagnostic, Hook, Reactor, Saving, Span, Type};
use lfc_program::{Federate, FederateId, Program};

use crate::split::connections::{Route, span_of};
use crate::split::instances::Tree;
use crate::split::placement::Placement;
use crate::split::reporter::Reporter;
use crate::split::returns;
use crate::split::wires::spelling;

const NOT_ASKED: &str = "it was built without the target property `checkpoints: true`";
const PORTABLE: &str = "a portable type, such as `f64`, `string`, `u8[]` or a `struct`";

/// Whether the source asks that the federate can save.
pub(crate) fn is_asked(program: &Program, id: FederateId) -> bool {
    program.settings.checkpoints || program.federates[id].is_exact()
}

/// Whether it asks that of a federate that uses the module.
pub(crate) fn is_asked_of_module(program: &Program, module: usize) -> bool {
    let uses = |federate: &Federate| federate.parts.iter().any(|it| it.module.index() == module);
    FederateId::all(&program.federates).any(|(id, it)| is_asked(program, id) && uses(it))
}

/// Whether a federate that saves uses the module.
pub(crate) fn is_in_module(program: &Program, module: usize) -> bool {
    let saving = program.federates.iter().filter(|it| it.obstacle_to_saving.is_none());
    saving.flat_map(|federate| &federate.parts).any(|part| part.module.index() == module)
}

/// `None` if there is nothing to save, and no hook.
pub(crate) fn of(reactor: &Reactor) -> Option<Saving> {
    let language = reactor.language?;
    let is_saved =
        |&index: &usize| language.saves(reactor.states[index].ty.as_ref(), has_hook(reactor));
    let find = |hook| reactor.methods.iter().position(|it| it.hook.is_some_and(|it| it.0 == hook));
    let saving = Saving {
        states: (0..reactor.states.len()).filter(is_saved).collect(),
        save: find(Hook::Save),
        restore: find(Hook::Restore),
    };
    (!saving.states.is_empty() || saving.has_hook()).then_some(saving)
}

fn has_hook(reactor: &Reactor) -> bool {
    reactor.methods.iter().any(|method| method.hook.is_some())
}

/// Something that a federate cannot save.
struct Obstacle {
    reason: String,
    span: Span,
    help: String,
}

pub(crate) fn set(
    tree: &Tree,
    placement: &Placement,
    routes: &[Route],
    program: &mut Program,
    reporter: &mut Reporter,
) {
    for id in (0..program.federates.len()).map(FederateId::new) {
        program.federates[id].obstacle_to_saving =
            (!is_asked(program, id)).then(|| NOT_ASKED.into());
    }
    check_physical_actions(tree, program, reporter);
    if reporter.succeeded().is_none() {
        return;
    }
    for (id, Obstacle { reason, span, help }) in obstacles(tree, routes, program) {
        let restart = returns::restart(tree, placement.roots[id.index()]);
        let diagnostic = match restart.filter(|_| !program.settings.checkpoints) {
            Some((_, restart)) => Diagnostic::warning("this federate's log grows without bound")
                .label(span, &reason)
                .label(restart, "so a restart replays the whole run"),
            None => Diagnostic::error("a checkpoint cannot hold this").label(span, &reason),
        };
        reporter.add(diagnostic.help(help));
        program.federates[id].obstacle_to_saving.get_or_insert(reason);
    }
}

fn obstacles(tree: &Tree, routes: &[Route], program: &Program) -> Vec<(FederateId, Obstacle)> {
    let (mut found, mut seen) = (vec![], HashSet::new());
    for id in tree.ids().filter(|&id| program.reactors[id].partition.is_some()) {
        let federate = program.federate_of(id);
        if is_asked(program, federate) && seen.insert((federate, tree.instance(id).class)) {
            found.extend(in_class(&tree.class(id).reactor).into_iter().map(|it| (federate, it)));
        }
    }
    for (connection, route) in program.connections.iter().zip(routes) {
        let federate = program.federate_of(program.ports[connection.to].reactor);
        let can_keep = connection.wire.is_some() || !connection.stored.encodings.is_empty();
        if is_asked(program, federate) && !connection.is_instant() && !can_keep {
            let reason = "the values that wait on a connection cannot be saved".into();
            let help = format!("give its ports {PORTABLE}");
            found.push((federate, Obstacle { reason, span: span_of(route), help }));
        }
    }
    found
}

fn in_class(reactor: &Reactor) -> Vec<Obstacle> {
    let Some(language) = reactor.language else { return vec![] };
    let obstacle = |name: &lfc_model::Text, ty: &Option<Type>, help| Obstacle {
        reason: match ty.as_ref().and_then(spelling) {
            Some(ty) => format!("`{}.{name}` is a `{ty}`, which cannot be saved", reactor.name),
            None => format!("`{}.{name}` has no type, so it cannot be saved", reactor.name),
        },
        span: name.span,
        help,
    };
    let has_hook = has_hook(reactor);
    let states =
        reactor.states.iter().filter(|it| !has_hook && !language.saves(it.ty.as_ref(), false));
    let states = states.map(|state| {
        let help = match language.saves(state.ty.as_ref(), true) {
            true => "it is saved once the reactor has a `@save` or a `@restore` method".into(),
            false => format!("give it {PORTABLE}, or add a `@save` or a `@restore` method"),
        };
        obstacle(&state.name, &state.ty, help)
    });
    let actions = reactor.actions.iter().filter(|it| language.stored_as(it.ty.as_ref()).is_empty());
    let actions = actions.map(|it| obstacle(&it.name, &it.ty, format!("give it {PORTABLE}")));
    states.chain(actions).collect()
}

/// No recovery can do without what came from outside.
fn check_physical_actions(tree: &Tree, program: &Program, reporter: &mut Reporter) {
    for action in program.actions.iter().filter(|it| it.physical && it.stored.encodings.is_empty())
    {
        if program.federates[program.federate_of(action.reactor)].is_exact() {
            let class = &tree.class(action.reactor).reactor;
            let name = &class.actions[action.member as usize - class.ports.len()].name;
            reporter.add(
                Diagnostic::error(
                    "`@restart(exact)` cannot log the values of this physical action",
                )
                .at(name.span)
                .help(format!("give it {PORTABLE}")),
            );
        }
    }
}
