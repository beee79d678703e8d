//! The functions of `lf_runtime.h`, which documents them and says what each asks of its caller.

mod creation;
mod reactions;
mod running;
mod tracing;

use lfc_abi::raw;

use crate::instances::Instance;

/// # Safety
/// `handle` is one that the runtime gave to generated code.
unsafe fn instance(handle: *const raw::Instance) -> &'static Instance {
    // SAFETY: those are instances, which live until the process ends.
    unsafe { &*handle.cast() }
}
