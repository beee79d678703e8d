//! For a partition whose inputs and time come from whoever runs it.

use lfc_program::ActionId;
use lfc_protocol::Tag;

use crate::scheduler::Phase;
use crate::tables::Action;
use crate::{Caller, Host, Payload, Scheduler};

impl<H: Host> Scheduler<'_, H> {
    /// From now on it waits before this tag, and before any later one.
    pub fn pause_before(&mut self, tag: Tag) {
        (self.pause, self.unusual_from) = (tag, self.unusual_from.min(tag));
    }

    /// Gives a tunable input a value at this tag or, if that has begun, at the next.
    pub fn feed(&mut self, id: ActionId, tag: Tag, message: H::Message) {
        let action = Action::new(self.plan, &self.host, id);
        let tag = if self.phase == Phase::Unstarted { tag } else { tag.max(self.next_open_tag()) };
        self.add_event(action, tag, Payload::Bytes(message), Caller::Reaction, false);
    }

    /// The one that it would start next. [`Tag::FOREVER`] if there is none.
    pub fn coming_tag(&self) -> Tag {
        if self.has_ended() { Tag::FOREVER } else { self.next_tag().min(self.planned_stop) }
    }
}
