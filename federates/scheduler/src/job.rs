//! A reaction that is ready to run, and the choice between its body and its handlers.

use lfc_program::ReactionId;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Job {
    pub reaction: ReactionId,
    /// Negative for none.
    pub deadline: i64,
    /// The tardy handler, if an input came late and the reaction has one.
    pub(crate) first: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Body {
    Main,
    DeadlineHandler,
    TardyHandler,
}

impl Job {
    pub(crate) fn new(reaction: ReactionId, deadline: i64) -> Self {
        Self { reaction, deadline, first: Body::Main }
    }

    #[inline]
    fn handles_tardiness(&self) -> bool {
        self.first == Body::TardyHandler
    }

    /// Calls `run` with each body that is due. Either handler takes the main body's place. `lag` is
    /// how far the clock is past the tag.
    #[inline(always)]
    pub fn run(&self, lag: impl Fn() -> i64, mut run: impl FnMut(Body)) {
        match self.deadline < 0 && !self.handles_tardiness() {
            true => run(Body::Main),
            false => self.run_with_handlers(lag, run),
        }
    }

    #[inline(never)]
    fn run_with_handlers(self, lag: impl Fn() -> i64, mut run: impl FnMut(Body)) {
        if self.handles_tardiness() {
            run(Body::TardyHandler);
        }
        if self.is_overdue(lag) {
            run(Body::DeadlineHandler);
        } else if !self.handles_tardiness() {
            run(Body::Main);
        }
    }

    /// A deadline of 0 is always missed, even where the clock is behind the tag.
    #[inline]
    pub fn is_overdue(&self, lag: impl Fn() -> i64) -> bool {
        self.deadline >= 0 && (self.deadline == 0 || lag() > self.deadline)
    }
}
