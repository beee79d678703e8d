//! What a partition is doing, for those who wait for it and for the people who watch.

use lfc_protocol::{Activity, ChannelKind, LAG, MemberId, Status, Tag};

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
            && let Work::Reaction(job) | Work::Single(job, _) = self.tables.work[node.index()]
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
            _ if self.phase == Phase::BetweenTags && !self.member.has_begun() => {
                Activity::AwaitsBegin
            }
            _ if !is_in_tag && self.member.is_held_before(tag) => Activity::AwaitsStop,
            (_, Some((.., channel))) if graph.channels[channel].kind == ChannelKind::Stops => {
                Activity::AwaitsNoStop { tag, channel }
            }
            (_, Some((.., channel))) => Activity::AwaitsInput { tag, channel },
            (None, None) => Activity::AwaitsTime(tag),
        }
    }

    /// Reactions may be running.
    pub fn status(&self) -> Status {
        let (activity, now) = (self.activity(), self.host.now());
        let age =
            |tag: Tag| (now.saturating_sub(tag.time) as f64 / self.plan.options.speed()) as i64;
        let channels = &self.plan.lookahead.graph.inputs[self.partition.index()];
        let inputs = 0..self.ends.inputs.len();
        let (tag, holder, backlog) = match activity {
            Activity::Runs { tag, .. } => {
                let source = |at: usize| self.ends.inputs[at].source;
                let piled =
                    inputs.filter(|&at| self.events.tag_at_position(source(at), 1).time <= now);
                let unkept = piled
                    .filter(|&at| self.plan.lookahead.graph.channels[channels[at]].keep.is_none());
                (
                    tag,
                    None,
                    unkept.max_by_key(|&at| self.events.len(source(at))).map(|at| channels[at]),
                )
            }
            Activity::AwaitsRoom { tag, channel } => (tag, Some(channel), None),
            _ => {
                let tag = if self.phase == Phase::InTag { self.tag } else { self.next_tag() };
                let awaited = inputs.filter(|&at| self.is_awaited_long(at));
                let least = awaited.map(|at| (self.member.frontier(at), channels[at])).min();
                (tag, least.filter(|it| age(it.0) >= LAG / 2).map(|it| it.1), None)
            }
        };
        let lag = (tag < self.member.last_tag() && !self.is_fast).then(|| age(tag));
        Status { activity, lag, holder, backlog }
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
