//! All that the protocol knows of a program: its channels, and how soon one can affect another.

use std::collections::BTreeSet;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use crate::Delay;

pub type MemberId = usize;
pub type ChannelId = usize;

/// A connection between two members.
#[derive(Clone, Debug)]
pub struct Channel {
    pub from: MemberId,
    pub to: MemberId,
    /// Its messages are tagged when they arrive, so nobody waits for it.
    pub physical: bool,
    /// The channels out of `to` on which a message can cause one, each with the least delay from
    /// the tag of the first to the tag of the second.
    pub feeds: Vec<(ChannelId, Delay)>,
    /// The least time from a physical event in `from` to the tag of a message that it causes here.
    pub physical_lead: Option<i64>,
}

#[derive(Debug)]
pub struct Graph {
    pub channels: Vec<Channel>,
    /// For each member, in the order in which its reports list them.
    pub inputs: Vec<Vec<ChannelId>>,
    pub outputs: Vec<Vec<ChannelId>>,
    /// For each channel, whether a message on it can lead to another on it.
    pub cyclic: Vec<bool>,
    /// For each channel, its position among its receiver's inputs and its sender's outputs.
    pub(crate) input_index: Vec<usize>,
    pub(crate) output_index: Vec<usize>,
}

impl Graph {
    pub fn new(members: usize, channels: Vec<Channel>) -> Self {
        let (mut inputs, mut outputs) = (vec![vec![]; members], vec![vec![]; members]);
        let (mut input_index, mut output_index) = (vec![], vec![]);
        let mut feeds = DiGraph::<(), (), usize>::default();
        for (id, channel) in channels.iter().enumerate() {
            input_index.push(inputs[channel.to].len());
            inputs[channel.to].push(id);
            output_index.push(outputs[channel.from].len());
            outputs[channel.from].push(id);
            feeds.extend_with_edges(channel.feeds.iter().map(|&(next, _)| (id, next)));
        }
        let mut cyclic = vec![false; channels.len()];
        // A channel joins two different members, so none feeds itself.
        for id in kosaraju_scc(&feeds).iter().filter(|cycle| cycle.len() > 1).flatten() {
            cyclic[id.index()] = true;
        }
        Self { channels, inputs, outputs, cyclic, input_index, output_index }
    }

    pub fn members(&self) -> usize {
        self.inputs.len()
    }

    /// The members that share a channel with this one.
    pub fn peers(&self, member: MemberId) -> BTreeSet<MemberId> {
        let senders = self.inputs[member].iter().map(|&id| self.channels[id].from);
        senders.chain(self.outputs[member].iter().map(|&id| self.channels[id].to)).collect()
    }

    /// Whether members need the coordinator to get from tag to tag, and not only to stop.
    pub fn needs_grants(&self) -> bool {
        self.cyclic.contains(&true) || self.channels.iter().any(|it| it.physical_lead.is_some())
    }
}
