//! The checks of modal reactors.

use std::collections::{BTreeMap, HashSet};

use lfc_model::{DefinitionId, Diagnostic, Item, Mode, Reactor, Span, State, Text};

use super::Checker;
use crate::classes::{Kind, Member};
use crate::report::{Report, repeated};
use crate::syntax::Node;

impl Checker<'_> {
    pub(super) fn modes(self) -> Vec<Mode> {
        let mut modes = self.each(Kind::Mode, |_, Member { node, .. }, _| {
            let span = node.field("keyword").span();
            let unnamed = || Text { text: String::new(), span };
            let name = node.optional("name").map_or_else(unnamed, |name| name.to_text());
            Some(Mode { name, initial: node.has("initial") })
        });
        for (index, mode) in modes.iter_mut().enumerate().filter(|it| it.1.name.text.is_empty()) {
            mode.name.text = format!("unnamed_mode_{index}");
        }
        let initial: Vec<_> = modes.iter().filter(|mode| mode.initial).collect();
        match (&initial[..], modes.first()) {
            ([], Some(Mode { name, .. })) if !self.class().is_partial => self.report.add(
                Diagnostic::error("none of these modes is initial")
                    .at(name.span)
                    .help("write `initial mode` for the one that is active at the start"),
            ),
            ([first, second, ..], _) => {
                let message = "a reactor can have only one initial mode".into();
                self.report.add(repeated(message, first.name.span, second.name.span));
            }
            _ => {}
        }
        modes
    }

    /// For an effect that names a mode with neither `reset` nor `history`.
    pub(super) fn warn_of_unsaid_reset(self, mode: usize, effect: Node) {
        let members = self.class().members(Kind::Mode)[mode].node.all("member");
        if members
            .iter()
            .any(|it| ["state", "timer", "action", "instantiation"].contains(&it.kind()))
        {
            let name = effect.text();
            self.report.add(
                Diagnostic::warning("this transition does not say whether it resets the mode")
                    .label(effect.span(), "it does")
                    .help(format!(
                        "write `reset({name})`, or `history({name})` to resume the mode"
                    )),
            );
        }
    }
}

/// A reset transition restores only the state that asks for it, which is easy to forget.
pub fn check_resets(reactors: &[Reactor], report: &Report) {
    // After an error, positions in the lists may be wrong.
    if report.has_errors() {
        return;
    }
    for reactor in reactors {
        let in_modes = reactor.reactions.iter().filter(|reaction| reaction.mode.is_some());
        let mut resets = BTreeMap::new();
        for effect in in_modes.flat_map(|reaction| &reaction.effects) {
            if let Item::Mode { mode, history: false } = effect.item {
                resets.entry(mode).or_insert(effect.span);
            }
        }
        for (mode, transition) in resets {
            for state in kept_states(reactor, Some(mode)) {
                report.add(not_reset(Diagnostic::error, state, transition));
            }
            let children = reactor.children.iter().filter(|child| child.mode == Some(mode));
            for inner in contents(children.map(|child| child.definition), reactors) {
                for state in kept_states(inner, None) {
                    report.add(not_reset(Diagnostic::warning, state, transition));
                }
            }
        }
    }
}

/// The state variables of a mode, or outside all modes, that nothing resets.
fn kept_states(reactor: &Reactor, mode: Option<usize>) -> impl Iterator<Item = &State> {
    let reactions = reactor.reactions.iter().filter(|reaction| reaction.mode == mode);
    let is_handled = reactions.flat_map(|it| &it.triggers).any(|it| it.item == Item::Reset);
    reactor.states.iter().filter(move |state| !is_handled && state.mode == mode && !state.reset)
}

/// These classes and all that they contain.
fn contents(outer: impl Iterator<Item = DefinitionId>, reactors: &[Reactor]) -> Vec<&Reactor> {
    let (mut found, mut seen, mut pending) = (vec![], HashSet::new(), Vec::from_iter(outer));
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            found.push(&reactors[id.index()]);
            pending.extend(reactors[id.index()].children.iter().map(|child| child.definition));
        }
    }
    found
}

fn not_reset(
    new: fn(String) -> Diagnostic,
    State { name, .. }: &State,
    transition: Span,
) -> Diagnostic {
    new(format!("`{name}` keeps its value when its mode is reset"))
        .at(name.span)
        .label(transition, "this resets the mode")
        .help("write `reset state`, add a `reaction(reset)`, or enter the mode with `history(...)`")
}
