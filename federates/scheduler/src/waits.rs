//! When a partition may go on: once its inputs are known and the clock allows, or once it has waited
//! for them as long as it was told to.

use lfc_program::units::FOREVER;
use lfc_protocol::Tag;

use crate::coordination::Input;
use crate::{Host, Progress, Scheduler};

/// How long past a tag's time an input that is unknown holds back the start of the tag, and the
/// reactions that read it.
struct Bounds {
    start: i64,
    readers: i64,
}

impl<H: Host> Scheduler<'_, H> {
    fn bounds(&self, input: usize) -> Bounds {
        match (self.maxwait, self.ends.inputs[input].absent_after) {
            _ if self.is_unheard(input) => Bounds { start: FOREVER, readers: FOREVER },
            (Some(start), extra) => {
                Bounds { start, readers: start.saturating_add(extra.unwrap_or(0)) }
            }
            // To start sooner would make messages for earlier tags late that are within the bound.
            (None, Some(bound)) => Bounds { start: bound, readers: bound },
            (None, None) => Bounds { start: FOREVER, readers: FOREVER },
        }
    }

    /// Whether it waits for this input for as long as it takes. A lag within a bound was asked for.
    pub(crate) fn is_awaited_long(&self, input: usize) -> bool {
        self.bounds(input).readers == FOREVER
    }

    /// The time at which a wait with this bound is given up. That takes a clock to go by.
    fn patience(&self, tag: Tag, bound: i64) -> Option<i64> {
        let limit = tag.time.saturating_add(bound);
        (limit < FOREVER && !self.is_fast && self.member.has_begun()).then_some(limit)
    }

    /// The time at which the last of the inputs that keep it from starting this tag is given up.
    #[inline(never)]
    fn patience_to_start(&self, tag: Tag) -> Option<i64> {
        let mut unknown = (0..self.ends.inputs.len()).filter(|&at| self.member.frontier(at) < tag);
        let first = self.patience(tag, 0)?;
        unknown
            .try_fold(first, |time, at| Some(time.max(self.patience(tag, self.bounds(at).start)?)))
    }

    /// In nanoseconds, how long past a tag's time it waits for its inputs.
    pub fn maxwait(&self) -> i64 {
        self.maxwait.unwrap_or(FOREVER)
    }

    /// Does nothing unless the program gives it one. A negative time counts as 0.
    pub fn set_maxwait(&mut self, maxwait: i64) {
        self.maxwait = self.maxwait.map(|_| maxwait.max(0));
    }

    /// `None` if the partition may start this tag.
    #[inline(always)]
    pub(crate) fn wait_to_start(&mut self, tag: Tag) -> Option<Progress> {
        if tag == Tag::FOREVER {
            return Some(Progress::Wait(None));
        }
        if self.member.is_held_before(tag) {
            self.report_full_output(tag);
            return Some(Progress::Wait(None));
        }
        let due = match self.member.least_frontier() >= tag {
            true if self.is_fast => return None,
            true => Some(tag.time),
            false => self.patience_to_start(tag),
        };
        (!due.is_some_and(|time| self.has_passed(time))).then_some(Progress::Wait(due))
    }

    /// `None` if every input that this stage or an earlier one reads is known at the current tag.
    #[inline(always)]
    pub(crate) fn wait_for_inputs(&mut self, stage: u64) -> Option<Progress> {
        if stage < self.first_unknown_stage { None } else { self.look_at_inputs(stage) }
    }

    #[inline(never)]
    fn look_at_inputs(&mut self, stage: u64) -> Option<Progress> {
        if self.returning.is_some() && self.reach_horizon() {
            return Some(Progress::Again);
        }
        self.first_unknown_stage = u64::MAX;
        let mut until = Some(i64::MIN);
        for index in 0..self.ends.inputs.len() {
            if self.member.frontier(index) > self.tag {
                continue;
            }
            let Input { first_reader, .. } = self.ends.inputs[index];
            let patience = self.patience(self.tag, self.bounds(index).readers);
            if !patience.is_some_and(|time| self.has_passed(time)) {
                self.first_unknown_stage = self.first_unknown_stage.min(first_reader.into());
                if u64::from(first_reader) <= stage {
                    // The last to be given up on, unless a frame comes first.
                    until = until.zip(patience).map(|(a, b)| a.max(b));
                }
            }
        }
        (stage >= self.first_unknown_stage).then_some(Progress::Wait(until))
    }

    /// After the last tag. Waiting for the inputs to close means that no tardy message goes unseen.
    /// One that leaves does not wait for that, since senders that go on owe it no promise.
    pub(crate) fn wait_to_finish(&mut self) -> Option<Progress> {
        let awaits_inputs = self.member.least_frontier() <= self.tag && !self.member.is_leaving();
        if awaits_inputs || !self.member.may_finish() {
            return Some(Progress::Wait(None));
        }
        for index in 0..self.ends.inputs.len() {
            let source = self.ends.inputs[index].source;
            let connection = self.plan.wiring.sources[source].connection;
            // Tardy messages that were put beyond a stop tag which was not yet known.
            for intended in self.events.intended_tags(source) {
                self.report_loss(connection.expect("an input has a connection"), intended);
            }
        }
        None
    }

    #[inline(always)]
    pub(crate) fn has_passed(&mut self, time: i64) -> bool {
        self.seen_time >= time || self.read_clock() >= time
    }

    #[inline(never)]
    fn read_clock(&mut self) -> i64 {
        self.seen_time = self.host.now();
        self.seen_time
    }
}
