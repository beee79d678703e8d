//! A federate's or an enclave's side of the protocol.

mod input;
mod orders;
mod output;
mod promises;
mod returning;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use self::input::Input;
use self::output::{Flow, Frames, Output};
pub use self::returning::{Position, SavedOutput};
use crate::flow::{ReceiveWindow, Window};
use crate::{
    ChannelId, ChannelKind, Continuity, Epoch, Graph, MemberId, Notice, PeerFrame, Report, Tag,
    Violation,
};

/// One member's side of the protocol: what its inputs let it do, and what it owes the others.
pub struct Member<Payload> {
    id: MemberId,
    graph: Arc<Graph>,
    inputs: Vec<Input>,
    outputs: Vec<Output<Payload>>,
    /// For each past epoch, the tag from which its promises to this member are void.
    cuts: Vec<Tag>,
    /// The run's last tag: the timeout, or the agreed stop tag.
    end: Tag,
    /// The same, or the earlier one at which it leaves.
    last_tag: Tag,
    /// The least that the next cut can be. A sender may hear of it before this member does.
    earliest_cut: Tag,
    /// It starts no tag from this one on until it hears from the coordinator.
    hold: Tag,
    stop: Stop,
    start: Start,
    /// With `start: ready`, the first tag that waits until physical time runs.
    first_timed: Tag,
    life: Life,
    is_welcome: bool,
    /// The peers that hear what it says.
    linked: BTreeSet<MemberId>,
    /// While it joins: the tag after the last message that was dropped for it.
    missed_until: Tag,
    has_closed_outputs: bool,
    checkpoint_due: Tag,
    /// Since it saved its part of a checkpoint that is not yet complete, or of the run's last.
    withholds_acknowledgements: bool,
    has_saved_last: bool,
    ask: Option<i64>,
    reported: Option<Report>,
    frames: Frames<Payload>,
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
    BeforeTime,
    AwaitsOthers,
    Begun,
}

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Live,
    Recovering,
    /// It waits for its peers, and then for the coordinator, to let it in.
    Joining,
    Asking,
    Refused,
}

impl<Payload> Member<Payload> {
    /// `timeout` is [`Tag::FOREVER`] if there is none. `copy` is for the channels that retain.
    pub fn new(
        id: MemberId,
        graph: Arc<Graph>,
        timeout: Tag,
        window: u64,
        copy: fn(&Payload) -> Payload,
    ) -> Self {
        let inputs = graph.inputs[id].iter().map(|&id| &graph.channels[id]).map(|channel| {
            let is_retained = channel.continuity == Continuity::Retained;
            Input::new(
                Window::new(channel, window),
                channel.kind != ChannelKind::Physical,
                is_retained,
            )
        });
        let outputs = graph.outputs[id].iter().map(|&id| {
            Output::new(id, &graph.channels[id], Window::new(&graph.channels[id], window), copy)
        });
        Self {
            id,
            inputs: inputs.collect(),
            outputs: outputs.collect(),
            linked: graph.peers(id).clone(),
            graph,
            cuts: vec![],
            end: timeout,
            last_tag: timeout,
            earliest_cut: timeout,
            hold: Tag::FOREVER,
            stop: Stop::Unasked,
            start: Start::Begun,
            first_timed: Tag::START,
            life: Life::Live,
            is_welcome: true,
            missed_until: Tag::START,
            has_closed_outputs: false,
            checkpoint_due: Tag::FOREVER,
            withholds_acknowledgements: false,
            has_saved_last: false,
            ask: None,
            reported: None,
            frames: VecDeque::new(),
            notices: VecDeque::new(),
        }
    }

    #[inline]
    fn epoch(&self) -> Epoch {
        Epoch(self.cuts.len() as u32)
    }

    /// For `start: ready`. It starts no tag from this one on until [`Order::Begin`](crate::Order::Begin).
    pub fn await_begin(&mut self, first_timed: Tag) {
        (self.start, self.first_timed) = (Start::BeforeTime, first_timed);
    }

    /// Whether physical time runs.
    #[inline]
    pub fn has_begun(&self) -> bool {
        self.start == Start::Begun
    }

    /// Call it before each wait between tags, once those that come before physical time are over.
    #[inline]
    pub fn note_ready(&mut self) {
        if self.start == Start::BeforeTime {
            self.start = Start::AwaitsOthers;
            self.notices.push_back(Notice::Started);
        }
    }

    /// The timeout, or the stop tag once that is known, or the tag at which it leaves.
    pub fn last_tag(&self) -> Tag {
        self.last_tag
    }

    /// The run's last tag, which is later than its own if it leaves.
    pub fn end(&self) -> Tag {
        self.end
    }

    /// False where only the timeout ends the run.
    pub fn has_agreed_stop(&self) -> bool {
        self.stop == Stop::Agreed
    }

    /// The least tag that could still arrive on the input at this position.
    #[inline]
    pub fn frontier(&self, input: usize) -> Tag {
        self.inputs[input].frontier
    }

    /// No message will arrive for a tag before this one.
    #[inline]
    pub fn least_frontier(&self) -> Tag {
        self.inputs.iter().map(|input| input.frontier).fold(Tag::FOREVER, Tag::min)
    }

    /// Whether the coordinator or a full queue keeps the member from starting this tag.
    #[inline]
    pub fn is_held_before(&self, tag: Tag) -> bool {
        self.awaits_stop()
            || tag >= self.hold
            || (!self.has_begun() && tag >= self.first_timed)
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
        if output.is_logical {
            tag = tag.max(output.next_free);
            // A run that resumes from a checkpoint goes on beyond this end.
            if tag > self.end && !output.retains() {
                return Ok(());
            }
            if tag < output.promised && output.flow != Flow::Closed {
                return Err(output.promised);
            }
            output.next_free = tag.next();
            output.promised = output.promised.max(output.next_free);
        }
        output.send(tag, payload, size, &mut self.frames);
        Ok(())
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
                let input = &mut self.inputs[index];
                if kind == ChannelKind::Logical {
                    // One that is joining, or has left, does not hear of every cut.
                    if tag < input.frontier.min(self.earliest_cut).max(input.next_free)
                        && self.life == Life::Live
                        && !(self.has_closed_outputs && self.last_tag < self.end)
                    {
                        return Err(Violation("a message came behind its channel's frontier"));
                    }
                    input.next_free = tag.next();
                    input.frontier = input.frontier.max(input.next_free);
                }
                input.received = input.received.saturating_add(1);
                input.apply_grant(&self.cuts);
                return Ok(Some((channel, tag, payload)));
            }
            PeerFrame::Promise { channel, tag, epoch } => {
                let index = self.input_from(from, channel)?;
                if !self.inputs[index].is_closed {
                    self.inputs[index].raise(tag, epoch, &self.cuts);
                }
            }
            PeerFrame::Consumed { channel, weight } => {
                let index = self.output_to(from, channel)?;
                if self.outputs[index].flow == Flow::Open {
                    self.outputs[index].window.consumed(weight);
                    self.flush(index);
                } else if let Some((_, consumed)) = &mut self.outputs[index].resume {
                    *consumed = weight;
                }
            }
            frame => self.handle_rare_frame(from, &frame)?,
        }
        Ok(None)
    }

    #[inline(never)]
    fn handle_rare_frame(
        &mut self,
        from: MemberId,
        frame: &PeerFrame<Payload>,
    ) -> Result<(), Violation> {
        match *frame {
            PeerFrame::Skipped { channel, count } => {
                let input = self.input_from(from, channel).map(|index| &mut self.inputs[index])?;
                input.skipped = input.skipped.saturating_add(count);
                input.received = input.received.saturating_add(count);
            }
            PeerFrame::Acknowledge { channel, count } => {
                let index = self.output_to(from, channel)?;
                self.outputs[index].acknowledged = self.outputs[index].acknowledged.max(count);
                self.flush(index);
            }
            PeerFrame::Hello => {
                let outputs = self.outputs.iter().map(|it| it.channel);
                let all = outputs.chain(self.graph.inputs[self.id].iter().copied());
                let mut shared = all
                    .map(|id| &self.graph.channels[id])
                    .filter(|it| it.from == from || it.to == from);
                if !shared.any(|channel| channel.continuity != Continuity::Unbroken) {
                    return Err(Violation("a member that cannot come back says that it has"));
                }
                self.link(from);
            }
            PeerFrame::Resume { channel, resume } => {
                self.resume(self.output_to(from, channel)?, resume)
            }
            PeerFrame::Position { channel, next, free } => {
                let input = self.input_from(from, channel).map(|index| &mut self.inputs[index])?;
                if !std::mem::replace(&mut input.has_position, true) {
                    self.missed_until = self.missed_until.max(free);
                }
                let jump = next.saturating_sub(std::mem::replace(&mut input.received, next));
                input.position.missed = input.position.missed.saturating_add(jump);
                input.apply_grant(&self.cuts);
            }
            PeerFrame::Parting { channel } => {
                let input = self.input_from(from, channel).map(|index| &mut self.inputs[index])?;
                input.is_parting = !input.is_closed;
                if !input.is_retained {
                    self.answer_parting(channel);
                }
            }
            PeerFrame::Data { .. } | PeerFrame::Promise { .. } | PeerFrame::Consumed { .. } => {
                unreachable!("they are not rare")
            }
        }
        Ok(())
    }

    #[inline]
    fn flush(&mut self, index: usize) {
        let output = &mut self.outputs[index];
        if output.queue.is_some() {
            let had_sent_all = output.has_sent_all();
            output.flush(&mut self.frames);
            if !had_sent_all {
                self.ask_for_last_word(index);
            }
        }
    }

    /// Notes that a message takes up room. Only physical channels, and those that can break, need it.
    pub fn queue(&mut self, channel: ChannelId, size: usize) {
        self.window_of(channel).receive(size);
    }

    /// Notes that a received message no longer takes up room.
    #[inline]
    pub fn consume(&mut self, channel: ChannelId, size: usize) {
        if let Some(weight) = self.window_of(channel).consume(size) {
            self.announce(channel, weight);
            self.acknowledge(channel);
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

    fn inputs_from(&mut self, peer: MemberId) -> impl Iterator<Item = (ChannelId, &mut Input)> {
        let (graph, all) = (&self.graph, self.graph.inputs[self.id].iter().copied());
        all.zip(&mut self.inputs).filter(move |(id, _)| graph.channels[*id].from == peer)
    }

    /// Call this once the inputs have closed too, and it [may](Self::may_finish). `balances` are as
    /// in [`Notice::Done`].
    pub fn finish(&mut self, balances: Vec<(u32, i64)>) {
        self.notices.push_back(if self.is_leaving() {
            Notice::Left(self.last_tag)
        } else {
            Notice::Done(balances)
        });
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

    fn output_to(&self, receiver: MemberId, channel: ChannelId) -> Result<usize, Violation> {
        self.check_ends(channel, self.id, receiver)?;
        Ok(self.graph.output_index[channel])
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
        let channel = crate::Channel::new(0, 1, ChannelKind::Logical);
        let graph = Arc::new(Graph::new(vec![channel], &[false; 2]));
        let mut member = Member::new(1, graph, Tag::at(9), 4, |()| ());
        let data = PeerFrame::Data { channel: 0, tag: Tag::at(9), payload: () };
        assert!(member.handle_frame(0, data.clone()).is_ok());
        assert!(member.handle_frame(0, data).is_err());
    }
}
