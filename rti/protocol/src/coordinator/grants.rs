//! What follows from the members' reports: grants, questions about clocks, and the end of all events.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Coordinator, MemberState, Presence};
use crate::{Channel, ChannelId, ChannelKind, ChannelState, Graph, MemberId, Order, Report, Tag};

impl Coordinator {
    /// The two ends of a channel as last reported. A member that has not reported could have any
    /// work at the start tag. One that is lost could have sent any number of messages, and will do
    /// nothing with those that it gets.
    fn ends(&self, id: ChannelId) -> (ChannelState, ChannelState) {
        let channel = &self.graph.channels[id];
        let unknown = ChannelState { tag: Tag::START, messages: 0 };
        if channel.kind == ChannelKind::Junction {
            // Reports count the work behind it in the outputs that it feeds.
            return (ChannelState { tag: Tag::FOREVER, messages: 0 }, unknown);
        }
        let end =
            |member: &MemberState, side: &dyn Fn(&Report) -> ChannelState| match member.is_out() {
                true => ChannelState { tag: Tag::FOREVER, messages: u64::MAX },
                false => member.report.as_ref().map_or(unknown, side),
            };
        (
            end(&self.members[channel.from], &|it| it.outputs[self.graph.output_index[id]]),
            end(&self.members[channel.to], &|it| it.inputs[self.graph.input_index[id]]),
        )
    }

    /// Grants each channel the earliest tag at which pending work anywhere could reach it.
    pub(super) fn grant(&mut self) {
        let ends: Vec<_> = (0..self.graph.channels.len()).map(|id| self.ends(id)).collect();
        let mut sources = Vec::new();
        for (id, (sender, receiver)) in ends.iter().enumerate() {
            sources.push((sender.tag, id));
            if sender.messages > receiver.messages {
                let feeds = self.graph.channels[id].feeds.iter();
                sources.extend(feeds.map(|&(next, delay)| (receiver.tag.after(delay), next)));
            }
        }
        // Without the floor, the old report of a busy member would freeze the cycles below it.
        let arrivals = earliest_arrivals(&self.graph, sources, |id| ends[id].1.tag);
        for (id, (sender, receiver)) in ends.into_iter().enumerate() {
            let (tag, to) = (arrivals[id], self.graph.channels[id].to);
            let known = self.granted[id].max(receiver.tag);
            let is_heard =
                self.graph.channels[id].kind != ChannelKind::Junction && self.members[to].runs();
            if tag > known && known <= self.timeout && is_heard {
                self.granted[id] = tag;
                let frontier = ChannelState { tag, messages: sender.messages };
                let grant = Order::Grant { channel: id, frontier, epoch: self.epoch() };
                self.orders.push_back((to, grant));
            }
        }
    }

    /// Physical events are pending work at "now". Rather than have their members tick, each is
    /// asked for the first time that somebody waits for.
    pub(super) fn ask_clocks(&mut self) {
        let mut wanted: Vec<Option<i64>> = vec![None; self.members.len()];
        for member in self.members.iter().filter(|member| member.runs()) {
            let Some(time) = member.report.as_ref().and_then(|r| r.waits_for) else { continue };
            for &(source, lead) in &member.physical_upstream {
                let time = time.saturating_sub(lead);
                if self.members[source].report.as_ref().map_or(0, |report| report.clock) <= time {
                    wanted[source] = Some(wanted[source].map_or(time, |other| other.min(time)));
                }
            }
        }
        for (id, member) in self.members.iter_mut().enumerate() {
            let Some(time) = wanted[id] else { continue };
            if member.runs() && member.asked.is_none_or(|asked| time < asked) {
                member.asked = Some(time);
                self.orders.push_back((id, Order::Ask(time)));
            }
        }
    }

    pub(super) fn has_run_out_of_events(&self) -> bool {
        let is_idle = |it: &MemberState| match it.presence {
            Presence::Present => it.report.as_ref().is_some_and(|it| it.idle),
            Presence::Absent => !it.is_expected,
            Presence::Away | Presence::Recovering | Presence::Joining => false,
        };
        let is_empty = |(id, channel): (ChannelId, &Channel)| {
            let (sender, receiver) = self.ends(id);
            let is_closed = self.members[channel.from].is_out() && receiver.tag == Tag::FOREVER;
            sender.messages == receiver.messages || is_closed || self.members[channel.to].is_out()
        };
        self.members.iter().all(is_idle) && self.graph.channels.iter().enumerate().all(is_empty)
    }
}

/// Shortest paths from `sources`, where nothing arrives on a channel before its floor. The floors
/// are why this is not a library's Dijkstra.
fn earliest_arrivals(
    graph: &Graph,
    sources: impl IntoIterator<Item = (Tag, ChannelId)>,
    floor: impl Fn(ChannelId) -> Tag,
) -> Vec<Tag> {
    let mut arrivals = vec![Tag::FOREVER; graph.channels.len()];
    let entry = |(tag, id): (Tag, ChannelId)| Reverse((tag.max(floor(id)), id));
    let mut heap: BinaryHeap<_> = sources.into_iter().map(entry).collect();
    while let Some(Reverse((tag, id))) = heap.pop() {
        if tag < arrivals[id] {
            arrivals[id] = tag;
            let feeds = graph.channels[id].feeds.iter();
            heap.extend(feeds.map(|&(next, delay)| entry((tag.after(delay), next))));
        }
    }
    arrivals
}

pub(super) fn physical_upstream(graph: &Graph) -> Vec<Vec<(MemberId, i64)>> {
    let mut upstream = vec![vec![]; graph.members()];
    for source in 0..graph.members() {
        let lead = |id: ChannelId| Some((Tag::at(graph.channels[id].physical_lead?), id));
        let leads: Vec<_> = graph.outlets(source).filter_map(lead).collect();
        if leads.is_empty() {
            continue;
        }
        let arrivals = earliest_arrivals(graph, leads, |_| Tag::START);
        for (member, inputs) in graph.inputs.iter().enumerate() {
            let first = inputs.iter().map(|&id| arrivals[id]).min();
            upstream[member].extend(first.filter(|&t| t < Tag::FOREVER).map(|t| (source, t.time)));
        }
    }
    upstream
}
