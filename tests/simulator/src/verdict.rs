//! What must be true of a run that has ended.

use lfc_program::ConnectionId;
use lfc_protocol::{Channel, ChannelKind, Tag};

use crate::generator::Scenario;
use crate::reactors::{Record, Run};
use crate::world::Outcome;
use crate::{Summary, reference, timeliness};

pub(crate) fn judge(
    scenario: &Scenario,
    outcome: &Outcome,
    summary: &mut Summary,
) -> Result<(), String> {
    let plan = &scenario.plan;
    let (all, last) = (merge(outcome), last_tag(outcome.records.iter().map(|it| it.1))?);
    let has_tardy = !all.late.is_empty() || !all.warnings.is_empty();
    timeliness::check_lateness(plan, &all)?;
    timeliness::check_skips(plan, outcome)?;
    if !outcome.is_disturbed {
        check_messages(scenario, outcome, &all, |_| true)?;
        check_undelivered(scenario, outcome, &all)?;
    }

    let is_physical = |signal| plan.wiring.sources.iter().any(|s| s.signal == signal && s.physical);
    let has_physical = all.deliveries.iter().any(|delivery| is_physical(delivery.0));
    let first_request = all.stop_requests.iter().copied().min();
    let requested = first_request.filter(|&tag| tag <= last);
    let timeout = plan.options.timeout();
    // A shutdown reaction can cause physical events, and so more work, before the last tag.
    let channels = &plan.lookahead.graph.channels;
    let has_echo = outcome
        .messages
        .iter()
        .any(|it| channels[it.0].kind == ChannelKind::Physical && it.1 >= last);
    if !has_echo && !has_tardy && first_request.is_some_and(|tag| last < tag.min(timeout)) {
        return Err(format!("the run ends at {last}, before the stop that was asked for"));
    }
    // With the same trace as one process, which is checked below, this makes the whole result equal.
    if let Some(tag) = first_request.filter(|_| plan.options.settings.fast)
        && last != tag.min(timeout)
    {
        return Err(format!("a fast run ends at {last}, but was first asked to stop at {tag}"));
    }
    if last != timeout && requested.is_none() && timeout < Tag::FOREVER {
        return Err(format!("the run ends at {last}, and nobody asked it to"));
    }
    if !has_tardy {
        // A tag may have been started for a physical event that died with its process.
        let has_lost_events =
            outcome.is_disturbed && plan.wiring.sources.iter().any(|it| it.physical);
        let is_given = requested.is_some() || has_echo || has_lost_events;
        let (expected, end) = reference::run(scenario, &all.inputs, is_given.then_some(last));
        compare(all.runs.clone(), expected)?;
        if end != last {
            return Err(format!("the run ends at {last}, but in one process at {end}"));
        }
    }

    summary.count([
        ("reactions", all.runs.len()),
        ("messages", outcome.messages.len()),
        ("grants", outcome.grants),
    ]);
    summary.count([
        ("runs with a cycle", plan.lookahead.graph.cyclic.contains(&true)),
        ("runs with a zero-delay cycle of federates", has_instant_cycle(scenario)),
        ("runs with physical events", has_physical),
        ("runs in which a tunable was set", all.settings > 0),
        ("runs that were asked to stop", requested.is_some()),
        ("runs that ran out of events", requested.is_none() && timeout == Tag::FOREVER),
        ("runs with tardy messages", has_tardy),
        ("centralized runs with tardy messages", has_tardy && !plan.options.settings.decentralized),
        (
            "runs that skipped values",
            all.inputs.iter().any(|it| it.kept.is_some_and(|it| it.skipped > 0)),
        ),
        ("runs that started when ready", plan.options.settings.starts_ready),
        ("fast runs that were asked to stop", requested.is_some() && plan.options.settings.fast),
        ("runs with a junction", channels.iter().any(|it| it.kind == ChannelKind::Junction)),
        ("runs in which a physical sender waited", all.full_queues > 0),
    ]);
    Ok(())
}

/// Each value that went into a physical connection has come out, or is in the coordinator's count.
fn check_undelivered(scenario: &Scenario, outcome: &Outcome, all: &Record) -> Result<(), String> {
    let (program, wiring) = (&scenario.plan.program, &scenario.plan.wiring);
    for (id, connection) in
        ConnectionId::all(&program.connections).filter(|it| it.1.physical && it.1.keep.is_none())
    {
        let sent = all.outputs.iter().filter(|it| it.0 == id).count() as i64;
        let received = all.deliveries.iter().filter(|it| it.0 == wiring.port(connection.to));
        let counted = outcome.undelivered.iter().find(|it| it.0 == id.0).map_or(0, |it| it.1);
        let missing = sent - received.count() as i64;
        if missing != counted {
            let name = program.connection_name(id);
            return Err(format!("{name} has lost {missing} messages, and {counted} are reported"));
        }
    }
    Ok(())
}

pub(crate) fn merge(outcome: &Outcome) -> Record {
    let mut all = Record::default();
    for (record, _) in &outcome.records {
        all.runs.extend_from_slice(&record.runs);
        all.deliveries.extend(&record.deliveries);
        all.inputs.extend(&record.inputs);
        all.stop_requests.extend(&record.stop_requests);
        all.warnings.extend_from_slice(&record.warnings);
        all.late.extend(&record.late);
        all.full_queues += record.full_queues;
        all.settings += record.settings;
        all.unfilled.extend(&record.unfilled);
        all.outputs.extend(&record.outputs);
    }
    all
}

pub(crate) fn last_tag(mut tags: impl Iterator<Item = Tag>) -> Result<Tag, String> {
    let last = tags.next().unwrap_or(Tag::START);
    match tags.find(|&tag| tag != last) {
        Some(tag) => Err(format!("federates end at different tags, {last} and {tag}")),
        None => Ok(last),
    }
}

pub(crate) fn compare(mut actual: Vec<Run>, mut expected: Vec<Run>) -> Result<(), String> {
    actual.sort();
    expected.sort();
    let Some(at) =
        (0..actual.len().max(expected.len())).find(|&i| actual.get(i) != expected.get(i))
    else {
        return Ok(());
    };
    Err(format!("the trace has {:?} where it should have {:?}", actual.get(at), expected.get(at)))
}

/// Each channel delivers in order, and every message up to the last tag is delivered or reported
/// unless the channel is broken. Only then can an unfilled one leave a gap. Those that skip have
/// a check of their own.
pub(crate) fn check_messages(
    scenario: &Scenario,
    outcome: &Outcome,
    all: &Record,
    is_whole: impl Fn(&Channel) -> bool,
) -> Result<(), String> {
    let (program, wiring) = (&scenario.plan.program, &scenario.plan.wiring);
    for (channel, &id) in wiring.channels.iter().enumerate() {
        let (connection, name) =
            (&program.connections[id], program.port_name(program.connections[id].to));
        let ends = &scenario.plan.lookahead.graph.channels[channel];
        let (is_whole, last) = (is_whole(ends), outcome.records[ends.to].1);
        if ends.keep.is_some() {
            continue;
        }
        let unfilled = all.unfilled.iter().filter(|it| it.connection == id);
        let mut unfilled = unfilled.map(|it| it.value).peekable();
        if is_whole && unfilled.peek().is_some() {
            return Err(format!("`{name}` drops a value that its sender's GPU will yet fill"));
        }
        let sent = outcome.messages.iter().filter(|it| it.0 == channel);
        let sent = sent.filter(|message| unfilled.next_if_eq(&message.2).is_none());
        let sent = sent.filter(|message| !is_whole || connection.physical || message.1 <= last);
        let sent: Vec<_> = sent.map(|message| Some(message.2)).collect();
        let received = all.deliveries.iter().filter(|it| it.0 == wiring.port(connection.to));
        let received: Vec<_> = received.map(|delivery| delivery.2).collect();
        let lost = all.warnings.iter().filter(|it| it.contains(&format!("for `{name}`"))).count();
        if !sent.starts_with(&received) {
            return Err(format!("`{name}` receives what was not sent, or not in that order"));
        }
        if is_whole && !connection.physical && received.len() + lost != sent.len() {
            let (sent, received) = (sent.len(), received.len());
            return Err(format!(
                "`{name}`: {sent} sent, {received} received, {lost} reported lost"
            ));
        }
    }
    Ok(())
}

/// Whether some two federates each send to the other with no delay.
fn has_instant_cycle(scenario: &Scenario) -> bool {
    let plan = &scenario.plan;
    let channels = plan.lookahead.graph.channels.iter().zip(&plan.wiring.channels);
    let instant = channels.filter(|&(_, &id)| plan.program.connections[id].is_instant());
    let pairs: Vec<_> = instant.map(|(channel, _)| (channel.from, channel.to)).collect();
    pairs.iter().any(|&(from, to)| pairs.contains(&(to, from)))
}
