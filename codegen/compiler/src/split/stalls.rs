//! Warns where a fast timer waits on a physical source in another federate. Such a source could have
//! an event at any time, so the timer cannot tick until that federate has said that it had none.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use lfc_model::{Diagnostic, Span};
use lfc_program::{
    Connection, ConnectionId, FederateId, Kind, Lookahead, Options, Program, Source, SourceId,
    Wiring, units,
};

use crate::split::connections::{Route, span_of};
use crate::split::instances::Tree;
use crate::split::reporter::Reporter;
use crate::split::values::nanos;

const MILLISECOND: i64 = 1_000_000;
/// The longest period of a timer that counts as fast.
const FAST: i64 = 10 * MILLISECOND;
/// With this much delay on the way, a short stall of the source's federate makes no tick late.
const HICCUP: i64 = 100 * MILLISECOND;

pub(crate) fn warn(tree: &Tree, routes: &[Route], program: &Program, reporter: &mut Reporter) {
    if program.federates.len() < 2 || program.settings.fast {
        return;
    }
    let timers = fast_timers(tree, program);
    let has_source = program.actions.iter().any(|action| action.physical)
        || program.connections.iter().any(|connection| connection.physical)
        || !program.watchdogs.is_empty();
    if !has_source || timers.iter().all(Option::is_none) {
        return;
    }
    let wiring = Wiring::new(program).expect("it has no causality loop");
    let mut said = HashSet::new();
    for (&id, origins) in wiring.channels.iter().zip(origins(program, &wiring)) {
        let receiver = program.ports[program.connections[id].to].reactor;
        let Some((timer, period)) = timers[program.partition_of(receiver).index()] else {
            continue;
        };
        let foreign = origins.iter().find(|it| it.0 != program.federate_of(receiver));
        let connection = span_of(&routes[id.index()]);
        let Some(&(federate, source)) = foreign.filter(|_| said.insert((timer, connection))) else {
            continue;
        };
        let (source, noun) = describe(tree, routes, program, &wiring, &wiring.sources[source]);
        let name = &program.federates[federate].name;
        reporter.add(
            Diagnostic::warning("a fast timer waits on a physical source in another federate")
                .label(timer, format!("each tick, every {}, waits", units::format(period)))
                .label(connection, "until it is known that nothing earlier comes this way")
                .label(source, format!("this {noun} could cause a message at any time"))
                .note(format!("whenever `{name}` is slow or frozen, the timer falls behind"))
                .note("`@absent_after(forever)` on the connection says that the wait is meant")
                .help("write `@keep(1)` and `~>` to take the newest value without waiting, or bound the wait with `@absent_after(1 ms)`"),
        );
    }
}

/// For each partition, the place and the period of its fastest timer, if that is fast.
fn fast_timers(tree: &Tree, program: &Program) -> Vec<Option<(Span, i64)>> {
    let mut fastest = vec![None; program.partitions.len()];
    for timers in program.timers.chunk_by(|a, b| a.reactor == b.reactor) {
        let reactor = timers[0].reactor;
        let known = &mut fastest[program.partition_of(reactor).index()];
        for (timer, written) in timers.iter().zip(&tree.class(reactor).reactor.timers) {
            let period = nanos(timer.period).filter(|period| (1..=FAST).contains(period));
            let found = period.map(|period| (written.name.span, period));
            *known = known.iter().copied().chain(found).min_by_key(|&(_, period)| period);
        }
    }
    fastest
}

/// For each channel that is waited for without a bound, the nearest physical sources that can lead
/// to a message on it. Two of different federates are enough for one to be foreign to any receiver.
fn origins(program: &Program, wiring: &Wiring) -> Vec<Vec<(FederateId, SourceId)>> {
    let lookahead = Lookahead::new(program, wiring, &Options::default());
    let channels = &lookahead.graph.channels;
    let mut pending = BinaryHeap::new();
    for (id, source) in SourceId::all(&wiring.sources).filter(|(_, it)| it.physical) {
        let own = own_delay(program, wiring, source);
        let reach = lookahead.of_signal(source.signal).iter();
        pending.extend(reach.map(|&(to, it)| Reverse((own.saturating_add(it.nanos()), to, id))));
    }
    let mut origins = vec![vec![]; channels.len()];
    while let Some(Reverse((delay @ ..HICCUP, channel, source))) = pending.pop() {
        let partition = wiring.signals[wiring.sources[source].signal].partition;
        let (federate, known) = (program.partitions[partition].federate, &mut origins[channel]);
        let is_bounded = |&id: &ConnectionId| is_bounded(program, &program.connections[id]);
        if wiring.channels.get(channel).is_some_and(is_bounded)
            || known.len() == 2
            || known.iter().any(|&(other, _)| other == federate)
        {
            continue;
        }
        known.push((federate, source));
        let fed = channels[channel].feeds.iter();
        pending
            .extend(fed.map(|&(to, it)| Reverse((delay.saturating_add(it.nanos()), to, source))));
    }
    origins
}

fn is_bounded(program: &Program, connection: &Connection) -> bool {
    let receiver = program.partition_of(program.ports[connection.to].reactor);
    !connection.absent_after.is_empty() || program.partitions[receiver].maxwait.is_some()
}

/// From the clock to the tag of one of its events.
fn own_delay(program: &Program, wiring: &Wiring, source: &Source) -> i64 {
    let least = |time| nanos(time).unwrap_or(0);
    match (source.connection, wiring.signals[source.signal].kind) {
        (Some(id), _) => program.connections[id].delay(least).nanos(),
        (None, Kind::Action(id)) => least(program.actions[id].min_delay).max(0),
        _ => 0,
    }
}

/// Where a physical source is written, and what it is.
fn describe(
    tree: &Tree,
    routes: &[Route],
    program: &Program,
    wiring: &Wiring,
    source: &Source,
) -> (Span, &'static str) {
    match (source.connection, wiring.signals[source.signal].kind) {
        (Some(id), _) => {
            let mut hops = routes[id.index()].iter();
            let hop = hops.find(|hop| hop.statement.is_some_and(|it| it.physical));
            (hop.expect("a hop makes it physical").span, "physical connection")
        }
        (None, Kind::Port(id)) => {
            let (port, class) = (&program.ports[id], tree.class(program.ports[id].reactor));
            (class.reactor.ports[port.member as usize].name.span, "tunable input")
        }
        (None, Kind::Action(id)) => {
            let (action, class) = (&program.actions[id], tree.class(program.actions[id].reactor));
            let index = action.member as usize - class.reactor.ports.len();
            (class.reactor.actions[index].name.span, "physical action")
        }
        (None, Kind::Watchdog(id)) => {
            let reactor = program.watchdogs[id].reactor;
            let index = id.index() - program.reactors[reactor].watchdogs[0].index();
            (tree.class(reactor).reactor.watchdogs[index].name.span, "watchdog")
        }
        _ => unreachable!("nothing else takes its tags from the clock"),
    }
}
