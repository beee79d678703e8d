//! Runs a partition in slices, for a host that has an event loop of its own.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Sender, channel};

use lfc_abi::raw;
use lfc_program::WatchdogId;
use lfc_scheduler::Progress;

use crate::clock::CLOCK;
use crate::failure::spawn;
use crate::partition::{Driver, Partition};
use crate::{process, watchdogs};

pub struct Polled {
    partition: &'static Partition,
    driver: Driver,
    watchdogs: Vec<WatchdogId>,
    /// To the thread that waits in the host's place.
    waits: Sender<Option<i64>>,
    open_waits: Arc<AtomicUsize>,
    status: Option<i32>,
}

impl Polled {
    pub fn new(partition: &'static Partition, wake: impl Fn() + Send + 'static) -> Self {
        let (waits, requests) = channel();
        let open_waits = Arc::new(AtomicUsize::new(0));
        let open = open_waits.clone();
        spawn("lf-waiter", move || {
            for until in requests {
                partition.wait(until);
                if open.fetch_sub(1, SeqCst) == 1 {
                    wake();
                }
            }
        });
        let (driver, watchdogs) = (Driver::new(partition), watchdogs::of(partition).collect());
        Self { partition, driver, watchdogs, waits, open_waits, status: None }
    }

    pub fn poll(&mut self, budget: i64) -> i32 {
        let end = CLOCK.elapsed().saturating_add(budget);
        while self.status.is_none() {
            self.watchdogs.iter().for_each(|&id| watchdogs::expire_if_due(self.partition, id));
            match self.driver.step() {
                Progress::Run if CLOCK.elapsed() < end => {}
                Progress::Run => return raw::RUNNABLE,
                Progress::Wait(until) => {
                    let expiry = |&id| self.partition.lock().scheduler.watchdog_expiry(id);
                    let until = self.watchdogs.iter().map(expiry).chain([until]).flatten().min();
                    // A poll that nobody asked for finds the waiter at an earlier wait: end that.
                    if self.open_waits.fetch_add(1, SeqCst) > 0 {
                        self.partition.change(|_| {});
                    }
                    self.waits.send(until).ok();
                    return raw::WAITING;
                }
                Progress::Finished => self.status = Some(process::get().finish()),
            }
        }
        self.status.unwrap_or_default()
    }
}
