//! How soon each thing that can happen in a partition can lead to a message out of it, or to a stop.

pub(crate) mod causes;
mod reach;

use std::sync::Arc;

use lfc_protocol::{Channel, ChannelId, ChannelKind, Continuity, Delay, Graph};

use self::causes::{Causes, Vertex};
use crate::{NodeId, Options, PartitionId, Program, Returns, Route, SignalId, Step, Wiring};

/// The channels that something can lead to, each with the least delay up to the message's tag.
pub type Reach = Vec<(ChannelId, Delay)>;

/// How soon what happens in a partition can cause a message to another. Promises rest on it.
pub struct Lookahead {
    /// Its channels are the wiring's, then those for stops, and then the junctions.
    pub graph: Arc<Graph>,
    /// Whether no partition can pass a tag at which a reaction may yet stop the program.
    pub has_exact_stops: bool,
    reaches: Vec<Reach>,
    nodes: usize,
    signals: usize,
}

impl Lookahead {
    /// Whatever would reach more channels than this gets a junction.
    const WIDEST_REACH: usize = 16;

    /// It takes the options since the command line can set delays.
    pub fn new(program: &Program, wiring: &Wiring, options: &Options) -> Self {
        Self::with_widest_reach(program, wiring, options, Self::WIDEST_REACH)
    }

    /// For tests, whose programs are small.
    pub fn with_widest_reach(
        program: &Program,
        wiring: &Wiring,
        options: &Options,
        widest: usize,
    ) -> Self {
        let has_exact_stops = options.is_simulation() && program.partitions.len() > 1;
        let mut channels = connection_channels(program, wiring, options);
        let returns =
            program.partitions.iter().map(|it| Returns::of(program, options, it.federate));
        let returns: Vec<_> = returns.collect();
        if has_exact_stops {
            channels.extend(stop_channels(program, &returns));
        }
        // A run that resumes starts with each member back from its part of the checkpoint.
        let is_saved = options.flags.checkpoint.is_some() || options.flags.resume.is_some();
        for channel in &mut channels {
            let ends = returns[channel.from].continuity().max(returns[channel.to].continuity());
            channel.continuity = if is_saved { Continuity::Retained } else { ends };
        }
        let mut reaches = vec![];
        if !channels.is_empty() {
            let causes = Causes::new(program, wiring, options);
            let ends = ends(&causes, program, wiring, &channels);
            reaches = reach::find(&causes, ends, widest, &mut channels);
            connect(&causes, program, wiring, options, &reaches, &mut channels);
        }
        let is_transient: Vec<_> = returns.iter().map(|it| it.is_transient).collect();
        let graph = Arc::new(Graph::new(channels, &is_transient));
        let (nodes, signals) = (wiring.nodes.len(), wiring.signals.len());
        Self { graph, has_exact_stops, reaches, nodes, signals }
    }

    #[inline]
    fn of(&self, vertex: usize) -> &[(ChannelId, Delay)] {
        self.reaches.get(vertex).map_or(&[], Vec::as_slice)
    }

    /// The [`Reach`] of what it does when it runs.
    pub fn of_node(&self, node: NodeId) -> &[(ChannelId, Delay)] {
        self.of(node.index())
    }

    /// The [`Reach`] of what it triggers.
    pub fn of_signal(&self, signal: SignalId) -> &[(ChannelId, Delay)] {
        self.of(self.nodes + signal.index())
    }

    /// From the tag before that of a stop which the partition asks for.
    pub fn of_stop(&self, partition: PartitionId) -> &[(ChannelId, Delay)] {
        self.of(self.nodes + self.signals + partition.index())
    }
}

/// A simulation has no physical time to go by. As in one process, a physical connection's message
/// is then tagged when it is sent, and its receiver waits for it.
fn connection_channels(program: &Program, wiring: &Wiring, options: &Options) -> Vec<Channel> {
    let partition = |port| wiring.signals[wiring.port(port)].partition.index();
    let channels = wiring.channels.iter().map(|&id| {
        let connection = &program.connections[id];
        let is_physical = connection.physical && !options.is_simulation();
        let kind = if is_physical { ChannelKind::Physical } else { ChannelKind::Logical };
        let keep = connection.keep.filter(|_| is_physical);
        Channel { keep, ..Channel::new(partition(connection.from), partition(connection.to), kind) }
    });
    channels.collect()
}

/// One partition hears from the others that can ask for a stop, and tells all. So the number of
/// channels is linear in that of partitions. It is one that stays, and if possible one that can ask.
fn stop_channels(program: &Program, returns: &[Returns]) -> Vec<Channel> {
    let mut can_stop = vec![false; program.partitions.len()];
    for reaction in program.reactions.iter().filter(|reaction| reaction.may_stop) {
        can_stop[program.partition_of(reaction.reactor).index()] = true;
    }
    let unfitness = |&id: &usize| (returns[id].continuity() == Continuity::Relinked, !can_stop[id]);
    let hub = (0..can_stop.len()).min_by_key(unfitness).filter(|_| can_stop.contains(&true));
    let Some(hub) = hub else { return vec![] };
    let others = (0..can_stop.len()).filter(|&other| other != hub);
    let inward = others.clone().filter(|&other| can_stop[other]).map(|other| (other, hub));
    let all = inward.chain(others.map(|other| (hub, other)));
    all.map(|(from, to)| Channel::new(from, to, ChannelKind::Stops)).collect()
}

/// Where each channel that others wait for starts, and its delay from there.
fn ends(
    causes: &Causes,
    program: &Program,
    wiring: &Wiring,
    channels: &[Channel],
) -> Vec<(Vertex, ChannelId, Delay)> {
    let sends = NodeId::all(&wiring.nodes).filter_map(|(node, it)| {
        let Step::Connection(id) = it.step else { return None };
        let Route::Sent(channel, _) = wiring.route(id) else { return None };
        let delay = causes.least_delay(&program.connections[id]);
        (channels[channel].kind == ChannelKind::Logical)
            .then(|| (causes.node(node), channel, delay))
    });
    let stops = channels.iter().enumerate().filter(|(_, it)| it.kind == ChannelKind::Stops);
    let stops = stops.map(|(id, it)| (causes.stop(PartitionId::new(it.from)), id, Delay::NONE));
    sends.chain(stops).collect()
}

/// Says what each channel feeds, and how soon a physical event can lead to a message on it.
fn connect(
    causes: &Causes,
    program: &Program,
    wiring: &Wiring,
    options: &Options,
    reaches: &[Reach],
    channels: &mut [Channel],
) {
    let stops = channels.iter().filter(|it| it.kind == ChannelKind::Stops);
    let hub = stops.map(|it| it.from).next_back();
    for (id, channel) in channels.iter_mut().enumerate() {
        let arrival = match channel.kind {
            ChannelKind::Logical => {
                causes.signal(wiring.port(program.connections[wiring.channels[id]].to))
            }
            ChannelKind::Stops if Some(channel.to) == hub => {
                causes.stop(PartitionId::new(channel.to))
            }
            _ => continue,
        };
        channel.feeds = reaches[arrival.index()].clone();
    }
    for source in
        wiring.sources.iter().filter(|source| source.physical && options.has_live_inputs())
    {
        if let Some(Route::Sent(id, _)) = source.connection.map(|id| wiring.route(id))
            && channels[id].kind == ChannelKind::Logical
        {
            continue;
        }
        let own = causes.least_physical_delay(source);
        for &(channel, delay) in &reaches[causes.signal(source.signal).index()] {
            let lead = own.saturating_add(delay.nanos());
            let least = &mut channels[channel].physical_lead;
            *least = Some(least.map_or(lead, |other| other.min(lead)));
        }
    }
}
