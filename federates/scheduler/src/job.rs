//! A reaction that is ready to run, and the choice between its body and its handlers.

use lfc_program::ReactionId;

#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub reaction: ReactionId,
    pub(crate) tag_time: i64,
    pub(crate) deadline: Option<i64>,
    /// Whether an input came late and the reaction has a handler for that.
    pub(crate) handles_tardiness: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Body {
    Main,
    DeadlineHandler,
    TardyHandler,
}

impl Job {
    /// Calls `run` with each body that is due. Either handler takes the main body's place.
    #[inline]
    pub fn run(&self, now: impl Fn() -> i64, mut run: impl FnMut(Body)) {
        if self.handles_tardiness {
            run(Body::TardyHandler);
        }
        if self.is_overdue(now) {
            run(Body::DeadlineHandler);
        } else if !self.handles_tardiness {
            run(Body::Main);
        }
    }

    /// A deadline of 0 is always missed, even where the clock is behind the tag.
    #[inline]
    pub fn is_overdue(&self, now: impl Fn() -> i64) -> bool {
        self.deadline
            .is_some_and(|deadline| deadline == 0 || now() > self.tag_time.saturating_add(deadline))
    }

    /// A negative deadline is none.
    pub fn set_deadline(&mut self, deadline: i64) {
        self.deadline = (deadline >= 0).then_some(deadline);
    }
}
