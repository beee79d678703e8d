//! A memory fence that one thread makes all of its process's threads pass.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use rustix::thread::{MembarrierCommand, membarrier};

static IS_REGISTERED: AtomicBool = AtomicBool::new(false);

/// For a `main`, before it starts a thread: after that, the kernel takes milliseconds over it.
pub fn register_for_heavy_fences() {
    IS_REGISTERED.store(membarrier(MembarrierCommand::RegisterPrivateExpedited).is_ok(), Release);
}

/// Whether the process has registered, and the kernel has agreed.
pub fn has_heavy_fence() -> bool {
    IS_REGISTERED.load(Acquire)
}

/// Call it only if [`has_heavy_fence`].
pub fn heavy_fence() {
    // The kernel may be short of memory for a moment.
    while let Err(error) = membarrier(MembarrierCommand::PrivateExpedited) {
        assert!(error == rustix::io::Errno::NOMEM, "the kernel refuses a fence: {error}");
    }
}
