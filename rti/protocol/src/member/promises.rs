//! What a member tells of its future: promises to its receivers, and reports to the coordinator.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::output::Flow;
use super::{Member, Outlook};
use crate::{ChannelId, ChannelKind, ChannelState, Epoch, Notice, PeerFrame, Report, Tag};

impl<Payload> Member<Payload> {
    /// Renews the promises that have grown. On a cycle only real work does so: echoes would creep
    /// round it for ever, one delay a lap. `bounds` are an [`Outlook`]'s, and are overwritten.
    /// Nothing can run before `current` any more.
    pub fn promise(&mut self, bounds: &mut [Tag], current: Tag, worked: bool) {
        for (index, &input) in self.graph.inputs[self.id].iter().enumerate() {
            let (input, frontier) = (&self.graph.channels[input], self.frontier(index));
            // What it hears of stops is passed on, and needs nothing to run here.
            let is_passed_on = input.kind == ChannelKind::Stops;
            let earliest = if is_passed_on { frontier } else { frontier.max(current) };
            for &(channel, delay) in &input.feeds {
                let bound = &mut bounds[self.graph.output_index[channel]];
                *bound = earliest.after(delay).min(*bound);
            }
        }
        if bounds.len() > self.outputs.len() {
            self.pass_junctions(bounds);
        }
        for (index, &bound) in bounds[..self.outputs.len()].iter().enumerate() {
            if worked || !self.graph.cyclic[self.graph.outputs[self.id][index]] {
                self.raise_promise(index, bound);
            }
        }
    }

    /// Carries the bounds of junctions on to the outputs, by the shortest paths.
    #[inline(never)]
    fn pass_junctions(&self, bounds: &mut [Tag]) {
        let graph = &self.graph;
        let entry = |&id: &ChannelId| Reverse((bounds[graph.output_index[id]], id));
        let mut open: BinaryHeap<_> = graph.junctions[self.id].iter().map(entry).collect();
        while let Some(Reverse((tag, id))) = open.pop().filter(|it| it.0.0 < Tag::FOREVER) {
            if tag > bounds[graph.output_index[id]] {
                continue;
            }
            for &(next, delay) in &graph.channels[id].feeds {
                let (index, tag) = (graph.output_index[next], tag.after(delay));
                if tag < bounds[index] {
                    bounds[index] = tag;
                    open.extend((index >= self.outputs.len()).then_some(Reverse((tag, next))));
                }
            }
        }
    }

    fn raise_promise(&mut self, index: usize, tag: Tag) {
        let (epoch, output) = (self.epoch(), &mut self.outputs[index]);
        // Past the last tag a receiver has no use for more.
        if tag > output.promised && output.promised <= self.end {
            output.promised = tag;
            if output.flow == Flow::Open {
                let frame = PeerFrame::Promise { channel: output.channel, tag, epoch };
                self.frames.push_back((output.to, frame));
            }
        }
    }

    /// Reports to the coordinator, if there is news or it has asked.
    pub fn report(&mut self, outlook: Outlook) {
        self.pass_junctions(outlook.bounds);
        let inputs = self.inputs.iter().enumerate();
        let outputs = self.outputs.iter().zip(&*outlook.bounds);
        // Or else an input that it has given up on would hold back the grants below it.
        let earliest = |at: usize| match self.graph.channels[self.graph.inputs[self.id][at]].kind {
            ChannelKind::Logical => self.frontier(at).max(outlook.earliest),
            _ => self.frontier(at),
        };
        let report = Report {
            epoch: self.epoch(),
            inputs: inputs
                .map(|(at, input)| ChannelState { tag: earliest(at), messages: input.received })
                .collect(),
            outputs: outputs
                .map(|(output, &tag)| ChannelState { tag, messages: output.made })
                .collect(),
            clock: outlook.clock,
            waits_for: outlook.waits_for,
            idle: outlook.idle,
        };
        self.ask.take_if(|time| outlook.clock > *time);
        if self.reported.as_ref() != Some(&report) {
            self.reported = Some(report.clone());
            self.notices.push_back(Notice::Report(report));
        }
    }

    /// Whether its last report said that it is idle.
    pub fn has_reported_idle(&self) -> bool {
        self.reported.as_ref().is_some_and(|report| report.idle)
    }

    /// Call this after the last tag. The promise holds even if others yet stop at an earlier one.
    pub fn close_outputs(&mut self) {
        self.has_closed_outputs = true;
        for index in 0..self.outputs.len() {
            let (output, tag) = (&mut self.outputs[index], Tag::FOREVER);
            output.promised = tag;
            if output.flow == Flow::Open {
                let frame =
                    PeerFrame::Promise { channel: output.channel, tag, epoch: Epoch::EVERY };
                self.frames.push_back((output.to, frame));
            }
            self.ask_for_last_word(index);
        }
    }
}
