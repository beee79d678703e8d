//! A reaction that is ready to run, and the choice between its body and its handlers.

use lfc_program::ReactionId;

/// A reaction that is ready to run at the current tag.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Job {
    /// Its position in the program.
    pub reaction: ReactionId,
    /// Negative for none.
    pub deadline: i64,
    /// The tardy handler, if an input came late and the reaction has one.
    pub(crate) first: Body,
    /// What runs if the deadline is missed.
    pub(crate) when_overdue: Body,
}

/// Which of a reaction's blocks of code runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// Two of these leave a job without padding.
#[repr(u16)]
pub enum Body {
    /// The reaction's own.
    Main,
    /// In its place, when the deadline has passed.
    DeadlineHandler,
    /// In its place, when an input came after its tag.
    TardyHandler,
}

impl Job {
    pub(crate) fn new(reaction: ReactionId, deadline: i64, runs_when_overdue: bool) -> Self {
        let when_overdue = if runs_when_overdue { Body::Main } else { Body::DeadlineHandler };
        Self { reaction, deadline, first: Body::Main, when_overdue }
    }

    /// That of a reaction with no deadline, whose inputs are on time.
    #[inline(always)]
    pub fn plain(reaction: ReactionId) -> Self {
        Self::new(reaction, -1, false)
    }

    #[inline]
    fn handles_tardiness(&self) -> bool {
        self.first == Body::TardyHandler
    }

    /// Calls `run` with each body that is due. Either handler takes the main body's place.
    /// `is_overdue` is asked only if there is a deadline.
    #[inline(always)]
    pub fn run(&self, is_overdue: impl FnOnce(Self) -> bool, mut run: impl FnMut(Body)) {
        match self.deadline < 0 && !self.handles_tardiness() {
            true => run(Body::Main),
            false => self.run_with_handlers(is_overdue, run),
        }
    }

    #[inline(never)]
    fn run_with_handlers(self, is_overdue: impl FnOnce(Self) -> bool, mut run: impl FnMut(Body)) {
        if self.handles_tardiness() {
            run(Body::TardyHandler);
        }
        // A miss is traced and recorded even where nothing handles it.
        if self.deadline >= 0 && is_overdue(self) && self.when_overdue == Body::DeadlineHandler {
            run(Body::DeadlineHandler);
        } else if !self.handles_tardiness() {
            run(Body::Main);
        }
    }

    /// `lag` is how far the clock is past the tag. A deadline of 0 is always missed, even where the
    /// clock is behind.
    #[inline]
    pub fn is_overdue(&self, lag: i64) -> bool {
        self.deadline == 0 || (self.deadline > 0 && lag > self.deadline)
    }
}
