//! Runs the handlers of watchdogs that expire.

use lfc_program::WatchdogId;

use crate::context;
use crate::federate::Federate;
use crate::instances::Instance;
use crate::observation::as_handler;
use crate::partition::Partition;

/// The watchdogs of a partition.
pub(crate) fn of(partition: &Partition) -> impl Iterator<Item = WatchdogId> {
    let program = &partition.federate.plan.program;
    let all = WatchdogId::all(&program.watchdogs);
    all.filter(|(_, it)| program.partition_of(it.reactor) == partition.id).map(|(id, _)| id)
}

/// Whether its handler must run on an interpreter's thread, so that it has none of its own.
pub(crate) fn is_polled(federate: &Federate, id: WatchdogId) -> bool {
    let program = &federate.plan.program;
    let module = program.reactors[program.watchdogs[id].reactor].module;
    module.is_some_and(|module| program.modules[module].is_interpreted)
}

/// The body of a watchdog's own thread.
pub(crate) fn watch(partition: &'static Partition, id: WatchdogId) {
    context::enter(partition, |_| {});
    loop {
        let state = partition.lock_to_wait();
        if state.scheduler.has_ended() || partition.federate.has_failed() {
            return;
        }
        match state.scheduler.watchdog_expiry(id).map(|time| partition.federate.clock.until(time)) {
            Some(left) if left.is_zero() => {
                drop(state);
                expire_if_due(partition, id);
            }
            left => state.wait(&partition.watchdog_changed[id.index()], left),
        }
    }
}

pub(crate) fn expire_if_due(partition: &'static Partition, id: WatchdogId) {
    // A reaction that is running may yet stop the watchdog, so look only after it.
    let _exclusive = instance(partition.federate, id).exclude();
    let mut state = partition.lock();
    if state.scheduler.begin_expiry(id) {
        partition.observer.inspect(|observer| observer.note_expiry(id));
        drop(state);
        partition.observer.inspect(|observer| observer.save());
        run_handler(partition, id, false);
        partition.change(|scheduler| scheduler.end_expiry(id));
    }
}

/// Runs a handler where a recording or a journal has it. The caller keeps the reactor's reactions out.
pub(crate) fn repeat(partition: &Partition, id: WatchdogId) {
    let Some(observer) = partition.observer.filter(|observer| observer.keeps_journal()) else {
        return run_handler(partition, id, false);
    };
    observer.note_repeated_expiry(id);
    partition.lock().scheduler.repeat_expiry(id);
    run_handler(partition, id, true);
    partition.change(|scheduler| scheduler.end_expiry(id));
}

pub(crate) fn instance(federate: &Federate, id: WatchdogId) -> &Instance {
    federate.instances().get(federate.plan.program.watchdogs[id].reactor)
}

fn run_handler(partition: &Partition, id: WatchdogId, is_repeated: bool) {
    let (federate, instance) = (partition.federate, instance(partition.federate, id));
    let mut siblings = federate.plan.program.reactors[instance.id].watchdogs.iter();
    let index = siblings.position(|&other| other == id).expect("it is listed");
    if !federate.has_failed() {
        let _watched = partition.observer.map(|observer| observer.watch_code());
        let _code = partition.begin_code(is_repeated);
        as_handler(id, || instance.watchdog_expired(index));
    }
}
