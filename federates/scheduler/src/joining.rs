//! A partition that joins a run which is under way, or leaves one that goes on.

use lfc_program::{ReactionId, Route, SourceId};
use lfc_protocol::{ChannelId, MemberId, PeerFrame, Tag};

use crate::scheduler::Phase;
use crate::{Fault, Host, Payload, PayloadOf, Progress, Scheduler};

impl<H: Host> Scheduler<'_, H> {
    /// Call it before the first step or frame. The coordinator will give it a first tag.
    pub fn join(&mut self) {
        self.member.begin_joining();
    }

    /// The tag of its startup reactions.
    pub fn first_tag(&self) -> Tag {
        self.first_tag
    }

    /// Whether it has finished with no tag, since the run was ending when it came.
    pub fn is_refused(&self) -> bool {
        self.member.is_refused()
    }

    /// Whether it has finished before the others.
    pub fn has_left(&self) -> bool {
        self.phase == Phase::Finished && self.member.is_leaving()
    }

    /// The wait for a first tag.
    pub(crate) fn await_admission(&mut self) -> Progress {
        if self.member.is_refused() {
            self.phase = Phase::Finished;
            return Progress::Finished;
        }
        if self.member.can_ask_to_join() {
            let (plan, own) = (self.plan, self.partition);
            let is_transient = plan.returns(plan.program.partitions[own].federate).is_transient;
            let timing = is_transient.then(|| plan.lookahead.graph.timing(own.index()));
            self.member.ask_to_join((!self.is_fast).then(|| Tag::at(self.host.now())), timing);
        }
        Progress::Wait(None)
    }

    /// Makes this its first tag. A replay calls it, before the first step, with [`Tag::FOREVER`] for one that never joined.
    pub fn start_at(&mut self, tag: Tag) {
        if tag == Tag::FOREVER {
            self.leave_at(Tag::START);
            self.phase = Phase::AfterLastTag;
            return self.member.close_outputs();
        }
        (self.tag, self.first_tag) = (tag, tag);
        self.add_first_events();
        while self.events.next_tag() < tag {
            let (source, event) = (self.events.next_source(), self.events.pop());
            if let Some(channel) = self.channel_of(source) {
                self.note_delivery(channel, source, event.skipped());
                self.make_room(channel, &event);
            }
        }
    }

    /// Makes this its last tag, if the run lasts that long. A replay calls it.
    pub fn leave_at(&mut self, tag: Tag) {
        self.member.leave_at(tag);
        self.unusual_from = self.unusual_from.min(tag);
    }

    /// Ends this partition alone: at the next microstep, where no promise stands in the way of what
    /// its shutdown reactions send, and otherwise at a tag that the coordinator chooses.
    pub fn leave(&mut self, caller: Option<ReactionId>) -> Result<(), Fault> {
        if self.plan.program.partitions.len() == 1 {
            return self.request_stop(0, caller);
        }
        let is_foreseen = caller.is_some_and(|id| self.plan.program.reactions[id].may_leave);
        match is_foreseen || self.ends.sending_shutdowns.is_empty() {
            // The recording has the tag that came of it.
            _ if self.is_replay || self.has_ended() => {}
            true if caller.is_some() => self.leave_at(self.next_open_tag()),
            // A thread may ask while a recovery repeats earlier tags, or before there is a first.
            true if self.member.is_live() => self.leave_at(self.next_open_tag()),
            _ => self.ask_to_leave(),
        }
        Ok(())
    }

    /// After its last tag, if it leaves. Messages that waited for later tags must not hold their senders
    /// back, since it may need those to go on before it can finish.
    #[cold]
    pub(crate) fn drop_later_messages(&mut self) {
        for source in Vec::from_iter(self.ends.inputs.iter().map(|input| input.source)) {
            let channel = self.channel_of(source).expect("it is an input");
            while self.events.len(source) > 0 {
                let event = self.events.take_head(source);
                self.make_room(channel, &event);
                event
                    .late()
                    .into_iter()
                    .for_each(|tag| self.report_loss(self.plan.wiring.channels[channel], tag));
            }
        }
    }

    pub(crate) fn ask_to_leave(&mut self) {
        if !std::mem::replace(&mut self.has_asked_to_leave, true) {
            self.member.ask_to_leave();
        }
    }

    /// That over which the source's events come, if they are another partition's.
    pub(crate) fn channel_of(&self, source: SourceId) -> Option<ChannelId> {
        let wiring = &self.plan.wiring;
        match wiring.route(wiring.sources.get(source.index())?.connection?) {
            Route::Sent(channel, _) => Some(channel),
            _ => None,
        }
    }

    /// Call it once the message has left the queue.
    #[inline(never)]
    pub(crate) fn note_delivery(&mut self, channel: ChannelId, source: SourceId, skipped: u64) {
        self.member.note_delivery(channel, skipped);
        self.answer_parting(channel, Some(source));
    }

    /// A sender that leaves must stay while this partition could still lose its messages.
    fn answer_parting(&mut self, channel: ChannelId, source: Option<SourceId>) {
        let waits = source.is_some_and(|source| self.events.len(source) > 0);
        if !waits || self.log.is_none() || self.has_ended() {
            self.member.answer_parting(channel);
        }
    }

    pub(crate) fn answer_partings(&mut self) {
        let channels = &self.plan.lookahead.graph.inputs[self.partition.index()];
        for (at, &channel) in channels.iter().enumerate() {
            self.answer_parting(channel, self.ends.inputs.get(at).map(|input| input.source));
        }
    }

    /// Any frame but a message, where an input can break.
    #[inline(never)]
    pub(crate) fn handle_frame_about_return(
        &mut self,
        from: MemberId,
        frame: PeerFrame<PayloadOf<H>>,
    ) -> Result<(), Fault> {
        let head = frame.map(drop);
        self.member.handle_frame(from, head.clone().map(|()| Payload::None))?;
        match head {
            PeerFrame::Parting { .. } => self.answer_partings(),
            PeerFrame::Position { channel, .. } => self.note_position(channel),
            PeerFrame::Promise { channel, .. } => self.note_heard(|id, _| id == channel),
            _ => {}
        }
        Ok(())
    }
}
