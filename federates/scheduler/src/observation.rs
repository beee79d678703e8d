//! What comes into a partition from outside logical time, or from another partition: the host may
//! watch it, or give what an earlier run had in its place.
//!
//! Both work by changing the causes of sources, so a run that does neither pays nothing for them.

use lfc_program::{ConnectionId, Route, Source, SourceId};
use lfc_protocol::Tag;

use crate::events::Event;
use crate::tables::Cause;
use crate::watchdogs::Watch;
use crate::{Fault, Host, Payload, Recorded, Scheduler};

/// What a replay needs to go live.
pub(crate) struct Handover {
    /// The first tag that is not from the recording.
    first_live: Tag,
    /// Of each source, from before the replay.
    causes: Vec<Cause>,
}

impl<H: Host> Scheduler<'_, H> {
    /// Tells the host of every input and output from now on. A logical action counts as an input
    /// once something other than a reaction has scheduled it.
    pub fn observe(&mut self) {
        self.is_observed = true;
        self.set_cause_of_inputs(Cause::Observed, |_| true);
    }

    /// Takes physical events from the host's recording, and the messages of the channels that are
    /// not live. Call it before the first step, and after any call of [`Self::observe`].
    pub fn replay(&mut self, is_live: impl Fn(ConnectionId) -> bool) {
        (self.is_replay, self.pauses_after_tags) = (true, true);
        if let Some(time) = self.plan.options.live_from {
            let causes = self.tables.feeds.iter().map(|feed| feed.cause).collect();
            self.handover = Some(Box::new(Handover { first_live: Tag::at(time), causes }));
            self.floor = time;
        }
        let is_recorded =
            |source: &Source| source.physical || !source.connection.is_some_and(&is_live);
        self.set_cause_of_inputs(Cause::Muted, is_recorded);
        self.await_recorded_tag();
    }

    /// [`Tag::FOREVER`] unless it is a replay that is yet to go live.
    pub(crate) fn first_live_tag(&self) -> Tag {
        self.handover.as_ref().map_or(Tag::FOREVER, |it| it.first_live)
    }

    /// Between tags. Goes live if the recording's tags are over, and returns whether it has.
    #[cold]
    pub(crate) fn hand_over(&mut self) -> bool {
        let reached = self.next_tag().min(self.member.least_frontier());
        let Some(handover) = self.handover.take_if(|it| it.first_live <= reached) else {
            return false;
        };
        (self.is_replay, self.pauses_after_tags) = (false, false);
        self.tables.feeds.iter_mut().zip(handover.causes).for_each(|(feed, it)| feed.cause = it);
        // Whatever came of these is in the recording.
        for watch in &mut self.watches {
            if matches!(*watch, Watch::Until(time) if time < handover.first_live.time) {
                *watch = Watch::Off;
            }
        }
        self.host.note_going_live();
        true
    }

    /// For a replay in which no other partition runs. It ends at `last_tag`, if not before.
    pub fn stand_alone(&mut self, last_tag: Tag) {
        self.member.stand_alone(last_tag);
    }

    fn set_cause_of_inputs(&mut self, cause: Cause, is_meant: impl Fn(&Source) -> bool) {
        let wiring = &self.plan.wiring;
        for (source, feed) in wiring.sources.iter().zip(&mut self.tables.feeds) {
            let is_sent =
                source.connection.is_some_and(|id| matches!(wiring.route(id), Route::Sent(..)));
            if (source.physical || is_sent) && is_meant(source) {
                feed.cause = cause;
            }
        }
    }

    #[inline]
    pub(crate) fn is_muted(&self, source: SourceId) -> bool {
        matches!(self.tables.feeds[source.index()].cause, Cause::Muted)
    }

    /// It has one event, at the recording's next tag. Being the last, it is delivered last.
    #[inline]
    pub(crate) fn recording_source(&self) -> SourceId {
        SourceId(self.plan.wiring.sources.len() as u32)
    }

    fn await_recorded_tag(&mut self) {
        let tag = self.host.next_recorded_tag();
        if tag < self.first_live_tag() {
            self.events.add(self.recording_source(), Event::new(tag, Payload::None));
        }
    }

    #[cold]
    pub(crate) fn deliver_unusual(&mut self, id: SourceId) -> Result<(), Fault> {
        let cause = self.tables.feeds[id.index()].cause;
        self.note_horizon_before_input();
        match cause {
            Cause::Kept | Cause::Tunable | Cause::Observed if self.is_repeating() => {
                return self.repeat_own(id);
            }
            Cause::Kept | Cause::Observed if !self.admit(id) => {}
            Cause::Kept | Cause::Tunable | Cause::Observed if self.holds_setting(id) => {
                self.deliver_setting(id);
            }
            Cause::Kept | Cause::Tunable => return self.deliver_from_outside(id),
            Cause::Observed => return self.deliver_observed(id),
            Cause::Recording => {
                self.events.pop();
                while let Some(input) = self.host.restore_input().map_err(Fault)? {
                    // From its first recorded event on, the recording has all of a logical action's.
                    self.tables.feeds[input.source.index()].cause = Cause::Muted;
                    self.deliver_recorded(input);
                }
                self.await_recorded_tag();
            }
            _ => drop(self.events.pop()),
        }
        Ok(())
    }

    fn deliver_observed(&mut self, id: SourceId) -> Result<(), Fault> {
        let event = self.events.peek();
        let (late, message) = (event.late(), event.payload.message());
        let is_noted = message.inspect(|_| self.host.note_input(id, late, message)).is_some();
        self.deliver_from_outside(id)?;
        if !is_noted {
            self.host.note_input(id, late, None);
        }
        Ok(())
    }

    pub(crate) fn deliver_from_outside(&mut self, id: SourceId) -> Result<(), Fault> {
        let Source { signal, connection, action, .. } = self.plan.wiring.sources[id];
        match (connection, action) {
            (Some(connection), _) => return self.arrive(connection, signal),
            (None, Some(_)) => self.write_action(signal),
            (None, None) => drop(self.events.pop()),
        }
        self.raise(signal);
        Ok(())
    }

    pub(crate) fn deliver_recorded(&mut self, Recorded { source, late, kept }: Recorded) {
        let kept = kept.unwrap_or_else(|| self.simulated(source));
        if let Some(keeper) = self.keepers.of(source) {
            (keeper.latest, keeper.skipped) = (Some(kept), 0);
        }
        let signal = self.tables.feeds[source.index()].signal;
        if let Some(connection) = self.plan.wiring.sources[source].connection {
            self.host.stamp(self.slot(signal), late.unwrap_or(self.tag), self.tag.time);
            if self.is_inspected {
                self.host.note_arrival(connection, 0);
            }
        }
        self.raise_late(signal, late);
    }
}
