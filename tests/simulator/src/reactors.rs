//! Reactions whose every choice follows from all that their reactor has seen, so that one wrong
//! input changes the rest of the trace.

use std::collections::VecDeque;
use std::mem::replace;

use fastrand::Rng;
use lfc_program::{
    ActionId, Connection, ConnectionId, Effect, Kind, PartitionId, Plan, PortId, ReactionId,
    ReactorId, SignalId, SourceId, Trigger,
};
use lfc_protocol::Tag;
use lfc_scheduler::{
    Body, Caller, Fault, Horizon, Host, Job, Kept, Progress, Readiness, Recorded, Scheduler,
};

use crate::generator::Scenario;
use crate::journal::{Entry, Journal};
use crate::wires::{self, Message, Wires};

pub(crate) type Simulated<'a> = Scheduler<'a, Memory>;

/// One partition's slots and state, and the record of what happened to them.
#[derive(Default)]
pub(crate) struct Memory {
    /// Its process's clock.
    pub now: i64,
    /// With `start: ready`, when the run's time begins by that clock: at first, never.
    pub begin: Option<i64>,
    pub is_kept_alive: bool,
    /// What a replay has yet to be given.
    pub script: VecDeque<Input>,
    pub wires: Wires,
    /// The last message that the scheduler asked about, if it was not ready.
    unready: Option<Unfilled>,
    /// These two are for each source.
    signals: Vec<SignalId>,
    is_physical: Vec<bool>,
    /// For each action.
    action_signals: Vec<SignalId>,
    tag: Option<Tag>,
    /// That of the input that is about to be noted.
    kept: Option<Kept>,
    is_last_tag: bool,
    /// For each signal: whether it is present, and its latest value.
    slots: Vec<(bool, u64)>,
    /// For each signal that is listed when it is set, the reactor whose list it goes on.
    listers: Vec<Option<ReactorId>>,
    lists: Vec<Vec<SignalId>>,
    raised: Vec<SignalId>,
    /// For each reactor: its state, and the fuel that it has left.
    states: Vec<(u64, u32)>,
    pub record: Record,
    /// Of one that restarts exactly.
    pub journal: Option<Journal>,
}

/// What a snapshot has of a [`Memory`].
#[derive(Clone)]
pub(crate) struct Contents {
    slots: Vec<(bool, u64)>,
    states: Vec<(u64, u32)>,
    record: Record,
}

#[derive(Clone, Default)]
pub(crate) struct Record {
    pub runs: Vec<Run>,
    /// What came out of a queue or over a channel.
    pub deliveries: Vec<(SignalId, Tag, Option<u64>)>,
    /// What a recording would hold.
    pub inputs: Vec<Input>,
    pub outputs: Vec<(ConnectionId, u64, Tag)>,
    /// The signal and the time of each message that has been given to the scheduler.
    pub arrivals: Vec<(SignalId, i64)>,
    /// For each delivery with `@keep`: its signal, how many messages had arrived by then, and when.
    pub kept: Vec<(SignalId, usize, i64)>,
    /// For each value that was late: its signal, the tag that it was meant for, and when it came.
    pub late: Vec<(SignalId, Tag, i64)>,
    pub stop_requests: Vec<Tag>,
    /// Of physical connections.
    pub full_queues: usize,
    /// Values that were given to tunables.
    pub settings: usize,
    /// How often a value was shared, and how often a message was pending.
    pub shared: usize,
    pub pending: usize,
    pub unfilled: Vec<Unfilled>,
    pub warnings: Vec<String>,
}

/// A message that was dropped, since its sender's GPU had not filled it.
#[derive(Clone, Copy)]
pub(crate) struct Unfilled {
    pub connection: ConnectionId,
    pub value: u64,
    /// What the host said of it.
    pub readiness: Readiness,
}

#[derive(Clone, Copy)]
pub(crate) struct Input {
    pub tag: Tag,
    pub source: SourceId,
    pub late: Option<Tag>,
    pub kept: Option<Kept>,
    /// `None` for a watchdog.
    pub value: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Run {
    pub tag: Tag,
    pub reactor: ReactorId,
    pub reaction: u32,
    pub state: u64,
}

pub(crate) fn scheduler<'a>(
    scenario: &Scenario,
    plan: &'a Plan,
    partition: usize,
) -> Simulated<'a> {
    let mut listers = vec![None; plan.wiring.signals.len()];
    for reaction in &plan.program.reactions {
        for effect in &reaction.effects {
            if let &Effect::Port(port @ PortId(id)) = effect
                && id.is_multiple_of(2)
            {
                listers[plan.wiring.port(port).index()] = Some(reaction.reactor);
            }
        }
    }
    let memory = Memory {
        begin: plan.options.settings.starts_ready.then_some(i64::MAX),
        listers,
        lists: vec![vec![]; plan.program.reactors.len()],
        slots: vec![(false, 0); plan.wiring.signals.len()],
        states: (0..plan.program.reactors.len() as u64).map(|id| (id, scenario.fuel)).collect(),
        signals: plan.wiring.sources.iter().map(|source| source.signal).collect(),
        is_physical: plan.wiring.sources.iter().map(|source| source.physical).collect(),
        action_signals: ActionId::all(&plan.program.actions)
            .map(|(id, _)| plan.wiring.sources[plan.wiring.action(id)].signal)
            .collect(),
        wires: Wires::new(plan),
        ..Memory::default()
    };
    let mut scheduler = Scheduler::new(plan, PartitionId::new(partition), memory, scenario.window);
    scheduler.observe();
    scheduler
}

fn mix(state: u64, news: u64) -> u64 {
    Rng::with_seed(state ^ news.rotate_left(17)).u64(..)
}

pub(crate) fn run(scheduler: &mut Simulated, plan: &Plan, stop_odds: u64, job: Job) {
    let mut bodies = vec![];
    job.run(|job| job.is_overdue(0), |body| bodies.push(body));
    for body in bodies {
        let state = observe(scheduler, plan, job, body);
        act(scheduler, plan, stop_odds, job, Rng::with_seed(state));
    }
}

/// Does what [`Progress::Encode`] or [`Progress::Decode`] asks.
pub(crate) fn convert(scheduler: &mut Simulated, progress: Progress) -> Result<(), Fault> {
    if let Progress::Encode(connection) = progress {
        let message = scheduler.host.encode(connection);
        return scheduler.send_encoded(message);
    }
    let (connection, message) = scheduler.take_undecoded();
    let outcome = scheduler.host.decode(connection, &message);
    scheduler.check_decoding(connection, outcome)
}

fn observe(scheduler: &mut Simulated, plan: &Plan, job: Job, body: Body) -> u64 {
    let (reaction, wiring) = (&plan.program.reactions[job.reaction], &plan.wiring);
    let (reactor, tag) = (reaction.reactor, scheduler.tag());
    let facts = [reaction.index.into(), body as u64, tag.time as u64, tag.microstep.into()];
    let mut state = facts.into_iter().fold(scheduler.host.states[reactor.index()].0, mix);
    for trigger in reaction.triggers.iter().chain(&reaction.sources) {
        let signal = match *trigger {
            Trigger::Port(port) => wiring.port(port),
            Trigger::Action(action) => wiring.signal(Kind::Action(action)),
            Trigger::Timer(timer) => wiring.signal(Kind::Timer(timer)),
            Trigger::Watchdog(watchdog) => wiring.signal(Kind::Watchdog(watchdog)),
            _ => continue,
        };
        let (is_present, value) = scheduler.host.slots[signal.index()];
        let is_raised = scheduler.is_present(signal);
        state = [is_present.into(), is_raised.into(), value].into_iter().fold(state, mix);
        // On one scheduler, a port further on would have it too.
        let is_further = |it: &Connection| *trigger == Trigger::Port(it.to) && it.keep.is_none();
        if let Ok(Some(Kept { skipped, sent })) = scheduler.latest(signal)
            && !plan.program.connections.iter().any(is_further)
        {
            state = [skipped, sent as u64].into_iter().fold(state, mix);
        }
    }
    scheduler.host.states[reactor.index()].0 = state;
    scheduler.host.record.runs.push(Run { tag, reactor, reaction: reaction.index, state });
    state
}

fn act(scheduler: &mut Simulated, plan: &Plan, stop_odds: u64, job: Job, mut rng: Rng) {
    let reaction = &plan.program.reactions[job.reaction];
    let is_last = scheduler.host.is_last_tag;
    let fuel = &mut scheduler.host.states[reaction.reactor.index()].1;
    if *fuel == 0 && !is_last {
        return;
    }
    *fuel = fuel.saturating_sub(1);
    for &effect in &reaction.effects {
        let (value, delay) = (rng.u64(..), [0, 0, 1, 5][rng.usize(..4)]);
        match effect {
            _ if rng.u32(..4) == 0 => {}
            Effect::Port(port) => {
                let (signal, host) = (plan.wiring.port(port), &mut scheduler.host);
                let (was_present, _) = replace(&mut host.slots[signal.index()], (true, value));
                if let Some(reactor) = host.listers[signal.index()].filter(|_| !was_present) {
                    host.lists[reactor.index()].push(signal);
                }
            }
            Effect::Action(action) => {
                let signal = plan.wiring.signal(Kind::Action(action));
                // Which of the two is used must not matter, so it differs between placements.
                let is_alone = plan.program.partitions.len() == 1;
                if !is_alone || scheduler.schedule_plainly(signal, delay, || Some(value)).is_none()
                {
                    scheduler.schedule(signal, delay, Some(value), Caller::Reaction);
                }
            }
            Effect::Mode(mode) => scheduler.set_mode(mode, delay > 0),
            Effect::Watchdog(watchdog) => scheduler.start_watchdog(watchdog, delay),
        }
    }
    if reaction.may_stop && stop_odds > 0 && rng.u64(..stop_odds) == 0 && !is_last {
        let delay = [0, 0, 0, 6][rng.usize(..4)];
        let least = plan.options.settings.stop_delay;
        let tag = scheduler.tag().after(lfc_protocol::Delay::of(delay.max(least)));
        scheduler.host.record.stop_requests.push(tag);
        scheduler.request_stop(delay, Some(job.reaction)).expect("the reaction may stop");
    }
    if reaction.may_leave && rng.u32(..6) == 0 {
        scheduler.leave(Some(job.reaction)).expect("any reaction may leave");
    }
}

impl Memory {
    /// Whether its time has yet to begin.
    pub(crate) fn is_held(&self) -> bool {
        self.begin == Some(i64::MAX)
    }

    pub(crate) fn tag(&self) -> Tag {
        self.tag.expect("a tag has begun")
    }

    pub(crate) fn contents(&self) -> Contents {
        Contents {
            slots: self.slots.clone(),
            states: self.states.clone(),
            record: self.record.clone(),
        }
    }

    /// The tag that the scheduler begins next is the snapshot's, which may be the first.
    pub(crate) fn restore(&mut self, Contents { slots, states, record }: Contents) {
        (self.slots, self.states, self.record, self.tag) = (slots, states, record, None);
    }

    pub(crate) fn log(&mut self, entry: Entry) {
        let tag = self.tag;
        self.journal
            .iter_mut()
            .for_each(|journal| journal.add(tag.expect("a tag has begun"), entry));
    }

    pub(crate) fn awaits_gpu(&self) -> bool {
        self.unready.is_some()
    }
}

impl Host for Memory {
    type Slot = SignalId;
    type Call = ReactionId;
    type Value = u64;
    type Message = Message;

    fn now(&self) -> i64 {
        self.begin.map_or(self.now, |begin| self.now.saturating_sub(begin).max(0))
    }

    fn begin_clock(&mut self, instant: i64) {
        self.begin = Some(instant);
    }

    fn end_of_time(&self) -> i64 {
        i64::MAX - 1
    }

    fn computed_time(&self, _: ReactorId, _: u32) -> i64 {
        unreachable!("the generator makes only fixed times")
    }

    fn is_kept_alive(&self) -> bool {
        self.is_kept_alive
    }

    fn begin_tag(&mut self, tag: Tag, is_last: bool) {
        assert!(self.tag < Some(tag), "{tag} does not follow {:?}", self.tag);
        (self.tag, self.is_last_tag) = (Some(tag), is_last);
    }

    fn call(&self, reaction: ReactionId) -> ReactionId {
        reaction
    }

    fn slot(&self, signal: SignalId) -> SignalId {
        signal
    }

    fn is_present(&self, signal: SignalId) -> bool {
        self.slots[signal.index()].0
    }

    fn is_listed(&self, signal: SignalId) -> bool {
        self.listers[signal.index()].is_some()
    }

    fn take_listed(&mut self, signal: SignalId) -> Option<(SignalId, SignalId)> {
        self.lists[self.listers[signal.index()]?.index()].pop().map(|set| (set, set))
    }

    fn raise(&mut self, signal: SignalId) {
        assert!(!self.is_raised(signal), "{signal:?} is raised twice");
        self.raised.push(signal);
    }

    fn is_raised(&self, signal: SignalId) -> bool {
        self.raised.contains(&signal)
    }

    fn end_tag(&mut self) {
        self.raised.drain(..).for_each(|signal| self.slots[signal.index()].0 = false);
    }

    fn read(&mut self, signal: SignalId) -> u64 {
        self.slots[signal.index()].1
    }

    fn size_of(&self, _: &u64) -> usize {
        size_of::<u64>()
    }

    fn write(&mut self, signal: SignalId, value: Option<u64>) {
        let slot = &mut self.slots[signal.index()];
        *slot = (true, value.unwrap_or(slot.1));
        self.record.deliveries.push((signal, self.tag(), value));
    }

    fn stamp(&mut self, signal: SignalId, intended: Tag, arrival: i64) {
        if Some(intended) != self.tag {
            // The journal does not say when it came.
            let arrival =
                if self.journal.as_ref().is_some_and(|it| it.is_read) { i64::MAX } else { arrival };
            self.record.late.push((signal, intended, arrival));
        }
    }

    fn share(&mut self, connection: ConnectionId) -> Option<u64> {
        let is_shared = self.wires.is_shared(connection);
        self.record.shared += usize::from(is_shared);
        is_shared.then(|| self.read(self.wires.ends(connection).0))
    }

    fn length_of(&self, message: &Message) -> usize {
        message.len()
    }

    fn encode(&mut self, connection: ConnectionId) -> Result<Message, String> {
        let value = self.read(self.wires.ends(connection).0);
        Ok(self.wires.encode(connection, value))
    }

    fn may_wait_to_encode(&self, connection: ConnectionId) -> bool {
        connection.0.is_multiple_of(2)
    }

    fn may_wait_to_decode(&self, connection: ConnectionId) -> bool {
        connection.0.is_multiple_of(3)
    }

    fn readiness(&mut self, connection: ConnectionId, bytes: &Message) -> Readiness {
        let (readiness, value) = (self.wires.readiness(connection, bytes), wires::value_of(bytes));
        self.record.pending += usize::from(readiness == Readiness::Pending);
        self.unready =
            (readiness != Readiness::Ready).then_some(Unfilled { connection, value, readiness });
        readiness
    }

    fn decode(&mut self, connection: ConnectionId, bytes: &Message) -> Result<(), String> {
        self.write(self.wires.ends(connection).1, Some(self.wires.decode(connection, bytes)));
        Ok(())
    }

    fn decode_setting(&mut self, action: ActionId, bytes: &Message) -> Result<(), String> {
        self.write(self.action_signals[action.index()], Some(wires::value_of(bytes)));
        self.record.settings += 1;
        Ok(())
    }

    fn reset_state(&mut self, reactor: ReactorId, mode: Option<usize>) {
        let state = &mut self.states[reactor.index()].0;
        *state = mix(*state, mode.unwrap_or(usize::MAX) as u64);
    }

    fn warn(&mut self, message: String) {
        if message.contains("is full") {
            self.record.full_queues += 1;
        } else if message.contains("never filled") {
            self.record.unfilled.push(self.unready.take().expect("a ready value is not dropped"));
        } else {
            self.record.warnings.push(message);
        }
    }

    fn note_input(&mut self, source: SourceId, late: Option<Tag>, message: Option<&Message>) {
        let (is_present, value) = self.slots[self.signals[source.index()].index()];
        let value = message.map(|it| wires::value_of(it)).or(is_present.then_some(value));
        let input = Input { tag: self.tag(), source, late, kept: self.kept.take(), value };
        self.record.inputs.push(input);
        self.log(Entry::Input(input));
    }

    fn note_kept(&mut self, source: SourceId, kept: Kept) {
        let (signal, arrived) = (self.signals[source.index()], self.record.arrivals.len());
        self.record.kept.push((signal, arrived, self.now()));
        self.kept = Some(kept).filter(|_| self.is_physical[source.index()]);
    }

    fn note_output(&mut self, connection: ConnectionId, _: Option<&Message>) {
        let value = self.read(self.wires.ends(connection).0);
        self.record.outputs.push((connection, value, self.tag()));
    }

    fn next_recorded_tag(&mut self) -> Tag {
        let scripted = self.script.front().map_or(Tag::FOREVER, |input| input.tag);
        self.journal.as_ref().map_or(scripted, Journal::next_tag)
    }

    fn restore_input(&mut self) -> Result<Option<Recorded>, String> {
        let tag = self.tag();
        let input = match &mut self.journal {
            Some(journal) => journal.next_input(tag),
            None => self.script.pop_front_if(|input| input.tag == tag),
        };
        let Some(input @ Input { source, late, kept, value, .. }) = input else { return Ok(None) };
        let signal = self.signals[source.index()];
        if value.is_some() {
            self.write(signal, value);
        }
        self.record.inputs.push(input);
        self.record.kept.extend(kept.map(|_| (signal, 0, tag.time)));
        Ok(Some(Recorded { source, late, kept }))
    }

    fn time_to_agree(&self) -> i64 {
        2
    }

    fn note_horizon(&mut self, horizon: &Horizon) {
        self.journal.iter_mut().for_each(|journal| journal.commit(horizon, self.record.runs.len()));
    }

    fn note_physical_tag(&mut self, source: SourceId, tag: Tag) {
        self.log(Entry::PhysicalTag(source, tag));
    }

    fn recall_physical_tag(&mut self, source: SourceId) -> Option<Tag> {
        let tag = self.tag();
        self.journal.as_mut()?.recall(tag, source)
    }
}
