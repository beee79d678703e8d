//! Runs in which federates come back, and what must be true of them. After exact restarts, and
//! from a checkpoint, the trace must be that of one undisturbed scheduler.

use fastrand::Rng;
use lfc_program::units::FOREVER;
use lfc_program::{Encoding, Plan, Restart, Wire};
use lfc_protocol::Tag;

use crate::generator::Scenario;
use crate::lives::{Checkpoint, Disturbance, Life};
use crate::placement::Placement;
use crate::verdict::{self, compare, last_tag, merge};
use crate::world::{self, Outcome, Setting, Variation};
use crate::{Summary, reference, timeliness};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Exact,
    /// With exact restarts too, where there is an RTI.
    Resumed,
    /// Federates also leave, join and start afresh.
    Changing,
}

/// `whole` is the scenario's undisturbed run.
pub(crate) fn judge(
    scenario: &Scenario,
    setting: Setting,
    whole: &Outcome,
    seed: u64,
    summary: &mut Summary,
) -> Result<(), String> {
    let mut rng = Rng::with_seed(seed.rotate_left(32));
    let kind = match (rng.u32(..4), setting.placement.has_rti) {
        (0 | 1, true) => Kind::Exact,
        (2, _) => Kind::Changing,
        _ => Kind::Resumed,
    };
    let scenario = &adapt(scenario, setting.placement, kind, &mut rng);
    if setting.verbose {
        let ways = scenario
            .plan
            .program
            .federates
            .iter()
            .map(|it| (it.is_transient, it.restart.map(|it| it.is_exact)));
        println!("Again, as {kind:?}, with (transient, exact): {:?}", Vec::from_iter(ways));
    }
    let run = |scenario: &Scenario, checkpoint: Option<&Checkpoint>, rng: &mut Rng| {
        let disturbances = disturbances(scenario, kind, whole.moves, rng);
        world::run(scenario, setting, rng.fork(), Variation::Returns(&disturbances, checkpoint))
    };
    let explain = |failure| format!("as {kind:?}: {failure}");
    let outcome = run(scenario, None, &mut rng).map_err(explain)?;
    summary.add(&outcome.returns);
    match kind {
        Kind::Changing => judge_lives(scenario, &outcome),
        _ => judge_trace(scenario, &outcome),
    }
    .map_err(explain)?;

    let Some(checkpoint) = rng.choice(&outcome.checkpoints) else { return Ok(()) };
    let is_last = checkpoint[0].0.tag.next() == outcome.records[0].1;
    summary.count([
        ("resumptions from the last tag", is_last),
        ("resumptions from an earlier tag", !is_last),
    ]);
    let scenario = &prolong(scenario);
    if setting.verbose {
        println!("Resumed after {}", checkpoint[0].0.tag);
    }
    let resumed = run(scenario, Some(checkpoint), &mut rng);
    resumed
        .and_then(|it| judge_resumed(scenario, &it))
        .map_err(|failure| format!("resumed: {failure}"))
}

/// Gives each process its way to come back, and takes from the wires what a compiler would.
fn adapt(scenario: &Scenario, placement: &Placement, kind: Kind, rng: &mut Rng) -> Scenario {
    let (mut program, mut options) = (scenario.plan.program.clone(), scenario.plan.options.clone());
    let restart = |is_exact| Some(Restart { is_exact, attempts: 1, backoff: 0 });
    for id in 0..program.federates.len() {
        let first = &program.federates[placement.process(id)];
        let way = match (rng.u32(..6), kind) {
            _ if placement.process(id) < id => (first.is_transient, first.restart),
            (0, _) => (false, None),
            (1 | 2, Kind::Changing) if id > 0 => (true, None),
            (3 | 4, Kind::Changing) if id > 0 => (false, restart(false)),
            _ => (false, restart(true)),
        };
        (program.federates[id].is_transient, program.federates[id].restart) = way;
    }
    program.has_rti = placement.has_rti;
    program
        .reactions
        .iter_mut()
        .for_each(|it| it.may_leave = kind == Kind::Changing && rng.u32(..12) == 0);
    for wire in program.connections.iter_mut().filter_map(|it| it.wire.as_mut()) {
        *wire = Wire { can_share: false, ..Wire::new(Encoding::Portable) };
    }
    options.flags.checkpoint = (kind == Kind::Resumed).then(Default::default);
    let plan = Plan::new(program, options).expect("it has no new loop");
    Scenario { plan, interrupts: scenario.interrupts.clone(), ..*scenario }
}

fn prolong(scenario: &Scenario) -> Scenario {
    let (program, mut options) = (scenario.plan.program.clone(), scenario.plan.options.clone());
    options.settings.timeout = options.settings.timeout.map(|time| time + 10);
    let plan = Plan::new(program, options).expect("it is the same program");
    Scenario { plan, interrupts: scenario.interrupts.clone(), ..*scenario }
}

/// They come in bursts, so that one often meets the consequences of another.
fn disturbances(
    scenario: &Scenario,
    kind: Kind,
    moves: usize,
    rng: &mut Rng,
) -> Vec<(usize, Disturbance)> {
    let (mut all, mut after) = (vec![], 0);
    for _ in 0..rng.usize(1..14) {
        after = if rng.bool() { rng.usize(..=moves + moves / 4) } else { after + rng.usize(..25) };
        let id = rng.usize(..scenario.plan.program.federates.len());
        let disturbance = match (rng.u32(..12), kind) {
            (0..3, _) => Disturbance::Snapshot(id),
            (3..8, Kind::Resumed) => Disturbance::Checkpoint(rng.bool().then(|| rng.i64(1..8))),
            (3, Kind::Changing) => Disturbance::Leave(id),
            (4 | 5, Kind::Changing) => Disturbance::Dismiss(id),
            _ => Disturbance::Kill(id),
        };
        all.push((after, disturbance));
    }
    all.sort_by_key(|it| it.0);
    all
}

fn judge_trace(scenario: &Scenario, outcome: &Outcome) -> Result<(), String> {
    check_order(scenario, outcome)?;
    verdict::judge(scenario, outcome, &mut Summary::default())
}

/// The stop that ended the first run has no say in where this one ends.
fn judge_resumed(scenario: &Scenario, outcome: &Outcome) -> Result<(), String> {
    check_order(scenario, outcome)?;
    timeliness::check_skips(&scenario.plan, outcome)?;
    let (all, last) = (merge(outcome), last_tag(outcome.records.iter().map(|it| it.1))?);
    if !all.late.is_empty() || !all.warnings.is_empty() {
        return Ok(());
    }
    compare(all.runs, reference::run(scenario, &all.inputs, Some(last)).0)
}

/// No message is missing before another, and none comes twice.
fn check_order(scenario: &Scenario, outcome: &Outcome) -> Result<(), String> {
    let (program, wiring, all) = (&scenario.plan.program, &scenario.plan.wiring, merge(outcome));
    for (id, connection) in lfc_program::ConnectionId::all(&program.connections) {
        if connection.keep.is_some() || !(connection.physical || wiring.channels.contains(&id)) {
            continue;
        }
        let sent: Vec<_> =
            all.outputs.iter().filter(|it| it.0 == id).map(|it| Some(it.1)).collect();
        let received = all.deliveries.iter().filter(|it| it.0 == wiring.port(connection.to));
        if !sent.starts_with(&received.map(|it| it.2).collect::<Vec<_>>()) {
            return Err(format!(
                "{} misses a message, or has one twice",
                program.connection_name(id)
            ));
        }
    }
    Ok(())
}

/// Those that stay end at one tag, and any two lives that end in order miss nothing of each other.
fn judge_lives(scenario: &Scenario, outcome: &Outcome) -> Result<(), String> {
    let (plan, lives) = (&scenario.plan, &outcome.lives);
    last_tag(lives.iter().filter(|it| !it.has_left).filter_map(|it| it.last_tag))?;
    for life in lives {
        timeliness::check_lateness(plan, &life.record)?;
        if life.record.runs.first().is_some_and(|run| run.tag < life.first_tag) {
            return Err(format!("f{} runs before its first tag", life.id));
        }
    }
    for (channel, &id) in plan.lookahead.graph.channels.iter().zip(&plan.wiring.channels) {
        let connection = &plan.program.connections[id];
        let delay = connection.delay(|time| plan.options.least(time));
        let whole =
            |id| lives.iter().filter(move |it: &&Life| it.id == id && it.last_tag.is_some());
        let is_due = |receiver: &Life, tag: Tag| {
            // Messages that meet are put off by microsteps.
            receiver.first_tag <= tag && Some(tag.time) < receiver.last_tag.map(|it| it.time)
        };
        for receiver in whole(channel.to).filter(|it| {
            it.record.warnings.is_empty()
                && (!it.has_left || timeliness::bounds(plan, connection).0 == FOREVER)
        }) {
            // One that has left cannot tell a later one what it has missed.
            let senders =
                whole(channel.from).filter(|it| !it.has_left || receiver.first_tag == Tag::START);
            let outputs = senders.flat_map(|sender| &sender.record.outputs);
            let mut due = outputs.filter(|it| it.0 == id && is_due(receiver, it.2.after(delay)));
            let signal = plan.wiring.port(connection.to);
            let has_come = |value| {
                receiver
                    .record
                    .deliveries
                    .iter()
                    .filter(|it| (it.0, it.2) == (signal, Some(value)))
                    .count()
                    == 1
            };
            if !connection.physical
                && let Some((.., tag)) = due.find(|it| !has_come(it.1))
            {
                return Err(format!(
                    "{} does not deliver once what was sent at {tag}",
                    plan.program.connection_name(id)
                ));
            }
        }
    }
    Ok(())
}
