//! Checks the writers of each port, which are all in one reactor. Connections may share a port
//! where upstream lets them, and `lfc_program` then puts them in order.

use std::collections::HashMap;

use lfc_model::{Connection, Diagnostic, Item, Span};

use crate::split::classes::Specialized;
use crate::split::reporter::Reporter;

/// A child, if the port is not the reactor's own, and the port's position.
type Port = (Option<usize>, usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Region {
    OutsideModes,
    Mode(usize),
    AnyMode,
}

/// The regions that a writer in this mode is in.
fn regions_of(mode: Option<usize>) -> [Region; 2] {
    mode.map_or([Region::OutsideModes; 2], |mode| [Region::Mode(mode), Region::AnyMode])
}

/// Those whose writers can be active together with one in this mode.
fn regions_beside(mode: Option<usize>) -> [Region; 2] {
    [Region::OutsideModes, mode.map_or(Region::AnyMode, Region::Mode)]
}

/// Whether two connections that can be active together may lead to one port.
fn may_share(one: &Connection, other: &Connection) -> bool {
    (one.mode.is_some() && other.mode.is_some())
        || one.written_in != other.written_in
        || one.span == other.span
}

pub(crate) fn check(class: &Specialized, classes: &[Specialized], reporter: &mut Reporter) {
    let reactor = &class.reactor;

    // Reactions take turns, so any number of them may write a port.
    let mut first_effects: HashMap<(Port, Region), Span> = HashMap::new();
    for (effects, mode) in reactor.reactions.iter().map(|it| (&it.effects, it.mode)) {
        for effect in effects {
            let port = match effect.item {
                Item::Port(port) => (None, port),
                Item::ChildPort { child, port } => (Some(child), port),
                _ => continue,
            };
            for region in regions_of(mode) {
                first_effects.entry((port, region)).or_insert(effect.span);
            }
        }
    }

    // The connections of one ancestor stand together, so only the latest can clash with the next.
    let mut latest: HashMap<(Port, Region), (&Connection, Span)> = HashMap::new();
    for connection in &reactor.connections {
        for to in &connection.to {
            let port = (to.child, to.port);
            let name = || class.port(classes, to.child, to.port).1;
            let beside = regions_beside(connection.mode).map(|region| (port, region));
            let effect = beside.iter().find_map(|key| first_effects.get(key));
            let mut others = beside.iter().filter_map(|key| latest.get(key));
            let clash = others.clone().find(|(other, _)| !may_share(other, connection));
            let clash = effect.map(|&it| ("reaction", it)).or(clash.map(|it| ("connection", it.1)));
            if let Some((kind, other)) = clash {
                reporter.add(
                    Diagnostic::error(format!("`{}` has more than one writer", name()))
                        .label(to.span, "this connection writes it")
                        .label(other, format!("and so does this {kind}"))
                        .help("give each writer a port of its own, or put them in different modes"),
                );
            } else if let Some(other) = others.find(|it| it.0.mode.and(connection.mode).is_none()) {
                reporter.add(
                    Diagnostic::warning(format!("two connections lead to `{}`", name()))
                        .at(to.span)
                        .at(other.1)
                        .note("where both bring a value at one tag, only one value is seen"),
                );
            }
            latest
                .extend(regions_of(connection.mode).map(|it| ((port, it), (connection, to.span))));
        }
    }
}
