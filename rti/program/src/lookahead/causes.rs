//! What can lead to what within partitions, and how soon.

use lfc_protocol::Delay;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::{
    Connection, Effect, Kind, ModeId, NodeId, Options, PartitionId, Program, Route, SignalId,
    Source, SourceId, Step, Trigger, WatchdogId, Wiring,
};

pub(crate) type Vertex = NodeIndex;

pub(crate) struct Causes<'a> {
    program: &'a Program,
    wiring: &'a Wiring,
    options: &'a Options,
    /// Each edge leads from a cause to its effect. The vertices are the nodes, then the signals, and
    /// then a stop for each partition, which happens at the tag before the one that it asks for.
    pub graph: DiGraph<(), Delay>,
}

impl<'a> Causes<'a> {
    pub(crate) fn new(program: &'a Program, wiring: &'a Wiring, options: &'a Options) -> Self {
        let mut graph = DiGraph::new();
        for _ in 0..wiring.nodes.len() + wiring.signals.len() + program.partitions.len() {
            graph.add_node(());
        }
        let mut causes = Self { program, wiring, options, graph };
        causes.add_all();
        causes
    }

    pub(crate) fn node(&self, node: NodeId) -> Vertex {
        Vertex::new(node.index())
    }

    pub(crate) fn signal(&self, signal: SignalId) -> Vertex {
        Vertex::new(self.wiring.nodes.len() + signal.index())
    }

    pub(crate) fn stop(&self, partition: PartitionId) -> Vertex {
        Vertex::new(self.wiring.nodes.len() + self.wiring.signals.len() + partition.index())
    }

    fn raises(&mut self, cause: Vertex, signal: SignalId, delay: Delay) {
        self.graph.add_edge(cause, self.signal(signal), delay);
    }

    fn add_all(&mut self) {
        let (program, wiring) = (self.program, self.wiring);
        for (id, signal) in SignalId::all(&wiring.signals) {
            for &node in &signal.triggers {
                self.graph.add_edge(self.signal(id), self.node(node), Delay::NONE);
            }
        }
        for (id, node) in NodeId::all(&wiring.nodes) {
            self.add_step(self.node(id), node.step);
        }
        for (id, watchdog) in WatchdogId::all(&program.watchdogs) {
            let expiry = self.signal(wiring.signal(Kind::Watchdog(id)));
            // The handler runs outside any tag, so a delay that it asks for may have passed.
            watchdog.effects.iter().for_each(|&effect| self.add_effect(expiry, effect, false));
        }
        // A partition that leaves shuts its modes down with it.
        for (id, mode) in ModeId::all(&program.modes) {
            let shutdown =
                |id| wiring.signal(Kind::Shutdown((program.partition_of(mode.reactor), id)));
            self.raises(self.signal(shutdown(None)), shutdown(Some(id)), Delay::NONE);
        }
        // A change of mode can restart or resume any source inside the reactor's modes.
        for (_, source) in SourceId::all(&wiring.sources) {
            let mut mode = source.mode;
            while let Some(reactor) = mode.map(|mode| program.modes[mode].reactor) {
                let transition = self.signal(wiring.signal(Kind::Transition(reactor)));
                self.raises(transition, source.signal, Delay::MICROSTEP);
                mode = program.reactors[reactor].mode;
            }
        }
    }

    fn add_step(&mut self, vertex: Vertex, step: Step) {
        let (program, wiring) = (self.program, self.wiring);
        match step {
            Step::Connection(id) => {
                let connection = &program.connections[id];
                if !connection.physical && !matches!(wiring.route(id), Route::Sent(..)) {
                    self.raises(vertex, wiring.port(connection.to), self.least_delay(connection));
                }
            }
            Step::Reaction(id) => {
                let reaction = &program.reactions[id];
                reaction.effects.iter().for_each(|&effect| self.add_effect(vertex, effect, true));
                // Existing programs schedule actions that they name only as triggers.
                for trigger in reaction.triggers.iter().chain(&reaction.sources) {
                    if let Trigger::Action(action) = *trigger {
                        self.add_effect(vertex, Effect::Action(action), true);
                    }
                }
                if reaction.may_leave {
                    let scope = (program.partition_of(reaction.reactor), None);
                    self.raises(vertex, wiring.signal(Kind::Shutdown(scope)), Delay::MICROSTEP);
                }
                if reaction.may_stop {
                    let delay = match self.options.settings.stop_delay {
                        0 => Delay::NONE,
                        nanos => Delay::of(nanos - 1),
                    };
                    let stop = self.stop(program.partition_of(reaction.reactor));
                    self.graph.add_edge(vertex, stop, delay);
                }
            }
        }
    }

    fn add_effect(&mut self, cause: Vertex, effect: Effect, is_in_tag: bool) {
        let (program, wiring) = (self.program, self.wiring);
        match effect {
            Effect::Port(port) => self.raises(cause, wiring.port(port), Delay::NONE),
            Effect::Action(id) if !program.actions[id].physical => {
                let delay = Delay::of(self.options.least(program.actions[id].min_delay));
                let delay = if is_in_tag { delay } else { Delay::NONE };
                self.raises(cause, wiring.signal(Kind::Action(id)), delay);
            }
            Effect::Mode(mode) => {
                let transition = wiring.signal(Kind::Transition(program.modes[mode].reactor));
                self.raises(cause, transition, Delay::NONE);
            }
            // These are pending at every instant in any case.
            Effect::Action(_) | Effect::Watchdog(_) => {}
        }
    }

    /// From the tag of a value to that of its message. A physical connection's counts from the clock,
    /// which may be far behind.
    pub(crate) fn least_delay(&self, connection: &Connection) -> Delay {
        match connection.physical {
            true => Delay::MICROSTEP,
            false => connection.delay(|time| self.options.least(time)),
        }
    }

    pub(crate) fn least_physical_delay(&self, source: &Source) -> i64 {
        let least = |time| self.options.least(time);
        match (source.connection, source.action) {
            (Some(connection), _) => self.program.connections[connection].delay(least).nanos(),
            (None, Some(action)) => least(self.program.actions[action].min_delay).max(0),
            _ => 0,
        }
    }
}
