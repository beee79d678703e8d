//! Runs a partition in slices, for a host that has an event loop of its own.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Receiver, Sender, channel};

use lfc_abi::raw;
use lfc_program::WatchdogId;
use lfc_scheduler::Progress;

use crate::clock::CLOCK;
use crate::driver::Driver;
use crate::failure::spawn;
use crate::observation::Observer;
use crate::partition::Partition;
use crate::{process, watchdogs};

pub struct Polled {
    partition: &'static Partition,
    driver: Driver,
    watchdogs: Vec<WatchdogId>,
    waiter: Waiter,
    status: Option<i32>,
}

/// The thread that sleeps in the host's place.
struct Waiter {
    requests: Sender<Option<i64>>,
    returns: Receiver<()>,
    is_out: bool,
    /// Whether the host is to be woken when the sleep ends.
    is_awaited: Arc<AtomicBool>,
}

impl Waiter {
    fn new(partition: &'static Partition, wake: impl Fn() + Send + 'static) -> Self {
        let ((requests, sleeps), (returned, returns)) = (channel(), channel());
        let is_awaited = Arc::new(AtomicBool::new(false));
        let must_wake = is_awaited.clone();
        spawn("lf-waiter", move || {
            for until in sleeps {
                partition.sleep(until);
                let must_wake = must_wake.swap(false, SeqCst);
                returned.send(()).ok();
                if must_wake {
                    wake();
                }
            }
        });
        Self { requests, returns, is_out: false, is_awaited }
    }

    fn send_out(&mut self, until: Option<i64>) {
        self.is_out = true;
        self.is_awaited.store(true, SeqCst);
        self.requests.send(until).ok();
    }

    /// A poll that nobody asked for finds it still asleep.
    fn recall(&mut self, partition: &Partition) {
        if self.is_awaited.swap(false, SeqCst) {
            partition.change(|_| {});
        }
        if std::mem::take(&mut self.is_out) {
            self.returns.recv().ok();
        }
    }
}

impl Polled {
    pub fn new(partition: &'static Partition, wake: impl Fn() + Send + 'static) -> Self {
        let (driver, watchdogs) = (Driver::new(partition), watchdogs::of(partition).collect());
        Self { partition, driver, watchdogs, waiter: Waiter::new(partition, wake), status: None }
    }

    pub fn poll(&mut self, budget: i64) -> i32 {
        self.waiter.recall(self.partition);
        let end = CLOCK.elapsed().saturating_add(budget);
        while self.status.is_none() {
            self.watchdogs.iter().for_each(|&id| watchdogs::expire_if_due(self.partition, id));
            match self.driver.work(|| false) {
                Progress::Run(_) | Progress::Again => {}
                Progress::Wait(until) => {
                    let expiry = |&id| self.partition.lock().scheduler.watchdog_expiry(id);
                    let until = self.watchdogs.iter().map(expiry).chain([until]).flatten().min();
                    if !self.driver.poll_briefly(until) {
                        self.waiter.send_out(until);
                        return raw::WAITING;
                    }
                }
                Progress::Finished => self.status = Some(process::get().finish()),
            }
            let must_yield = self.partition.observer.is_some_and(Observer::awaits_live_events);
            if self.status.is_none() && (must_yield || CLOCK.elapsed() >= end) {
                return raw::RUNNABLE;
            }
        }
        self.status.unwrap_or_default()
    }
}
