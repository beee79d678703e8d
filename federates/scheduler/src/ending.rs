//! What ends a run before its timeout: a request to stop, or the end of time.

use lfc_program::{Kind, ReactionId, SourceId};
use lfc_protocol::{Delay, Tag};

use crate::{Fault, Host, Progress, Scheduler};

/// In real time, how long before its tag a stop is agreed. Nothing can bring it forward after that,
/// not even Ctrl-C.
const NOTICE: i64 = 1_000_000_000;

impl<H: Host> Scheduler<'_, H> {
    /// Ends the program `delay` after the current tag. Where others may have passed that tag, which
    /// in a simulation none can for a reaction's request, it ends as soon after as all can agree on.
    pub fn request_stop(&mut self, delay: i64, caller: Option<ReactionId>) -> Result<(), Fault> {
        let least = caller.map_or(0, |_| self.plan.options.settings.stop_delay);
        let tag = self.tag.after(Delay::of(delay.max(least)));
        if let Some(caller) = caller.filter(|_| self.is_observed) {
            self.host.note_stop(caller, tag);
        }
        let exact_for = caller.filter(|_| self.plan.lookahead.has_exact_stops);
        match exact_for.map(|id| &self.plan.program.reactions[id]) {
            // The recording has the tag that came of it.
            _ if self.is_replay => {}
            Some(reaction) if !reaction.may_stop && tag < self.member.last_tag() => {
                return Err(Fault(format!(
                    "{}: this reaction requests a stop, through code that the compiler has not \
                     seen, so others may have run past it; put `@stops` before the reaction",
                    reaction.location
                )));
            }
            None if delay.max(least) <= 0 => self.member.request_stop(tag),
            // It is kept back, since the first request to reach the coordinator decides.
            _ => {
                self.planned_stop = self.planned_stop.min(tag);
                self.unusual_from = self.unusual_from.min(tag);
            }
        }
        Ok(())
    }

    /// Ends the program as soon as it can, even a replay.
    pub fn interrupt(&mut self) {
        self.member.request_stop(self.tag.next());
    }

    /// The last tag that the others may start, if this partition has asked for a stop that they
    /// have yet to agree on.
    pub(crate) fn tag_before_stop(&self) -> Option<Tag> {
        let is_open = self.planned_stop < self.member.end() && !self.member.has_agreed_stop();
        is_open.then(|| self.planned_stop.previous())
    }

    /// No earlier tag needs [`Self::approach_end`].
    pub(crate) fn end_in_sight(&self) -> Tag {
        self.planned_stop.min(Tag::at(self.host.end_of_time())).min(self.member.last_tag())
    }

    /// Returns any wait that is due before the next tag.
    #[cold]
    pub(crate) fn approach_end(&mut self) -> Option<Progress> {
        let end_of_time = Tag::at(self.host.end_of_time());
        while self.next_tag() > end_of_time && self.events.next_tag() < Tag::FOREVER {
            let source = self.events.source_at(self.events.next_tag()).expect("there is an event");
            self.events.pop();
            self.report_end_of_time(source);
        }
        // One that leaves cannot ask afterwards.
        let is_due = self.planned_stop.min(self.member.last_tag())
            <= self.next_tag().min(self.checkpoint_due());
        let before =
            self.tag_before_stop().filter(|_| is_due)?.min(self.member.last_tag().previous());
        if self.plan.lookahead.has_exact_stops {
            // Until then, something here or elsewhere could still ask for an earlier one.
            if self.member.least_frontier() < before {
                return Some(Progress::Wait(None));
            }
            self.floor = self.floor.max(self.planned_stop.time);
        } else if !self.is_fast {
            let due = before.time.saturating_sub(NOTICE);
            if self.host.now() < due {
                return Some(Progress::Wait(Some(due)));
            }
        }
        self.member.request_stop(self.planned_stop);
        None
    }

    /// Says, once for each source, that its event will never happen.
    #[cold]
    pub(crate) fn report_end_of_time(&mut self, id: SourceId) {
        if !self.past_end_of_time.insert(id) {
            return;
        }
        let (program, wiring) = (&self.plan.program, &self.plan.wiring);
        let source = &wiring.sources[id];
        let what = match (source.connection, wiring.signals[source.signal].kind) {
            (Some(id), _) => format!("a message on {}", program.connection_name(id)),
            (_, Kind::Action(id)) => format!("an event of `{}`", program.action_path(id)),
            (_, Kind::Timer(id)) => {
                format!(
                    "an event of a timer in `{}`",
                    program.path(program.timers[id].reactor, None)
                )
            }
            _ => "an event".into(),
        };
        self.host.warn(format!("{what} is due after 2262, when time ends, so it never happens"));
    }
}
