//! The biased lock's own source under loom, which tries every order of events that the memory model
//! allows. It fails if two threads are inside at once, or if one misses what another wrote.

#[allow(dead_code, unsafe_code)]
#[path = "../src/biased_lock.rs"]
mod biased_lock;

mod sync {
    pub(crate) use std::cell::UnsafeCell;
    use std::sync::atomic::Ordering::SeqCst;
    use std::time::Duration;

    pub(crate) use loom::sync::MutexGuard;
    use loom::sync::atomic::fence;
    pub(crate) use loom::sync::atomic::{AtomicBool, AtomicUsize};

    pub(crate) const LOCKS_BEFORE_BIAS: u32 = 1;

    pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

    impl<T> Mutex<T> {
        pub(crate) fn new(value: T) -> Self {
            Self(loom::sync::Mutex::new(value))
        }

        pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
            self.0.lock().unwrap()
        }

        pub(crate) fn try_lock_for(&self, _: Duration) -> Option<MutexGuard<'_, T>> {
            Some(self.lock())
        }
    }

    /// Nothing here waits for one.
    pub(crate) enum Condvar {}

    impl Condvar {
        pub(crate) fn wait<T>(&self, _: T) {
            match *self {}
        }

        pub(crate) fn wait_for<T>(&self, _: T, _: Duration) -> bool {
            match *self {}
        }
    }

    pub(crate) fn has_heavy_fence() -> bool {
        true
    }

    /// Together, these two are what the kernel promises.
    pub(crate) fn heavy_fence() {
        fence(SeqCst);
    }

    pub(crate) fn light_fence() {
        fence(SeqCst);
    }

    pub(crate) fn pause(_: u32) {
        loom::thread::yield_now();
    }
}

use std::rc::Rc;
use std::time::Duration;

use biased_lock::{BiasedLock, Guard, Thread};
use loom::cell::Cell;

type Counter = BiasedLock<Cell<u32>>;

fn add(guard: Guard<Cell<u32>>) -> u32 {
    guard.set(guard.get() + 1);
    1
}

/// The owner adds to the counter three times, while each guest says how often it has.
fn check(guests: &'static [fn(&Counter, &Thread) -> u32]) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(if guests.len() > 1 { 2 } else { 5 });
    model.check(move || {
        let (counter, owner) = (Rc::new(Counter::new(Cell::new(0))), Thread::new());
        counter.claim(&owner);
        add(counter.lock(&owner));
        assert!(counter.lock_by_bias(&owner).is_some());
        let start = |guest: &'static fn(&Counter, &Thread) -> u32| {
            let counter = counter.clone();
            loom::thread::spawn(move || guest(&counter, &Thread::new()))
        };
        let guests: Vec<_> = guests.iter().map(start).collect();
        add(counter.lock(&owner));
        add(counter.lock(&owner));
        let added: u32 = guests.into_iter().map(|guest| guest.join().unwrap()).sum();
        assert_eq!(counter.lock(&owner).get(), 3 + added);
    });
}

#[test]
fn a_guest_and_the_owner_take_turns() {
    check(&[|counter, guest| add(counter.lock(guest)) + add(counter.lock_to_wait(guest))]);
}

#[test]
fn a_guest_that_gives_up_leaves_the_lock_whole_for_the_next() {
    check(&[
        |counter, guest| counter.try_lock_for(guest, Duration::ZERO).map_or(0, add),
        |counter, guest| add(counter.lock(guest)),
    ]);
}
