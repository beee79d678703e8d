//! The work within one tag: its events are delivered, and the nodes that are ready run in order.

use lfc_program::{NodeId, SignalId, SourceId, Tardy};
use lfc_protocol::{Delay, Tag};

use crate::scheduler::NO_NODE;
use crate::tables::{Cause, Feed, Work};
use crate::{Body, Fault, Host, Job, Payload, Progress, Readiness, Scheduler};

impl<H: Host> Scheduler<'_, H> {
    /// Does the current tag's work up to the next job or wait. `None` when there is no more.
    #[inline(always)]
    pub(crate) fn advance(&mut self) -> Result<Option<Progress>, Fault> {
        if self.undecoded.is_some() {
            return Ok(Some(Progress::Decode));
        }
        if self.has_arrivals {
            self.has_arrivals = false;
            while let Some(source) = self.events.source_at(self.tag) {
                match self.readiness(source) {
                    Readiness::Ready => self.deliver(source)?,
                    Readiness::Lost => self.drop_lost(source),
                    Readiness::Pending => {
                        self.has_arrivals = true;
                        return self.before_waiting().map(|()| Some(Progress::Wait(None)));
                    }
                }
                if self.undecoded.is_some() {
                    self.has_arrivals = true;
                    return Ok(Some(Progress::Decode));
                }
            }
        }
        while let Some(node) = self.ready.first() {
            let stage = self.tables.stages[node.index()].into();
            if let Some(wait) = self.wait_for_inputs(stage) {
                return self.before_waiting().map(|()| Some(wait));
            }
            self.ready.remove_first();
            (self.has_worked, self.stage) = (true, stage + 1);
            match self.tables.work[node.index()] {
                Work::Reaction(job) => {
                    self.running = node;
                    return Ok(Some(Progress::Run(self.check_lateness(node, job))));
                }
                Work::Single(job, settling) => {
                    if let Some(source) = settling
                        && !self.has_settled(node, job, source)?
                    {
                        continue;
                    }
                    self.running = node;
                    return Ok(Some(Progress::Run(self.check_lateness(node, job))));
                }
                Work::Transfer(transfer) => {
                    if !self.transfer(node, &transfer)? {
                        self.running = node;
                        return Ok(Some(Progress::Encode(transfer.connection)));
                    }
                    if self.undecoded.is_some() {
                        return Ok(Some(Progress::Decode));
                    }
                }
            }
        }
        let wait = self.wait_for_inputs(u32::MAX.into());
        self.has_worked |= wait.is_none();
        wait.map(|wait| self.before_waiting().map(|()| wait)).transpose()
    }

    #[inline(always)]
    pub(crate) fn running(&self) -> Option<NodeId> {
        Some(self.running).filter(|&node| node != NO_NODE)
    }

    #[inline(always)]
    pub(crate) fn take_running(&mut self) -> Option<NodeId> {
        self.running().inspect(|_| self.running = NO_NODE)
    }

    /// That of the running job. Jobs of one stage are independent.
    #[inline]
    pub fn stage(&self) -> u32 {
        self.running().map_or(0, |node| self.tables.stages[node.index()])
    }

    /// Whether [`Self::parallel_job`] is worth a call.
    #[inline]
    pub fn has_ready_work(&self) -> bool {
        !self.ready.is_empty()
    }

    /// Another job that may run beside these, which the last step and later calls have returned.
    pub fn parallel_job(&mut self, jobs: &[Job]) -> Option<Job> {
        let node = self.ready.first()?;
        if jobs.first().is_some_and(|first| self.plan.program.reactions[first.reaction].awaits) {
            return None;
        }
        let Work::Reaction(job) = self.tables.work[node.index()] else { return None };
        let stage = self.tables.stages[node.index()];
        // Two modes of one reactor have no order, but at shutdown both can react.
        let reactor = |job: &Job| self.plan.program.reactions[job.reaction].reactor;
        let would_overlap = self.plan.wiring.nodes[node].mode.is_some()
            && jobs.iter().any(|other| reactor(other) == reactor(&job));
        if u64::from(stage) + 1 != self.stage || would_overlap {
            return None;
        }
        self.ready.remove_first();
        self.also_running.push(node);
        Some(self.check_lateness(node, job))
    }

    #[inline(always)]
    fn deliver(&mut self, id: SourceId) -> Result<(), Fault> {
        if let Feed { cause: Cause::Connection(to), signal, .. } = self.tables.feeds[id.index()] {
            return self.arrive(to, signal);
        }
        if self.deliver_own(id) { Ok(()) } else { self.deliver_unusual(id) }
    }

    /// Returns false, and leaves the event, if it is a message or needs an observer.
    #[inline(always)]
    pub(crate) fn deliver_own(&mut self, id: SourceId) -> bool {
        self.deliver_bare(id) || self.deliver_other(id)
    }

    #[inline(never)]
    fn deliver_other(&mut self, id: SourceId) -> bool {
        let Feed { signal, cause, .. } = self.tables.feeds[id.index()];
        match cause {
            Cause::Action => self.write_action(signal),
            Cause::Period(period) => self.events.postpone(self.tag.after(Delay::of(period))),
            Cause::ModeStart(mode) => {
                self.events.skip();
                self.modes.note_start(mode);
            }
            Cause::Other => self.events.skip(),
            _ => return false,
        }
        self.raise(signal);
        true
    }

    /// The same for the commonest events: of a timer, or of an action with no value.
    #[inline(always)]
    fn deliver_bare(&mut self, id: SourceId) -> bool {
        let feed = &self.tables.feeds[id.index()];
        match (feed.cause, feed.slot) {
            (Cause::Action, Some(slot))
                if matches!(self.events.peek().payload, Payload::None)
                    && self.ready.try_add(feed.only) =>
            {
                self.events.skip();
                self.host.write(slot, None);
                self.host.raise(slot);
            }
            (Cause::Period(period), _) if self.ready.try_add(feed.only) => {
                self.events.postpone(self.tag.after(Delay::of(period)));
                self.raised_at[feed.signal.index()] = self.tag;
            }
            _ => return false,
        }
        true
    }

    /// Gives an action the value of the next event.
    #[inline(always)]
    pub(crate) fn write_action(&mut self, signal: SignalId) {
        let value = std::mem::take(&mut self.events.peek().payload).into_value();
        self.events.skip();
        self.host.write(self.slot(signal), value);
    }

    #[inline(always)]
    pub(crate) fn take_lateness(&mut self, node: NodeId) -> Option<Tag> {
        if self.late.is_empty() { None } else { self.late.remove(&node) }
    }

    #[inline(always)]
    fn check_lateness(&mut self, node: NodeId, job: Job) -> Job {
        if self.late.is_empty() { job } else { Job { first: self.meet_lateness(node, job), ..job } }
    }

    /// Returns the body that the job starts with.
    #[cold]
    fn meet_lateness(&mut self, node: NodeId, job: Job) -> Body {
        let Some(&intended) = self.late.get(&node) else { return Body::Main };
        let reaction = &self.plan.program.reactions[job.reaction];
        if reaction.tardy == Tardy::Report {
            self.host.warn(format!(
                "{}: a message for {intended} reaches `{}` late, at {}; give the reaction a \
                 `tardy` handler, or wait longer with `@maxwait` or `@absent_after`",
                reaction.location,
                self.plan.program.reactor_name(reaction.reactor),
                self.tag
            ));
        } else {
            self.late.remove(&node);
        }
        if reaction.tardy == Tardy::Handle { Body::TardyHandler } else { Body::Main }
    }

    /// The nodes that have yet to finish at the current tag, as far as is known.
    pub(crate) fn pending_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.ready.iter().chain(self.running()).chain(self.also_running.iter().copied())
    }
}
