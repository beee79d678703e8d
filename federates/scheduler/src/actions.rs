//! The tags of scheduled events: delays, the clock, and spacing policies.

use lfc_program::{Policy, SignalId, SourceId, units};
use lfc_protocol::{Delay, Tag};

use crate::events::{Event, Origin};
use crate::tables::{Action, Cause};
use crate::{Host, Payload, PayloadOf, Scheduler};

/// Who schedules an action. Only a reaction does so at a point in logical time.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    /// Its body or one of its handlers, at the current tag.
    Reaction,
    /// A watchdog's, which a recovery runs again.
    Handler,
    /// A thread of the user's.
    Other,
}

impl<H: Host> Scheduler<'_, H> {
    /// Does what [`Self::schedule`] would for a reaction, if the signal is an action of this
    /// partition that has no event yet, and needs no more than its delay. If not, it does not call
    /// `value`.
    #[inline(always)]
    pub fn schedule_plainly(
        &mut self,
        signal: SignalId,
        extra_delay: i64,
        value: impl FnOnce() -> Option<H::Value>,
    ) -> Option<bool> {
        let (source, min_delay) = self.tables.lines.get(signal.index())?.plain_action?;
        let Tag { time, microstep } = self.tag;
        let tag = match min_delay.checked_add(extra_delay.max(0))? {
            ..=0 => Tag { time, microstep: microstep.checked_add(1)? },
            delay => {
                Tag { time: time.checked_add(delay).filter(|&it| it < i64::MAX)?, microstep: 0 }
            }
        };
        let payload = || value().map_or(Payload::None, Payload::Value);
        self.events.add_first(source, tag, payload).then(|| tag <= self.member.last_tag())
    }

    /// Whether the signal is an action of this partition.
    #[inline(always)]
    pub fn has_action(&self, signal: SignalId) -> bool {
        self.tables.lines[signal.index()].action.is_some()
    }

    /// Returns whether the value will be seen, unless the program stops early.
    pub fn schedule(
        &mut self,
        signal: SignalId,
        extra_delay: i64,
        value: Option<H::Value>,
        caller: Caller,
    ) -> bool {
        let action = self.tables.lines[signal.index()].action.as_ref();
        let action = action.expect("it is an action of this partition");
        if self.has_ended() || !self.modes.is_active(action.mode) {
            return false;
        }
        let delay = action.min_delay.saturating_add(extra_delay.max(0));
        let tag = match (action.is_physical, caller) {
            (false, Caller::Reaction) => self.tag.after(Delay::of(delay)),
            (true, Caller::Reaction)
                if self.handover.is_some()
                    && self.tag.after(Delay::of(delay)) >= self.first_live_tag() =>
            {
                self.tag.after(Delay::of(delay))
            }
            _ if self.is_replay => {
                if self.is_observed {
                    self.host.note_ignored(action.source, value);
                }
                return true;
            }
            (true, _) => self.physical_tag(delay),
            (false, _) => {
                if self.is_observed {
                    self.tables.feeds[action.source.index()].cause = Cause::Observed;
                }
                self.tag.after(Delay::of(delay)).max(Tag::at(self.floor)).max(self.next_open_tag())
            }
        };
        let payload = value.map_or(Payload::None, Payload::Value);
        // Events from outside share a tag only by chance, so with no spacing none takes another's place.
        let is_logical = !action.is_physical && caller == Caller::Reaction;
        if tag == Tag::FOREVER && delay < units::FOREVER {
            self.report_end_of_time(action.source);
            return false;
        }
        let action = *action;
        let is_logged = self.log.is_some() && !is_logical && caller != Caller::Other;
        let tag = match is_logged.then(|| self.recall_tag(action.source)).flatten() {
            Some(tag) => self.schedule_again(action, tag, payload, caller),
            None => {
                let tag = match action.min_spacing >= 0
                    || (action.policy != Policy::Defer && is_logical)
                {
                    true => self.schedule_by_policy(action, tag, payload, caller, is_logged),
                    false => self.add_event(action, tag, payload, caller, is_logged),
                };
                if is_logged {
                    self.note_physical_tag(action.source, tag);
                }
                tag
            }
        };
        tag <= self.member.last_tag() && tag < Tag::FOREVER
    }

    /// The event that one at `tag` comes too close to, and the first tag that would not.
    fn clash(
        &mut self,
        Action { source, min_spacing, .. }: Action,
        tag: Tag,
    ) -> Option<(Tag, Tag)> {
        match min_spacing {
            spacing @ 0.. => self.events.latest(source).and_then(|latest| {
                let spaced = Tag::at(latest.time.saturating_add(spacing));
                let is_early = tag < spaced || tag.time == latest.time;
                is_early.then_some((latest, spaced.max(latest.next())))
            }),
            _ => self.events.event_at(source, tag).map(|_| (tag, tag)),
        }
    }

    /// This and the next two return the tag that the value has got, or [`Tag::FOREVER`].
    #[inline(never)]
    pub(crate) fn schedule_by_policy(
        &mut self,
        action: Action,
        mut tag: Tag,
        payload: PayloadOf<H>,
        caller: Caller,
        is_logged: bool,
    ) -> Tag {
        let source = action.source;
        if let Some((other, allowed)) = self.clash(action, tag) {
            match (action.policy, self.events.event_at(source, other)) {
                (Policy::Drop, _) => return Tag::FOREVER,
                (Policy::Replace, Some(pending)) => {
                    pending.payload = payload;
                    if let Origin::Kept { kept, .. } = &mut pending.origin {
                        kept.sent = kept.sent.max(self.host.now());
                    }
                    self.note_made(source, other, is_logged);
                    return other;
                }
                (Policy::Update, _) => {
                    self.events.remove(source, other);
                    self.log.iter_mut().for_each(|log| log.withdraw(source, other));
                }
                (Policy::Defer | Policy::Replace, _) => tag = tag.max(allowed),
            }
        }
        self.add_event(action, tag, payload, caller, is_logged)
    }

    /// In a recovery. The policy has had its say, perhaps about events of threads that are gone.
    #[cold]
    fn schedule_again(
        &mut self,
        action: Action,
        tag: Tag,
        payload: PayloadOf<H>,
        caller: Caller,
    ) -> Tag {
        self.events.remove(action.source, tag);
        self.add_event(action, tag, payload, caller, true)
    }

    #[inline(always)]
    pub(crate) fn add_event(
        &mut self,
        Action { source, is_kept, .. }: Action,
        mut tag: Tag,
        payload: PayloadOf<H>,
        caller: Caller,
        is_logged: bool,
    ) -> Tag {
        if is_logged {
            tag = self.events.first_free(source, tag);
            self.note_made(source, tag, true);
        }
        if is_kept {
            self.add_kept(source, Event::new(tag, payload), self.sent_now());
            return tag;
        }
        if caller != Caller::Reaction {
            self.add_to_backlog(source, &payload);
        }
        // An event beyond the timeout stays, so that the program does not run out of events.
        self.events.add(source, Event::new(tag, payload));
        tag
    }

    fn note_made(&mut self, source: SourceId, tag: Tag, is_logged: bool) {
        if let Some(log) = self.log.as_mut().filter(|_| is_logged) {
            log.note_made(source, tag);
        }
    }

    /// The tag of a physical event that happens now.
    pub(crate) fn physical_tag(&self, delay: i64) -> Tag {
        let time = self.host.now().max(self.floor).saturating_add(delay.max(0));
        Tag::at(time).max(self.next_open_tag())
    }
}
