//! How soon each thing that can happen in a partition can lead to a message out of it.

use std::ops::Add;
use std::sync::Arc;

use lfc_protocol::{Channel, ChannelId, Delay, Graph};
use petgraph::algo::dijkstra;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::{
    Effect, Kind, NodeId, Options, Program, Route, SignalId, Source, SourceId, Step, Trigger,
    WatchdogId, Wiring,
};

/// The channels that something can lead to, each with the least delay up to the message's tag.
pub type Reach = Vec<(ChannelId, Delay)>;

pub struct Lookahead {
    pub graph: Arc<Graph>,
    nodes: Vec<Reach>,
    signals: Vec<Reach>,
}

/// A path that grows at its front, as it does in a search from its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
struct Backward(Delay);

impl Add for Backward {
    type Output = Self;

    fn add(self, before: Self) -> Self {
        Self(before.0.then(self.0))
    }
}

impl Lookahead {
    pub fn new(program: &Program, wiring: &Wiring, options: &Options) -> Self {
        let mut causes = Causes::new(program, wiring, options);
        causes.add_all();

        let mut reach = vec![Reach::new(); causes.graph.node_count()];
        for (id, node) in NodeId::all(&wiring.nodes) {
            let Step::Connection(connection) = node.step else { continue };
            let connection = (wiring.route(connection), &program.connections[connection]);
            if let (Route::Sent(channel, _), connection) = connection
                && !connection.physical
            {
                let last = connection.delay(|time| options.least(time));
                let paths = dijkstra(&causes.graph, node_vertex(id), None, |edge| *edge.weight());
                for (vertex, Backward(delay)) in paths {
                    reach[vertex.index()].push((channel, delay.then(last)));
                }
            }
        }
        let signals = reach.split_off(wiring.nodes.len());

        let partition = |port| wiring.signals[wiring.port(port)].partition.index();
        let channels = wiring.channels.iter().map(|&id| {
            let connection = &program.connections[id];
            let feeds = &signals[wiring.port(connection.to).index()];
            Channel {
                from: partition(connection.from),
                to: partition(connection.to),
                physical: connection.physical,
                feeds: if connection.physical { vec![] } else { feeds.clone() },
                physical_lead: None,
            }
        });
        let mut channels: Vec<_> = channels.collect();
        for source in wiring.sources.iter().filter(|source| source.physical && !options.is_replay())
        {
            let own = causes.least_physical_delay(source);
            for &(channel, delay) in &signals[source.signal.index()] {
                let lead = own.saturating_add(delay.nanos());
                let least = &mut channels[channel].physical_lead;
                *least = Some(least.map_or(lead, |other| other.min(lead)));
            }
        }
        let graph = Arc::new(Graph::new(program.partitions.len(), channels));
        Self { graph, nodes: reach, signals }
    }

    pub fn of_node(&self, node: NodeId) -> &Reach {
        &self.nodes[node.index()]
    }

    pub fn of_signal(&self, signal: SignalId) -> &Reach {
        &self.signals[signal.index()]
    }
}

/// The trigger graph within partitions, with edges from each effect to its cause. Its vertices are
/// the nodes and then the signals.
struct Causes<'a> {
    program: &'a Program,
    wiring: &'a Wiring,
    options: &'a Options,
    graph: DiGraph<(), Backward>,
}

fn node_vertex(node: NodeId) -> NodeIndex {
    NodeIndex::new(node.index())
}

impl<'a> Causes<'a> {
    fn new(program: &'a Program, wiring: &'a Wiring, options: &'a Options) -> Self {
        let mut graph = DiGraph::new();
        for _ in 0..wiring.nodes.len() + wiring.signals.len() {
            graph.add_node(());
        }
        Self { program, wiring, options, graph }
    }

    fn signal_vertex(&self, signal: SignalId) -> NodeIndex {
        NodeIndex::new(self.wiring.nodes.len() + signal.index())
    }

    fn raises(&mut self, cause: NodeIndex, signal: SignalId, delay: Delay) {
        self.graph.add_edge(self.signal_vertex(signal), cause, Backward(delay));
    }

    fn add_all(&mut self) {
        let (program, wiring) = (self.program, self.wiring);
        for (id, signal) in SignalId::all(&wiring.signals) {
            for &node in &signal.triggers {
                self.graph.add_edge(node_vertex(node), self.signal_vertex(id), Backward::default());
            }
        }
        for (id, node) in NodeId::all(&wiring.nodes) {
            self.add_step(node_vertex(id), node.step);
        }
        for (id, watchdog) in WatchdogId::all(&program.watchdogs) {
            let expiry = self.signal_vertex(wiring.signal(Kind::Watchdog(id)));
            // The handler runs outside any tag, so a delay that it asks for may have passed.
            watchdog.effects.iter().for_each(|&effect| self.add_effect(expiry, effect, false));
        }
        // A change of mode can restart or resume any source inside the reactor's modes.
        for (_, source) in SourceId::all(&wiring.sources) {
            let mut mode = source.mode;
            while let Some(reactor) = mode.map(|mode| program.modes[mode].reactor) {
                let transition = self.signal_vertex(wiring.signal(Kind::Transition(reactor)));
                self.raises(transition, source.signal, Delay::MICROSTEP);
                mode = program.reactors[reactor].mode;
            }
        }
    }

    fn add_step(&mut self, vertex: NodeIndex, step: Step) {
        let (program, wiring) = (self.program, self.wiring);
        match step {
            Step::Connection(id) => {
                let connection = &program.connections[id];
                if !connection.physical && !matches!(wiring.route(id), Route::Sent(..)) {
                    let delay = connection.delay(|time| self.options.least(time));
                    self.raises(vertex, wiring.port(connection.to), delay);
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
            }
        }
    }

    fn add_effect(&mut self, cause: NodeIndex, effect: Effect, is_in_tag: bool) {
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

    fn least_physical_delay(&self, source: &Source) -> i64 {
        let least = |time| self.options.least(time);
        match (source.connection, self.wiring.signals[source.signal].kind) {
            (Some(connection), _) => self.program.connections[connection].delay(least).nanos(),
            (None, Kind::Action(action)) => least(self.program.actions[action].min_delay).max(0),
            _ => 0,
        }
    }
}
