//! What reactions, and the threads that they start, call.

use std::ffi::{CStr, c_char, c_void};

use lfc_abi::raw;
use lfc_program::{PartitionId, Reactor, SignalId};
use lfc_protocol::Tag;
use lfc_scheduler::{Body, Caller, Job};

use super::instance;
use crate::clock::CLOCK;
use crate::driver::CONTEXT;
use crate::failure::fail;
use crate::host::absolute;
use crate::instances::mismatch;
use crate::partition::{Partition, or_fail};
use crate::process;
use crate::slots::{Slot, Value};

/// That of the calling thread. A thread of the user's belongs to the first.
#[inline]
pub(super) fn own_partition() -> Option<&'static Partition> {
    CONTEXT.with(|it| it.partition.get()).or_else(|| process::partitions().first())
}

/// What the calling thread is running.
#[inline(always)]
fn own_job() -> Option<(&'static Partition, Job)> {
    CONTEXT.with(|context| context.partition.get().zip(context.job.get()))
}

fn running(partition: Option<&'static Partition>) -> &'static Partition {
    partition.unwrap_or_else(|| {
        fail("an initializer made a call that needs a tag; move it to a `startup` reaction")
    })
}

fn partition(id: PartitionId) -> &'static Partition {
    running(process::partitions().iter().find(|partition| partition.id == id))
}

/// # Safety
/// As for [`instance`].
unsafe fn reactor(handle: *const raw::Instance) -> (&'static Reactor, &'static Partition) {
    // SAFETY: the caller vouches for the handle.
    let (id, program) = (unsafe { instance(handle) }.id, &process::get().plan.program);
    (&program.reactors[id], partition(program.partition_of(id)))
}

fn item<T: Copy>(list: &[T], index: u32) -> T {
    *list.get(index as usize).unwrap_or_else(|| mismatch())
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_current_tag() -> raw::Tag {
    absolute(own_partition().map_or(Tag::START, |partition| partition.current.get()))
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_start_time() -> i64 {
    CLOCK.shown_start()
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_physical_time() -> i64 {
    match own_partition().map(|partition| partition.observer) {
        Some(None) => CLOCK.now(),
        Some(Some(observer)) => observer.read_clock(),
        None => process::try_get().map_or_else(|| CLOCK.now(), |it| it.observation.read_clock()),
    }
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_run_time() -> i64 {
    CLOCK.elapsed()
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_is_last_tag() -> bool {
    own_partition().is_some_and(|partition| partition.current.is_last())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_timer_is_present(handle: *const raw::Instance, timer: u32) -> bool {
    // SAFETY: the caller follows the header.
    let (instance, (_, partition)) = unsafe { (instance(handle), reactor(handle)) };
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
    // SAFETY: the caller follows the header.
    let slot = unsafe { Slot::from_raw(action) };
    let signal = slot.signal();
    let value = (!value.is_null() || !token.is_null())
        // SAFETY: likewise: the value has the action's type.
        .then(|| unsafe { Value::new(slot.ty(), value.cast(), length, token) });
    if let Some((own, _)) = own_job() {
        // Its driver is waiting for this job, so it needs no waking.
        let scheduler = &mut own.lock().scheduler;
        if scheduler.has_action(signal) {
            return scheduler.schedule(signal, extra_delay, value, Caller::Reaction);
        }
    }
    schedule_from_outside(signal, extra_delay, value)
}

#[inline(never)]
fn schedule_from_outside(signal: SignalId, extra_delay: i64, value: Option<Value>) -> bool {
    let partition = partition(process::get().plan.wiring.signals[signal].partition);
    // The runtime's own threads are what empties the queue.
    if CONTEXT.with(|context| context.partition.get().is_none()) {
        partition.await_room(signal, value.as_ref().map_or(0, Value::size));
    }
    partition.change(|scheduler| {
        if !scheduler.has_action(signal) {
            fail("only an action can be scheduled");
        }
        scheduler.schedule(signal, extra_delay, value, Caller::Other)
    })
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_request_stop(delay: i64) {
    let (partition, caller) = (running(own_partition()), own_job().map(|(_, job)| job.reaction));
    or_fail(partition.change(|scheduler| scheduler.request_stop(delay, caller)), partition);
    process::get().flush();
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_mark_failed() {
    process::set_status(1);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_fail(message: *const c_char) -> ! {
    // SAFETY: the caller follows the header.
    let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
    let Some((partition, job)) = own_job() else { fail(message) };
    let program = &process::get().plan.program;
    let reaction = &program.reactions[job.reaction];
    let (name, tag) = (program.reactor_name(reaction.reactor), partition.current.get());
    let (number, location) = (reaction.index + 1, &reaction.location);
    fail(format!("{message}\n  in reaction {number} of `{name}` ({location}) at tag {tag}"))
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_keep_alive(change: i32) {
    process::keep_alive(change);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_set_mode(handle: *const raw::Instance, mode: u32, history: bool) {
    // SAFETY: the caller follows the header.
    let (reactor, partition) = unsafe { reactor(handle) };
    partition.change(|scheduler| scheduler.set_mode(item(&reactor.modes, mode), history));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_watchdog_start(handle: *const raw::Instance, watchdog: u32, extra: i64) {
    // SAFETY: the caller follows the header.
    let (reactor, partition) = unsafe { reactor(handle) };
    partition.change(|it| it.start_watchdog(item(&reactor.watchdogs, watchdog), extra));
    partition.watchdogs_changed.notify_all();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_watchdog_stop(handle: *const raw::Instance, watchdog: u32) {
    // SAFETY: the caller follows the header.
    let (reactor, partition) = unsafe { reactor(handle) };
    partition.change(|scheduler| scheduler.stop_watchdog(item(&reactor.watchdogs, watchdog)));
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_check_deadline(invoke_handler: bool) -> bool {
    let Some((partition, job)) = own_job().filter(|(_, job)| job.deadline >= 0) else {
        return false;
    };
    let is_overdue = match partition.observer {
        None => job.is_overdue(partition.current.lag()),
        Some(observer) => observer.is_overdue(job),
    };
    if is_overdue && invoke_handler {
        partition.calls[job.reaction.index()].react(Body::DeadlineHandler);
    }
    is_overdue
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_update_deadline(deadline: i64) {
    let Some((partition, mut job)) = own_job() else { return };
    job.deadline = deadline;
    CONTEXT.with(|context| context.job.set(Some(job)));
    partition.lock().scheduler.set_deadline(job.reaction, deadline);
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_maxwait() -> i64 {
    running(own_partition()).lock().scheduler.maxwait()
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_set_maxwait(maxwait: i64) {
    running(own_partition()).change(|scheduler| scheduler.set_maxwait(maxwait));
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_workers() -> usize {
    own_partition().map_or_else(|| process::get().workers(None), |partition| partition.workers)
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_log_level() -> i32 {
    process::get().plan.options.settings.logging as i32
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_federation_id() -> *const c_char {
    process::get().run_name.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_federate_index() -> u32 {
    process::get().id.0
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_federate_count() -> u32 {
    process::get().plan.program.processes.len() as u32
}
