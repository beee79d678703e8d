//! What reactions, and the threads that they start, call.

use std::ffi::{CStr, c_char, c_void};

use lfc_abi::raw;
use lfc_program::{PartitionId, Reactor, SignalId};
use lfc_scheduler::{Body, Caller};

use super::{meant, own_job, own_partition, running};
use crate::context::{self, CONTEXT, Context};
use crate::deferred::{self, when_unlocked};
use crate::failure::mismatch;
use crate::federate::Federate;
use crate::instances::{Instance, is_in_handler};
use crate::partition::Partition;
use crate::slots::{Slot, Value};

fn partition(federate: &'static Federate, id: PartitionId) -> Option<&'static Partition> {
    running(federate, federate.partition(id))
}

fn running_partition(federate: Option<&'static Federate>) -> Option<&'static Partition> {
    running(meant(federate)?, own_partition(federate))
}

fn reactor(instance: &Instance) -> Option<(&'static Reactor, &'static Partition)> {
    let program = &instance.federate.plan.program;
    let partition = partition(instance.federate, program.partition_of(instance.id))?;
    Some((&program.reactors[instance.id], partition))
}

fn item<T: Copy>(list: &[T], index: u32) -> T {
    *list.get(index as usize).unwrap_or_else(|| mismatch())
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_timer_is_present(instance: &Instance, timer: u32) -> bool {
    let Some((_, partition)) = reactor(instance) else { return false };
    partition.lock().scheduler.is_present(item(&instance.timers, timer))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_schedule(
    action: *const raw::Slot,
    extra_delay: i64,
    value: *const c_void,
    length: usize,
    token: *mut raw::Token,
) -> bool {
    // SAFETY: generated code has its slots from `lfrt_slots`, and they last as long as the run.
    let slot = unsafe { Slot::from_raw(action) };
    if value.is_null() && token.is_null() {
        return schedule(slot, extra_delay, None);
    }
    // SAFETY: the header asks for null or bytes of the action's type, and null or a live token.
    unsafe { schedule_value(slot, extra_delay, value.cast(), length, token) }
}

/// # Safety
/// As for [`Value::new`].
#[inline(never)]
unsafe fn schedule_value(
    slot: Slot,
    extra_delay: i64,
    bytes: *const u8,
    length: usize,
    token: *mut raw::Token,
) -> bool {
    // SAFETY: the caller vouches for both.
    schedule(slot, extra_delay, Some(unsafe { Value::new(slot.ty(), bytes, length, token) }))
}

#[inline(always)]
fn schedule(slot: Slot, extra_delay: i64, mut value: Option<Value>) -> bool {
    context::with(
        #[inline(always)]
        |context| {
            if let Some(own) = partition_of_job(context, slot)
                && let Some(mut state) = own.lock_by_bias(context)
                && let Some(is_kept) =
                    state.scheduler.schedule_plainly(slot.signal(), extra_delay, || value.take())
            {
                return is_kept;
            }
            schedule_in_full(context, slot, extra_delay, value.take())
        },
    )
}

/// If the thread is running a reaction of the action's federate.
#[inline(always)]
fn partition_of_job(context: &Context, action: Slot) -> Option<&'static Partition> {
    context.reaction.get()?;
    context.partition.get().filter(|own| std::ptr::eq(own.federate, action.federate()))
}

#[inline(never)]
fn schedule_in_full(context: &Context, slot: Slot, extra_delay: i64, value: Option<Value>) -> bool {
    let (federate, signal) = (slot.federate(), slot.signal());
    if let Some(own) = partition_of_job(context, slot) {
        // Its driver is waiting for this job, so it needs no waking.
        let mut state = own.lock_from(context);
        if state.scheduler.has_action(signal) {
            let is_kept = state.scheduler.schedule(signal, extra_delay, value, Caller::Reaction);
            drop(state);
            context.deferred.run();
            return is_kept;
        }
    }
    when_unlocked(move || schedule_from_outside(federate, signal, extra_delay, value))
        .unwrap_or(true)
}

#[inline(never)]
fn schedule_from_outside(
    federate: &'static Federate,
    signal: SignalId,
    extra_delay: i64,
    value: Option<Value>,
) -> bool {
    let partition = partition(federate, federate.plan.wiring.signals[signal].partition);
    let caller = if is_in_handler(federate) { Caller::Handler } else { Caller::Other };
    let is_kept = partition.filter(|_| !federate.has_failed()).is_some_and(|partition| {
        // The runtime's own threads are what empties the queue.
        if CONTEXT.with(|context| context.partition.get().is_none()) {
            partition.await_room(signal);
        }
        partition.change(|scheduler| {
            if !scheduler.has_action(signal) {
                federate.fail("only an action can be scheduled");
                return false;
            }
            scheduler.schedule(signal, extra_delay, value, caller)
        })
    });
    deferred::run();
    is_kept
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_request_stop(federate: Option<&'static Federate>, delay: i64) {
    let Some(partition) = running_partition(federate) else { return };
    let job = own_job().filter(|(own, _)| std::ptr::eq(*own, partition));
    let caller = job.map(|(_, job)| job.reaction);
    when_unlocked(move || {
        partition.check(partition.change(|scheduler| scheduler.request_stop(delay, caller)));
        partition.flush();
        deferred::run();
    });
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_leave(federate: Option<&'static Federate>) {
    let Some(Partition { federate, .. }) = running_partition(federate) else { return };
    // Its enclaves then end at one tag.
    if federate.plan.program.federates.len() == 1 {
        return lfrt_request_stop(Some(federate), 0);
    }
    let job = own_job();
    when_unlocked(move || {
        for partition in federate.partitions() {
            let job = job.filter(|(own, _)| std::ptr::eq(*own, partition));
            let caller = job.map(|(_, job)| job.reaction);
            partition.check(partition.change(|scheduler| scheduler.leave(caller)));
            partition.flush();
        }
        deferred::run();
    });
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_keep_alive(federate: Option<&'static Federate>, change: i32) {
    meant(federate).map(|federate| when_unlocked(move || federate.keep_alive(change)));
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_set_mode(instance: &Instance, mode: u32, history: bool) {
    let Some((reactor, partition)) = reactor(instance) else { return };
    partition.change(|scheduler| scheduler.set_mode(item(&reactor.modes, mode), history));
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_watchdog_start(instance: &Instance, watchdog: u32, extra: i64) {
    let Some((reactor, partition)) = reactor(instance) else { return };
    let id = item(&reactor.watchdogs, watchdog);
    partition.change(|it| it.start_watchdog(id, extra));
    partition.watchdog_changed[id.index()].notify_one();
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_watchdog_stop(instance: &Instance, watchdog: u32) {
    let Some((reactor, partition)) = reactor(instance) else { return };
    partition.change(|scheduler| scheduler.stop_watchdog(item(&reactor.watchdogs, watchdog)));
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_begin_awaiting() {
    crate::awaiting::note_await();
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_check_deadline(invoke_handler: bool) -> bool {
    let Some((partition, job)) = own_job().filter(|(_, job)| job.deadline >= 0) else {
        return false;
    };
    let is_overdue =
        if invoke_handler { partition.misses_deadline(job) } else { partition.is_overdue(job) };
    if is_overdue && invoke_handler {
        partition.calls[job.reaction.index()].react(Body::DeadlineHandler);
    }
    is_overdue
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_update_deadline(deadline: i64) {
    let job = own_job().filter(|(it, _)| !it.federate.plan.options.settings.ignores_deadlines);
    let Some((partition, job)) = job else { return };
    CONTEXT.with(|context| context.deadline.set(deadline));
    // Plain jobs would keep it.
    partition.knock();
    partition.lock().scheduler.set_deadline(job.reaction, deadline);
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_maxwait(federate: Option<&'static Federate>) -> i64 {
    running_partition(federate).map_or(0, |partition| partition.lock().scheduler.maxwait())
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_set_maxwait(federate: Option<&'static Federate>, maxwait: i64) {
    running_partition(federate).inspect(|it| it.change(|scheduler| scheduler.set_maxwait(maxwait)));
}

/// # Safety
/// `name` is null or a C string.
unsafe fn trace(federate: Option<&'static Federate>, name: *const c_char, value: Option<i64>) {
    let observer = own_partition(federate).and_then(|partition| partition.observer);
    if let Some(observer) = observer.filter(|_| !name.is_null()) {
        // SAFETY: the caller vouches for it.
        observer.note_mark(&unsafe { CStr::from_ptr(name) }.to_string_lossy(), value);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_trace_event(federate: Option<&'static Federate>, name: *const c_char) {
    // SAFETY: the header asks for null or a C string, and it is copied before this returns.
    unsafe { trace(federate, name, None) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_trace_value(
    federate: Option<&'static Federate>,
    name: *const c_char,
    value: i64,
) {
    // SAFETY: the header asks for null or a C string, and it is copied before this returns.
    unsafe { trace(federate, name, Some(value)) }
}
