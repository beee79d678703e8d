//! Checks the writers of each port, which are all in one reactor. Connections may share a port
//! where upstream lets them, and `lfc_program` then puts them in order.

use std::collections::HashMap;

use lfc_model::{Connection, Diagnostic, Item, Span};

use crate::classes::Specialized;
use crate::reporter::Reporter;

struct Writer<'a> {
    /// `None` for a reaction or a watchdog.
    connection: Option<&'a Connection>,
    mode: Option<usize>,
    span: Span,
}

/// Whether two connections that can be active together may lead to one port.
fn may_share(one: &Connection, other: &Connection) -> bool {
    (one.mode.is_some() && other.mode.is_some())
        || one.written_in != other.written_in
        || one.span == other.span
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
            let writer = Writer { connection: None, mode, span: effect.span };
            writers.entry(port).or_default().push(writer);
        }
    }

    for connection in &reactor.connections {
        let mode = connection.mode;
        for to in &connection.to {
            let others = writers.entry((to.child, to.port)).or_default();
            let overlaps = |it: &&Writer| it.mode.is_none() || mode.is_none() || it.mode == mode;
            let clashes = |it: &&Writer| it.connection.is_none_or(|it| !may_share(it, connection));
            let name = || class.port(classes, to.child, to.port).1;
            if let Some(other) = others.iter().filter(overlaps).find(clashes) {
                let kind = if other.connection.is_some() { "connection" } else { "reaction" };
                reporter.add(
                    Diagnostic::error(format!("`{}` has more than one writer", name()))
                        .label(to.span, "this connection writes it")
                        .label(other.span, format!("and so does this {kind}"))
                        .help("give each writer a port of its own, or put them in different modes"),
                );
            } else if let Some(other) = others.iter().find(|it| it.mode.and(mode).is_none()) {
                reporter.add(
                    Diagnostic::warning(format!("two connections lead to `{}`", name()))
                        .at(to.span)
                        .at(other.span)
                        .note("where both bring a value at one tag, only one value is seen"),
                );
            }
            others.push(Writer { connection: Some(connection), mode, span: to.span });
        }
    }
}
