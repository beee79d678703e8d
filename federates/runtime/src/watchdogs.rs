//! Runs the handlers of watchdogs that expire.

use lfc_program::WatchdogId;

use crate::clock::CLOCK;
use crate::instances::Instance;
use crate::observation::as_handler;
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
    // A reaction that is running may yet stop the watchdog, so look only after it.
    let _exclusive = instance(id).exclude();
    let mut state = partition.lock();
    if state.scheduler.begin_expiry(id) {
        partition.observer.inspect(|observer| observer.note_expiry(id));
        drop(state);
        run_handler(id);
        partition.change(|scheduler| scheduler.end_expiry(id));
    }
}

pub fn instance(id: WatchdogId) -> &'static Instance {
    let process = process::get();
    process.instances.get(process.plan.program.watchdogs[id].reactor)
}

/// The caller keeps the reactor's reactions out.
pub fn run_handler(id: WatchdogId) {
    let instance = instance(id);
    let mut siblings = process::get().plan.program.reactors[instance.id].watchdogs.iter();
    let index = siblings.position(|&other| other == id).expect("it is listed");
    as_handler(id, || instance.watchdog_expired(index));
}
