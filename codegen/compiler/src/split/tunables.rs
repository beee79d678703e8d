//! Checks what is `@tunable`, and puts a physical action behind each channel of such an input. The
//! runtime then coordinates, records and recovers its events as it does any physical action's.

use lfc_model::{Diagnostic, Item, Span};
use lfc_program::{Action, Encoding, Member, Policy, Program, Stored, Time};

use crate::split::classes::Specialized;
use crate::split::instances::Tree;
use crate::split::placement::module_of;
use crate::split::reporter::Reporter;
use crate::split::wires::{Codecs, spelling};

/// Checks the types of a class's own tunables, and that it writes none of its children's.
pub(crate) fn check(class: &Specialized, classes: &[Specialized], reporter: &mut Reporter) {
    let reactor = &class.reactor;
    let ports = reactor.ports.iter().map(|it| (it.tunable, &it.ty));
    for (tunable, ty) in ports.chain(reactor.actions.iter().map(|it| (it.tunable, &it.ty))) {
        if let Some((span, ty)) = tunable.zip(ty.as_ref()).filter(|it| it.1.portable.is_none()) {
            let name = spelling(ty).unwrap_or_default();
            reporter.add(
                Diagnostic::error(format!("`lfc-multi set` cannot make a `{name}`"))
                    .label(ty.span, "this type is not portable")
                    .at(span)
                    .help("use a portable type, such as `f64`, `string`, `u8[]` or a `struct`"),
            );
        }
    }

    let effects = reactor.reactions.iter().flat_map(|it| &it.effects);

    let by_code = effects.filter_map(|effect| match effect.item {
        Item::ChildPort { child, port } => Some((Some(child), port, effect.span, "code")),
        _ => None,
    });
    let destinations = reactor.connections.iter().flat_map(|it| &it.to);
    let by_connections = destinations.map(|to| (to.child, to.port, to.span, "connection"));
    for (child, port, span, writer) in by_code.chain(by_connections) {
        let (port, name) = class.port(classes, child, port);
        if let Some(tunable) = port.tunable {
            reporter.add(
                Diagnostic::error(format!("`{name}` has more than one writer"))
                    .label(span, format!("this {writer} writes it"))
                    .label(tunable, "and so does `lfc-multi set`")
                    .help("remove `@tunable`, or give the reactor a second input"),
            );
        }
    }
}

/// These come after all the actions that are declared.
pub(crate) fn add_actions(tree: &Tree, program: &mut Program, reporter: &mut Reporter) {
    for reactor in tree.ids() {
        for (member, declared) in tree.class(reactor).reactor.ports.iter().enumerate() {
            let Some(span) = declared.tunable else { continue };
            let Some(Member::Ports(ports)) = program.reactors[reactor].members.get(member) else {
                reporter.add(homeless(span));
                continue;
            };
            let ty = declared.ty.as_ref().and_then(|ty| ty.portable.clone());
            program.actions.extend(ports.iter().map(|&port| Action {
                reactor,
                member: member as u32,
                name: program.ports[port].name.clone(),
                mode: program.reactors[reactor].mode,
                physical: true,
                min_delay: Time::Fixed(0),
                min_spacing: None,
                policy: Policy::Defer,
                keep: None,
                stored: Stored { ty: ty.clone(), encodings: vec![Encoding::Portable] },
                is_tunable: true,
                input: Some(port),
            }));
        }
    }
}

fn homeless(span: Span) -> Diagnostic {
    Diagnostic::error("no federate holds this tunable input")
        .label(span, "each reactor inside this one is a federate of its own")
        .help("put `@tunable` on an input of one of those, and let it pass the value on")
}

/// Values are set in the portable encoding, which is not always the one that a language stores.
pub(crate) fn add_codecs(tree: &Tree, program: &mut Program, codecs: &mut Codecs) {
    for index in 0..program.actions.len() {
        let Action { reactor, member, is_tunable, ref stored, .. } = program.actions[index];
        if !is_tunable || stored.ty.is_none() {
            continue;
        }
        let key = (module_of(program, reactor), tree.instance(reactor).class, member as usize);
        codecs.entry(key).or_default().decodes.insert(Encoding::Portable);
        if !stored.encodings.contains(&Encoding::Portable) {
            program.actions[index].stored.encodings.push(Encoding::Portable);
        }
    }
}
