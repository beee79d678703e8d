//! A partition goes on exactly where an earlier life was. It restores that one's last snapshot,
//! repeats its tags from the log with no need of anybody, and goes live at its horizon.

use std::collections::BTreeSet;

use lfc_program::{Kind, SourceId};
use lfc_protocol::{Channel, ChannelId, Position, Tag};

use crate::scheduler::Phase;
use crate::{Fault, Horizon, Host, Progress, Scheduler};

/// How far a recovery has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recovery {
    /// The startup reactions run again, to open what a snapshot cannot hold. Nothing is observed,
    /// and all that they leave in the scheduler is overwritten.
    Starting,
    /// The tags since the snapshot run again, from the log.
    Replaying,
    /// It is live, and behind through no fault of its reactions.
    CatchingUp,
    /// It runs as it did before.
    Over,
}

pub(crate) struct Return {
    step: Step,
    last: Horizon,
    /// The inputs whose senders may yet repeat messages, so that no wait for them is given up.
    unheard: BTreeSet<ChannelId>,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    AwaitsWelcome {
        has_snapshot: bool,
    },
    Starting {
        was_observed: bool,
        was_replay: bool,
    },
    Replaying,
    /// It has caught up once it has to wait for a tag that is after the time `since`. One that is
    /// overloaded never would, so there is a limit.
    CatchingUp {
        since: i64,
        until: i64,
        has_rested: bool,
    },
    /// But for some inputs.
    Over,
}

impl<H: Host> Scheduler<'_, H> {
    /// Call it before the first step or frame, and after any [`Self::keep_log`]. `last` is the log's
    /// last horizon. With a snapshot, there will be a [`Progress::Restore`]. After
    /// [`Self::replay`] it only restores, and the recording goes on from there.
    pub fn recover(&mut self, last: Option<Horizon>, has_snapshot: bool) {
        if !self.is_replay {
            self.member.begin_recovery();
        }
        let last = last.unwrap_or(Horizon::at(Tag::START, 0));
        self.floor = last.floor.max(last.tag.time.saturating_add(1));
        self.member.leave_at(last.leaves_at);
        if let Some(log) = &mut self.log {
            (log.horizon, log.recalls_until) = (last.clone(), Some(last.tag));
        }
        let step = Step::AwaitsWelcome { has_snapshot };
        self.returning = Some(Box::new(Return { step, last, unheard: BTreeSet::new() }));
        self.pauses_after_tags = true;
    }

    fn step_of_return(&self) -> Option<Step> {
        self.returning.as_ref().map(|it| it.step)
    }

    fn set_step(&mut self, step: Step, recovery: Recovery) {
        self.returning.iter_mut().for_each(|it| it.step = step);
        self.host.note_recovery(recovery);
    }

    pub(crate) fn last_horizon(&self) -> Option<&Horizon> {
        self.returning.as_ref().map(|it| &it.last)
    }

    /// Whether it has yet to get to the start of its log.
    pub(crate) fn is_restoring(&self) -> bool {
        matches!(self.step_of_return(), Some(Step::AwaitsWelcome { .. } | Step::Starting { .. }))
    }

    /// Whether the log says which events from outside the current tag has.
    pub(crate) fn is_repeating(&self) -> bool {
        let is_known = |last: &Horizon| (self.tag, 0) < (last.tag, last.stage);
        self.step_of_return() == Some(Step::Replaying) && self.last_horizon().is_some_and(is_known)
    }

    pub(crate) fn is_catching_up(&self) -> bool {
        matches!(self.step_of_return(), Some(Step::CatchingUp { .. }))
    }

    /// Between tags. It starts a tag, or says what the driver must do, unless the partition is live.
    pub(crate) fn come_back(&mut self) -> Result<Option<Progress>, Fault> {
        match self.step_of_return() {
            None if !self.member.is_live() => Ok(Some(self.await_admission())),
            Some(Step::AwaitsWelcome { .. }) if !self.member.is_welcome() => {
                Ok(Some(Progress::Wait(None)))
            }
            Some(Step::AwaitsWelcome { has_snapshot: true }) => {
                self.start_again();
                Ok(None)
            }
            Some(Step::AwaitsWelcome { has_snapshot: false }) => {
                self.set_step(Step::Replaying, Recovery::Replaying);
                self.repeat_tag()
            }
            Some(Step::Starting { .. }) => Ok(Some(Progress::Restore)),
            Some(Step::Replaying) => self.repeat_tag(),
            None | Some(Step::CatchingUp { .. } | Step::Over) => Ok(None),
        }
    }

    /// Runs the first tag with its startup events alone, and as a replay, which ignores physical events.
    fn start_again(&mut self) {
        let was_observed = std::mem::take(&mut self.is_observed);
        let was_replay = std::mem::replace(&mut self.is_replay, true);
        self.set_step(Step::Starting { was_observed, was_replay }, Recovery::Starting);
        let wiring = &self.plan.wiring;
        for (id, source) in SourceId::all(&wiring.sources) {
            if !matches!(wiring.signals[source.signal].kind, Kind::Startup(_)) {
                self.events.clear(id, None);
            }
        }
        (self.phase, self.stage, self.has_arrivals) = (Phase::InTag, 0, true);
        self.first_unknown_stage = u64::MAX;
        self.begin_tag(Tag::START, false);
    }

    /// The snapshot is in place.
    pub(crate) fn end_restoring(&mut self) {
        let Some(Return { step, last, .. }) = self.returning.as_deref_mut() else { return };
        let Step::Starting { was_observed, was_replay } = *step else { return };
        (self.is_observed, self.is_replay) = (was_observed, was_replay);
        (last.tag, last.stage) = (last.tag, last.stage).max((self.tag, u64::MAX));
        self.floor = self.floor.max(last.tag.time.saturating_add(1));
        self.set_step(
            Step::Replaying,
            if was_replay { Recovery::Over } else { Recovery::Replaying },
        );
        self.returning.take_if(|_| was_replay);
    }

    fn repeat_tag(&mut self) -> Result<Option<Progress>, Fault> {
        let &Horizon { tag: last, stage, .. } = self.last_horizon().expect("it recovers");
        let logged = if self.log.is_some() { self.host.next_recorded_tag() } else { Tag::FOREVER };
        if logged <= self.tag && self.phase == Phase::BetweenTags {
            // Watchdogs have expired between the snapshot and the next tag.
            return match self.host.restore_input().map_err(Fault)? {
                None => Ok(Some(Progress::Again)),
                Some(_) => Err(Fault("the log has an input from before its snapshot".into())),
            };
        }
        let next = self.next_tag().min(logged);
        if next > last {
            // What started that tag may have been lost with the process.
            let over = if stage == u64::MAX { last } else { last.previous() };
            if over > self.tag {
                (self.tag, self.phase) = (over, Phase::BetweenTags);
            }
            self.go_live();
            return Ok(None);
        }
        if next == self.checkpoint_due() && self.phase != Phase::Unstarted {
            return Ok(Some(self.begin_checkpoint(next)));
        }
        self.enter_tag(next);
        self.first_unknown_stage = if next < last { u64::MAX } else { stage };
        if next == last {
            self.drop_withdrawn(|tag| tag == last && stage == 0);
        }
        while logged == next
            && let Some(input) = self.host.restore_input().map_err(Fault)?
        {
            let source = input.source;
            self.events.remove(source, next);
            self.events.set_latest(source, self.events.latest(source).max(Some(next)));
            if let Some(channel) = self.channel_of(source) {
                self.member.note_delivery(channel, input.kept.map_or(0, |kept| kept.skipped));
            }
            self.deliver_recorded(input);
        }
        Ok(None)
    }

    /// The next event is one that users' code has made again, and that the log does not have.
    pub(crate) fn repeat_own(&mut self, source: SourceId) -> Result<(), Fault> {
        if !self.plan.wiring.sources[source].physical {
            self.admit(source);
            return self.deliver_from_outside(source);
        }
        self.events.pop();
        self.keepers.of(source).into_iter().for_each(|keeper| keeper.skipped += 1);
        Ok(())
    }

    fn drop_withdrawn(&mut self, is_meant: impl Fn(Tag) -> bool) {
        let Some(Return { last, .. }) = self.returning.as_deref_mut() else { return };
        for (tag, source) in last.withdrawn.extract_if(.., |&(tag, _)| is_meant(tag)) {
            let source = SourceId(source);
            if self.events.event_at(source, tag).is_some() {
                self.events.remove(source, tag);
                self.keepers.of(source).into_iter().for_each(|keeper| keeper.skipped += 1);
            }
            self.log.iter_mut().for_each(|log| log.withdraw(source, tag));
        }
    }

    /// Within a tag. Returns true if the driver must first repeat the expiries that are left, since
    /// what it promises once it is live must allow for them.
    pub(crate) fn reach_horizon(&mut self) -> bool {
        let pauses = self.step_of_return() == Some(Step::Replaying)
            && std::mem::take(&mut self.pauses_after_tags);
        if !pauses {
            self.go_live();
        }
        pauses
    }

    /// Does nothing unless it has been repeating its log.
    pub(crate) fn go_live(&mut self) {
        if self.step_of_return() != Some(Step::Replaying) {
            return;
        }
        self.drop_withdrawn(|_| true);
        let Some(Return { last, unheard, .. }) = self.returning.as_deref_mut() else { return };
        for (at, &channel) in
            self.plan.lookahead.graph.inputs[self.partition.index()].iter().enumerate()
        {
            let position = self.member.position(channel);
            let missed =
                last.missed.get(&channel).map_or(position.missed, |&it| it.max(position.missed));
            self.member.set_position(channel, Position { missed, ..position });
            unheard.extend((self.member.frontier(at) < Tag::FOREVER).then_some(channel));
        }
        if self.phase == Phase::InTag && self.tag == last.tag {
            self.stage = self.stage.max(last.stage);
        }
        let since = self.host.now();
        let until = since.saturating_add(since.saturating_sub(last.tag.time).max(0));
        self.set_step(Step::CatchingUp { since, until, has_rested: false }, Recovery::CatchingUp);
        (self.has_worked, self.pauses_after_tags) = (true, false);
        self.renew_watches();
        self.member.go_live(self.tag);
    }

    /// It has to wait before its next tag.
    pub(crate) fn note_rest(&mut self) {
        if let Some(Return { step: Step::CatchingUp { has_rested, .. }, .. }) =
            self.returning.as_deref_mut()
        {
            *has_rested = true;
        }
    }

    /// It is about to start this tag, live.
    pub(crate) fn note_catching_up(&mut self, tag: Tag) {
        let Some(returning) = &mut self.returning else { return };
        if let Step::CatchingUp { since, until, has_rested } = &mut returning.step
            && ((std::mem::take(has_rested) && tag.time >= *since) || tag.time >= *until)
        {
            self.set_step(Step::Over, Recovery::Over);
        }
        self.returning.take_if(|it| it.step == Step::Over && it.unheard.is_empty());
    }

    /// Whether the input at this position may yet bring messages that were sent in time.
    pub(crate) fn is_unheard(&self, input: usize) -> bool {
        let channel = || &self.plan.lookahead.graph.inputs[self.partition.index()][input];
        self.returning.as_ref().is_some_and(|it| it.unheard.contains(channel()))
    }

    pub(crate) fn note_heard(&mut self, is_meant: impl Fn(ChannelId, &Channel) -> bool) {
        let channels = &self.plan.lookahead.graph.channels;
        if let Some(returning) = &mut self.returning {
            returning.unheard.retain(|&id| !is_meant(id, &channels[id]));
        }
    }
}
