//! What reactions can ask about the inputs and actions that have `@keep`.

use lfc_abi::raw;
use lfc_program::SignalId;
use lfc_program::units::FOREVER;
use lfc_scheduler::{Fault, Kept};

use super::failing::fail_in_own_job;
use super::queries::lfrt_physical_time;
use crate::partition::Partition;
use crate::slots::Slot;

/// `None` for a slot that a target has made for itself, and before the start.
///
/// # Safety
/// `slot` is one.
unsafe fn find(slot: *const raw::Slot) -> Option<(&'static Partition, SignalId)> {
    // SAFETY: the caller vouches for it, and one that has an owner is the runtime's.
    let slot = unsafe { (!(*slot).owner.is_null()).then(|| Slot::from_raw(slot)) }?;
    let (federate, signal) = (slot.federate(), slot.signal());
    Some((federate.partition(federate.plan.wiring.signals[signal].partition)?, signal))
}

fn latest_or_fail((partition, signal): (&'static Partition, SignalId)) -> Option<Kept> {
    let latest = partition.lock().scheduler.latest(signal);
    latest.unwrap_or_else(|Fault(cause)| {
        let name = partition.federate.plan.signal_path(signal);
        fail_in_own_job(partition.federate, &format!("`{name}`: {cause}"));
        None
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_skipped(slot: *const raw::Slot) -> u64 {
    // SAFETY: the header asks for a slot.
    let found = unsafe { find(slot) };
    let latest = found.and_then(|(it, signal)| it.lock().scheduler.latest(signal).ok()?);
    latest.map_or(0, |kept| kept.skipped)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_has_latest(slot: *const raw::Slot) -> bool {
    // SAFETY: the header asks for a slot.
    unsafe { find(slot) }.and_then(latest_or_fail).is_some()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_age(slot: *const raw::Slot) -> i64 {
    // SAFETY: the header asks for a slot.
    let Some(found @ (Partition { federate, current, .. }, _)) = (unsafe { find(slot) }) else {
        return FOREVER;
    };
    // By way of a reading that is recorded.
    let now = || lfrt_physical_time(Some(federate)) - federate.clock.shown_start();
    latest_or_fail(found).map_or(FOREVER, |kept| current.age(federate.plan, kept.sent, now))
}
