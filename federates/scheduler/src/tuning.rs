//! Values that the run's owner sets. Each is an event of a physical action, and waits as bytes, since
//! only the driver may touch the slot that they are decoded into.

use lfc_program::{ActionId, SourceId};
use lfc_protocol::Tag;

use crate::scheduler::Phase;
use crate::tables::Action;
use crate::{Caller, Host, Payload, Scheduler};

/// Why a value that is set will never be seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The recording has all that comes from outside.
    Replay,
    /// The partition has yet to start, or to join the run.
    NotStarted,
    /// It is repeating what an earlier life did.
    Recovering,
    /// Its last tag comes first.
    Ended,
    /// A mode around the action is not the current one.
    Inactive,
    /// Too many earlier values are overdue.
    Full,
    /// The action's spacing policy drops it.
    TooSoon,
}

impl<H: Host> Scheduler<'_, H> {
    /// Gives an event to a tunable action of this partition. Any thread may call it.
    pub fn tune(&mut self, id: ActionId, message: Option<H::Message>) -> Result<Tag, Refusal> {
        self.check_tuning(id)?;
        let action = Action::new(self.plan, &self.host, id);
        // A fast run may be far behind the clock, and the value would wait until it had caught up.
        let now = if self.is_fast { self.tag.time } else { self.host.now() };
        let time = now.max(self.floor).saturating_add(action.min_delay.max(0));
        let tag = Tag::at(time).max(self.next_open_tag());
        if tag > self.member.last_tag() {
            return Err(Refusal::Ended);
        }
        let payload = message.map_or(Payload::None, Payload::Bytes);
        let tag = match action.min_spacing {
            0.. => self.schedule_by_policy(action, tag, payload, Caller::Other, false),
            _ => {
                // Whatever the clock did in between, values are seen in the order in which they came.
                let tag = self.events.behind_all(action.source, tag);
                self.add_event(action, tag, payload, Caller::Other, false)
            }
        };
        match tag {
            Tag::FOREVER => Err(Refusal::TooSoon),
            _ if tag > self.member.last_tag() => Err(Refusal::Ended),
            _ => Ok(tag),
        }
    }

    /// Whether it takes any value now.
    pub fn check_tuning(&mut self, id: ActionId) -> Result<(), Refusal> {
        let action = Action::new(self.plan, &self.host, id);
        Err(if self.plan.options.is_replay() && self.is_replay {
            Refusal::Replay
        } else if self.has_ended() {
            Refusal::Ended
        } else if !self.member.is_live() && self.returning.is_some() {
            Refusal::Recovering
        } else if !self.member.is_live()
            || !self.member.has_begun()
            || self.phase == Phase::Unstarted
        {
            Refusal::NotStarted
        } else if !self.modes.is_active(action.mode) {
            Refusal::Inactive
        } else if self.is_full(action.source) {
            Refusal::Full
        } else {
            return Ok(());
        })
    }

    /// Whether the next event, which is this source's, has a value that was set.
    pub(crate) fn holds_setting(&mut self, source: SourceId) -> bool {
        self.plan.wiring.sources[source].action.is_some()
            && self.events.peek().payload.message().is_some()
    }

    /// A value of the portable type may not fit the language's own, as a negative time does not fit
    /// a `Duration`. A slip of the hand must not end the run, so the value is dropped.
    pub(crate) fn deliver_setting(&mut self, id: SourceId) {
        let (source, event) = (&self.plan.wiring.sources[id], self.events.pop());
        let (Some(action), Payload::Bytes(message)) = (source.action, event.payload) else {
            unreachable!("it holds a setting")
        };
        if let Err(cause) = self.host.decode_setting(action, &message) {
            let name = self.plan.program.action_path(action);
            return self
                .host
                .warn(format!("the value that `{name}` was set to is dropped: {cause}"));
        }
        if self.is_observed {
            self.host.note_input(id, None, Some(&message));
        }
        self.raise(source.signal);
    }
}
