//! What the RTI does when a federate is lost: the others stop or go on, or it is started again.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use lfc_program::{FederateId, LogLevel, OnLoss, Plan, ProcessId, Restart};
use lfc_protocol::{MemberId, Presence, Tag};

use super::{LOST_FOR_GOOD, Session};
use crate::alerts::End;
use crate::console::say;
use crate::newcomers::members_of;
use crate::startup::{federate_of, list, returns_of};

/// A process that has been in the run for this long gets all its attempts anew.
const STEADY: Duration = Duration::from_secs(5);

/// Of a process with `@restart`.
pub(super) struct Restarts {
    policy: Restart,
    /// How often in a row it has been started again.
    attempts: u32,
    stage: Stage,
    /// Whether the launcher's child has yet to end. Two must never write to one journal.
    has_child: bool,
    /// Whether its last life ended by its own fault.
    pub has_crashed: bool,
    back_since: Option<Instant>,
    /// The tag at which each of its members last came back.
    back_at: BTreeMap<MemberId, Tag>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// It is in the run, or is not wanted there.
    Settled,
    /// It is to be started at the first time. At the second, it is given up.
    Due(Instant, Option<Instant>),
    /// It has been started, or is for somebody else to start, and must be back by this time.
    Started(Option<Instant>),
}

impl Restarts {
    pub(super) fn of_all(plan: &Plan, has_child: bool) -> BTreeMap<ProcessId, Self> {
        let all = ProcessId::all(&plan.program.processes).filter_map(|(id, _)| {
            let (policy, stage) = (returns_of(plan, id).restart?, Stage::Settled);
            Some((
                id,
                Self {
                    policy,
                    attempts: 0,
                    stage,
                    has_child,
                    has_crashed: false,
                    back_since: None,
                    back_at: BTreeMap::new(),
                },
            ))
        });
        all.collect()
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.stage != Stage::Settled
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        match self.stage {
            Stage::Settled => None,
            Stage::Due(time, _) if !self.has_child => Some(time),
            Stage::Due(_, limit) | Stage::Started(limit) => limit,
        }
    }

    /// Counts an attempt, and returns how long to wait before it. `None` if they are used up.
    fn take_attempt(&mut self) -> Option<Duration> {
        if self.back_since.take().is_some_and(|time| time.elapsed() >= STEADY) {
            self.attempts = 0;
        }
        let earlier = Some(self.attempts).filter(|&it| it < self.policy.attempts)?;
        self.attempts += 1;
        let factor = earlier.checked_sub(1).map_or(0, |doublings| 2u64.saturating_pow(doublings));
        let backoff = self.policy.backoff.unsigned_abs();
        Some(Duration::from_nanos(backoff.saturating_mul(factor).min(backoff.max(LONGEST_BACKOFF))))
    }
}

/// The doubling ends at this many nanoseconds.
const LONGEST_BACKOFF: u64 = 60_000_000_000;

impl Session<'_, '_> {
    pub(super) fn note_end(&mut self, process: ProcessId, end: End) {
        self.newcomers.note_end(process, &end);
        self.check_admission();
        let has_ended = |&id: &MemberId| {
            let member = &self.members[id];
            self.is_there(id)
                && !member.is_released
                && member.contact.is_none_or(|it| it.has_ended(&end))
        };
        let ended: Vec<_> = members_of(self.plan, process).filter(has_ended).collect();
        let Some(restarts) = self.restarts.get_mut(&process) else {
            return ended.into_iter().for_each(|id| self.lose(id, &end.how));
        };
        restarts.has_child &= !end.is_launched;
        let stage = restarts.stage;
        if ended.is_empty() && (stage == Stage::Settled || !end.is_launched) {
            return;
        }
        restarts.has_crashed = end.is_crash;
        match stage {
            _ if end.id.is_none() => self.give_up(process, &end.how, None),
            // The loss was known before its process had ended.
            Stage::Due(..) if ended.is_empty() => {}
            _ => self.restart(process, &end.how),
        }
    }

    /// A federate is lost with all its enclaves, and is started again with all of its process.
    pub(super) fn lose(&mut self, member: MemberId, cause: &str) {
        let process = self.process_of(member);
        match self.restarts.contains_key(&process) {
            _ if !self.is_there(member) || self.members[member].is_released => {}
            true => self.restart(process, cause),
            false => self.lose_federate(federate_of(self.plan, member), cause, None),
        }
    }

    /// For one that does not answer after the run's last tag.
    pub(super) fn lose_at_end(&mut self, member: MemberId, cause: &str) {
        let process = self.process_of(member);
        match self.children.as_mut().filter(|_| self.restarts.contains_key(&process)) {
            Some(children) => children.kill(process),
            None => self.lose(member, cause),
        }
    }

    /// `on_loss` beats what the program says.
    fn lose_federate(&mut self, id: FederateId, cause: &str, on_loss: Option<OnLoss>) {
        let members: Vec<_> = self.plan.program.partitions_of(id).map(|it| it.index()).collect();
        let progress = match members.iter().map(|&it| self.members[it].completed).min().flatten() {
            Some(tag) => format!("its last tag known complete is {tag}"),
            None => "none of its tags is known complete".into(),
        };
        let on_loss = on_loss.unwrap_or(match self.plan.returns(id).is_transient {
            true => self.plan.program.federates[id].on_loss.unwrap_or(OnLoss::Continue),
            false => self.plan.on_loss(id),
        });
        if on_loss == OnLoss::Stop {
            // First, so that no one runs ahead on the inputs that close.
            self.coordinator.cut_short();
        }
        let consequence = on_loss.consequence();
        let name = &self.plan.program.federates[id].name;
        say("error", format!("federate `{name}` is lost: {cause}\n  {progress}; {consequence}"));
        self.lost.insert(id);
        for member in members {
            if self.coordinator.presence(member) != Presence::Absent {
                self.coordinator.lose(member);
            }
            self.connections
                .turn_away(member, &format!("this federate is taken for lost: {cause}"));
        }
    }

    /// The federates of the process that have not left.
    fn remaining(&self, process: ProcessId) -> Vec<FederateId> {
        let members = members_of(self.plan, process).filter(|&id| !self.members[id].is_released);
        members.map(|id| federate_of(self.plan, id)).collect()
    }

    /// Its process has until a little after the run's end to save what it has recorded.
    pub(super) fn give_up(&mut self, process: ProcessId, cause: &str, on_loss: Option<OnLoss>) {
        self.restarts.entry(process).and_modify(|it| it.stage = Stage::Settled);
        self.remaining(process).into_iter().for_each(|id| self.lose_federate(id, cause, on_loss));
        // One that is on its way in would join afresh.
        if !returns_of(self.plan, process).is_transient {
            self.refuse(process, LOST_FOR_GOOD);
            self.check_admission();
        }
    }

    fn restart(&mut self, process: ProcessId, cause: &str) {
        let restarts = self.restarts.get_mut(&process).expect("it has `@restart`");
        let Restart { is_exact, attempts: most, .. } = restarts.policy;
        let is_unwanted = !is_exact && self.coordinator.is_stopping();
        // One that was turned away for coming too late has not failed.
        let is_too_late = is_unwanted && restarts.is_awaited();
        let Some(pause) = restarts.take_attempt().or(is_too_late.then_some(Duration::ZERO)) else {
            let attempts = if most == 1 { "attempt" } else { "attempts" };
            return self.give_up(
                process,
                &format!("{cause}, after {most} {attempts} to start it again"),
                None,
            );
        };
        let (due, join_limit) = (Instant::now() + pause, self.plan.options.settings.join_limit());
        let (limit, attempt) = (join_limit.map(|limit| due + limit), restarts.attempts);
        let (stage, plan) = match &mut self.children {
            _ if is_unwanted => (Stage::Settled, "the run is ending without it".into()),
            Some(_) => (
                Stage::Due(due, limit),
                format!("it is started again (attempt {attempt} of {most})"),
            ),
            None => {
                (Stage::Started(limit), format!("start it again (attempt {attempt} of {most})"))
            }
        };
        restarts.stage = stage;
        self.children.iter_mut().for_each(|children| children.kill(process));
        if self.plan.options.settings.logging >= LogLevel::Warn {
            for id in self.remaining(process) {
                say(
                    "warning",
                    format!("{} is lost: {cause}\n  {plan}", list(self.plan, [id].into_iter())),
                );
            }
        }
        for id in members_of(self.plan, process) {
            if self.is_there(id) {
                match is_exact {
                    true => self.coordinator.await_return(id),
                    false => self.coordinator.lose(id),
                }
            }
            self.members[id].is_done = false;
            self.connections.turn_away(id, &format!("this federate is taken for lost: {cause}"));
        }
    }

    /// Starts the processes that are due, and gives up those that are overdue.
    pub(super) fn advance_restarts(&mut self) {
        let is_due = |it: &Restarts| it.deadline().is_some_and(|time| time <= Instant::now());
        let due = self.restarts.iter().filter(|(_, it)| is_due(it)).map(|(&id, _)| id);
        for process in due.collect::<Vec<_>>() {
            let restarts = self.restarts.get_mut(&process).expect("it is listed");
            match (restarts.stage, &mut self.children) {
                (Stage::Due(..), _)
                    if !restarts.policy.is_exact && self.coordinator.is_stopping() =>
                {
                    restarts.stage = Stage::Settled;
                }
                (Stage::Due(_, limit), Some(children)) if !restarts.has_child => {
                    (restarts.stage, restarts.has_child) = (Stage::Started(limit), true);
                    children.restart(process);
                }
                _ => {
                    let limit = self.plan.options.settings.join_limit().unwrap_or_default();
                    self.give_up(
                        process,
                        &format!("it has not come back within {limit:?} (`--join-limit`)"),
                        None,
                    );
                }
            }
        }
    }

    /// At the run's end, for the children that are not part of it.
    pub(super) fn end_spare_children(&mut self) {
        for (&process, _) in self.restarts.iter().filter(|(_, it)| it.is_awaited()) {
            self.children.iter_mut().for_each(|children| children.kill(process));
        }
        for &id in &self.transients {
            let (process, latest) =
                (self.process_of(id), self.members[id].contact.and_then(|it| it.process_id));
            self.children.iter_mut().for_each(|children| children.note_latest(process, latest));
        }
    }

    /// A new life of the process is about to be welcomed.
    pub(super) fn note_admission(&mut self, process: ProcessId) {
        self.restarts.entry(process).and_modify(|it| it.stage = Stage::Settled);
        let federates = &self.plan.program.processes[process].group.federates;
        // The transient that was lost may only be frozen.
        if federates.iter().filter(|id| self.lost.remove(id)).count() > 0 {
            self.children.iter_mut().for_each(|children| children.kill(process));
        }
    }

    pub(super) fn has_been_restarted(&self, member: MemberId) -> bool {
        self.restarts.get(&self.process_of(member)).is_some_and(|it| it.attempts > 0)
    }

    /// The member takes part again, from this tag on.
    pub(super) fn note_entry(&mut self, member: MemberId, tag: Tag, verb: &str) {
        self.tell(member, &format!("{verb} at {tag}"));
        let Some(restarts) = self.restarts.get_mut(&self.process_of(member)) else { return };
        restarts.back_since = Some(Instant::now());
        // Its last life got somewhere, so only the loss of that one counts.
        if restarts.policy.is_exact
            && restarts.back_at.insert(member, tag).is_some_and(|last| last < tag)
        {
            restarts.attempts = restarts.attempts.min(1);
        }
    }
}
