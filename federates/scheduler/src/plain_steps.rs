//! Steps through the common cases of a partition that is alone, with none of the checks for others.
//!
//! They let `stage` and `completed` fall behind, which only other partitions have a use for.

use crate::scheduler::NO_NODE;
use crate::tables::Task;
use crate::{Host, Scheduler};

impl<H: Host> Scheduler<'_, H> {
    /// After a step that has returned a job, whether [`Self::step_plainly`] may follow.
    #[inline]
    pub fn can_step_plainly(&self) -> bool {
        self.plan.program.partitions.len() == 1
            && self.also_running.is_empty()
            && self.late.is_empty()
            && self.member.has_begun()
    }

    /// Does what [`Self::step`] would, if that is to return a reaction with no deadline. If not, a
    /// `step` goes on from wherever this has got to.
    ///
    /// It may follow itself for as long as it returns one. It leaves a job to `step` if others of
    /// its stage may be ready too, and `is_shared` says so of that stage.
    #[inline(always)]
    pub fn step_plainly(&mut self, is_shared: impl FnOnce(u32) -> bool) -> Option<H::Call> {
        self.collect_outputs_of(self.running);
        let node = self.ready.first().or_else(
            #[inline(always)]
            || self.change_tags_plainly().then(|| self.ready.first()).flatten(),
        );
        if let Some(node) = node
            && let Task { plain: Some(call), company, .. } = self.tables.tasks[node.index()]
            && !(self.ready.has_beside_first(company)
                && is_shared(self.tables.stages[node.index()]))
        {
            self.ready.remove_first();
            self.running = node;
            return Some(call);
        }
        std::hint::cold_path();
        self.running = NO_NODE;
        None
    }

    /// Ends the tag and starts the next, unless either needs more. Returns whether it has.
    #[inline(always)]
    fn change_tags_plainly(&mut self) -> bool {
        let next = self.events.next_tag();
        let is_plain = next.time < self.unusual_from.time
            && next.time < self.member.last_tag().time
            && next.microstep < self.microsteps.watched_from
            && !self.member.awaits_stop()
            && self.modes.pending.is_empty()
            && (self.is_fast || self.has_passed(next.time));
        if !is_plain {
            return false;
        }
        self.host.end_tag();
        self.begin_tag(next, false);
        while self.deliver_own(self.events.next_source()) {
            if self.events.next_tag() != next {
                return true;
            }
        }
        self.has_arrivals = true;
        false
    }
}
