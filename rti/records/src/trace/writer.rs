//! Turns the events of one process into packets.

mod packets;

use std::collections::{BTreeSet, HashMap};

use lfc_program::{
    ConnectionId, Effect, Kind, NodeId, PartitionId, Plan, PortId, ReactionId, SignalId, SourceId,
    Step, Time, Trigger,
};
use lfc_protocol::{Activity, Continuity, Tag};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use self::packets::{Packets, at_tag, begin, instant, number, text};
use crate::trace::schema::*;
use crate::trace::words::{Argument, Category, FORMAT_VERSION};
use crate::trace::{Event, Track, What};

/// Turns one process's events into packets, in memory.
pub struct Writer<'a> {
    plan: &'a Plan,
    packets: Packets,
    /// The high bits of its tracks' ids.
    life: u64,
    tracks: HashMap<(PartitionId, Track), u64>,
    names: HashMap<Name, u64>,
    /// For each connection, the messages sent and received so far.
    messages: Vec<[u64; 2]>,
    /// For each reaction, once it has been described.
    reaction_names: Vec<Option<u64>>,
    stages: Vec<u32>,
    /// For a port's signal, those that pass it their values within a tag.
    feeders: HashMap<SignalId, Vec<SignalId>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Name {
    Reaction(ReactionId),
    AwaitsInput(ConnectionId),
    AwaitsRoom(ConnectionId),
    Sends(ConnectionId),
    Receives(ConnectionId),
    Keeps(SourceId),
    Fixed(&'static str),
    User(Box<str>),
}

/// What a trace starts with, which is the same in every process of a run. `start` is its first tag's
/// time.
pub fn preamble(plan: &Plan, partitions: &[PartitionId], start: i64) -> Vec<u8> {
    const TRACK: u64 = 1;
    let mut packets = Packets::new(1);
    packets.describe(TrackDescriptor {
        uuid: TRACK,
        name: Some("run".into()),
        ..Default::default()
    });
    packets.intern(1, plan.program.name.clone());
    let names = partitions.iter().map(|&id| plan.program.partitions[id].name.as_str());
    let debug_annotations = vec![
        number(Argument::FormatVersion, FORMAT_VERSION),
        number(Argument::Fast, plan.options.settings.fast.into()),
        text(Argument::Federates, names.collect::<Vec<_>>().join(" ")),
        text(Argument::Speed, plan.options.speed().to_string()),
        number(Argument::StartsReady, plan.options.settings.starts_ready.into()),
    ];
    let event = TrackEvent { track_uuid: TRACK, debug_annotations, ..instant(Category::Run, 1) };
    packets.event(start, event);
    packets.bytes
}

impl<'a> Writer<'a> {
    /// For a federate that runs these partitions. If it can come back, `life` is the time at which this
    /// life began, so that it has tracks of its own, where none of an earlier one's slices is open.
    pub fn new(plan: &'a Plan, partitions: &[PartitionId], life: u64) -> Self {
        let (program, wiring) = (&plan.program, &plan.wiring);
        let mut packets = Packets::new(partitions.first().map_or(0, |id| id.0) + 2);
        let processes = program.processes_by_federate();
        for &id in partitions {
            let process_name = program.partitions[id].name.clone();
            // Each partition is a process to Perfetto, so a label names the one that it shares.
            let own = &program.processes[processes[program.partitions[id].federate.index()]];
            let is_shared = own.is_named() || own.group.federates.len() > 1;
            let process_labels =
                Vec::from_iter(is_shared.then(|| format!("in process {}", own.group.name)));
            let process =
                Some(ProcessDescriptor { pid: id.0 as i32 + 1, process_name, process_labels });
            packets.describe(TrackDescriptor { uuid: uuid(id, 0), process, ..Default::default() });
        }
        let mut stages = vec![0; program.reactions.len()];
        for (_, node) in NodeId::all(&wiring.nodes) {
            if let Step::Reaction(id) = node.step {
                stages[id.index()] = node.stage;
            }
        }
        let mut feeders = HashMap::<_, Vec<_>>::new();
        for connection in program.connections.iter().filter(|it| it.is_instant()) {
            let [from, to] = [connection.from, connection.to].map(|port| wiring.port(port));
            feeders.entry(to).or_default().extend(Some(from).filter(|&from| from != to));
        }
        Self {
            plan,
            packets,
            life: life >> 10 << 40,
            tracks: HashMap::new(),
            names: HashMap::new(),
            messages: vec![[0; 2]; program.connections.len()],
            reaction_names: vec![None; program.reactions.len()],
            stages,
            feeders,
        }
    }

    /// Calls `write` with the packets that have been made since the last call.
    pub fn drain<T>(&mut self, write: impl FnOnce(&[u8]) -> T) -> T {
        let outcome = write(&self.packets.bytes);
        self.packets.bytes.clear();
        outcome
    }

    /// The events of one track must come in order.
    pub fn add(&mut self, Event { time, partition, track, what }: Event) {
        let event = match what {
            What::Reaction(id, tag) => self.reaction(id, tag),
            What::GpuWork(id, tag) => {
                at_tag(tag, begin(Category::Gpu, self.name(Name::Reaction(id))))
            }
            What::Wait(activity) => self.wait(activity),
            What::End => TrackEvent { kind: SLICE_END, ..Default::default() },
            What::Missed { tag, deadline, lag } => {
                let name = self.name(Name::Fixed("deadline missed"));
                let mut event = at_tag(tag, instant(Category::Deadline, name));
                let figures = [number(Argument::Limit, deadline), number(Argument::Lag, lag)];
                event.debug_annotations.extend(figures);
                event
            }
            What::Sent(id, tag) => {
                let event = at_tag(tag, instant(Category::Message, self.name(Name::Sends(id))));
                TrackEvent { flow_ids: self.flow(id, 0, tag), ..event }
            }
            What::Received(id, tag) => {
                let event = at_tag(tag, instant(Category::Message, self.name(Name::Receives(id))));
                TrackEvent { terminating_flow_ids: self.flow(id, 1, tag), ..event }
            }
            What::Kept { source, skipped, age } => self.kept(time, partition, source, skipped, age),
            What::Begin(begin) => TrackEvent {
                debug_annotations: vec![number(Argument::Begin, begin)],
                ..instant(Category::Begin, self.name(Name::Fixed("physical time begins")))
            },
            What::Mark(name) => instant(Category::User, self.name(Name::User(name))),
            What::Count(value) => {
                TrackEvent { kind: COUNTER, counter_value: Some(value), ..Default::default() }
            }
            What::Finished => instant(Category::End, self.name(Name::Fixed("end"))),
        };
        let track_uuid = self.track(partition, track);
        self.packets.event(time, TrackEvent { track_uuid, ..event });
    }

    /// It adds the event's figures to two counters too.
    fn kept(
        &mut self,
        time: i64,
        partition: PartitionId,
        source: SourceId,
        skipped: u64,
        age: i64,
    ) -> TrackEvent {
        if let Some(id) = self.plan.wiring.sources[source].connection {
            self.messages[id.index()][1] += skipped;
        }
        let receiver = receiver_of(self.plan, source);
        let figures = [(Argument::Skipped, skipped as i64), (Argument::Age, age)];
        for (argument, value) in figures {
            let track = Track::Counter(format!("{receiver} {}", argument.word()).into());
            self.add(Event { time, partition, track, what: What::Count(value) });
        }
        let debug_annotations = figures.map(|(argument, value)| number(argument, value)).into();
        TrackEvent { debug_annotations, ..instant(Category::Kept, self.name(Name::Keeps(source))) }
    }

    /// The first run of a reaction also says where it stands in the source and among the others.
    fn reaction(&mut self, id: ReactionId, tag: Tag) -> TrackEvent {
        if let Some(name) = self.reaction_names[id.index()] {
            return at_tag(tag, begin(Category::Reaction, name));
        }
        self.reaction_names[id.index()] = Some(self.name(Name::Reaction(id)));
        let reaction = &self.plan.program.reactions[id];
        let reads = reaction.triggers.iter().chain(&reaction.sources).filter_map(|it| match it {
            Trigger::Port(port) => Some(*port),
            _ => None,
        });
        let writes = reaction.effects.iter().filter_map(|effect| match effect {
            Effect::Port(port) => Some(self.plan.wiring.port(*port)),
            _ => None,
        });
        let description = [
            text(Argument::Location, reaction.location.clone()),
            number(Argument::Level, self.stages[id.index()].into()),
            text(Argument::Reads, self.list(self.upstream(reads))),
            text(Argument::Writes, self.list(writes.collect())),
        ];
        let mut event = self.reaction(id, tag);
        event.debug_annotations.extend(description);
        event
    }

    /// The signals of these ports, and of all that feed them.
    fn upstream(&self, ports: impl Iterator<Item = PortId>) -> BTreeSet<SignalId> {
        let mut pending: Vec<_> = ports.map(|port| self.plan.wiring.port(port)).collect();
        let mut found = BTreeSet::new();
        while let Some(signal) = pending.pop() {
            if found.insert(signal) {
                pending.extend(self.feeders.get(&signal).into_iter().flatten());
            }
        }
        found
    }

    fn list(&self, signals: BTreeSet<SignalId>) -> String {
        let names = signals.into_iter().filter_map(|id| match self.plan.wiring.signals[id].kind {
            Kind::Port(port) => Some(self.plan.program.port_path(port)),
            _ => None,
        });
        names.collect::<Vec<_>>().join(" ")
    }

    fn wait(&mut self, activity: Activity) -> TrackEvent {
        let connection = |channel: usize| self.plan.wiring.channels[channel];
        let (name, tag) = match activity {
            Activity::AwaitsInput { tag, channel } => {
                (Name::AwaitsInput(connection(channel)), Some(tag))
            }
            Activity::AwaitsRoom { tag, channel } => {
                (Name::AwaitsRoom(connection(channel)), Some(tag))
            }
            Activity::AwaitsTime(tag) => (Name::Fixed("waits for the clock"), Some(tag)),
            Activity::AwaitsNoStop { tag, .. } => {
                (Name::Fixed("waits for those that may request a stop"), Some(tag))
            }
            Activity::AwaitsBegin => (Name::Fixed("waits for the others to start"), None),
            Activity::AwaitsStop => (Name::Fixed("waits for the stop tag"), None),
            Activity::Runs { .. } | Activity::Rests => (Name::Fixed("waits for an event"), None),
        };
        let event = begin(Category::Wait, self.name(name));
        match tag {
            Some(tag) => at_tag(tag, event),
            None => event,
        }
    }

    /// Both ends of a connection count its messages alike, unless one can come back. They then go by
    /// the tag of arrival, where the sender knows that.
    fn flow(&mut self, id: ConnectionId, end: usize, tag: Tag) -> Option<u64> {
        let (plan, connection) = (self.plan, &self.plan.program.connections[id]);
        let is_unbroken = [connection.from, connection.to].iter().all(|&port| {
            let federate = plan.program.federate_of(plan.program.ports[port].reactor);
            plan.returns(federate).continuity() == Continuity::Unbroken
        });
        if is_unbroken {
            let count = &mut self.messages[id.index()][end];
            *count += 1;
            return Some(u64::from(id.0) << 40 ^ *count);
        }
        let is_known = !connection.physical
            && !connection.delays.iter().any(|it| matches!(it, Time::Computed { .. }));
        let tag =
            if end == 0 { tag.after(connection.delay(|it| plan.options.least(it))) } else { tag };
        let seed = u64::from(id.0) << 32 | u64::from(tag.microstep);
        is_known.then(|| xxh3_64_with_seed(&tag.time.to_le_bytes(), seed))
    }

    fn name(&mut self, name: Name) -> u64 {
        let (program, next) = (&self.plan.program, self.names.len() as u64 + 1);
        *self.names.entry(name).or_insert_with_key(|name| {
            let ends = |&id: &ConnectionId| {
                let connection = &program.connections[id];
                let [from, to] = [connection.from, connection.to].map(|it| program.port_path(it));
                // A simulation has made one with `@keep` logical.
                let is_physical = connection.physical || connection.keep.is_some();
                format!("{from} {} {to}", if is_physical { "~>" } else { "->" })
            };
            let text = match name {
                Name::Reaction(id) => {
                    let reaction = &program.reactions[*id];
                    let reactor = program.path(reaction.reactor, None);
                    format!("{reactor} reaction {}", reaction.index + 1)
                }
                Name::AwaitsInput(id) => format!("waits for {}", ends(id)),
                Name::AwaitsRoom(id) => format!("waits for room in {}", ends(id)),
                Name::Sends(id) => format!("sends {}", ends(id)),
                Name::Receives(id) => format!("receives {}", ends(id)),
                Name::Keeps(source) => receiver_of(self.plan, *source),
                Name::Fixed(text) => text.to_string(),
                Name::User(text) => text.to_string(),
            };
            self.packets.intern(next, text);
            next
        })
    }

    fn track(&mut self, partition: PartitionId, track: Track) -> u64 {
        let next = uuid(partition, self.tracks.len() as u32 + 1) | self.life;
        *self.tracks.entry((partition, track)).or_insert_with_key(|(_, track)| {
            let name = match track {
                Track::Thread(0) => "scheduler".into(),
                Track::Thread(number) => format!("thread {number}"),
                Track::Gpu(reactor) => {
                    format!("Device: {}", self.plan.program.path(*reactor, None))
                }
                Track::Counter(name) => name.to_string(),
            };
            self.packets.describe(TrackDescriptor {
                uuid: next,
                name: Some(name),
                process: None,
                parent_uuid: Some(uuid(partition, 0)),
                counter: matches!(track, Track::Counter(_)).then(Default::default),
            });
            next
        })
    }
}

/// The input or the action that a source's values go to.
fn receiver_of(plan: &Plan, source: SourceId) -> String {
    let source = &plan.wiring.sources[source];
    match source.connection {
        Some(id) => plan.program.port_path(plan.program.connections[id].to),
        None => plan.signal_path(source.signal),
    }
}

/// A partition's own track has the number 0.
fn uuid(partition: PartitionId, number: u32) -> u64 {
    u64::from(number) << 16 | (u64::from(partition.0) + 2)
}
