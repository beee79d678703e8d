//! What reactions, and the threads that they start, call.

use std::ffi::{CStr, c_char, c_void};

use lfc_abi::raw;
use lfc_program::{PartitionId, Reactor, SignalId};
use lfc_protocol::Tag;
use lfc_scheduler::{Body, Caller, Job};

use crate::clock::CLOCK;
use crate::deferred::{self, when_unlocked};
use crate::driver::CONTEXT;
use crate::failure::fail;
use crate::host::absolute;
use crate::instances::{Instance, mismatch};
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

fn reactor(instance: &Instance) -> (&'static Reactor, &'static Partition) {
    let program = &process::get().plan.program;
    (&program.reactors[instance.id], partition(program.partition_of(instance.id)))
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
extern "C" fn lfrt_timer_is_present(instance: &Instance, timer: u32) -> bool {
    let (_, partition) = reactor(instance);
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
    // SAFETY: generated code has its slots from `lfrt_slots`, and they are never freed.
    let slot = unsafe { Slot::from_raw(action) };
    let signal = slot.signal();
    let value = (!value.is_null() || !token.is_null())
        // SAFETY: the header asks for null or bytes of the action's type, and null or a live token.
        .then(|| unsafe { Value::new(slot.ty(), value.cast(), length, token) });
    CONTEXT.with(|context| {
        if let Some((own, _)) = context.partition.get().zip(context.job.get()) {
            // Its driver is waiting for this job, so it needs no waking.
            let mut state = own.lock();
            if state.scheduler.has_action(signal) {
                let is_kept =
                    state.scheduler.schedule(signal, extra_delay, value, Caller::Reaction);
                drop(state);
                context.deferred.run();
                return is_kept;
            }
        }
        when_unlocked(move || schedule_from_outside(signal, extra_delay, value)).unwrap_or(true)
    })
}

#[inline(never)]
fn schedule_from_outside(signal: SignalId, extra_delay: i64, value: Option<Value>) -> bool {
    let partition = partition(process::get().plan.wiring.signals[signal].partition);
    // The runtime's own threads are what empties the queue.
    if CONTEXT.with(|context| context.partition.get().is_none()) {
        partition.await_room(signal);
    }
    let is_kept = partition.change(|scheduler| {
        if !scheduler.has_action(signal) {
            fail("only an action can be scheduled");
        }
        scheduler.schedule(signal, extra_delay, value, Caller::Other)
    });
    deferred::run();
    is_kept
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_request_stop(delay: i64) {
    let (partition, caller) = (running(own_partition()), own_job().map(|(_, job)| job.reaction));
    when_unlocked(move || {
        or_fail(partition.change(|scheduler| scheduler.request_stop(delay, caller)), partition);
        process::get().flush();
        deferred::run();
    });
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_mark_failed() {
    process::set_status(1);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_fail(message: *const c_char) -> ! {
    // SAFETY: the message is a C string, which the caller cannot free since this never returns.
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
    when_unlocked(move || process::keep_alive(change));
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_set_mode(instance: &Instance, mode: u32, history: bool) {
    let (reactor, partition) = reactor(instance);
    partition.change(|scheduler| scheduler.set_mode(item(&reactor.modes, mode), history));
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_watchdog_start(instance: &Instance, watchdog: u32, extra: i64) {
    let (reactor, partition) = reactor(instance);
    partition.change(|it| it.start_watchdog(item(&reactor.watchdogs, watchdog), extra));
    partition.watchdogs_changed.notify_all();
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_watchdog_stop(instance: &Instance, watchdog: u32) {
    let (reactor, partition) = reactor(instance);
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
