//! What a thread is doing, for the calls that users' code makes on it.

use std::cell::Cell;
use std::ffi::c_void;

use lfc_scheduler::Job;

use crate::biased_lock::Thread;
use crate::deferred::Deferred;
use crate::federate::Federate;
use crate::instances::Call;
use crate::partition::Partition;

// With `thread` first, one register holds both addresses.
#[repr(C)]
pub(crate) struct Context {
    pub thread: Thread,
    pub federate: Cell<Option<&'static Federate>>,
    /// A copy of [`Federate::outlives_failure`].
    pub outlives_failure: Cell<bool>,
    pub partition: Cell<Option<&'static Partition>>,
    pub reaction: Cell<Option<&'static Call>>,
    /// That of the reaction, or else negative.
    pub deadline: Cell<i64>,
    /// Null, or the place that `failure::leave` jumps to.
    pub escape: Cell<*mut c_void>,
    pub deferred: Deferred,
}

thread_local! {
    pub static CONTEXT: Context = const {
        Context {
            federate: Cell::new(None),
            outlives_failure: Cell::new(false),
            partition: Cell::new(None),
            reaction: Cell::new(None),
            deadline: Cell::new(-1),
            escape: Cell::new(std::ptr::null_mut()),
            deferred: Deferred::new(),
            thread: Thread::new(),
        }
    };
}

impl Context {
    #[inline(always)]
    pub(crate) fn begin_job(&self, call: &'static Call, job: Job) {
        self.reaction.set(Some(call));
        self.deadline.set(job.deadline);
    }

    #[inline(always)]
    pub(crate) fn end_job(&self) {
        self.reaction.set(None);
        self.deadline.set(-1);
    }

    /// The running one, as far as a reaction can ask about it.
    #[inline(always)]
    pub(crate) fn job(&self) -> Option<Job> {
        let mut job = Job::plain(self.reaction.get()?.reaction);
        job.deadline = self.deadline.get();
        Some(job)
    }
}

/// As `CONTEXT.with`, which the compiler keeps apart from its caller, so that results go through memory.
#[inline(always)]
pub(crate) fn with<T>(body: impl FnOnce(&Context) -> T) -> T {
    // SAFETY: it has no destructor, so it lasts as long as this thread.
    body(unsafe { &*CONTEXT.with(std::ptr::from_ref) })
}

/// Makes the federate the calling thread's during `body`.
pub(crate) fn as_federate<T>(federate: &'static Federate, body: impl FnOnce() -> T) -> T {
    CONTEXT.with(|context| {
        let outer = context.federate.replace(Some(federate));
        let outlived = context.outlives_failure.replace(federate.outlives_failure());
        let partition = context.partition.take();
        let result = body();
        context.federate.set(outer);
        context.outlives_failure.set(outlived);
        context.partition.set(partition);
        result
    })
}

/// Makes a partition of its federate the calling thread's, and then calls `body`.
#[inline(always)]
pub(crate) fn enter<T>(partition: &'static Partition, body: impl FnOnce(&Context) -> T) -> T {
    CONTEXT.with(|context| {
        context.partition.set(Some(partition));
        body(context)
    })
}
