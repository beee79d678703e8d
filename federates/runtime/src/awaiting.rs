//! A reaction that has returned to its interpreter's event loop, and goes on from there.
//!
//! Its partition takes no step until it is done. Other callbacks run on the same thread meanwhile,
//! so what makes a thread the reaction's is set aside, and put back only for the reaction's calls.

use std::cell::{Cell, RefCell};

use lfc_scheduler::Job;

use crate::context::{self, Context};
use crate::observation::ReactionRun;
use crate::partition::Partition;

thread_local! {
    /// Whether the body that has just returned is not done.
    static GOES_ON: Cell<bool> = const { Cell::new(false) };
    static AWAITING: RefCell<Option<Awaiting>> = const { RefCell::new(None) };
}

pub(crate) struct Awaiting {
    partition: &'static Partition,
    job: Job,
    /// Empty while the thread acts as the reaction.
    run: ReactionRun,
    end: Box<dyn FnOnce()>,
}

pub(crate) fn note_await() {
    GOES_ON.set(true);
}

/// Call it after a job's body. It calls `end` now, or else leaves that to [`Awaiting::end`].
pub(crate) fn when_done(
    partition: &'static Partition,
    context: &Context,
    end: impl FnOnce() + 'static,
) {
    match context.job().filter(|_| GOES_ON.take()) {
        Some(job) => AWAITING.set(Some(Awaiting {
            partition,
            job,
            run: ReactionRun::take(),
            end: Box::new(end),
        })),
        None => end(),
    }
}

impl Awaiting {
    /// The one that the last step has left, if any.
    pub(crate) fn take() -> Option<Self> {
        AWAITING.take()
    }

    /// Makes the calling thread the reaction's.
    pub(crate) fn enter(&mut self) {
        let Self { partition, job, .. } = *self;
        std::mem::take(&mut self.run).put_back();
        context::with(|context| {
            context.federate.set(Some(partition.federate));
            context.partition.set(Some(partition));
            context.begin_job(&partition.calls[job.reaction.index()], job);
        });
    }

    pub(crate) fn leave(&mut self) {
        self.run = ReactionRun::take();
        context::with(|context| {
            self.job.deadline = context.deadline.get();
            context.end_job();
            context.partition.set(None);
            context.federate.set(None);
        });
    }

    /// Call it as the reaction's federate and partition.
    pub(crate) fn end(self) {
        self.run.put_back();
        (self.end)();
    }
}
