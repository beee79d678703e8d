//! All that the protocol knows of a program: its channels, and how soon one can affect another.

use std::collections::BTreeSet;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use crate::Delay;

/// Members are numbered from 0, as the program's partitions are.
pub type MemberId = usize;
/// A position in [`Graph::channels`].
pub type ChannelId = usize;

/// Carries frames one way, in order.
#[derive(Clone, Debug)]
pub struct Channel {
    /// The sender.
    pub from: MemberId,
    /// The receiver.
    pub to: MemberId,
    /// Decides who waits for it.
    pub kind: ChannelKind,
    /// The channels out of `to` on which a message can cause one, each with the least delay from
    /// the tag of the first to the tag of the second.
    pub feeds: Vec<(ChannelId, Delay)>,
    /// The least time from a physical event in `from` to the tag of a message that it causes here.
    pub physical_lead: Option<i64>,
    /// Of a physical one whose sender never waits: how many of the newest messages it holds while
    /// the receiver takes none.
    pub keep: Option<u32>,
    /// What it takes to go on when one of its ends has come back.
    pub continuity: Continuity,
}

/// See [`Channel::continuity`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Continuity {
    /// Neither can.
    Unbroken,
    /// One can come back afresh, and misses what was sent meanwhile.
    Relinked,
    /// One can go on where it was, so the sender keeps each message until it is acknowledged.
    Retained,
}

impl Channel {
    /// One that feeds nothing, and that no physical event reaches.
    pub fn new(from: MemberId, to: MemberId, kind: ChannelKind) -> Self {
        Self {
            from,
            to,
            kind,
            feeds: vec![],
            physical_lead: None,
            keep: None,
            continuity: Continuity::Unbroken,
        }
    }
}

/// What a [`Channel`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelKind {
    /// A connection whose messages are tagged by their sender.
    Logical,
    /// One whose messages are tagged when they arrive, so that nobody waits for it.
    Physical,
    /// It has promises and no messages. No reaction will ask to stop at its frontier, or before.
    Stops,
    /// A place inside one member, where many causes meet many effects. With it, `feeds` grow with
    /// their sum and not with their product.
    Junction,
}

/// The channels of a run, of which every member and the coordinator have the same picture.
#[derive(Clone, Debug)]
pub struct Graph {
    /// By [`ChannelId`].
    pub channels: Vec<Channel>,
    /// For each member, in the order in which its reports list them.
    pub inputs: Vec<Vec<ChannelId>>,
    /// Likewise.
    pub outputs: Vec<Vec<ChannelId>>,
    /// For each member, those inside it.
    pub junctions: Vec<Vec<ChannelId>>,
    /// For each channel, whether a message on it can lead to another on it.
    pub cyclic: Vec<bool>,
    peers: Vec<BTreeSet<MemberId>>,
    has_transients: bool,
    /// For each channel, its position among its receiver's inputs, and among its sender's outputs
    /// and then junctions.
    pub(crate) input_index: Vec<usize>,
    pub(crate) output_index: Vec<usize>,
}

impl Graph {
    /// Junctions come last in `channels`. A transient may be swapped for another build, in which
    /// anything leads to anything.
    pub fn new(channels: Vec<Channel>, is_transient: &[bool]) -> Self {
        let members = is_transient.len();
        let [mut inputs, mut outputs, mut junctions] = [(); 3].map(|()| vec![vec![]; members]);
        let (mut input_index, mut output_index) = (vec![], vec![]);
        let mut peers = vec![BTreeSet::new(); members];
        let mut feeds = DiGraph::<(), (), usize>::default();
        for (id, &Channel { from, to, kind, .. }) in channels.iter().enumerate() {
            input_index.push(inputs[to].len());
            output_index.push(outputs[from].len() + junctions[from].len());
            feeds.extend_with_edges(channels[id].feeds.iter().map(|&(next, _)| (id, next)));
            if kind == ChannelKind::Junction {
                junctions[from].push(id);
                continue;
            }
            if kind != ChannelKind::Physical {
                let through = |member: MemberId| channels.len() + member;
                feeds.extend_with_edges(is_transient[to].then_some((id, through(to))));
                feeds.extend_with_edges(is_transient[from].then_some((through(from), id)));
            }
            inputs[to].push(id);
            outputs[from].push(id);
            peers[from].insert(to);
            peers[to].insert(from);
        }
        let mut cyclic = vec![false; channels.len()];
        // None feeds itself directly.
        for id in kosaraju_scc(&feeds).iter().filter(|cycle| cycle.len() > 1).flatten() {
            if let Some(channel) = channels.get(id.index()) {
                cyclic[id.index()] = channel.kind != ChannelKind::Junction;
            }
        }
        let has_transients = is_transient.contains(&true);
        Self {
            channels,
            inputs,
            outputs,
            junctions,
            cyclic,
            peers,
            has_transients,
            input_index,
            output_index,
        }
    }

    /// How many there are, with or without channels.
    pub fn members(&self) -> usize {
        self.inputs.len()
    }

    /// The members that share a channel with this one.
    pub fn peers(&self, member: MemberId) -> &BTreeSet<MemberId> {
        &self.peers[member]
    }

    /// Its outputs and then its junctions, in the order of their bounds.
    pub fn outlets(&self, member: MemberId) -> impl Iterator<Item = ChannelId> {
        self.outputs[member].iter().chain(&self.junctions[member]).copied()
    }

    /// Whether the member's reports may be needed to get from tag to tag, and not only to stop.
    pub fn needs_grants(&self, member: MemberId) -> bool {
        let mut own = self.inputs[member].iter().chain(&self.outputs[member]);
        own.any(|&id| self.channels[id].kind != ChannelKind::Physical)
            && (self.has_transients
                || self.cyclic.contains(&true)
                || self.channels.iter().any(|it| it.physical_lead.is_some()))
    }

    /// For each member, whether it can come to wait for `sender`, directly or through others.
    pub(crate) fn downstream(&self, sender: MemberId) -> Vec<bool> {
        let (mut found, mut open) = (vec![false; self.members()], vec![sender]);
        while let Some(member) = open.pop() {
            let outputs = self.outputs[member].iter().map(|&id| &self.channels[id]);
            let receivers = outputs.filter(|it| it.kind != ChannelKind::Physical).map(|it| it.to);
            open.extend(receivers.filter(|&other| !std::mem::replace(&mut found[other], true)));
        }
        found
    }

    /// For each member, whether `waiter` can be held up by it, directly or through others: for a
    /// frontier, or for room.
    pub fn can_hold_up(&self, waiter: MemberId) -> Vec<bool> {
        let (mut found, mut open) = (vec![false; self.members()], vec![waiter]);
        while let Some(member) = open.pop() {
            let inputs = self.inputs[member].iter().map(|&id| &self.channels[id]);
            let senders = inputs.filter(|it| it.kind != ChannelKind::Physical).map(|it| it.from);
            let outputs = self.outputs[member].iter().map(|&id| &self.channels[id]);
            let others = senders.chain(outputs.filter(|it| it.keep.is_none()).map(|it| it.to));
            open.extend(others.filter(|&other| !std::mem::replace(&mut found[other], true)));
        }
        found
    }
}
