//! Runs in which a federate, a process or the RTI is lost, and what must still be true of them.

use fastrand::Rng;
use lfc_program::OnLoss;
use lfc_protocol::{Channel, MemberId};

use crate::generator::Scenario;
use crate::placement::Placement;
use crate::timeliness::{check_lateness, check_skips};
use crate::verdict::{check_messages, last_tag, merge};
use crate::world::Outcome;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Loss {
    pub after_moves: usize,
    pub victim: Victim,
    pub on_loss: OnLoss,
    /// If so, only the coordinator tells those who wait for the victim's GPU.
    pub is_frozen: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Victim {
    /// It fails, and the rest of its process goes on.
    Federate(MemberId),
    /// That of this federate, with all the others in it.
    Process(MemberId),
    Rti,
}

/// For one seed in two, a loss at some point of the run that had none.
pub(crate) fn plan(
    scenario: &Scenario,
    placement: &Placement,
    whole: &Outcome,
    seed: u64,
) -> Option<Loss> {
    let mut rng = Rng::with_seed(!seed);
    // Chance alone would seldom strike while a GPU is at work.
    let (after_moves, id) = match rng.choice(&whole.unfilled_sends).filter(|_| rng.u32(..4) != 0) {
        Some(&(sent, id)) => ((sent + rng.usize(1..10)).min(whole.moves - 1), id),
        None => (rng.usize(..whole.moves), rng.usize(..scenario.plan.program.partitions.len())),
    };
    seed.is_multiple_of(2).then(|| Loss {
        after_moves,
        victim: match rng.u32(..5) {
            0 if placement.has_rti => Victim::Rti,
            1 | 2 if placement.has_rti => Victim::Process(id),
            _ => Victim::Federate(id),
        },
        on_loss: if rng.bool() { OnLoss::Stop } else { OnLoss::Continue },
        is_frozen: rng.u32(..3) == 0,
    })
}

/// Nothing is late but past a bound. With the RTI alive, the survivors end at one tag and miss nothing of each other.
pub(crate) fn judge(scenario: &Scenario, outcome: &Outcome) -> Result<(), String> {
    let all = merge(outcome);
    check_lateness(&scenario.plan, &all)?;
    check_skips(&scenario.plan, outcome)?;
    let is_bound = |id| !outcome.has_lost_rti && !outcome.lost.contains(&id);
    let ends = outcome.records.iter().enumerate().filter(|(id, _)| is_bound(*id));
    // Those that had run to the timeout before the loss have no say.
    last_tag(ends.map(|(_, (_, tag))| *tag).filter(|&tag| tag != scenario.plan.options.timeout()))?;
    check_messages(scenario, outcome, &all, |it: &Channel| is_bound(it.from) && is_bound(it.to))
}
