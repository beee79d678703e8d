//! Checks that no port has two writers at once. All of a port's writers are in one reactor.

use std::collections::HashMap;

use lfc_model::{Diagnostic, Item, Span};

use crate::classes::Specialized;
use crate::reporter::Reporter;

struct Writer {
    is_connection: bool,
    mode: Option<usize>,
    span: Span,
}

pub fn check(class: &Specialized, classes: &[Specialized], reporter: &mut Reporter) {
    let reactor = &class.reactor;
    let mut writers: HashMap<_, Vec<Writer>> = HashMap::new();

    // Reactions take turns, so any number of them may write a port.
    let of_reactions = reactor.reactions.iter().map(|it| (&it.effects, it.mode));
    let of_watchdogs = reactor.watchdogs.iter().map(|it| (&it.effects, it.mode));
    for (effects, mode) in of_reactions.chain(of_watchdogs) {
        for effect in effects {
            let port = match effect.item {
                Item::Port(port) => (None, port),
                Item::ChildPort { child, port } => (Some(child), port),
                _ => continue,
            };
            let writer = Writer { is_connection: false, mode, span: effect.span };
            writers.entry(port).or_default().push(writer);
        }
    }

    for connection in &reactor.connections {
        let mode = connection.mode;
        for to in &connection.to {
            let others = writers.entry((to.child, to.port)).or_default();
            let overlaps = |it: &&Writer| it.mode.is_none() || mode.is_none() || it.mode == mode;
            if let Some(other) = others.iter().find(overlaps) {
                let (_, name) = class.port(classes, to.child, to.port);
                let kind = if other.is_connection { "connection" } else { "reaction" };
                reporter.add(
                    Diagnostic::error(format!("`{name}` has more than one writer"))
                        .label(to.span, "this connection writes it")
                        .label(other.span, format!("and so does this {kind}"))
                        .help("give each writer a port of its own, or put them in different modes"),
                );
            }
            others.push(Writer { is_connection: true, mode, span: to.span });
        }
    }
}
