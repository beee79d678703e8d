//! Values on their way over connections that delay, convert or leave the partition.

use lfc_program::{ConnectionId, NodeId, Route, SignalId, SourceId, units};
use lfc_protocol::{ChannelId, ChannelKind, Delay, MemberId, PeerFrame, Tag};

use crate::events::{Event, Origin};
use crate::scheduler::Phase;
use crate::tables::{Transfer, Work};
use crate::{Fault, Host, Kept, Payload, PayloadOf, Readiness, Scheduler};

impl<H: Host> Scheduler<'_, H> {
    /// Passes on the value of the connection's origin. Returns false if the driver must encode it.
    #[inline(never)]
    pub(crate) fn transfer(&mut self, node: NodeId, transfer: &Transfer) -> Result<bool, Fault> {
        let id = transfer.connection;
        let connection = &self.plan.program.connections[id];
        let value = match &connection.wire {
            None => Some(self.host.read(self.slot(self.plan.wiring.port(connection.from)))),
            Some(wire) if wire.can_share => self.host.share(id),
            Some(_) => None,
        };
        let payload = match value {
            Some(value) => Ok(Payload::Value(value)),
            None if transfer.may_wait => return Ok(false),
            None => self.host.encode(id).map(Payload::Bytes),
        };
        self.pass_on(node, transfer, payload).map(|()| true)
    }

    /// Call it after [`Progress::Encode`](crate::Progress::Encode), with what came of that.
    pub fn send_encoded(&mut self, message: Result<H::Message, String>) -> Result<(), Fault> {
        let node = self.take_running().expect("the last step asked for a message");
        let Work::Transfer(transfer) = self.tables.work[node.index()] else {
            unreachable!("the last step asked for a message")
        };
        self.has_worked = true;
        self.pass_on(node, &transfer, message.map(Payload::Bytes))
    }

    #[inline(always)]
    fn pass_on(
        &mut self,
        node: NodeId,
        &Transfer { connection: id, route, delay, .. }: &Transfer,
        payload: Result<PayloadOf<H>, String>,
    ) -> Result<(), Fault> {
        let (program, wiring) = (&self.plan.program, &self.plan.wiring);
        let (connection, late) = (&program.connections[id], self.take_lateness(node));
        let payload = payload.map_err(|cause| {
            Fault(format!("cannot send `{}`: {cause}", program.port_name(connection.from)))
        })?;
        if self.is_observed && (connection.physical || matches!(route, Route::Sent(..))) {
            self.host.note_output(id, payload.message());
        }
        if connection.physical && connection.keep.is_none() && !self.is_replay {
            *self.balances.entry(id).or_default() += 1;
        }
        match route {
            Route::Shared => unreachable!("a shared slot takes no work"),
            Route::Queued(source) if self.is_muted(source) => {}
            // Once its receiver is live, that could not tell it from a new one.
            Route::Sent(..) if connection.physical && self.handover.is_some() => {}
            Route::Copied => {
                let signal = wiring.port(connection.to);
                self.store(id, self.slot(signal), payload)?;
                self.raise_late(signal, late);
            }
            Route::Queued(source) if connection.physical => {
                if connection.keep.is_none() {
                    self.check_backlog(id, source)?;
                    self.add_to_backlog(source, &payload);
                }
                let tag = self.tag_of_message(source, true, delay);
                let event = Event::new(
                    self.logged_tag(source, self.events.behind_all(source, tag)),
                    payload,
                );
                match connection.keep {
                    Some(_) => self.add_kept(source, event, self.sent_now()),
                    None => self.events.add(source, event),
                }
            }
            Route::Queued(source) => {
                let tag = self.tag_of_message(source, false, delay);
                self.events.add(source, Event::new(self.events.behind_all(source, tag), payload));
            }
            Route::Sent(channel, source) => {
                let tag = self.tag_of_message(source, connection.physical, delay);
                let size = self.size_of(&payload);
                self.member.send(channel, tag, payload, size).map_err(|promised| {
                    Fault(format!(
                        "`{}` was set for {tag}, but its receiver was promised nothing before \
                         {promised}; declare each action as an effect of the reactions that \
                         schedule it, and make it physical if a thread does",
                        program.port_name(connection.from)
                    ))
                })?;
            }
        }
        Ok(())
    }

    /// For flow control.
    #[inline]
    pub(crate) fn size_of(&self, payload: &PayloadOf<H>) -> usize {
        match payload {
            Payload::None => 0,
            Payload::Value(value) => self.host.size_of(value),
            Payload::Bytes(bytes) => self.host.length_of(bytes),
        }
    }

    #[inline(always)]
    fn tag_of_message(&mut self, source: SourceId, is_physical: bool, delay: Delay) -> Tag {
        let tag =
            if is_physical { self.physical_tag(delay.nanos()) } else { self.tag.after(delay) };
        if tag == Tag::FOREVER && delay.nanos() < units::FOREVER {
            self.report_end_of_time(source);
        }
        tag
    }

    /// Of the next event, which is this source's.
    #[inline(always)]
    pub(crate) fn readiness(&mut self, source: SourceId) -> Readiness {
        if !self.host.may_be_unready() {
            return Readiness::Ready;
        }
        let Payload::Bytes(bytes) = &self.events.peek().payload else { return Readiness::Ready };
        let Some(id) = self.plan.wiring.sources[source].connection else { return Readiness::Ready };
        match (self.host.readiness(id, bytes), self.plan.wiring.route(id)) {
            // A sender that is frozen would keep it pending for ever.
            (Readiness::Pending, Route::Sent(channel, _))
                if self.member.has_lost_sender(channel) =>
            {
                Readiness::Lost
            }
            (readiness, _) => readiness,
        }
    }

    /// Drops the next event, whose message is [`Readiness::Lost`].
    #[cold]
    pub(crate) fn drop_lost(&mut self, source: SourceId) {
        let connection = self.plan.wiring.sources[source].connection.expect("it has a message");
        let port = self.plan.program.port_name(self.plan.program.connections[connection].to);
        let tag = self.events.pop().tag;
        self.host
            .warn(format!("`{port}` is absent at {tag}: its sender's GPU never filled the value"));
    }

    /// Makes the next event's value that of the connection's destination.
    #[inline(never)]
    pub(crate) fn arrive(&mut self, id: ConnectionId, signal: SignalId) -> Result<(), Fault> {
        let event = self.events.pop();
        let connection = &self.plan.program.connections[id];
        let slot = self.slot(signal);
        let late = event.late();
        if let Route::Sent(channel, source) = self.plan.wiring.route(id) {
            if self.ends.is_breakable {
                let latest = self.keepers.of(source).and_then(|keeper| keeper.latest);
                self.note_delivery(channel, source, latest.map_or(0, |kept| kept.skipped));
            }
            self.make_room(channel, &event);
        }
        if connection.physical && connection.keep.is_none() {
            *self.balances.entry(id).or_default() -= 1;
        }
        self.store(id, slot, event.payload)?;
        match event.origin {
            Origin::Own => {}
            Origin::Sent { intended, arrival } => self.host.stamp(slot, intended, arrival),
            Origin::Kept { arrival, .. } => self.host.stamp(slot, event.tag, arrival),
        }
        self.raise_late(signal, late);
        Ok(())
    }

    /// For a message that has left the queue. One that is tardy or kept did so when it came.
    #[inline(always)]
    pub(crate) fn make_room(&mut self, channel: ChannelId, event: &Event<PayloadOf<H>>) {
        if matches!(event.origin, Origin::Sent { .. }) && event.late().is_none() {
            self.member.consume(channel, self.size_of(&event.payload));
        }
    }

    #[inline(always)]
    fn store(
        &mut self,
        id: ConnectionId,
        slot: H::Slot,
        payload: PayloadOf<H>,
    ) -> Result<(), Fault> {
        if self.is_inspected {
            self.host.note_arrival(id, self.size_of(&payload));
        }
        match payload {
            Payload::Bytes(bytes) if self.host.may_wait_to_decode(id) => {
                self.undecoded = Some((id, bytes));
            }
            Payload::Bytes(bytes) => {
                let outcome = self.host.decode(id, &bytes);
                self.check_decoding(id, outcome)?;
            }
            Payload::Value(value) => self.host.write(slot, Some(value)),
            Payload::None => self.host.write(slot, None),
        }
        Ok(())
    }

    /// After [`Progress::Decode`](crate::Progress::Decode).
    pub fn take_undecoded(&mut self) -> (ConnectionId, H::Message) {
        self.undecoded.take().expect("the last step had a message")
    }

    /// Takes what came of a [`Host::decode`].
    #[inline]
    pub fn check_decoding(
        &self,
        id: ConnectionId,
        outcome: Result<(), String>,
    ) -> Result<(), Fault> {
        outcome.map_err(|cause| {
            let port = self.plan.program.connections[id].to;
            Fault(format!("cannot receive `{}`: {cause}", self.plan.program.port_name(port)))
        })
    }

    /// Takes in a frame that came from another partition at the time `arrival`. It touches no slot,
    /// so any thread may call it.
    #[inline]
    pub fn handle_frame(
        &mut self,
        from: MemberId,
        frame: PeerFrame<PayloadOf<H>>,
        arrival: i64,
    ) -> Result<(), Fault> {
        if self.ends.is_breakable && !matches!(frame, PeerFrame::Data { .. }) {
            return self.handle_frame_about_return(from, frame);
        }
        let Some((channel, intended, payload)) = self.member.handle_frame(from, frame)? else {
            return Ok(());
        };
        let id = self.plan.wiring.channels[channel];
        let Route::Sent(_, source) = self.plan.wiring.route(id) else {
            unreachable!("a channel is a connection that sends")
        };
        let is_physical = self.plan.lookahead.graph.channels[channel].kind == ChannelKind::Physical;
        if is_physical && self.plan.lookahead.graph.channels[channel].keep.is_some() {
            self.receive_kept(channel, source, intended, payload);
            return Ok(());
        }
        if is_physical || self.ends.is_breakable {
            self.member.queue(channel, self.size_of(&payload));
        }
        let is_recorded =
            self.is_muted(source) && (is_physical || intended < self.first_live_tag());
        if is_recorded || (intended < self.first_tag && !is_physical) {
            self.member.note_delivery(channel, 0);
            self.member.consume(channel, self.size_of(&payload));
            return Ok(());
        }
        let connection = &self.plan.program.connections[id];
        let earliest = match is_physical {
            true => self.tag_on_arrival(
                channel,
                intended,
                connection.delay(|time| self.time(time)).nanos(),
            ),
            false if intended >= self.next_open_tag() => intended,
            // Its sender may have heard of a stop that is before a checkpoint.
            false if intended > self.tag && self.member.awaits_stop() => intended,
            false => intended.max(self.first_open_tag(source)),
        };
        let tag = self.events.behind_all(source, earliest);
        // On a physical channel the tag is meant to be the receiver's choice.
        let intended = if is_physical { tag } else { intended };
        let is_too_late = tag > self.member.last_tag();
        // To hold the sender until a tag that it did not choose could deadlock.
        if tag > intended || is_too_late {
            self.member.consume(channel, self.size_of(&payload));
        }
        if is_too_late {
            self.report_loss(id, intended);
            return Ok(());
        }
        let origin = Origin::Sent { intended, arrival };
        self.has_arrivals |= tag == self.tag;
        self.events.add(source, Event { tag, payload, origin });
        Ok(())
    }

    /// Of a physical message, where `sent_for` is the tag that its sender would have given it.
    fn tag_on_arrival(&mut self, channel: ChannelId, sent_for: Tag, delay: i64) -> Tag {
        let tag = self.physical_tag(delay);
        if !self.saving.takes_part {
            return tag;
        }
        // A checkpoint must not have received what it has not sent. Tags only rise, so that no message
        // passes one that was too late.
        let latest = self.saving.arrivals.entry(channel).or_insert(tag);
        *latest = tag.max(sent_for).max(*latest);
        *latest
    }

    #[inline(never)]
    fn receive_kept(
        &mut self,
        channel: ChannelId,
        source: SourceId,
        sent_for: Tag,
        payload: PayloadOf<H>,
    ) {
        self.member.consume(channel, self.size_of(&payload));
        let connection = &self.plan.program.connections[self.plan.wiring.channels[channel]];
        let delay = connection.delay(|time| self.time(time)).nanos();
        let kept = Kept {
            skipped: self.member.take_skipped(channel),
            sent: sent_for.time.saturating_sub(delay),
        };
        let earliest = self.tag_on_arrival(channel, sent_for, delay);
        let tag = self.events.behind_all(source, earliest);
        if !self.is_muted(source) && tag <= self.member.last_tag() {
            self.add_kept(source, Event::new(tag, payload), kept);
        }
    }

    /// The first tag at which a message on this input can still be seen. Only a bounded wait lets
    /// one come for an earlier tag.
    fn first_open_tag(&self, source: SourceId) -> Tag {
        let wiring = &self.plan.wiring;
        let signal = wiring.sources[source].signal;
        let is_unread = self.stage <= wiring.signals[signal].first_reader.into();
        match self.phase {
            Phase::Unstarted => self.tag,
            Phase::InTag if is_unread && !self.is_present(signal) => self.tag,
            _ => self.next_open_tag(),
        }
    }

    /// Reports a message that will never be seen, unless it was not meant to be.
    pub(crate) fn report_loss(&mut self, connection: ConnectionId, intended: Tag) {
        if intended <= self.member.last_tag() {
            let program = &self.plan.program;
            self.host.warn(format!(
                "the message for `{}` at {intended} came too late for the last tag, and is lost; \
                 a longer `@maxwait` or `@absent_after` would wait for it",
                program.port_name(program.connections[connection].to)
            ));
        }
    }
}
