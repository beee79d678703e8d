//! Runs the handlers of watchdogs that expire.

use lfc_program::WatchdogId;

use crate::clock::CLOCK;
use crate::partition::Partition;
use crate::{driver, process};

/// The watchdogs of a partition.
pub fn of(partition: &Partition) -> impl Iterator<Item = WatchdogId> {
    let program = &process::get().plan.program;
    let all = WatchdogId::all(&program.watchdogs);
    all.filter(|(_, it)| program.partition_of(it.reactor) == partition.id).map(|(id, _)| id)
}

/// The body of a watchdog's own thread.
pub fn watch(partition: &'static Partition, id: WatchdogId) -> ! {
    driver::enter(partition, |_| {});
    loop {
        let mut state = partition.lock();
        match state.scheduler.watchdog_expiry(id).map(|time| CLOCK.until(time)) {
            None => partition.watchdogs_changed.wait(&mut state),
            Some(left) if left.is_zero() => {
                drop(state);
                expire_if_due(partition, id);
            }
            Some(left) => drop(partition.watchdogs_changed.wait_for(&mut state, left)),
        }
    }
}

pub fn expire_if_due(partition: &Partition, id: WatchdogId) {
    let process = process::get();
    let reactor = process.plan.program.watchdogs[id].reactor;
    let instance = process.instances.get(reactor);
    // A reaction that is running may yet stop the watchdog, so look only after it.
    let _exclusive = instance.exclude();
    if partition.lock().scheduler.begin_expiry(id) {
        let mut siblings = process.plan.program.reactors[reactor].watchdogs.iter();
        instance.watchdog_expired(siblings.position(|&other| other == id).expect("it is listed"));
        partition.change(|scheduler| scheduler.end_expiry(id));
    }
}
