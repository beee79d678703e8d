//! The order of tags, and of the work within each.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use lfc_program::{
    Kind, NodeId, PartitionId, Plan, ReactionId, SignalId, SourceId, Step, Tardy, Time,
};
use lfc_protocol::{Delay, Member, Tag};

use crate::agenda::{Agenda, Event};
use crate::coordination::Ends;
use crate::modes::Modes;
use crate::watchdogs::Watch;
use crate::{Fault, Host, Job, Payload, PayloadOf};

pub struct Scheduler<'plan, H: Host> {
    pub host: H,
    pub(crate) plan: &'plan Plan,
    pub(crate) partition: PartitionId,
    pub(crate) member: Member<PayloadOf<H>>,
    pub(crate) ends: Ends,
    pub(crate) agenda: Agenda<PayloadOf<H>>,
    pub(crate) modes: Modes,
    pub(crate) watches: Vec<Watch>,
    pub(crate) shutdowns: Vec<SignalId>,
    /// For each reaction; negative for none.
    deadlines: Vec<i64>,
    pub(crate) maxwait: i64,

    pub(crate) phase: Phase,
    /// The latest tag that has started.
    pub(crate) tag: Tag,
    /// A stop that was requested for a later time, and that the coordinator has yet to hear of.
    pub(crate) planned_stop: Tag,
    /// The latest reading of the clock.
    pub(crate) seen_time: i64,
    /// Others have been told that no physical event will get an earlier time.
    pub(crate) floor: i64,
    /// Whether anything has run since the last promises.
    pub(crate) has_worked: bool,

    // The rest concerns the current tag.
    ready: BinaryHeap<Reverse<NodeId>>,
    is_ready: Vec<bool>,
    running: Vec<NodeId>,
    present: Vec<SignalId>,
    pub(crate) is_present: Vec<bool>,
    /// The nodes that a tardy message has triggered, each with the tag that it was meant for.
    late: BTreeMap<NodeId, Tag>,
    /// That of the latest node to start.
    pub(crate) stage: Option<u32>,
    /// No earlier stage reads an input that is still unknown.
    pub(crate) first_unknown_stage: u64,
    /// Whether the agenda holds events for this tag.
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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// Run the jobs, in any order or at once, and step again. There may be none.
    Run,
    /// Step again at this time, or when anything else has called the scheduler.
    Wait(Option<i64>),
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
            host,
            plan,
            partition,
            member: Member::new(partition.index(), graph, plan.options.timeout(), window),
            ends: Ends::default(),
            agenda: Agenda::new(wiring.sources.len()),
            modes: Modes::new(plan, partition),
            watches: vec![Watch::Off; program.watchdogs.len()],
            shutdowns: shutdowns.collect(),
            deadlines: vec![],
            maxwait: 0,
            phase: Phase::Unstarted,
            tag: Tag::START,
            planned_stop: Tag::FOREVER,
            seen_time: i64::MIN,
            floor: 0,
            has_worked: true,
            ready: BinaryHeap::new(),
            is_ready: vec![false; wiring.nodes.len()],
            running: vec![],
            present: vec![],
            is_present: vec![false; wiring.signals.len()],
            late: BTreeMap::new(),
            stage: None,
            first_unknown_stage: 0,
            has_arrivals: false,
        };
        let deadlines = program.reactions.iter().map(|reaction| {
            let is_here = program.partition_of(reaction.reactor) == partition;
            reaction.deadline.filter(|_| is_here).map_or(-1, |time| scheduler.time(time))
        });
        scheduler.deadlines = deadlines.collect();
        scheduler.ends = scheduler.find_ends();
        scheduler.set_maxwait(scheduler.time(program.partitions[partition].maxwait));
        scheduler.add_first_events();
        scheduler
    }

    fn add_first_events(&mut self) {
        let (program, wiring) = (&self.plan.program, &self.plan.wiring);
        for (id, source) in SourceId::all(&wiring.sources) {
            let signal = &wiring.signals[source.signal];
            if signal.partition != self.partition {
                continue;
            }
            if !self.modes.is_active(source.mode) {
                self.agenda.pause(id, Tag::START);
            }
            let first = match signal.kind {
                Kind::Startup(_) => 0,
                Kind::Timer(timer) => self.time(program.timers[timer].offset).max(0),
                _ => continue,
            };
            self.agenda.add(id, Event::new(Tag::at(first), Payload::None));
        }
    }

    #[inline]
    pub(crate) fn time(&self, time: Time) -> i64 {
        match time {
            Time::Fixed(time) => time,
            Time::Computed { reactor, index } => self.host.computed_time(reactor, index),
            Time::Parameter { .. } => self.plan.options.least(time),
        }
    }

    /// The latest tag that has started.
    pub fn tag(&self) -> Tag {
        self.tag
    }

    pub fn is_present(&self, signal: SignalId) -> bool {
        self.is_present[signal.index()]
    }

    /// Whether the last tag is over.
    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::AfterLastTag | Phase::Finished)
    }

    /// Whether, after that, every message up to the last tag has arrived.
    pub fn is_finished(&self) -> bool {
        self.phase == Phase::Finished
    }

    /// The events that the run ended before, to be dropped.
    pub fn take_leftovers(&mut self) -> impl Sized + use<H> {
        std::mem::replace(&mut self.agenda, Agenda::new(self.plan.wiring.sources.len()))
    }

    /// Ends the program `delay` after the current tag, or as soon after that as all can agree on.
    pub fn request_stop(&mut self, delay: i64) {
        let tag = self.tag.after(Delay::of(delay));
        match delay > 0 {
            // It is kept back, since the first request to reach the coordinator decides.
            true => self.planned_stop = self.planned_stop.min(tag),
            false => self.member.request_stop(tag),
        }
    }

    /// For the reaction's later runs.
    pub fn set_deadline(&mut self, reaction: ReactionId, deadline: i64) {
        self.deadlines[reaction.index()] = deadline;
    }

    /// Takes the jobs of the last step as done, and puts up to `limit` new ones in their place.
    pub fn step(&mut self, jobs: &mut Vec<Job>, limit: usize) -> Result<Progress, Fault> {
        jobs.clear();
        self.collect_outputs();
        let mut has_started_tag = false;
        loop {
            let progress = match self.phase {
                // Tags with no reactions must not keep the driver from its other duties.
                Phase::BetweenTags if has_started_tag => Some(Progress::Run),
                Phase::Unstarted | Phase::BetweenTags => {
                    has_started_tag = true;
                    self.start_tag()
                }
                Phase::InTag => self.advance(jobs, limit)?,
                Phase::AfterLastTag => self.wait_to_finish().or_else(|| {
                    self.member.finish();
                    self.phase = Phase::Finished;
                    None
                }),
                Phase::Finished => Some(Progress::Finished),
            };
            if let Some(progress) = progress {
                return Ok(progress);
            }
        }
    }

    fn start_tag(&mut self) -> Option<Progress> {
        let next = self.agenda.next_tag().min(self.member.last_tag());
        if self.planned_stop < Tag::FOREVER && self.planned_stop <= next {
            self.member.request_stop(std::mem::replace(&mut self.planned_stop, Tag::FOREVER));
        }
        if let Some(wait) = self.wait_to_start(next) {
            return Some(wait);
        }
        (self.phase, self.tag, self.stage) = (Phase::InTag, next, None);
        (self.has_arrivals, self.first_unknown_stage) = (true, 0);
        let is_last = next == self.member.last_tag();
        self.host.begin_tag(next, is_last);
        if is_last {
            self.raise_shutdown();
        }
        None
    }

    /// Every mode that was ever entered shuts down, active or not.
    fn raise_shutdown(&mut self) {
        let wiring = &self.plan.wiring;
        for index in 0..self.shutdowns.len() {
            let signal = &wiring.signals[self.shutdowns[index]];
            let Kind::Shutdown((_, mode)) = signal.kind else { continue };
            if self.modes.has_started(mode) || self.modes.is_active(mode) {
                signal.triggers.iter().for_each(|&node| self.make_ready(node));
            }
        }
    }

    /// Does the next piece of the current tag.
    fn advance(&mut self, jobs: &mut Vec<Job>, limit: usize) -> Result<Option<Progress>, Fault> {
        if std::mem::take(&mut self.has_arrivals) {
            while let Some((source, event)) = self.agenda.pop_at(self.tag) {
                self.deliver(source, event)?;
            }
        }
        let nodes = &self.plan.wiring.nodes;
        let stage = self.ready.peek().map(|&Reverse(node)| nodes[node].stage);
        if let Some(wait) = self.wait_for_inputs(stage.unwrap_or(u32::MAX)) {
            return Ok(Some(wait));
        }
        self.has_worked = true;
        if stage.is_none() {
            self.end_tag();
            return Ok(None);
        }
        self.stage = stage;
        while let Some(&Reverse(id)) = self.ready.peek()
            && Some(nodes[id].stage) == stage
            && jobs.len() < limit
            && !self.would_overlap(id, jobs)
        {
            self.ready.pop();
            self.is_ready[id.index()] = false;
            match nodes[id].step {
                Step::Connection(connection) => {
                    let late = self.late.remove(&id);
                    self.transfer(connection, late)?;
                }
                Step::Reaction(reaction) => jobs.push(self.start_job(id, reaction)),
            }
        }
        Ok((!jobs.is_empty()).then_some(Progress::Run))
    }

    /// Two modes of one reactor have no order, but at shutdown both can react.
    fn would_overlap(&self, node: NodeId, jobs: &[Job]) -> bool {
        let (node, reactions) = (&self.plan.wiring.nodes[node], &self.plan.program.reactions);
        let Step::Reaction(reaction) = node.step else { return false };
        node.mode.is_some()
            && jobs.iter().any(|job| reactions[job.reaction].reactor == reactions[reaction].reactor)
    }

    fn deliver(&mut self, id: SourceId, event: Event<PayloadOf<H>>) -> Result<(), Fault> {
        let source = &self.plan.wiring.sources[id];
        if let Some(connection) = source.connection {
            return self.arrive(connection, event);
        }
        match (self.plan.wiring.signals[source.signal].kind, event.payload) {
            (Kind::Action(_), Payload::Value(value)) => self.host.write(source.signal, Some(value)),
            (Kind::Action(_), _) => self.host.write(source.signal, None),
            (Kind::Timer(timer), _) => {
                let period = self.time(self.plan.program.timers[timer].period);
                if period > 0 {
                    let next = self.tag.after(Delay::of(period));
                    self.agenda.add(id, Event::new(next, Payload::None));
                }
            }
            (Kind::Startup((_, Some(mode))), _) => self.modes.note_start(mode),
            _ => {}
        }
        self.raise(source.signal, None);
        Ok(())
    }

    /// Makes a signal present. `late` is the tag that it was meant for, if that has passed.
    pub(crate) fn raise(&mut self, id: SignalId, late: Option<Tag>) {
        if std::mem::replace(&mut self.is_present[id.index()], true) {
            return;
        }
        self.present.push(id);
        let wiring = &self.plan.wiring;
        for &node in &wiring.signals[id].triggers {
            if self.modes.is_active(wiring.nodes[node].mode) {
                self.make_ready(node);
                if let Some(intended) = late {
                    let earliest = self.late.entry(node).or_insert(intended);
                    *earliest = intended.min(*earliest);
                }
            }
        }
    }

    fn make_ready(&mut self, node: NodeId) {
        if !std::mem::replace(&mut self.is_ready[node.index()], true) {
            self.ready.push(Reverse(node));
        }
    }

    fn start_job(&mut self, node: NodeId, id: ReactionId) -> Job {
        self.running.push(node);
        let mut job =
            Job { reaction: id, tag_time: self.tag.time, deadline: None, handles_tardiness: false };
        job.set_deadline(self.deadlines[id.index()]);
        if let Some(&intended) = self.late.get(&node) {
            let reaction = &self.plan.program.reactions[id];
            job.handles_tardiness = reaction.tardy == Tardy::Handle;
            if reaction.tardy == Tardy::Report {
                self.host.warn(format!(
                    "{}: a message for {intended} reaches `{}` late, at {}; give the reaction a \
                     `tardy` handler, or the federate a longer `maxwait`",
                    reaction.location,
                    self.plan.program.reactor_name(reaction.reactor),
                    self.tag
                ));
            } else {
                self.late.remove(&node);
            }
        }
        job
    }

    /// Raises the ports that the last jobs have set. Those of a reaction that did not deal with a
    /// late input are late too.
    fn collect_outputs(&mut self) {
        while let Some(node) = self.running.pop() {
            let late = if self.late.is_empty() { None } else { self.late.remove(&node) };
            for &signal in &self.plan.wiring.nodes[node].outputs {
                if self.host.is_present(signal) {
                    if let Some(intended) = late {
                        self.host.stamp(signal, intended, self.host.now());
                    }
                    self.raise(signal, late);
                }
            }
        }
    }

    fn end_tag(&mut self) {
        while let Some(signal) = self.present.pop() {
            self.is_present[signal.index()] = false;
            if matches!(self.plan.wiring.signals[signal].kind, Kind::Port(_) | Kind::Action(_)) {
                self.host.make_absent(signal);
            }
        }
        if self.tag == self.member.last_tag() {
            self.phase = Phase::AfterLastTag;
            self.member.close_outputs();
            return;
        }
        self.phase = Phase::BetweenTags;
        if !self.modes.pending.is_empty() {
            self.change_modes();
        }
    }

    /// The nodes that have yet to finish at the current tag, as far as is known.
    pub(crate) fn pending_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.ready.iter().map(|&Reverse(node)| node).chain(self.running.iter().copied())
    }
}
