//! A program in the form that a scheduler runs: nodes of work in a fixed order, the signals that
//! trigger them, and the sources of events that raise those signals.

use std::collections::HashMap;

use lfc_protocol::ChannelId;

use crate::causality::ranks;
use crate::{
    ActionId, CausalityLoop, ConnectionId, Effect, ModeId, PartitionId, PortId, Program,
    ReactionId, ReactorId, Step, TimerId, Trigger, WatchdogId, index_types,
};

index_types! {
    /// Nodes are numbered in the order in which they run.
    NodeId => Node;
    SignalId => Signal;
    SourceId => Source;
}

/// A reaction, or the passing of a value over a connection whose ends cannot share a slot.
#[derive(Debug)]
pub struct Node {
    /// What it does.
    pub step: Step,
    /// Whose scheduler runs it.
    pub partition: PartitionId,
    /// Nodes of one stage are independent. Stages span the program, so federates that wait for each
    /// other within a tag never wait in a circle.
    pub stage: u32,
    /// It runs only while this is active.
    pub mode: Option<ModeId>,
    /// The ports that it may set at the current tag.
    pub outputs: Vec<SignalId>,
}

/// Something that is present at some tags.
#[derive(Debug)]
pub struct Signal {
    /// What it stands for in the program.
    pub kind: Kind,
    /// Whose scheduler raises it.
    pub partition: PartitionId,
    /// The nodes that run when it is present.
    pub triggers: Vec<NodeId>,
    /// The stage of the first node that looks at it, or `u32::MAX`.
    pub first_reader: u32,
}

/// What a [`Signal`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// This port, and all that share its slot.
    Port(PortId),
    /// An event of it is due.
    Action(ActionId),
    /// It fires.
    Timer(TimerId),
    /// It has expired.
    Watchdog(WatchdogId),
    /// The scope is active for the first time.
    Startup(Scope),
    /// The last tag has come.
    Shutdown(Scope),
    /// The mode is entered by a `reset` transition.
    Reset(ModeId),
    /// Stands for all that can follow when this reactor changes mode.
    Transition(ReactorId),
    /// The time has settled at which this `@settled` reaction was triggered.
    Settled(ReactionId),
}

/// A mode, or the part of a partition that is in no mode.
pub type Scope = (PartitionId, Option<ModeId>);

/// A queue of future events.
#[derive(Debug)]
pub struct Source {
    /// What its events make present.
    pub signal: SignalId,
    /// Its time stands still while this mode is inactive.
    pub mode: Option<ModeId>,
    /// The one that feeds it, if any does.
    pub connection: Option<ConnectionId>,
    /// Or the one whose events it holds. That of a tunable input raises a port.
    pub action: Option<ActionId>,
    /// Whether its events take their tags from the clock.
    pub physical: bool,
}

/// A program as a scheduler sees it: signals trigger nodes, and nodes and sources raise signals.
#[derive(Debug, Default)]
pub struct Wiring {
    /// By [`NodeId`].
    pub nodes: Vec<Node>,
    /// By [`SignalId`].
    pub signals: Vec<Signal>,
    /// By [`SourceId`].
    pub sources: Vec<Source>,
    /// The connections between partitions.
    pub channels: Vec<ConnectionId>,
    port_signals: Vec<SignalId>,
    action_sources: Vec<SourceId>,
    routes: Vec<Route>,
    signal_of: HashMap<Kind, SignalId>,
    source_of: HashMap<Kind, SourceId>,
}

/// How a value crosses a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// The two ports are one slot.
    Shared,
    /// It is copied at the same tag.
    Copied,
    /// It waits here for a later tag.
    Queued(SourceId),
    /// It is sent to another partition, and queued there.
    Sent(ChannelId, SourceId),
}

impl Wiring {
    /// Fails if some steps cause each other within a tag.
    pub fn new(program: &Program) -> Result<Self, CausalityLoop> {
        let shared = shared_connections(program);
        let mut steps = ranks(program, |id| !shared[id.index()])?;
        steps.sort_unstable();

        let mut wiring = Self::default();
        wiring.add_ports(program, &shared);
        wiring.add_sources(program);
        wiring.add_routes(program, &shared);
        for (stage, steps) in (0..).zip(steps.chunk_by(|a, b| a.0 == b.0)) {
            for &(_, step) in steps {
                wiring.add_node(program, step, stage);
            }
        }
        Ok(wiring)
    }

    /// Ports that share a slot have the same one.
    pub fn port(&self, port: PortId) -> SignalId {
        self.port_signals[port.index()]
    }

    /// The queue of its events.
    pub fn action(&self, action: ActionId) -> SourceId {
        self.action_sources[action.index()]
    }

    /// How its values reach its destination.
    pub fn route(&self, connection: ConnectionId) -> Route {
        self.routes[connection.index()]
    }

    /// Of any kind but a port's.
    pub fn signal(&self, kind: Kind) -> SignalId {
        self.signal_of[&kind]
    }

    /// Of a timer, a watchdog, a startup, a reset or a settled reaction.
    pub fn source(&self, kind: Kind) -> SourceId {
        self.source_of[&kind]
    }

    fn add_signal(&mut self, kind: Kind, partition: PartitionId) -> SignalId {
        let signal = Signal { kind, partition, triggers: vec![], first_reader: u32::MAX };
        let id = SignalId::push(&mut self.signals, signal);
        if !matches!(kind, Kind::Port(_)) {
            self.signal_of.insert(kind, id);
        }
        id
    }

    fn add_source(&mut self, kind: Kind, (partition, mode): Scope, physical: bool) -> SourceId {
        let signal = self.add_signal(kind, partition);
        let source = Source { signal, mode, connection: None, action: None, physical };
        let id = SourceId::push(&mut self.sources, source);
        self.source_of.insert(kind, id);
        id
    }

    fn add_ports(&mut self, program: &Program, shared: &[bool]) {
        let mut upstream = vec![None; program.ports.len()];
        for (connection, _) in program.connections.iter().zip(shared).filter(|(_, is)| **is) {
            upstream[connection.to.index()] = Some(connection.from);
        }
        let mut signals: Vec<Option<SignalId>> = vec![None; program.ports.len()];
        for (port, _) in PortId::all(&program.ports) {
            let mut chain = vec![port];
            let mut root = port;
            while let (None, Some(from)) = (signals[root.index()], upstream[root.index()]) {
                root = from;
                chain.push(from);
            }
            let partition = program.partition_of(program.ports[root].reactor);
            let known = signals[root.index()];
            let signal = known.unwrap_or_else(|| self.add_signal(Kind::Port(root), partition));
            chain.iter().for_each(|port| signals[port.index()] = Some(signal));
        }
        self.port_signals = signals.into_iter().flatten().collect();
    }

    fn add_sources(&mut self, program: &Program) {
        let scope = |reactor, mode| (program.partition_of(reactor), mode);
        for (id, timer) in TimerId::all(&program.timers) {
            self.add_source(Kind::Timer(id), scope(timer.reactor, timer.mode), false);
        }
        for (id, action) in ActionId::all(&program.actions) {
            let signal = match action.input {
                Some(port) => self.port(port),
                None => self.add_signal(Kind::Action(id), program.partition_of(action.reactor)),
            };
            let (mode, physical) = (action.mode, action.physical);
            let source = Source { signal, mode, connection: None, action: Some(id), physical };
            self.action_sources.push(SourceId::push(&mut self.sources, source));
        }
        for (id, watchdog) in WatchdogId::all(&program.watchdogs) {
            self.add_source(Kind::Watchdog(id), scope(watchdog.reactor, watchdog.mode), true);
        }
        for (id, mode) in ModeId::all(&program.modes) {
            let scope = scope(mode.reactor, Some(id));
            self.add_source(Kind::Reset(id), scope, false);
            if mode.initial {
                self.add_signal(Kind::Transition(mode.reactor), scope.0);
            }
        }
        let partitions = PartitionId::all(&program.partitions).map(|(id, _)| (id, None));
        let modes = ModeId::all(&program.modes).map(|(id, mode)| scope(mode.reactor, Some(id)));
        for scope in partitions.chain(modes) {
            self.add_source(Kind::Startup(scope), scope, false);
            self.add_signal(Kind::Shutdown(scope), scope.0);
        }
        for (id, reaction) in ReactionId::all(&program.reactions).filter(|it| it.1.is_settled) {
            self.add_source(Kind::Settled(id), scope(reaction.reactor, reaction.mode), false);
        }
    }

    fn add_routes(&mut self, program: &Program, shared: &[bool]) {
        for (id, connection) in ConnectionId::all(&program.connections) {
            let crosses = program.crosses_partitions(connection);
            let route = if shared[id.index()] {
                Route::Shared
            } else if connection.is_instant() && !crosses {
                Route::Copied
            } else {
                let source = Source {
                    signal: self.port(connection.to),
                    mode: connection.mode.filter(|_| !crosses),
                    connection: Some(id),
                    action: None,
                    physical: connection.physical,
                };
                let source = SourceId::push(&mut self.sources, source);
                if crosses {
                    self.channels.push(id);
                    Route::Sent(self.channels.len() - 1, source)
                } else {
                    Route::Queued(source)
                }
            };
            self.routes.push(route);
        }
    }

    fn add_node(&mut self, program: &Program, step: Step, stage: u32) {
        let id = NodeId::new(self.nodes.len());
        let (partition, mode, outputs) = match step {
            Step::Connection(connection) => {
                let connection = &program.connections[connection];
                let from = self.port(connection.from);
                self.read(from, stage, Some(id));
                let partition = self.signals[from].partition;
                let is_here =
                    |&m: &ModeId| program.partition_of(program.modes[m].reactor) == partition;
                (partition, connection.mode.filter(is_here), vec![])
            }
            Step::Reaction(reaction) => {
                if let Some(&settled) = self.signal_of.get(&Kind::Settled(reaction)) {
                    self.read(settled, stage, Some(id));
                }
                let reaction = &program.reactions[reaction];
                let scope = (program.partition_of(reaction.reactor), reaction.mode);
                let triggers = reaction.triggers.iter().map(|trigger| (trigger, Some(id)));
                for (&trigger, node) in triggers.chain(reaction.sources.iter().map(|s| (s, None))) {
                    if let Some(signal) = self.trigger_signal(trigger, scope) {
                        self.read(signal, stage, node);
                    }
                }
                let outputs = reaction.effects.iter().filter_map(|effect| match *effect {
                    Effect::Port(port) => Some(self.port(port)),
                    _ => None,
                });
                (scope.0, scope.1, outputs.collect())
            }
        };
        self.nodes.push(Node { step, partition, stage, mode, outputs });
    }

    fn read(&mut self, signal: SignalId, stage: u32, triggered: Option<NodeId>) {
        let signal = &mut self.signals[signal];
        signal.first_reader = signal.first_reader.min(stage);
        signal.triggers.extend(triggered);
    }

    /// `None` for a `reset` that no mode surrounds.
    fn trigger_signal(&self, trigger: Trigger, scope: Scope) -> Option<SignalId> {
        Some(match trigger {
            Trigger::Port(port) => self.port(port),
            Trigger::Startup => self.signal(Kind::Startup(scope)),
            Trigger::Shutdown => self.signal(Kind::Shutdown(scope)),
            Trigger::Reset => self.signal(Kind::Reset(scope.1?)),
            Trigger::Timer(timer) => self.signal(Kind::Timer(timer)),
            Trigger::Action(action) => self.signal(Kind::Action(action)),
            Trigger::Watchdog(watchdog) => self.signal(Kind::Watchdog(watchdog)),
        })
    }
}

/// For each connection, whether its destination always has just the value of its origin.
pub fn shared_connections(program: &Program) -> Vec<bool> {
    let mut writers = vec![0; program.ports.len()];
    for connection in &program.connections {
        writers[connection.to.index()] += 1;
    }
    for effect in program.reactions.iter().flat_map(|reaction| &reaction.effects) {
        if let Effect::Port(port) = effect {
            writers[port.index()] += 1;
        }
    }
    let shared = program.connections.iter().map(|connection| {
        connection.is_instant()
            && connection.mode.is_none()
            && connection.wire.is_none()
            && [connection.from, connection.to].iter().all(|&it| program.ports[it].hold.is_none())
            && writers[connection.to.index()] == 1
            && !program.crosses_partitions(connection)
    });
    shared.collect()
}
