//! The tags of scheduled events: delays, the clock, and spacing policies.

use lfc_program::{ActionId, Policy, SourceId};
use lfc_protocol::{Delay, Tag};

use crate::agenda::Event;
use crate::{Host, Payload, Scheduler};

#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    Reaction,
    /// A watchdog's handler, or a thread of the user's.
    Other,
}

impl<H: Host> Scheduler<'_, H> {
    /// Returns whether the value will be seen, unless the program stops early.
    pub fn schedule(
        &mut self,
        id: ActionId,
        extra_delay: i64,
        value: Option<H::Value>,
        caller: Caller,
    ) -> bool {
        let (action, source) = (&self.plan.program.actions[id], self.plan.wiring.action(id));
        if self.has_ended() || !self.modes.is_active(action.mode) {
            return false;
        }
        let delay = self.time(action.min_delay).saturating_add(extra_delay.max(0));
        let mut tag = match (action.physical, caller) {
            (true, _) => self.physical_tag(delay),
            (false, Caller::Reaction) => self.tag.after(Delay::of(delay)),
            (false, Caller::Other) => self.tag.after(Delay::of(delay)).max(Tag::at(self.floor)),
        };

        // The event that this one comes too close to, and the first tag that would not.
        let clash = match action.min_spacing.map(|spacing| self.time(spacing)) {
            Some(spacing) if spacing >= 0 => self.agenda.latest(source).and_then(|latest| {
                let spaced = Tag::at(latest.time.saturating_add(spacing));
                let is_early = tag < spaced || tag.time == latest.time;
                is_early.then_some((latest, spaced.max(latest.next())))
            }),
            _ if action.policy == Policy::Defer => None,
            _ => self.agenda.event_at(source, tag).map(|_| (tag, tag)),
        };
        let payload = value.map_or(Payload::None, Payload::Value);
        if let Some((other, allowed)) = clash {
            match (action.policy, self.agenda.event_at(source, other)) {
                (Policy::Drop, _) => return false,
                (Policy::Replace, Some(pending)) => {
                    pending.payload = payload;
                    return other <= self.member.last_tag();
                }
                (Policy::Update, _) => self.agenda.remove(source, other),
                (Policy::Defer | Policy::Replace, _) => tag = tag.max(allowed),
            }
        }
        // An event beyond the timeout stays, so that the program does not run out of events.
        self.agenda.add(source, Event::new(tag, payload));
        tag <= self.member.last_tag()
    }

    /// Adds a physical event at the tag that it got in another run.
    pub fn replay(&mut self, source: SourceId, tag: Tag, value: Option<H::Value>) {
        self.agenda.add(source, Event::new(tag, value.map_or(Payload::None, Payload::Value)));
    }

    /// The tag of a physical event that happens now.
    pub(crate) fn physical_tag(&self, delay: i64) -> Tag {
        let time = self.host.now().max(self.floor).saturating_add(delay.max(0));
        Tag::at(time).max(self.tag.next())
    }
}
