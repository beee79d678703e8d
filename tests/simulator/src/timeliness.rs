//! What must be true of the ways to stay on time: bounded waits, and keeping the newest values.

use lfc_program::units::FOREVER;
use lfc_program::{Connection, ConnectionId, Plan};
use lfc_protocol::{Activity, ChannelKind, MemberId};

use crate::reactors::{Record, Simulated};
use crate::world::Outcome;

fn receiver(plan: &Plan, connection: &Connection) -> MemberId {
    plan.program.partition_of(plan.program.ports[connection.to].reactor).index()
}

/// The least and the most that its receiver waits for it, past a tag's time.
pub(crate) fn bounds(plan: &Plan, connection: &Connection) -> (i64, i64) {
    let maxwait = plan.program.partitions[receiver(plan, connection)].maxwait;
    let [maxwait, extra] =
        [maxwait, connection.absent_after.first().copied()].map(|it| Some(plan.options.least(it?)));
    match (maxwait, extra) {
        _ if plan.options.settings.fast => (FOREVER, FOREVER),
        (Some(maxwait), extra) => (maxwait, maxwait.saturating_add(extra.unwrap_or(0))),
        (None, bound) => (bound.unwrap_or(FOREVER), bound.unwrap_or(FOREVER)),
    }
}

/// No sender waits where the newest are kept, and no receiver waits past its bounds.
pub(crate) fn check_wait(
    plan: &Plan,
    id: MemberId,
    scheduler: &Simulated,
    until: Option<i64>,
) -> Result<(), String> {
    let graph = &plan.lookahead.graph;
    match scheduler.activity() {
        Activity::AwaitsRoom { channel, .. } if graph.channels[channel].keep.is_some() => {
            Err(format!("f{id} waits for room where it should skip"))
        }
        Activity::AwaitsInput { tag, .. }
            if !scheduler.has_ended()
                && !scheduler.host.is_held()
                && !scheduler.host.awaits_gpu() =>
        {
            let inputs = graph.inputs[id]
                .iter()
                .filter(|&&it| graph.channels[it].kind == ChannelKind::Logical);
            let most = inputs
                .map(|&it| bounds(plan, &plan.program.connections[plan.wiring.channels[it]]).1);
            let limit = tag.time.saturating_add(most.max().unwrap_or(FOREVER));
            (until.unwrap_or(FOREVER) <= limit)
                .then_some(())
                .ok_or_else(|| format!("f{id} waits at {tag} until {until:?}, past its bounds"))
        }
        _ => Ok(()),
    }
}

/// A message is late only if it came after its bound, and so never where there is none.
pub(crate) fn check_lateness(plan: &Plan, all: &Record) -> Result<(), String> {
    let channels = plan.wiring.channels.iter().map(|&id| (id, &plan.program.connections[id]));
    for (id, connection) in channels.clone() {
        let (signal, least) = (plan.wiring.port(connection.to), bounds(plan, connection).0);
        let mut late = all.late.iter().filter(|it| it.0 == signal);
        if let Some((_, tag, arrival)) =
            late.find(|(_, tag, arrival)| *arrival < tag.time.saturating_add(least))
        {
            let name = plan.program.connection_name(id);
            return Err(format!(
                "a message is late on {name}, though it came at {arrival} for {tag}"
            ));
        }
    }
    let is_exact = channels.clone().all(|it| bounds(plan, it.1).0 == FOREVER);
    match all.warnings.first().filter(|_| is_exact) {
        Some(warning) => Err(format!("a message is late: {warning}")),
        None => Ok(()),
    }
}

/// Each value that is delivered says how many were skipped before it. None is skipped unless enough
/// newer ones were sent, and none is delivered once enough newer ones have arrived.
pub(crate) fn check_skips(plan: &Plan, outcome: &Outcome) -> Result<(), String> {
    for (id, connection) in ConnectionId::all(&plan.program.connections) {
        let Some(keep) = connection.keep.filter(|_| connection.physical) else { continue };
        let (name, signal) = (plan.program.connection_name(id), plan.wiring.port(connection.to));
        let (record, last_tag) = &outcome.records[receiver(plan, connection)];
        let outputs = outcome.records.iter().flat_map(|(record, _)| &record.outputs);
        let sent: Vec<_> = outputs.filter(|it| it.0 == id).map(|it| it.1).collect();
        let inputs =
            record.inputs.iter().filter(|it| plan.wiring.sources[it.source].signal == signal);
        let channel = plan.wiring.channels.iter().position(|&it| it == id);
        let mut next = 0;
        for (input, &(_, arrived, now)) in
            inputs.zip(record.kept.iter().filter(|it| it.0 == signal))
        {
            let skipped = input.kept.map_or(0, |kept| kept.skipped as usize);
            next += skipped;
            if sent.get(next).copied() != input.value {
                return Err(format!("{name} miscounts what it has skipped before {}", input.tag));
            }
            if skipped > 0 && sent.len() < next + keep as usize {
                return Err(format!("{name} skips one of the newest {keep}"));
            }
            next += 1;
            let arrived = record.arrivals[..arrived].iter().filter(|it| it.0 == signal).count();
            let messages = outcome.messages.iter().filter(|it| Some(it.0) == channel).take(arrived);
            let newer = messages.skip_while(|it| Some(it.2) != input.value).skip(1).count();
            if newer >= keep as usize && connection.delays.is_empty() && now < last_tag.time {
                return Err(format!(
                    "{name} delivers at {} a value that {newer} have followed",
                    input.tag
                ));
            }
        }
    }
    Ok(())
}
