//! Runs a federate in slices, for an interpreter that has an event loop of its own.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Receiver, Sender, channel};

use lfc_program::WatchdogId;
use lfc_scheduler::Progress;

use crate::arena::Arena;
use crate::awaiting::Awaiting;
use crate::context::{as_federate, enter};
use crate::driver::Driver;
use crate::federate::Enclaves;
use crate::federate::Federate;
use crate::inspection::Charge;
use crate::observation::Observer;
use crate::partition::Partition;
use crate::realtime::{Duty, OnDuty};
use crate::{Module, watchdogs};

/// A federate whose first partition runs only inside [`Self::poll`], on the thread that made it.
pub struct Polled {
    partition: &'static Partition,
    driver: Driver,
    watchdogs: Vec<WatchdogId>,
    waiter: Waiter,
    has_begun: bool,
    awaiting: Option<Awaiting>,
    /// `None` once it has finished.
    enclaves: Option<Enclaves>,
    _on_duty: Option<OnDuty>,
    /// `None` if the thread runs other federates too.
    charge: Option<Charge>,
    _arena: Arc<Arena>,
}

/// When to poll again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Poll {
    /// As soon as others have had their turn.
    Runnable,
    /// When it calls `wake`.
    Waiting,
    /// Never: the federate has ended, or failed.
    Finished,
}

/// The thread that sleeps in the interpreter's place.
struct Waiter {
    requests: Sender<Option<i64>>,
    returns: Receiver<()>,
    is_out: bool,
    /// Whether the interpreter is to be woken when the sleep ends.
    is_awaited: Arc<AtomicBool>,
}

impl Waiter {
    fn new(partition: &'static Partition, wake: impl Fn() + Send + 'static) -> Self {
        let ((requests, sleeps), (returned, returns)) = (channel(), channel());
        let is_awaited = Arc::new(AtomicBool::new(false));
        let must_wake = is_awaited.clone();
        partition.federate.spawn_for(Duty::Work(partition.id), "lf-waiter", move || {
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

    /// A poll that nobody asked for finds it still asleep. Returns whether it was out.
    fn recall(&mut self, partition: &Partition) -> bool {
        if self.is_awaited.swap(false, SeqCst) {
            partition.change(|_| {});
        }
        std::mem::take(&mut self.is_out) && self.returns.recv().is_ok()
    }
}

impl Polled {
    pub(crate) fn start(
        federate: &'static Federate,
        module: Module,
        wake: impl Fn() + Send + 'static,
        arena: Arc<Arena>,
    ) -> Option<Self> {
        let enclaves = as_federate(federate, || federate.start(Some(module)))?;
        let partition = &federate.partitions()[0];
        let is_interpreted = |it: &&&Federate| federate.plan.program.is_interpreted(it.id);
        let has_thread = federate.process.federates().iter().filter(is_interpreted).count() == 1;
        Some(Self {
            partition,
            driver: Driver::new(partition),
            watchdogs: watchdogs::of(partition)
                .filter(|&id| watchdogs::is_polled(federate, id))
                .collect(),
            waiter: Waiter::new(partition, wake),
            has_begun: false,
            awaiting: None,
            enclaves: Some(enclaves),
            _on_duty: federate.take_up(Duty::Work(partition.id)),
            charge: has_thread.then(|| partition.probe.cpu.charge()),
            _arena: arena,
        })
    }

    /// Returns after about `budget` nanoseconds of real time, or when there is nothing to do.
    pub fn poll(&mut self, budget: i64) -> Poll {
        let partition = self.partition;
        let _charge = (self.charge.is_none() && self.driver.is_inspected)
            .then(|| partition.probe.cpu.charge());
        as_federate(partition.federate, || enter(partition, |_| self.work(budget)))
    }

    /// Whether this thread's calls are those of the reaction that awaits. Unset it before a poll.
    pub fn act_as_awaiting(&mut self, is_set: bool) {
        self.awaiting.iter_mut().for_each(if is_set { Awaiting::enter } else { Awaiting::leave });
    }

    /// The reaction that awaits is done, so the next poll goes on.
    pub fn end_awaiting(&mut self) {
        let (partition, awaiting) = (self.partition, self.awaiting.take());
        as_federate(partition.federate, || enter(partition, |_| awaiting.map(Awaiting::end)));
    }

    fn work(&mut self, budget: i64) -> Poll {
        let (partition, federate) = (self.partition, self.partition.federate);
        if self.awaiting.is_some() {
            return Poll::Waiting;
        }
        if !std::mem::replace(&mut self.has_begun, true) {
            self.driver.fill_held_inputs();
        }
        if self.waiter.recall(partition) {
            self.driver.end_sleep();
        }
        let end = federate.clock.uncorrected().saturating_add(budget);
        while self.enclaves.is_some() {
            if !self.watchdogs.is_empty() && partition.lock().scheduler.has_due_watchdog() {
                self.watchdogs.iter().for_each(|&id| watchdogs::expire_if_due(partition, id));
            }
            match self.driver.work(true) {
                Progress::Run(_)
                | Progress::Encode(_)
                | Progress::Decode
                | Progress::Look
                | Progress::Again
                | Progress::Checkpoint
                | Progress::Restore => {}
                Progress::Wait(until) => {
                    let expiry = |&id| partition.lock().scheduler.watchdog_expiry(id);
                    let until = self.watchdogs.iter().map(expiry).chain([until]).flatten().min();
                    if !self.driver.poll_briefly(until) {
                        self.waiter.send_out(until);
                        return Poll::Waiting;
                    }
                }
                Progress::Finished => break,
            }
            self.awaiting = Awaiting::take();
            if self.awaiting.is_some() {
                return Poll::Waiting;
            }
            let must_yield = partition.observer.is_some_and(Observer::awaits_live_events);
            if must_yield || federate.clock.uncorrected() >= end {
                return Poll::Runnable;
            }
        }
        self.enclaves.take().into_iter().for_each(|enclaves| federate.finish(enclaves));
        Poll::Finished
    }
}
