//! The scheduler's state, and the order of tags.

use std::collections::{BTreeMap, BTreeSet};

use lfc_program::{
    ConnectionId, Kind, NodeId, PartitionId, Plan, ReactionId, SignalId, SourceId, Time,
};
use lfc_protocol::{Member, Tag};

use crate::backlog::Backlog;
use crate::checkpoints::Saving;
use crate::coordination::Ends;
use crate::event_queue::EventQueue;
use crate::events::Event;
use crate::keeping::Keepers;
use crate::log::Log;
use crate::microsteps::Microsteps;
use crate::modes::Modes;
use crate::observation::Handover;
use crate::ready::{Group, Ready};
use crate::recovery::Return;
use crate::tables::{self, Cause, Tables, Work};
use crate::watchdogs::Watch;
use crate::{Fault, Host, Job, Payload, PayloadOf};

pub(crate) const NO_NODE: NodeId = NodeId(u32::MAX);

/// The events, modes and current tag of one partition. It acts only when it is called.
pub struct Scheduler<'plan, H: Host> {
    /// The driver may use it between calls.
    pub host: H,
    pub(crate) plan: &'plan Plan,
    pub(crate) partition: PartitionId,
    pub(crate) member: Member<PayloadOf<H>>,
    pub(crate) ends: Ends,
    pub(crate) events: EventQueue<PayloadOf<H>>,
    pub(crate) modes: Modes,
    pub(crate) watches: Vec<Watch>,
    pub(crate) none_expires_before: i64,
    pub(crate) shutdowns: Vec<SignalId>,
    pub(crate) tables: Tables<H>,
    pub(crate) is_fast: bool,
    pub(crate) keepers: Keepers,
    pub(crate) maxwait: Option<i64>,
    pub(crate) is_observed: bool,
    pub(crate) is_inspected: bool,
    pub(crate) is_replay: bool,
    /// Set while it replays, if it is then to go live.
    pub(crate) handover: Option<Box<Handover>>,
    pub(crate) microsteps: Microsteps,
    /// Whether the driver gets a turn after each tag, to repeat what watchdogs did.
    pub(crate) pauses_after_tags: bool,
    pub(crate) log: Option<Box<Log>>,
    /// Set while it comes back into a run that is under way.
    pub(crate) returning: Option<Box<Return>>,
    pub(crate) saving: Saving,
    pub(crate) first_tag: Tag,
    pub(crate) has_asked_to_leave: bool,

    pub(crate) phase: Phase,
    /// The latest tag that has started.
    pub(crate) tag: Tag,
    pub(crate) completed: Option<Tag>,
    /// A stop that the coordinator hears of only when no earlier one can come.
    pub(crate) planned_stop: Tag,
    /// Its driver has it start no tag from this one on.
    pub(crate) pause: Tag,
    /// An earlier tag needs no look at those, at the end of time, at a checkpoint or at a return.
    pub(crate) unusual_from: Tag,
    /// For each physical connection, how many more values have gone in here than have come out.
    pub(crate) balances: BTreeMap<ConnectionId, i64>,
    pub(crate) backlogs: BTreeMap<SourceId, Backlog>,
    /// What has had its one warning.
    pub(crate) past_end_of_time: BTreeSet<SourceId>,
    pub(crate) reported_full: BTreeSet<SourceId>,
    /// The latest reading of the clock.
    pub(crate) seen_time: i64,
    /// Others have been told that no physical event will get an earlier time.
    pub(crate) floor: i64,
    /// Whether anything has run since the last promises.
    pub(crate) has_worked: bool,

    // The rest concerns the current tag.
    pub(crate) ready: Ready,
    /// For each signal with no slot, the last tag at which it was present.
    pub(crate) raised_at: Box<[Tag]>,
    /// The job of the last step, or [`NO_NODE`], and those that run beside it.
    pub(crate) running: NodeId,
    pub(crate) also_running: Vec<NodeId>,
    /// A message whose port counts as present. Nothing else happens until it is decoded.
    pub(crate) undecoded: Option<(ConnectionId, H::Message)>,
    /// The nodes that a tardy message has triggered, each with the tag that it was meant for.
    pub(crate) late: BTreeMap<NodeId, Tag>,
    /// No node of this stage or a later one has started.
    pub(crate) stage: u64,
    /// No earlier stage reads an input that is still unknown.
    pub(crate) first_unknown_stage: u64,
    /// Whether the event queue holds events for this tag.
    pub(crate) has_arrivals: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Phase {
    Unstarted,
    InTag,
    BetweenTags,
    AfterLastTag,
    Finished,
}

/// What the driver must do after a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// Run the job, with any from [`Scheduler::parallel_job`], and step again.
    Run(Job),
    /// Encode the value of the connection's origin, which may take long, and give the message to
    /// [`Scheduler::send_encoded`]. Then step again.
    Encode(ConnectionId),
    /// Decode what [`Scheduler::take_undecoded`] gives, which may take long. Then step again.
    Decode,
    /// Save the state, with [`Scheduler::save`], and call [`Scheduler::note_saved`]. Then step again.
    Checkpoint,
    /// Restore the state, with [`Scheduler::restore`]. Then step again.
    Restore,
    /// Look at the ports, as [`Host::wants_look`] has asked. Then step again.
    Look,
    /// Step again. A tag's work is over: modes have changed, it had no job, or this is a replay.
    Again,
    /// Step again at this time, or when anything else has called the scheduler.
    Wait(Option<i64>),
    /// The last tag is over.
    Finished,
}

impl<'plan, H: Host> Scheduler<'plan, H> {
    /// `window` is for flow control: [`lfc_protocol::WINDOW`] outside tests.
    pub fn new(plan: &'plan Plan, partition: PartitionId, host: H, window: u64) -> Self {
        let (program, wiring) = (&plan.program, &plan.wiring);
        let graph = plan.lookahead.graph.clone();
        let shutdowns = SignalId::all(&wiring.signals).filter_map(|(id, signal)| {
            (matches!(signal.kind, Kind::Shutdown(_)) && signal.partition == partition)
                .then_some(id)
        });
        let mut scheduler = Self {
            tables: Tables::new(plan, partition, &host),
            host,
            plan,
            partition,
            member: Member::new(
                partition.index(),
                graph,
                plan.options.timeout(),
                window,
                Payload::copy,
            ),
            ends: Ends::default(),
            events: EventQueue::new(wiring.sources.len() + 1),
            modes: Modes::new(plan, partition),
            watches: vec![Watch::Off; program.watchdogs.len()],
            none_expires_before: i64::MAX,
            shutdowns: shutdowns.collect(),
            is_fast: plan.options.settings.fast,
            keepers: Keepers::new(plan, partition),
            maxwait: None,
            is_observed: false,
            is_inspected: false,
            is_replay: false,
            handover: None,
            microsteps: Microsteps::new(plan),
            pauses_after_tags: false,
            log: None,
            returning: None,
            saving: Saving::new(plan),
            first_tag: Tag::START,
            has_asked_to_leave: false,
            phase: Phase::Unstarted,
            tag: Tag::START,
            completed: None,
            planned_stop: Tag::FOREVER,
            pause: Tag::FOREVER,
            unusual_from: Tag::START,
            balances: BTreeMap::new(),
            backlogs: BTreeMap::new(),
            past_end_of_time: BTreeSet::new(),
            reported_full: BTreeSet::new(),
            seen_time: i64::MIN,
            floor: 0,
            has_worked: true,
            ready: Ready::new(wiring.nodes.len()),
            raised_at: vec![Tag::FOREVER; wiring.signals.len()].into(),
            running: NO_NODE,
            also_running: vec![],
            undecoded: None,
            late: BTreeMap::new(),
            stage: 0,
            first_unknown_stage: 0,
            has_arrivals: false,
        };
        scheduler.ends = scheduler.find_ends();
        scheduler.maxwait =
            program.partitions[partition].maxwait.map(|it| scheduler.time(it).max(0));
        for source in scheduler.keepers.sources() {
            scheduler.tables.feeds[source.index()].cause = Cause::Kept;
        }
        if plan.options.settings.starts_ready {
            scheduler.member.await_begin(plan.options.live_from.map_or(Tag::START.next(), Tag::at));
        }
        scheduler.member.close_channels(|peer| program.is_cut(PartitionId::new(peer)));
        scheduler.add_first_events();
        scheduler
    }

    /// Startup and timers count from the first tag.
    pub(crate) fn add_first_events(&mut self) {
        let (program, wiring, start) = (&self.plan.program, &self.plan.wiring, self.first_tag);
        for (id, source) in SourceId::all(&wiring.sources) {
            let signal = &wiring.signals[source.signal];
            let first = match signal.kind {
                _ if signal.partition != self.partition => continue,
                Kind::Startup(_) => Some(0),
                Kind::Timer(timer) => Some(self.time(program.timers[timer].offset).max(0)),
                _ => None,
            };
            let paused_at = (!self.modes.is_active(source.mode)).then_some(start);
            if first.is_some() || paused_at.is_some() {
                self.events.clear(id, paused_at);
            }
            if let Some(offset) = first {
                let tag = Tag::at(start.time.saturating_add(offset)).max(start);
                self.events.add(id, Event::new(tag, Payload::None));
            }
        }
    }

    pub(crate) fn time(&self, time: Time) -> i64 {
        tables::time(self.plan, &self.host, time)
    }

    /// The latest tag that has started.
    pub fn tag(&self) -> Tag {
        self.tag
    }

    /// Whether the last tag is over.
    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::AfterLastTag | Phase::Finished)
    }

    /// The events that the run ended before, to be dropped.
    pub fn take_leftovers(&mut self) -> impl Sized + use<H> {
        std::mem::replace(&mut self.events, EventQueue::new(self.tables.feeds.len()))
    }

    /// The tag to start next, if no message comes before it.
    #[inline(always)]
    pub(crate) fn next_tag(&self) -> Tag {
        self.events.next_tag().min(self.member.last_tag())
    }

    /// For the later runs of a reaction that is running.
    pub fn set_deadline(&mut self, reaction: ReactionId, deadline: i64) {
        for node in self.running().iter().chain(&self.also_running) {
            if let Work::Reaction(job) | Work::Single(job, _) = &mut self.tables.work[node.index()]
                && job.reaction == reaction
            {
                (job.deadline, self.tables.tasks[node.index()].plain) = (deadline, None);
                self.saving.deadlines.insert(reaction, deadline);
            }
        }
    }

    /// Takes the jobs of the last step as done, and goes on to the next.
    #[inline(always)]
    pub fn step(&mut self) -> Result<Progress, Fault> {
        self.collect_outputs();
        if self.phase == Phase::InTag {
            if let Some(progress) = self.advance()? {
                return Ok(progress);
            }
            if self.is_inspected && self.host.wants_look() {
                return Ok(Progress::Look);
            }
            if self.end_tag() || self.pauses_after_tags {
                return Ok(Progress::Again);
            }
        }
        if self.has_ended() {
            return Ok(self.finish());
        }
        if let Some(wait) = self.start_tag()? {
            if self.phase == Phase::BetweenTags
                && matches!(wait, Progress::Wait(_))
                && (self.handover.is_none() || self.hand_over())
            {
                self.member.note_ready();
            }
            return self.before_waiting().map(|()| wait);
        }
        if self.tag.microstep >= self.microsteps.watched_from {
            self.check_microsteps()?;
        }
        // Tags with no jobs must not keep the driver from its other duties.
        Ok(self.advance()?.unwrap_or(Progress::Again))
    }

    #[inline(always)]
    pub(crate) fn before_waiting(&mut self) -> Result<(), Fault> {
        if self.ends.physical_inputs.is_empty() { Ok(()) } else { self.ease_backlogs() }
    }

    #[inline(always)]
    fn start_tag(&mut self) -> Result<Option<Progress>, Fault> {
        let next = self.next_tag();
        if self.unusual_from <= next {
            return self.start_unusual_tag();
        }
        let wait = self.wait_to_start(next);
        if wait.is_none() {
            self.enter_tag(next);
        }
        Ok(wait)
    }

    #[cold]
    #[inline(never)]
    fn start_unusual_tag(&mut self) -> Result<Option<Progress>, Fault> {
        let progress = self.come_back()?;
        if progress.is_some() || self.phase == Phase::InTag {
            return Ok(progress);
        }
        self.unusual_from = match self.returning.is_some() || self.saving.is_snapshot_wanted {
            true => Tag::START,
            false => self.checkpoint_due().min(self.end_in_sight()).min(self.pause),
        };
        if self.pause <= self.coming_tag() && self.pause < Tag::FOREVER {
            return Ok(Some(Progress::Wait(None)));
        }
        let progress = (self.approach_end().or_else(|| self.approach_checkpoint()))
            .or_else(|| self.wait_to_start(self.next_tag()))
            .or_else(|| self.offer_snapshot());
        match progress {
            None => {
                self.note_catching_up(self.next_tag());
                self.enter_tag(self.next_tag());
            }
            Some(Progress::Wait(_)) => self.note_rest(),
            Some(_) => {}
        }
        Ok(progress)
    }

    #[inline(always)]
    pub(crate) fn enter_tag(&mut self, tag: Tag) {
        (self.phase, self.stage, self.has_arrivals) = (Phase::InTag, 0, true);
        self.first_unknown_stage = self.ends.first_reader;
        let is_last = tag == self.member.last_tag();
        self.begin_tag(tag, is_last);
        if is_last {
            self.raise_shutdown();
        }
    }

    #[inline(always)]
    pub(crate) fn begin_tag(&mut self, tag: Tag, is_last: bool) {
        self.tag = tag;
        self.host.begin_tag(tag, is_last);
    }

    /// Every mode that was ever entered shuts down, active or not.
    #[cold]
    fn raise_shutdown(&mut self) {
        let wiring = &self.plan.wiring;
        for index in 0..self.shutdowns.len() {
            let signal = &wiring.signals[self.shutdowns[index]];
            let Kind::Shutdown((_, mode)) = signal.kind else { continue };
            if self.modes.has_started(mode) || self.modes.is_active(mode) {
                signal.triggers.iter().for_each(|&node| self.ready.add(Group::of(node)));
            }
        }
    }

    /// Returns whether modes have changed.
    #[inline(always)]
    fn end_tag(&mut self) -> bool {
        self.host.end_tag();
        self.completed = Some(self.tag);
        if self.tag == self.member.last_tag() {
            self.phase = Phase::AfterLastTag;
            self.member.close_outputs();
            if self.member.is_leaving() {
                self.drop_later_messages();
            }
            self.ends.physical_inputs.iter().for_each(|&channel| self.member.write_off(channel));
            return false;
        }
        self.phase = Phase::BetweenTags;
        let changes_modes = !self.modes.pending.is_empty();
        if changes_modes {
            self.change_modes();
        }
        changes_modes
    }

    #[cold]
    fn finish(&mut self) -> Progress {
        if self.phase == Phase::AfterLastTag {
            self.go_live();
            self.answer_partings();
            if let Some(wait) = self.wait_to_finish() {
                return wait;
            }
            self.member.finish(self.balances.iter().map(|(id, &count)| (id.0, count)).collect());
            self.phase = Phase::Finished;
        }
        Progress::Finished
    }
}
