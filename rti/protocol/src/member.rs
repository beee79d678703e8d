//! A federate's or an enclave's side of the protocol.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::Arc;

use crate::flow::{Held, ReceiveWindow, SendWindow, Window};
use crate::{
    Channel, ChannelId, ChannelKind, ChannelState, Epoch, Graph, MemberId, Notice, Order,
    PeerFrame, Report, Tag, Violation,
};

/// One member's side of the protocol: what its inputs let it do, and what it owes the others.
pub struct Member<Payload> {
    id: MemberId,
    graph: Arc<Graph>,
    inputs: Vec<Input>,
    outputs: Vec<Output<Payload>>,
    epoch: Epoch,
    /// The timeout, or the agreed stop tag.
    last_tag: Tag,
    /// The least that the last tag can become. A sender may hear of a stop before this member does.
    earliest_stop: Tag,
    stop: Stop,
    start: Start,
    ask: Option<i64>,
    reported: Option<Report>,
    frames: VecDeque<(MemberId, PeerFrame<Payload>)>,
    notices: VecDeque<Notice>,
}

/// What the scheduler has pending, as far as others are concerned.
pub struct Outlook<'a> {
    /// For each of [`Graph::outlets`], the least tag that pending work could send, whatever the
    /// inputs bring. They are overwritten.
    pub bounds: &'a mut [Tag],
    /// It will react to no input before this tag, even to a message for an earlier one.
    pub earliest: Tag,
    /// These three are as in [`Report`].
    pub clock: i64,
    /// See [`Report::waits_for`].
    pub waits_for: Option<i64>,
    /// See [`Report::idle`].
    pub idle: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stop {
    Unasked,
    Awaited,
    Agreed,
}

/// Only `start: ready` has the first two.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    InFirstTag,
    AwaitsOthers,
    Begun,
}

struct Input {
    /// The least tag that could still arrive, by what was said in each epoch.
    frontiers: [Tag; 2],
    /// The tag after that of the last message.
    next_free: Tag,
    received: u64,
    /// What its sender has dropped since the last message.
    skipped: u64,
    /// One that waits for the data that it counted.
    grant: Option<(ChannelState, Epoch)>,
    window: ReceiveWindow,
    /// Whether its sender is lost.
    is_closed: bool,
}

struct Output<Payload> {
    /// The tag after that of the last message.
    next_free: Tag,
    /// What the receiver has been told.
    promised: Tag,
    sent: u64,
    window: SendWindow,
    /// Set if it keeps the newest.
    held: Option<Box<Held<Payload>>>,
    /// Whether its receiver is lost.
    is_closed: bool,
}

impl Input {
    #[inline]
    fn raise(&mut self, tag: Tag, epoch: Epoch) {
        let frontier = &mut self.frontiers[epoch as usize];
        *frontier = tag.max(*frontier);
    }

    #[inline]
    fn apply_grant(&mut self) {
        let received = self.received;
        if let Some((grant, epoch)) = self.grant.take_if(|(grant, _)| received >= grant.messages) {
            self.raise(grant.tag, epoch);
        }
    }
}

impl<Payload> Member<Payload> {
    /// `timeout` is [`Tag::FOREVER`] if there is none.
    pub fn new(id: MemberId, graph: Arc<Graph>, timeout: Tag, window: u64) -> Self {
        let start = |&channel: &ChannelId| {
            let channel = &graph.channels[channel];
            let tag = if channel.kind == ChannelKind::Physical { Tag::FOREVER } else { Tag::START };
            (tag, Window::new(channel, window), channel.keep)
        };
        let inputs = graph.inputs[id].iter().map(start).map(|(tag, window, _)| Input {
            frontiers: [tag; 2],
            next_free: Tag::START,
            received: 0,
            skipped: 0,
            grant: None,
            window: ReceiveWindow::new(window),
            is_closed: false,
        });
        let outputs = graph.outputs[id].iter().map(start).map(|(promised, window, keep)| Output {
            next_free: Tag::START,
            promised,
            sent: 0,
            window: SendWindow::new(window),
            held: keep.map(|limit| Box::new(Held::new(limit))),
            is_closed: false,
        });
        Self {
            id,
            inputs: inputs.collect(),
            outputs: outputs.collect(),
            graph,
            epoch: Epoch::Running,
            last_tag: timeout,
            earliest_stop: timeout,
            stop: Stop::Unasked,
            start: Start::Begun,
            ask: None,
            reported: None,
            frames: VecDeque::new(),
            notices: VecDeque::new(),
        }
    }

    /// For `start: ready`. It starts no tag after the first until [`Order::Begin`].
    pub fn await_begin(&mut self) {
        self.start = Start::InFirstTag;
    }

    /// Whether physical time runs.
    #[inline]
    pub fn has_begun(&self) -> bool {
        self.start == Start::Begun
    }

    /// Call it before each wait between tags.
    #[inline]
    pub fn note_first_tag_over(&mut self) {
        if self.start == Start::InFirstTag {
            self.start = Start::AwaitsOthers;
            self.notices.push_back(Notice::Started);
        }
    }

    /// The timeout, or the stop tag once that is known.
    pub fn last_tag(&self) -> Tag {
        self.last_tag
    }

    /// False where only the timeout ends the run.
    pub fn has_agreed_stop(&self) -> bool {
        self.stop == Stop::Agreed
    }

    /// The least tag that could still arrive on the input at this position.
    #[inline]
    pub fn frontier(&self, input: usize) -> Tag {
        self.frontier_of(&self.inputs[input])
    }

    /// No message will arrive for a tag before this one.
    #[inline]
    pub fn least_frontier(&self) -> Tag {
        self.inputs.iter().map(|input| self.frontier_of(input)).fold(Tag::FOREVER, Tag::min)
    }

    #[inline]
    fn frontier_of(&self, &Input { frontiers: [running, stopping], .. }: &Input) -> Tag {
        match self.epoch {
            Epoch::Running => running,
            Epoch::Stopping => running.min(self.last_tag).max(stopping),
        }
    }

    /// Whether the coordinator or a full queue keeps the member from starting this tag.
    #[inline]
    pub fn is_held_before(&self, tag: Tag) -> bool {
        self.awaits_stop()
            || (!self.has_begun() && tag > Tag::START)
            || self.outputs.iter().any(|output| output.window.holds_back(tag))
    }

    /// Whether it must hear the tag of a stop before it starts another.
    #[inline]
    pub fn awaits_stop(&self) -> bool {
        self.stop == Stop::Awaited
    }

    /// An output whose full queue keeps the member from starting this tag.
    pub fn full_output(&self, tag: Tag) -> Option<ChannelId> {
        let index = self.outputs.iter().position(|it| it.window.holds_back(tag))?;
        Some(self.graph.outputs[self.id][index])
    }

    /// The time after which the coordinator wants a report.
    pub fn asked_for(&self) -> Option<i64> {
        self.ask
    }

    /// A channel's position among this member's [`Graph::outlets`].
    pub fn output_index(&self, channel: ChannelId) -> usize {
        self.graph.output_index[channel]
    }

    /// Sends a message of `size` bytes. Messages that a delay merges pile up in microsteps. Fails,
    /// with the promised tag, if the message would break a promise.
    #[inline]
    pub fn send(
        &mut self,
        channel: ChannelId,
        mut tag: Tag,
        payload: Payload,
        size: usize,
    ) -> Result<(), Tag> {
        let output = &mut self.outputs[self.graph.output_index[channel]];
        if output.is_closed {
            return Ok(());
        }
        let mut counts_after = Tag::START.previous();
        if self.graph.channels[channel].kind == ChannelKind::Logical {
            tag = tag.max(output.next_free);
            if tag > self.last_tag {
                return Ok(());
            }
            if tag < output.promised {
                return Err(output.promised);
            }
            output.next_free = tag.next();
            output.promised = output.next_free;
            counts_after = tag;
        } else if let Some(held) = &mut output.held {
            held.add(tag, payload, size);
            self.send_held(channel);
            return Ok(());
        }
        output.sent += 1;
        output.window.send(counts_after, size);
        let frame = PeerFrame::Data { channel, tag, payload };
        self.frames.push_back((self.graph.channels[channel].to, frame));
        Ok(())
    }

    #[inline(never)]
    fn send_held(&mut self, channel: ChannelId) {
        let output = &mut self.outputs[self.graph.output_index[channel]];
        let (Some(held), to) = (&mut output.held, self.graph.channels[channel].to) else { return };
        while !output.window.is_full()
            && let Some((tag, payload, size)) = held.take()
        {
            if let count @ 1.. = std::mem::take(&mut held.skipped) {
                self.frames.push_back((to, PeerFrame::Skipped { channel, count }));
            }
            output.sent += 1;
            // So it holds no tag back.
            output.window.send(Tag::FOREVER, size);
            self.frames.push_back((to, PeerFrame::Data { channel, tag, payload }));
        }
    }

    /// How many messages its sender dropped before the one that has just come on this input.
    pub fn take_skipped(&mut self, channel: ChannelId) -> u64 {
        std::mem::take(&mut self.inputs[self.graph.input_index[channel]].skipped)
    }

    /// Takes in a frame, and returns the message if it is one. The caller owes a call of
    /// [`Self::consume`] for it.
    #[inline]
    pub fn handle_frame(
        &mut self,
        from: MemberId,
        frame: PeerFrame<Payload>,
    ) -> Result<Option<(ChannelId, Tag, Payload)>, Violation> {
        match frame {
            PeerFrame::Data { channel, tag, payload } => {
                let index = self.input_from(from, channel)?;
                if self.inputs[index].is_closed {
                    return Ok(None);
                }
                let kind = self.graph.channels[channel].kind;
                if kind == ChannelKind::Stops {
                    return Err(Violation("a message came on a channel that has none"));
                }
                if kind == ChannelKind::Logical {
                    let least = self.frontier(index).min(self.earliest_stop);
                    if tag < least.max(self.inputs[index].next_free) {
                        return Err(Violation("a message came behind its channel's frontier"));
                    }
                    self.inputs[index].next_free = tag.next();
                    self.inputs[index].raise(tag.next(), Epoch::Running);
                    self.inputs[index].raise(tag.next(), Epoch::Stopping);
                }
                self.inputs[index].received += 1;
                self.inputs[index].apply_grant();
                return Ok(Some((channel, tag, payload)));
            }
            PeerFrame::Promise { channel, tag, epoch } => {
                let index = self.input_from(from, channel)?;
                self.inputs[index].raise(tag, epoch);
            }
            PeerFrame::Skipped { channel, count } => {
                let index = self.input_from(from, channel)?;
                self.inputs[index].skipped = count;
            }
            PeerFrame::Consumed { channel, weight } => {
                self.check_ends(channel, self.id, from)?;
                self.outputs[self.graph.output_index[channel]].window.consumed(weight);
                self.send_held(channel);
            }
        }
        Ok(None)
    }

    /// Notes that a message on a physical channel takes up room.
    pub fn queue(&mut self, channel: ChannelId, size: usize) {
        self.window_of(channel).receive(size);
    }

    /// Notes that a received message no longer takes up room.
    #[inline]
    pub fn consume(&mut self, channel: ChannelId, size: usize) {
        if let Some(weight) = self.window_of(channel).consume(size) {
            self.announce(channel, weight);
        }
    }

    /// The bytes that wait on a physical input, if they are holding its sender back.
    pub fn full_backlog(&self, channel: ChannelId) -> Option<u64> {
        self.inputs[self.graph.input_index[channel]].window.full_backlog()
    }

    /// Lets the sender of a physical input go on for another window.
    pub fn lend(&mut self, channel: ChannelId) {
        let weight = self.window_of(channel).lend();
        self.announce(channel, weight);
    }

    /// The same after the last tag, when what waits will never be consumed.
    pub fn write_off(&mut self, channel: ChannelId) {
        let weight = self.window_of(channel).write_off();
        self.announce(channel, weight);
    }

    #[inline]
    fn window_of(&mut self, channel: ChannelId) -> &mut ReceiveWindow {
        &mut self.inputs[self.graph.input_index[channel]].window
    }

    #[inline]
    fn announce(&mut self, channel: ChannelId, weight: u64) {
        let sender = self.graph.channels[channel].from;
        self.frames.push_back((sender, PeerFrame::Consumed { channel, weight }));
    }

    /// `current` is the latest tag that the member has started, or the start tag.
    pub fn handle_order(&mut self, order: Order, current: Tag) -> Result<(), Violation> {
        match order {
            Order::Grant { channel, frontier, epoch } => {
                let sender = self.graph.channels.get(channel).map_or(0, |channel| channel.from);
                let index = self.input_from(sender, channel)?;
                self.inputs[index].grant = Some((frontier, epoch));
                self.inputs[index].apply_grant();
            }
            Order::Ask(time) => self.ask = Some(time),
            Order::Begin(_) => self.start = Start::Begun,
            // It needs nobody to end its last tag, and to say that it is done is an answer too.
            Order::StopQuery if current == self.last_tag && self.least_frontier() > current => {}
            Order::StopQuery => {
                self.stop = Stop::Awaited;
                self.earliest_stop = self.last_tag.min(current.next());
                self.notices.push_back(Notice::StopProposal(current.next()));
            }
            Order::Stop(tag) => {
                self.stop = Stop::Agreed;
                self.earliest_stop = tag;
                self.close_inputs(|channel| channel.kind == ChannelKind::Stops);
                if tag < self.last_tag {
                    self.enter_stopping_epoch(tag);
                }
            }
            Order::Lost(peer) => self.close_channels(|other| other == peer),
        }
        Ok(())
    }

    /// Without a coordinator nothing can be agreed, so the member stops at its own next tag.
    pub fn lose_coordinator(&mut self, current: Tag) {
        self.stand_alone(current.next());
    }

    /// From now on it waits for nobody and sends to nobody, and it ends by this tag.
    pub fn stand_alone(&mut self, last_tag: Tag) {
        self.close_channels(|_| true);
        (self.stop, self.start, self.ask) = (Stop::Agreed, Start::Begun, None);
        self.last_tag = self.last_tag.min(last_tag);
    }

    /// Whether this input has closed, so that nothing more arrives on it.
    pub fn has_lost_sender(&self, channel: ChannelId) -> bool {
        self.inputs[self.graph.input_index[channel]].is_closed
    }

    fn close_channels(&mut self, is_lost: impl Fn(MemberId) -> bool) {
        self.close_inputs(|channel| is_lost(channel.from));
        for (output, &id) in self.outputs.iter_mut().zip(&self.graph.outputs[self.id]) {
            if is_lost(self.graph.channels[id].to) {
                (output.is_closed, output.held) = (true, None);
                output.window.consumed(u64::MAX);
            }
        }
    }

    fn close_inputs(&mut self, is_meant: impl Fn(&Channel) -> bool) {
        for (input, &id) in self.inputs.iter_mut().zip(&self.graph.inputs[self.id]) {
            if is_meant(&self.graph.channels[id]) {
                (input.is_closed, input.frontiers) = (true, [Tag::FOREVER; 2]);
            }
        }
    }

    fn enter_stopping_epoch(&mut self, tag: Tag) {
        self.epoch = Epoch::Stopping;
        self.last_tag = tag;
        for (output, &channel) in self.outputs.iter_mut().zip(&self.graph.outputs[self.id]) {
            if self.graph.channels[channel].kind != ChannelKind::Physical {
                output.promised = output.promised.min(tag).max(output.next_free);
            }
        }
    }

    /// The first request of a run decides, so later ones do nothing.
    pub fn request_stop(&mut self, tag: Tag) {
        if self.stop == Stop::Unasked && tag < self.last_tag {
            self.stop = Stop::Awaited;
            self.notices.push_back(Notice::StopRequest(tag));
        }
    }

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
        let (output, channel) = (&mut self.outputs[index], self.graph.outputs[self.id][index]);
        // Past the last tag a receiver has no use for more.
        if tag > output.promised && output.promised <= self.last_tag && !output.is_closed {
            output.promised = tag;
            let frame = PeerFrame::Promise { channel, tag, epoch: self.epoch };
            self.frames.push_back((self.graph.channels[channel].to, frame));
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
        let mut held = self.outputs.iter().filter_map(|output| output.held.as_ref());
        let report = Report {
            epoch: self.epoch,
            inputs: inputs
                .map(|(at, input)| ChannelState { tag: earliest(at), messages: input.received })
                .collect(),
            outputs: outputs
                .map(|(output, &tag)| ChannelState { tag, messages: output.sent })
                .collect(),
            clock: outlook.clock,
            waits_for: outlook.waits_for,
            idle: outlook.idle && held.all(|it| it.is_empty()),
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
        for index in 0..self.outputs.len() {
            self.raise_promise(index, Tag::FOREVER);
            let channel = self.graph.outputs[self.id][index];
            if self.epoch == Epoch::Running && !self.outputs[index].is_closed {
                let frame =
                    PeerFrame::Promise { channel, tag: Tag::FOREVER, epoch: Epoch::Stopping };
                self.frames.push_back((self.graph.channels[channel].to, frame));
            }
        }
    }

    /// Call this once the inputs have closed too. `balances` are as in [`Notice::Done`].
    pub fn finish(&mut self, balances: Vec<(u32, i64)>) {
        self.notices.push_back(Notice::Done(balances));
    }

    /// Whether either poll would return something.
    pub fn has_output(&self) -> bool {
        !self.frames.is_empty() || !self.notices.is_empty()
    }

    /// How many [`Self::poll_frame`] would return.
    pub fn frames_waiting(&self) -> usize {
        self.frames.len()
    }

    /// The next frame to send, and to whom.
    pub fn poll_frame(&mut self) -> Option<(MemberId, PeerFrame<Payload>)> {
        self.frames.pop_front()
    }

    /// The next notice to send to the coordinator.
    pub fn poll_notice(&mut self) -> Option<Notice> {
        self.notices.pop_front()
    }

    fn input_from(&self, sender: MemberId, channel: ChannelId) -> Result<usize, Violation> {
        self.check_ends(channel, sender, self.id)?;
        Ok(self.graph.input_index[channel])
    }

    fn check_ends(&self, id: ChannelId, from: MemberId, to: MemberId) -> Result<(), Violation> {
        match self.graph.channels.get(id) {
            Some(channel) if (channel.from, channel.to) == (from, to) && from != to => Ok(()),
            _ => Err(Violation("a frame names a channel that is not its sender's")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_on_a_channel_must_rise_even_at_the_last() {
        let channel = Channel::new(0, 1, ChannelKind::Logical);
        let mut member = Member::new(1, Arc::new(Graph::new(2, vec![channel])), Tag::at(9), 4);
        let data = PeerFrame::Data { channel: 0, tag: Tag::at(9), payload: () };
        assert!(member.handle_frame(0, data.clone()).is_ok());
        assert!(member.handle_frame(0, data).is_err());
    }
}
