//! Repeats a run from the inputs that it noted, which must give the same reactions and states.

use fastrand::Rng;
use lfc_program::{ConnectionId, Plan, RecordedRun};
use lfc_protocol::MemberId;
use lfc_scheduler::Progress;

use crate::Sabotage;
use crate::generator::Scenario;
use crate::reactors::{self, Simulated};
use crate::verdict::compare;
use crate::world::{self, Outcome, Setting, Variation};

/// Replays each survivor alone, and then the whole program in another placement.
pub(crate) fn judge(
    scenario: &Scenario,
    setting: Setting,
    original: &Outcome,
    mut rng: Rng,
) -> Result<(), String> {
    let survivors = (0..original.records.len()).filter(|id| !original.lost.contains(id));
    let Some(last_tag) = survivors.clone().map(|id| original.records[id].1).max() else {
        return Ok(());
    };
    let (program, mut options) = (scenario.plan.program.clone(), scenario.plan.options.clone());
    let is_simulated = options.is_simulated();
    let run = RecordedRun {
        arguments: &[],
        id: &None,
        last_tag,
        is_simulated,
        ignores_deadlines: false,
        first_unrecorded: lfc_program::units::FOREVER,
    };
    options.repeat(&program, run)?;
    let plan = Plan::new(program, options).expect("it is the same program");
    let scenario = Scenario { plan, interrupts: vec![], ..*scenario };
    for id in survivors.clone() {
        alone(&scenario, original, id).map_err(|it| format!("f{id} alone: {it}"))?;
    }
    let placement = &setting.placement.draw_another(&mut rng);
    let setting = Setting { placement, ..setting };
    let again = world::run(&scenario, setting, rng, Variation::Replay(original))?;
    survivors.into_iter().try_for_each(|id| {
        // One that a loss stopped before the others shuts down with them now.
        let end = original.records[id].1;
        let runs = |outcome: &Outcome| {
            let runs = outcome.records[id].0.runs.iter();
            runs.filter(|run| end == last_tag || run.tag < end).cloned().collect()
        };
        compare(runs(&again), runs(original))
    })
}

/// Whether a replay of the whole program takes a channel's messages from their sender, by the rule
/// that real recordings are read with.
pub(crate) fn is_live(
    plan: &Plan,
    original: &Outcome,
    sabotage: Option<Sabotage>,
    id: ConnectionId,
) -> bool {
    let (program, connection) = (&plan.program, &plan.program.connections[id]);
    let [from, to] = [connection.from, connection.to]
        .map(|port| program.partition_of(program.ports[port].reactor).index());
    let mut records = original.records.iter().map(|(record, _)| record);
    let is_in_step = match original.lost.contains(&from) {
        true => sabotage == Some(Sabotage::ReplayLostSenders),
        false => original.lost.contains(&to) || original.records[from].1 == original.records[to].1,
    };
    is_in_step
        && !original.has_lost_rti
        && records.all(|it| it.late.is_empty() && it.warnings.is_empty())
}

/// Gives a federate its part of the recording, but for the live channels.
pub(crate) fn prepare(
    scheduler: &mut Simulated,
    plan: &Plan,
    original: &Outcome,
    id: MemberId,
    is_live: impl Fn(ConnectionId) -> bool,
) {
    let inputs = original.records[id].0.inputs.iter().copied().filter(|input| {
        let source = &plan.wiring.sources[input.source];
        source.physical || !source.connection.is_some_and(&is_live)
    });
    scheduler.host.script = inputs.collect();
    scheduler.replay(is_live);
}

fn alone(scenario: &Scenario, original: &Outcome, id: MemberId) -> Result<(), String> {
    let mut scheduler = reactors::scheduler(scenario, &scenario.plan, id);
    prepare(&mut scheduler, &scenario.plan, original, id, |_| false);
    scheduler.stand_alone(original.records[id].1);
    loop {
        match scheduler.step().map_err(|fault| fault.0)? {
            Progress::Run(job) => {
                reactors::run(&mut scheduler, &scenario.plan, scenario.stop_odds, job)
            }
            progress @ (Progress::Encode(_) | Progress::Decode) => {
                reactors::convert(&mut scheduler, progress).map_err(|it| it.0)?
            }
            Progress::Again | Progress::Look => {}
            Progress::Checkpoint | Progress::Restore => unreachable!("it saves nothing"),
            Progress::Wait(_) => return Err("it waits".into()),
            Progress::Finished => break,
        }
    }
    compare(std::mem::take(&mut scheduler.host.record.runs), original.records[id].0.runs.clone())
}
