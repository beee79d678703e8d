//! What a partition's threads and its viewers share, outside the scheduler's lock.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use parking_lot::Mutex;

use super::cpu::CpuAccount;
use super::tap::Tap;

#[derive(Default)]
pub(crate) struct Probe {
    pub cpu: CpuAccount,
    pub(super) missed_deadlines: AtomicU64,
    pub(super) restarts: AtomicU32,
    has_ended: AtomicBool,
    wishes: Mutex<Wishes>,
    has_new_wishes: AtomicBool,
}

/// Those of all viewers together.
#[derive(Clone, Default)]
pub(crate) struct Wishes {
    pub(super) taps: Vec<Arc<Tap>>,
    /// How many ask for reports.
    pub(super) reporters: usize,
}

impl Probe {
    /// The driver sees the change after a knock.
    pub(super) fn change_wishes(&self, change: impl FnOnce(&mut Wishes)) {
        change(&mut self.wishes.lock());
        self.has_new_wishes.store(true, Release);
    }

    pub(crate) fn take_new_wishes(&self) -> Option<Wishes> {
        self.has_new_wishes.swap(false, Acquire).then(|| self.wishes.lock().clone())
    }

    #[cold]
    pub(crate) fn note_missed_deadline(&self) {
        self.missed_deadlines.fetch_add(1, Relaxed);
    }

    pub(crate) fn note_restarts(&self, restarts: u32) {
        self.restarts.store(restarts, Relaxed);
    }

    /// The taps have had their last values.
    pub(crate) fn note_end(&self) {
        self.has_ended.store(true, Release);
    }

    pub(super) fn has_ended(&self) -> bool {
        self.has_ended.load(Acquire)
    }
}
