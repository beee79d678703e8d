//! What a member does on the coordinator's orders, and without a coordinator.

use super::output::Output;
use super::{Life, Member, Start, Stop};
use crate::{Change, ChannelId, ChannelKind, MemberId, Notice, Order, Tag, Violation};

impl<Payload> Member<Payload> {
    /// `current` is the latest tag that the member has started, or its first. Asked where a change
    /// can be, it proposes no tag before `soon`, so that it need not stand still meanwhile.
    pub fn handle_order(&mut self, order: Order, current: Tag, soon: Tag) -> Result<(), Violation> {
        match order {
            Order::Grant { channel, frontier, epoch } => {
                let sender = self.graph.channels.get(channel).map_or(0, |channel| channel.from);
                let index = self.input_from(sender, channel)?;
                self.inputs[index].grant = Some((frontier, epoch));
                self.inputs[index].apply_grant(&self.cuts);
            }
            Order::Ask(time) => self.ask = Some(time),
            Order::Begin(_) => self.start = Start::Begun,
            // It needs nobody to end its last tag, and to say that it is done is an answer too.
            Order::StopQuery if current == self.end && self.least_frontier() > current => {}
            Order::StopQuery => {
                self.stop = Stop::Awaited;
                self.earliest_cut = self.end.min(current.next());
                self.notices.push_back(Notice::StopProposal(current.next()));
            }
            Order::Stop(tag) => {
                if tag < self.end {
                    self.cut(tag, true);
                }
                self.agree_stop(tag);
            }
            Order::Query(number) => {
                self.hold = current.next().max(soon.min(self.last_tag));
                self.earliest_cut = self.earliest_cut.min(self.hold);
                self.notices.push_back(Notice::Proposal(number, self.hold));
            }
            Order::Cut { tag, change, is_affected } => self.change(tag, change, is_affected),
            Order::Release => self.release(),
            Order::Checkpoint(tag) => {
                self.release();
                self.checkpoint_due = tag;
                if current >= tag || self.is_leaving() {
                    self.note_saved(tag, false);
                }
            }
            Order::CheckpointOver => {
                (self.checkpoint_due, self.withholds_acknowledgements) = (Tag::FOREVER, false);
            }
            Order::Lost(peer) => self.close_channels(|other| other == peer),
            Order::Away(peer) => self.unlink(peer),
            Order::Welcome(welcome) => self.take_welcome(*welcome),
            Order::Refusal => {
                self.life = Life::Refused;
                self.close_channels(|_| true);
            }
        }
        Ok(())
    }

    fn release(&mut self) {
        self.hold = Tag::FOREVER;
        if self.stop != Stop::Awaited {
            self.earliest_cut = self.end;
        }
    }

    pub(super) fn agree_stop(&mut self, tag: Tag) {
        (self.stop, self.hold) = (Stop::Agreed, Tag::FOREVER);
        (self.end, self.earliest_cut) = (self.end.min(tag), tag);
        self.last_tag = self.last_tag.min(tag);
        for (input, &id) in self.inputs.iter_mut().zip(&self.graph.inputs[self.id]) {
            if self.graph.channels[id].kind == ChannelKind::Stops {
                input.stop_awaiting();
            }
        }
    }

    fn change(&mut self, tag: Tag, change: Change, is_affected: bool) {
        match change {
            Change::Joins(id) if id == self.id => self.life = Life::Live,
            Change::Joins(peer) => {
                let graph = self.graph.clone();
                let logical = self
                    .inputs_from(peer)
                    .filter(|it| graph.channels[it.0].kind != ChannelKind::Physical);
                logical.for_each(|(_, input)| input.is_awaited = true);
            }
            Change::Leaves(id) if id == self.id => self.leave_at(tag),
            Change::Leaves(_) => {}
        }
        self.release();
        self.cut(tag, is_affected);
    }

    /// Enters the next epoch, which has work at `tag` that nobody had counted on.
    fn cut(&mut self, tag: Tag, is_affected: bool) {
        let own = if is_affected { tag } else { Tag::FOREVER };
        self.cuts.push(own);
        let epoch = self.epoch();
        self.inputs.iter_mut().for_each(|input| input.cut(own, epoch));
        for output in self.outputs.iter_mut().filter(|_| !self.has_closed_outputs) {
            if self.graph.channels[output.channel].kind != ChannelKind::Physical {
                output.promised = output.promised.min(tag).max(output.next_free);
            }
        }
    }

    /// Without a coordinator nothing can be agreed, so the member stops at its own next tag.
    pub fn lose_coordinator(&mut self, current: Tag) {
        self.stand_alone(current.next());
    }

    /// From now on it waits for nobody and sends to nobody, and it ends by this tag.
    pub fn stand_alone(&mut self, last_tag: Tag) {
        self.close_channels(|_| true);
        (self.stop, self.start, self.ask) = (Stop::Agreed, Start::Begun, None);
        (self.end, self.last_tag) = (self.end.min(last_tag), self.last_tag.min(last_tag));
        (self.hold, self.checkpoint_due, self.is_welcome) = (Tag::FOREVER, Tag::FOREVER, true);
        if matches!(self.life, Life::Joining | Life::Asking) {
            self.life = Life::Refused;
        }
    }

    /// Whether this input has closed, so that nothing more arrives on it.
    pub fn has_lost_sender(&self, channel: ChannelId) -> bool {
        self.inputs[self.graph.input_index[channel]].is_closed
    }

    /// Those that it shares with the members that will never speak again.
    pub fn close_channels(&mut self, is_lost: impl Fn(MemberId) -> bool) {
        self.linked.retain(|&peer| !is_lost(peer));
        self.frames.retain(|(to, _)| !is_lost(*to));
        for (input, &id) in self.inputs.iter_mut().zip(&self.graph.inputs[self.id]) {
            if is_lost(self.graph.channels[id].from) {
                input.close();
            }
        }
        self.outputs.iter_mut().filter(|output| is_lost(output.to)).for_each(Output::close);
    }

    /// The first request of a run decides, so later ones do nothing.
    pub fn request_stop(&mut self, tag: Tag) {
        if self.stop == Stop::Unasked && tag < self.end {
            self.stop = Stop::Awaited;
            self.notices.push_back(Notice::StopRequest(tag));
        }
    }
}
