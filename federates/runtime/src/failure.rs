//! What happens when a federate cannot go on. None of its code is called again, and the others take
//! it for lost, as they would if it had a process to itself.

use std::cell::Cell;
use std::ffi::c_void;
use std::fmt::Display;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use parking_lot::ReentrantMutex;

use crate::context::CONTEXT;
use crate::federate::Federate;
use crate::federation::Federation;
use crate::partition::Partition;

/// The error for files of two builds in one output folder.
pub const MISMATCH: &str =
    "this program's code and its `lib/program.bin` come from different builds; build again";

#[derive(Default)]
pub(crate) struct Failure {
    has_happened: AtomicBool,
    /// A second failure waits until the first has been shown, which may end the process.
    reporting: ReentrantMutex<()>,
}

thread_local! {
    static IS_FORGIVEN: Cell<bool> = const { Cell::new(false) };
}

// Defined in `escape.c`.
unsafe extern "C" {
    fn lfc_call_with_escape(
        call: unsafe extern "C" fn(*mut c_void),
        data: *mut c_void,
        innermost: *mut *mut c_void,
    ) -> bool;
    fn lfc_escape(innermost: *mut c_void) -> !;
}

impl Federate {
    #[inline(always)]
    pub(crate) fn has_failed(&self) -> bool {
        self.failure.has_happened.load(Relaxed)
    }

    /// Whether its process lives on after its failure, so that calls into it need [`contain`].
    pub(crate) fn outlives_failure(&self) -> bool {
        !self.process.embedder.exits() || self.fails_alone()
    }

    /// Those of one process that are restarted come back together.
    fn fails_alone(&self) -> bool {
        self.process.federates().len() > 1 && self.plan.returns(self.id).restart.is_none()
    }

    /// Only the first failure counts. The caller may hold any lock.
    #[cold]
    pub(crate) fn fail(&'static self, message: impl Display) {
        if IS_FORGIVEN.get() {
            return;
        }
        if self.process.federates().len() == 1 || !self.has_started.load(SeqCst) {
            return self.fail_totally(message);
        }
        let name = &self.plan.program.federates[self.id].name;
        let message = format!("federate `{name}` fails: {message}");
        if !self.fails_alone() {
            self.fail_totally(message);
        } else if self.report_failure(message, || {}) {
            self.spawn("lf-loss", move || self.leave_run());
        }
    }

    /// For a failure after which nothing in the process can go on.
    #[cold]
    pub(crate) fn fail_totally(&'static self, message: impl Display) {
        let is_first = self.report_failure(message, || self.process.embedder.note_total_failure());
        self.process.abandon();
        if is_first && self.has_started.load(SeqCst) {
            self.spawn("lf-loss", move || self.leave_run());
        }
    }

    /// Returns whether it is the first.
    fn report_failure(&self, message: impl Display, then: impl FnOnce()) -> bool {
        let _reporting = self.failure.reporting.lock();
        // The drivers may end once they see it, and the process must not end first.
        let is_first = !self.has_failed();
        if is_first {
            self.process.note_failure();
            self.failure.has_happened.store(true, SeqCst);
            self.process.scheduling.iter().for_each(|it| it.dismiss(self.id));
            self.partitions().iter().for_each(Partition::knock);
            self.process.report(message);
            self.salvage();
        }
        then();
        is_first
    }

    /// It has a thread of its own, since the driver may be stuck in the reaction that went wrong.
    fn leave_run(&'static self) {
        self.partitions().iter().for_each(|partition| partition.abandon());
        self.federations().for_each(Federation::abandon);
        self.process.router.lose(self);
        self.observation.finish();
        self.process.note_end(self);
    }
}

/// Calls a module's code so that `leave` comes back here, and then gives `None`. `call` itself must
/// hold nothing that needs dropping.
#[inline(never)]
pub fn contain<T, F: FnOnce() -> T>(call: F) -> Option<T> {
    unsafe extern "C" fn run<T, F: FnOnce() -> T>(data: *mut c_void) {
        // SAFETY: it is the pair below, which outlives this call.
        let (call, result) = unsafe { &*data.cast::<(Cell<Option<F>>, Cell<Option<T>>)>() };
        result.set(call.take().map(|call| call()));
    }
    let pair = (Cell::new(Some(call)), Cell::new(None));
    CONTEXT.with(|context| {
        let (outer, data) = (context.escape.get(), std::ptr::from_ref(&pair).cast_mut().cast());
        // SAFETY: `run` takes this pair, and the escape is forgotten as soon as its call is over.
        unsafe { lfc_call_with_escape(run::<T, F>, data, context.escape.as_ptr()) };
        context.escape.set(outer);
    });
    pair.1.into_inner()
}

/// The same, if the calling thread's federate needs that.
#[inline(always)]
pub(crate) fn contain_if_needed<T>(call: impl FnOnce() -> T) -> Option<T> {
    match CONTEXT.with(|context| context.outlives_failure.get()) {
        true => contain(call),
        false => Some(call()),
    }
}

/// For calls of a type's functions that the run does not need, so that their failure is not the run's.
pub(crate) fn forgiving<T>(calls: impl FnOnce() -> T) -> T {
    CONTEXT.with(|context| {
        let outer = (IS_FORGIVEN.replace(true), context.outlives_failure.replace(true));
        let result = calls();
        IS_FORGIVEN.set(outer.0);
        context.outlives_failure.set(outer.1);
        result
    })
}

/// After a failure that has been reported, for a caller that cannot be returned to.
pub(crate) fn leave() -> ! {
    let escape = CONTEXT.with(|context| context.escape.get());
    if !escape.is_null() {
        // SAFETY: its `contain` is still on this thread's stack. The frames above that are the
        // module's, which the header tells that it is left so.
        unsafe { lfc_escape(escape) }
    }
    loop {
        std::thread::park();
    }
}

/// Fails the calling thread's federate, where there is no way to return an error.
#[cold]
pub(crate) fn fail_here(message: &str) -> ! {
    match CONTEXT.with(|context| context.federate.get()) {
        Some(federate) => federate.fail(message),
        None => panic!("{message}"),
    }
    leave()
}

pub(crate) fn mismatch() -> ! {
    fail_here(MISMATCH)
}
