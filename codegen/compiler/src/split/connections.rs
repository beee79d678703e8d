//! Pairs the channels of each connection, and joins those that meet at a bypassed port.

use std::collections::HashMap;

use lfc_model::{Diagnostic, PortRef, Sources, Span};
use lfc_program::{Connection, PortId, Program, ReactorId, Time};

use crate::split::contents::{location, mode_of};
use crate::split::instances::Tree;
use crate::split::ports::{ChannelId, Channels};
use crate::split::reporter::Reporter;
use crate::split::units;
use crate::split::values::Times;

/// One channel of one statement.
#[derive(Clone, Copy)]
pub(crate) struct Hop<'a> {
    pub from: ChannelId,
    pub to: ChannelId,
    pub written_in: ReactorId,
    /// `None` to or from a port that stands in for a child's.
    pub statement: Option<&'a lfc_model::Connection>,
    pub span: Span,
}

/// The hops behind one of the program's connections, from its source on. Never empty.
pub(crate) type Route<'a> = Vec<Hop<'a>>;

/// Where a connection is written: its last statement, if it has any.
pub(crate) fn span_of(route: &Route) -> Span {
    let written = route.iter().rfind(|hop| hop.statement.is_some());
    written.unwrap_or(&route[route.len() - 1]).span
}

/// Returns a route for each connection. Wires and waits are left to later steps.
pub(crate) fn create<'a>(
    tree: &Tree<'a>,
    sources: &Sources,
    channels: &Channels,
    times: &mut Times,
    program: &mut Program,
    reporter: &mut Reporter,
) -> Option<Vec<Route<'a>>> {
    let hops = hops(tree, channels, reporter);
    check_merges(&hops, channels, program, reporter)?;
    program.recordable.units = units::of_ports(tree, channels, &hops, reporter);
    let into_bypassed: HashMap<_, _> = (hops.iter())
        .filter(|hop| channels.all[hop.to].port.is_none())
        .map(|hop| (hop.to, hop))
        .collect();

    let mut routes = vec![];
    for &last in &hops {
        let Some(to) = channels.all[last.to].port else { continue };
        // A walk that outlasts the bypassed ports is going round a ring that nothing feeds.
        let backwards =
            std::iter::successors(Some(&last), |it| into_bypassed.get(&it.from).copied());
        let mut route: Route = backwards.take(into_bypassed.len() + 1).copied().collect();
        reporter.spend(route.len() - 1, last.span)?;
        route.reverse();
        let Some(from) = channels.all[route[0].from].port else { continue };
        let mut connection = connect(from, to, &route, times, program, reporter);
        if program.crosses_partitions(&connection) {
            connection.location = location(sources, span_of(&route));
        }
        program.connections.push(connection);
        routes.push(route);
    }
    Some(routes)
}

fn hops<'a>(tree: &Tree<'a>, channels: &Channels, reporter: &mut Reporter) -> Vec<Hop<'a>> {
    let mut hops = vec![];
    for written_in in tree.ids() {
        for statement in &tree.class(written_in).reactor.connections {
            let span = statement.span;
            let side = |references: &[PortRef]| -> Vec<_> {
                references.iter().flat_map(|it| channels.of(tree, written_in, it)).collect()
            };
            let (sources, destinations) = (side(&statement.from), side(&statement.to));
            if let Some(diagnostic) = imbalance(statement, sources.len(), destinations.len()) {
                reporter.add(diagnostic);
            }
            let count = if statement.broadcast { destinations.len() } else { sources.len() };
            let pairs = sources.iter().cycle().take(count).zip(destinations);
            let statement = Some(statement);
            hops.extend(pairs.map(|(&from, to)| Hop { from, to, written_in, statement, span }));
        }
    }
    hops.extend(channels.stand_ins.iter().map(|it| Hop {
        from: it.from,
        to: it.to,
        written_in: it.parent,
        statement: None,
        span: it.span,
    }));
    hops
}

/// Only one scheduler can put in order the connections that lead to one port. This also leaves a
/// bypassed port with one writer.
fn check_merges(
    hops: &[Hop],
    channels: &Channels,
    program: &Program,
    reporter: &mut Reporter,
) -> Option<()> {
    let mut writers = vec![0u8; channels.all.len()];
    for hop in hops {
        writers[hop.to.index()] = writers[hop.to.index()].saturating_add(1);
    }
    let partition = |channel: ChannelId| {
        channels.all[channel].port.map(|port| program.partition_of(program.ports[port].reactor))
    };
    // `connect` has its own error for a connection in a mode.
    let merging = hops.iter().filter(|hop| writers[hop.to.index()] > 1);
    let crossing = (merging.filter(|hop| hop.statement.is_none_or(|it| it.mode.is_none())))
        .find(|hop| partition(hop.to).is_none() || partition(hop.from) != partition(hop.to));
    crossing.map_or(Some(()), |hop| {
        let message = "a connection between federates or enclaves needs a port of its own";
        reporter.fail(Diagnostic::error(message).label(hop.span, "another leads to the same port"))
    })
}

fn imbalance(statement: &lfc_model::Connection, left: usize, right: usize) -> Option<Diagnostic> {
    if left == right || (statement.broadcast && right.checked_rem(left) == Some(0)) {
        return None;
    }
    let message = "the two sides of this connection differ in width";
    let (diagnostic, consequence) = match right {
        // A bank of no width is how a program leaves a part out.
        0 => (Diagnostic::warning(message), "it connects nothing"),
        _ if left > right => {
            let help = "make the widths equal, or lead the rest to a reactor that ignores them";
            (Diagnostic::error(message).help(help), "some outputs would be lost")
        }
        _ if statement.broadcast && left > 0 => {
            (Diagnostic::warning(message), "the last round is cut short")
        }
        _ => (Diagnostic::warning(message), "some inputs get nothing"),
    };
    let label = format!("{left} on the left and {right} on the right, so {consequence}");
    Some(diagnostic.label(statement.span, label))
}

fn connect(
    from: PortId,
    to: PortId,
    route: &Route,
    times: &mut Times,
    program: &Program,
    reporter: &mut Reporter,
) -> Connection {
    let partition = |port: PortId| program.reactors[program.ports[port].reactor].partition;
    let mut connection = Connection {
        from,
        to,
        delays: vec![],
        physical: false,
        mode: None,
        wire: None,
        stored: Default::default(),
        absent_after: vec![],
        keep: None,
        location: String::new(),
    };
    for hop in route {
        let Some(statement) = hop.statement else { continue };
        let author = &program.reactors[hop.written_in];
        let is_local = author.partition == partition(from) && author.partition == partition(to);
        connection.physical |= statement.physical;
        connection.keep = connection.keep.into_iter().chain(statement.keep).min();
        connection.mode = mode_of(author, statement.mode).or(connection.mode);
        if statement.mode.is_some() && !is_local {
            let message = "a connection in a mode cannot reach another federate or enclave";
            reporter.add(Diagnostic::error(message).at(hop.span));
        }
        let delay = match &statement.delay {
            Some(delay) if is_local => times.of(hop.written_in, delay),
            // The stand-in keeps a loop through this delay from being reported as well.
            Some(delay) => times.shared(hop.written_in, delay).unwrap_or_else(|error| {
                reporter.add(error);
                Time::Fixed(0)
            }),
            None => continue,
        };
        connection.delays.push(times.as_delay(delay));
    }
    connection
}
