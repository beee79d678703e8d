//! What [`crate::biased_lock`] is made of. Its test has loom's in their place.

pub(crate) use std::cell::UnsafeCell;
pub(crate) use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::atomic::{Ordering, compiler_fence};
use std::time::Duration;

pub(crate) use lfc_transport::system::{has_heavy_fence, heavy_fence};
pub(crate) use parking_lot::{Condvar, Mutex, MutexGuard};

/// The mutex costs about as much over this many as the barrier that may follow them.
pub(crate) const LOCKS_BEFORE_BIAS: u32 = 2000;

/// With a [`heavy_fence`] on another thread, it acts as a full fence.
#[inline(always)]
pub(crate) fn light_fence() {
    compiler_fence(Ordering::SeqCst);
}

/// The owner is seldom inside for long, unless it needs this core.
pub(crate) fn pause(earlier_pauses: u32) {
    match earlier_pauses {
        ..200 => std::hint::spin_loop(),
        _ => std::thread::sleep(Duration::from_micros(50)),
    }
}
