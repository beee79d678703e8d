//! A lock that costs one thread, its owner, no atomic instruction while no other wants it.
//!
//! The owner says that it is inside, and then looks whether the bias still holds. A guest ends the
//! bias, and then looks whether the owner is inside. Each needs a fence between the two steps, and
//! the guest pays for both, with a barrier that the kernel runs on all of the process's threads.
//! From then on everyone takes a mutex, until the owner has been alone for long again.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use crate::sync::{
    AtomicBool, AtomicUsize, Condvar, LOCKS_BEFORE_BIAS, Mutex, MutexGuard, UnsafeCell,
    has_heavy_fence, heavy_fence, light_fence, pause,
};

/// Its address tells threads apart, since no two can borrow it at once.
pub(crate) struct Thread(#[allow(dead_code)] Cell<u8>);

pub(crate) struct BiasedLock<T> {
    /// The owner's address, or 0 while it is inside without the mutex.
    vacant_for: AtomicUsize,
    /// Whether the owner may go in without the mutex.
    is_open: AtomicBool,
    mutex: Mutex<Bias>,
    value: UnsafeCell<T>,
}

#[derive(Default)]
struct Bias {
    owner: Option<usize>,
    /// Whether the owner may be inside.
    holds: bool,
    /// How often the owner has locked since anyone else did.
    streak: u32,
}

pub(crate) struct Guard<'a, T> {
    lock: &'a BiasedLock<T>,
    entry: Entry<'a>,
}

enum Entry<'a> {
    Bias(usize),
    Mutex(MutexGuard<'a, Bias>),
}

// SAFETY: only a guard reaches the value, and there is one at a time.
unsafe impl<T: Send> Sync for BiasedLock<T> {}

impl Thread {
    pub(crate) const fn new() -> Self {
        Self(Cell::new(0))
    }

    #[inline(always)]
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl<T> BiasedLock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self {
            vacant_for: AtomicUsize::new(0),
            is_open: AtomicBool::new(false),
            mutex: Mutex::new(Bias::default()),
            value: UnsafeCell::new(value),
        }
    }

    /// The first thread to call it is the owner for good. With no barrier to be had, nobody is.
    pub(crate) fn claim(&self, thread: &Thread) {
        let mut bias = self.mutex.lock();
        if bias.owner.is_none() && has_heavy_fence() {
            bias.owner = Some(thread.address());
            self.vacant_for.store(thread.address(), Relaxed);
        }
    }

    #[inline(always)]
    pub(crate) fn lock(&self, thread: &Thread) -> Guard<'_, T> {
        match self.lock_by_bias(thread) {
            Some(guard) => guard,
            None => self.lock_slowly(thread),
        }
    }

    #[inline(always)]
    pub(crate) fn lock_by_bias(&self, thread: &Thread) -> Option<Guard<'_, T>> {
        if self.vacant_for.load(Relaxed) != thread.address() {
            return None;
        }
        self.vacant_for.store(0, Relaxed);
        let guard = Guard { lock: self, entry: Entry::Bias(thread.address()) };
        light_fence();
        self.is_open.load(Relaxed).then_some(guard)
    }

    #[inline(never)]
    fn lock_slowly(&self, thread: &Thread) -> Guard<'_, T> {
        let guard = self.enter(thread, self.mutex.lock(), None);
        guard.expect("there is no time limit")
    }

    #[inline(always)]
    pub(crate) fn try_lock_for(&self, thread: &Thread, time: Duration) -> Option<Guard<'_, T>> {
        match self.lock_by_bias(thread) {
            None => self.try_lock_slowly(thread, time),
            guard => guard,
        }
    }

    #[inline(never)]
    fn try_lock_slowly(&self, thread: &Thread, time: Duration) -> Option<Guard<'_, T>> {
        self.enter(thread, self.mutex.try_lock_for(time)?, Some(time))
    }

    /// For a thread that is about to sleep. It ends the bias, so that guests need no barrier.
    pub(crate) fn lock_to_wait(&self, thread: &Thread) -> Guard<'_, T> {
        let mut bias = self.mutex.lock();
        bias.streak = 0;
        self.enter(thread, bias, None).expect("there is no time limit")
    }

    #[inline(always)]
    fn enter<'a>(
        &'a self,
        thread: &Thread,
        mut bias: MutexGuard<'a, Bias>,
        limit: Option<Duration>,
    ) -> Option<Guard<'a, T>> {
        let is_owner = bias.owner == Some(thread.address());
        if bias.holds {
            std::hint::cold_path();
            self.is_open.store(false, Relaxed);
            if !is_owner {
                heavy_fence();
            }
            let (start, mut pauses) = (Instant::now(), 0..);
            while self.vacant_for.load(Acquire) == 0 {
                assert!(!is_owner, "the thread holds this lock already");
                if limit.is_some_and(|limit| start.elapsed() >= limit) {
                    return None;
                }
                pause(pauses.next().unwrap_or(u32::MAX));
            }
            (bias.holds, bias.streak) = (false, 0);
        }
        bias.streak = if is_owner { bias.streak + 1 } else { 0 };
        if bias.streak < LOCKS_BEFORE_BIAS {
            return Some(Guard { lock: self, entry: Entry::Mutex(bias) });
        }
        bias.holds = true;
        self.is_open.store(true, Relaxed);
        self.vacant_for.store(0, Relaxed);
        Some(Guard { lock: self, entry: Entry::Bias(thread.address()) })
    }
}

impl<T> Guard<'_, T> {
    /// Unlocks, and sleeps until a notification. The guard is from [`BiasedLock::lock_to_wait`].
    pub(crate) fn wait(mut self, condition: &Condvar, limit: Option<Duration>) {
        let Entry::Mutex(bias) = &mut self.entry else { unreachable!("it ends the bias") };
        match limit {
            Some(limit) => _ = condition.wait_for(bias, limit),
            None => condition.wait(bias),
        }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Entry::Bias(owner) = self.entry {
            self.lock.vacant_for.store(owner, Release);
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: this is the only guard.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only guard.
        unsafe { &mut *self.lock.value.get() }
    }
}
