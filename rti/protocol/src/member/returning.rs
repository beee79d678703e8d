//! Members that leave and come back: afresh at a later tag, or exactly where they were.
//!
//! A new link starts with a `Hello` from the one that is back. Each receiver then says where its
//! sender is to `Resume`, and until then nothing is sent on that channel.

use serde::{Deserialize, Serialize};

use super::output::Flow;
use super::{Life, Member, Start, Stop};
use crate::{
    ChannelId, ChannelKind, Epoch, MemberId, Notice, PeerFrame, Resume, Tag, Timing, Welcome,
};

/// How many of an input's messages a member is done with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// Those that it has delivered or skipped.
    pub delivered: u64,
    /// Those that it never got, since it was absent or their sender was lost with them.
    pub missed: u64,
}

/// What a checkpoint holds of an output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedOutput<Payload> {
    /// How many messages have been made for it.
    pub made: u64,
    /// The tag after that of the last.
    pub next_free: Tag,
    /// The last few, which its receiver may yet ask for.
    pub messages: Vec<(Tag, Payload)>,
}

impl<Payload> Member<Payload> {
    /// Call one of these two first of all. It joins a run that is under way.
    pub fn begin_joining(&mut self) {
        self.await_welcome(Life::Joining);
        self.inputs.iter_mut().for_each(|input| input.has_position = false);
    }

    /// It repeats what it did before, until [`Self::go_live`].
    pub fn begin_recovery(&mut self) {
        self.await_welcome(Life::Recovering);
    }

    fn await_welcome(&mut self, life: Life) {
        (self.life, self.is_welcome) = (life, false);
        self.linked.clear();
        self.outputs.iter_mut().for_each(|output| output.flow = Flow::Paused);
    }

    /// Whether it knows the state of the run.
    pub fn is_welcome(&self) -> bool {
        self.is_welcome
    }

    /// Whether it takes part in the run, so that others have a use for its promises and reports.
    #[inline]
    pub fn is_live(&self) -> bool {
        self.life == Life::Live
    }

    /// Whether it came too late to join.
    pub fn is_refused(&self) -> bool {
        self.life == Life::Refused
    }

    pub(super) fn take_welcome(&mut self, welcome: Welcome) {
        let Welcome { cuts, stop, leaves_at, begin, absent, linked } = welcome;
        (self.cuts, self.is_welcome) = (cuts, true);
        if begin.is_some() || self.life == Life::Joining && self.start == Start::BeforeTime {
            self.start = if begin.is_some() { Start::Begun } else { Start::AwaitsOthers };
        }
        for peer in absent {
            // One of its process may have been quicker with its greeting.
            match self.linked.contains(&peer) {
                true => self.inputs_from(peer).for_each(|(_, input)| input.stop_awaiting()),
                false => self.close_channels(|other| other == peer),
            }
        }
        if let Some(tag) = stop {
            self.agree_stop(tag);
        }
        self.leave_at(leaves_at);
        for peer in linked {
            self.frames.push_back((peer, PeerFrame::Hello));
            self.link(peer);
        }
    }

    /// The peer is to come back exactly where it was.
    pub(super) fn unlink(&mut self, peer: MemberId) {
        self.linked.remove(&peer);
        self.frames.retain(|(to, _)| *to != peer);
        for output in self.outputs.iter_mut().filter(|output| output.to == peer) {
            (output.flow, output.resume) = (Flow::Paused, None);
        }
    }

    pub(super) fn link(&mut self, peer: MemberId) {
        self.linked.insert(peer);
        let closed = self.outputs.iter_mut().filter(|it| it.to == peer && it.flow == Flow::Closed);
        closed.for_each(|output| output.flow = Flow::Paused);
        self.inputs_from(peer).for_each(|(_, input)| input.is_closed = false);
        if self.life != Life::Recovering {
            self.ask_to_resume(peer);
        }
    }

    fn ask_to_resume(&mut self, peer: MemberId) {
        let resumes: Vec<_> = (self.inputs_from(peer))
            .map(|(channel, input)| {
                let from = input.has_position.then_some(input.received);
                let resume = Resume { from, free: input.next_free, held: input.window.restart() };
                (peer, PeerFrame::Resume { channel, resume })
            })
            .collect();
        self.frames.extend(resumes);
    }

    pub(super) fn resume(&mut self, index: usize, resume: Resume) {
        let (epoch, output) = (self.epoch(), &mut self.outputs[index]);
        match self.life {
            _ if output.flow != Flow::Paused => return,
            Life::Recovering => return output.resume = Some((resume, 0)),
            // It has made nothing yet, and goes on counting where its last life left off.
            Life::Joining | Life::Asking => {
                (output.made, output.next_free) = (resume.from.unwrap_or(0), resume.free);
                output.acknowledged = output.made;
            }
            Life::Live | Life::Refused => {}
        }
        output.open(resume, &mut self.frames);
        let epoch = if self.has_closed_outputs { Epoch::EVERY } else { epoch };
        let (channel, tag) = (output.channel, output.promised);
        if self.life == Life::Live {
            self.frames.push_back((output.to, PeerFrame::Promise { channel, tag, epoch }));
        }
        self.ask_for_last_word(index);
    }

    /// Whether it is time for [`Self::ask_to_join`]: each peer has said where its channels stand.
    pub fn can_ask_to_join(&self) -> bool {
        self.life == Life::Joining
            && self.is_welcome
            && self.inputs.iter().all(|input| input.has_position || input.is_closed)
            && self.outputs.iter().all(|output| output.flow != Flow::Paused)
    }

    /// Asks for a first tag from `now` on, which is beyond every message that was dropped for it.
    /// With no clock, it is also beyond those of its last life. `timing` is as in [`Notice::Join`].
    pub fn ask_to_join(&mut self, now: Option<Tag>, timing: Option<Timing>) {
        let sent = self.outputs.iter().map(|output| output.next_free).max();
        let earliest = now.or(sent).unwrap_or(Tag::START).max(self.missed_until);
        self.life = Life::Asking;
        self.notices.push_back(Notice::Join { earliest: earliest.max(Tag::START.next()), timing });
    }

    /// For a recovery: it is to get the input's messages from here on.
    pub fn set_position(&mut self, channel: ChannelId, position: Position) {
        let input = &mut self.inputs[self.graph.input_index[channel]];
        (input.position, input.received) =
            (position, position.delivered.saturating_add(position.missed));
    }

    /// Ends a recovery, at this tag.
    pub fn go_live(&mut self, current: Tag) {
        self.life = Life::Live;
        self.linked.clone().into_iter().for_each(|peer| self.ask_to_resume(peer));
        for index in 0..self.outputs.len() {
            if let Some((resume, consumed)) = self.outputs[index].resume.take() {
                self.resume(index, resume);
                self.outputs[index].window.consumed(consumed);
            }
        }
        self.notices.push_back(Notice::Back(current));
    }

    /// It alone ends at this tag, if the run lasts that long.
    pub fn leave_at(&mut self, tag: Tag) {
        self.last_tag = self.last_tag.min(tag);
    }

    /// Has the coordinator choose such a tag, which nobody has been promised to be quiet at.
    pub fn ask_to_leave(&mut self) {
        if !self.is_leaving() && self.stop != Stop::Agreed {
            self.notices.push_back(Notice::LeaveRequest);
        }
    }

    /// Whether its last tag is before the run's.
    pub fn is_leaving(&self) -> bool {
        self.last_tag < self.end
    }

    /// One that leaves stays until its receivers have all that it has sent.
    pub(super) fn ask_for_last_word(&mut self, index: usize) {
        let output = &self.outputs[index];
        if self.has_closed_outputs && self.is_leaving() && output.has_sent_all() {
            self.frames.push_back((output.to, PeerFrame::Parting { channel: output.channel }));
        }
    }

    /// Whether nobody needs it any more, after its last tag.
    pub fn may_finish(&self) -> bool {
        let mut open = self.outputs.iter().filter(|output| output.flow != Flow::Closed);
        !self.is_leaving() || open.all(|output| output.acknowledged >= output.made)
    }

    /// It counts only on a channel that can break.
    pub fn position(&self, channel: ChannelId) -> Position {
        self.inputs[self.graph.input_index[channel]].position
    }

    /// Notes that it has delivered a message of such a channel, and skipped some before that.
    pub fn note_delivery(&mut self, channel: ChannelId, skipped: u64) {
        let position = &mut self.inputs[self.graph.input_index[channel]].position;
        position.delivered = position.delivered.saturating_add(skipped).saturating_add(1);
    }

    /// Lets a sender that retains forget what has been delivered, and so is in the log.
    #[inline(never)]
    pub(super) fn acknowledge(&mut self, channel: ChannelId) {
        let input = &self.inputs[self.graph.input_index[channel]];
        if input.is_retained && !self.withholds_acknowledgements && !self.has_saved_last {
            let count = input.position.delivered.saturating_add(input.position.missed);
            self.frames.push_back((
                self.graph.channels[channel].from,
                PeerFrame::Acknowledge { channel, count },
            ));
        }
    }

    /// Lets the input's sender go, if it is leaving. On a channel that retains, call it whenever none
    /// of the messages waits to be delivered.
    pub fn answer_parting(&mut self, channel: ChannelId) {
        let input = &mut self.inputs[self.graph.input_index[channel]];
        if std::mem::take(&mut input.is_parting) {
            let frame = PeerFrame::Acknowledge { channel, count: input.received };
            self.frames.push_back((self.graph.channels[channel].from, frame));
        }
    }

    /// What a checkpoint needs of an output.
    pub fn save_output<Saved, Error>(
        &mut self,
        channel: ChannelId,
        mut save: impl FnMut(&mut Payload) -> Result<Saved, Error>,
    ) -> Result<SavedOutput<Saved>, Error> {
        let output = &mut self.outputs[self.graph.output_index[channel]];
        let messages = output.queue.iter_mut().flat_map(|queue| &mut queue.messages);
        let messages = messages.map(|(tag, payload, _)| Ok((*tag, save(payload)?)));
        let messages = messages.collect::<Result<_, _>>()?;
        Ok(SavedOutput { made: output.made, next_free: output.next_free, messages })
    }

    /// The reverse, during a recovery. Each payload comes with its size.
    pub fn restore_output(&mut self, channel: ChannelId, saved: SavedOutput<(Payload, usize)>) {
        let output = &mut self.outputs[self.graph.output_index[channel]];
        output.queue.iter_mut().for_each(|queue| queue.messages.clear());
        output.next_free = saved.next_free;
        if self.graph.channels[channel].kind == ChannelKind::Logical {
            output.promised = saved.next_free;
        }
        output.made = saved.made.saturating_sub(saved.messages.len() as u64);
        for (tag, (payload, size)) in saved.messages {
            output.send(tag, payload, size, &mut self.frames);
        }
    }

    /// The tag before which it is to save its part of a checkpoint, or [`Tag::FOREVER`].
    pub fn checkpoint_due(&self) -> Tag {
        self.checkpoint_due
    }

    /// Whether it has tried to save its part as of just before the run's last tag.
    pub fn has_saved_last(&self) -> bool {
        self.has_saved_last
    }

    /// It has tried to save its part, as of just before `tag`. Until all have, it acknowledges
    /// nothing, so that each sender's part has the messages that this one lacks.
    pub fn note_saved(&mut self, tag: Tag, is_saved: bool) {
        if tag == self.checkpoint_due {
            (self.checkpoint_due, self.withholds_acknowledgements) = (Tag::FOREVER, is_saved);
        }
        self.has_saved_last |= tag == self.end;
        self.notices.push_back(Notice::Saved(tag, is_saved));
    }
}
