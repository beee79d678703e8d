//! What a partition is doing, for those who wait for it and for the people who watch.

use lfc_protocol::{Activity, ChannelKind, MemberId, Tag};

use crate::scheduler::Phase;
use crate::tables::Work;
use crate::{Host, Scheduler};

impl<H: Host> Scheduler<'_, H> {
    /// The latest tag that is over.
    pub fn completed(&self) -> Option<Tag> {
        self.completed
    }

    /// Reactions may be running.
    pub fn activity(&self) -> Activity {
        if let Some(node) = self.running()
            && let Work::Reaction(job) = self.tables.work[node.index()]
        {
            return Activity::Runs { tag: self.tag, reaction: job.reaction.0 };
        }
        let is_in_tag = matches!(self.phase, Phase::InTag | Phase::AfterLastTag);
        let tag = if is_in_tag { self.tag } else { self.awaited_tag() };
        let graph = &self.plan.lookahead.graph;
        let inputs = graph.inputs[self.partition.index()].iter().enumerate();
        let inputs = inputs.map(|(at, &id)| (self.member.frontier(at), self.ends.reader(at), id));
        let unknown = inputs.min().filter(|it| it.0 < tag || (is_in_tag && it.0 == tag));
        match (self.member.full_output(tag).filter(|_| !is_in_tag), unknown) {
            _ if self.phase == Phase::Finished || tag == Tag::FOREVER => Activity::Rests,
            (Some(channel), _) => Activity::AwaitsRoom { tag, channel },
            _ if !is_in_tag && self.member.is_held_before(tag) => Activity::AwaitsStop,
            (_, Some((.., channel))) if graph.channels[channel].kind == ChannelKind::Stops => {
                Activity::AwaitsNoStop { tag, channel }
            }
            (_, Some((.., channel))) => Activity::AwaitsInput { tag, channel },
            (None, None) => Activity::AwaitsTime(tag),
        }
    }

    /// Every message that this peer has sent for an earlier tag has arrived.
    pub fn frontier_from(&self, peer: MemberId) -> Tag {
        let graph = &self.plan.lookahead.graph;
        let inputs = graph.inputs[self.partition.index()].iter().enumerate();
        let from_peer = inputs.filter(|&(_, &id)| {
            graph.channels[id].from == peer && graph.channels[id].kind != ChannelKind::Stops
        });
        from_peer.map(|(index, _)| self.member.frontier(index)).fold(Tag::FOREVER, Tag::min)
    }
}
