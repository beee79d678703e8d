//! The functions of `lf_runtime.h` that reactors call, with numbers in place of pointers and
//! `BigInt`s for times, which a JavaScript number cannot hold.

use std::ffi::{CStr, c_char};
use std::ptr;

use lfc_abi::c_string;
use lfc_abi::raw::{self, Instance};
use napi::bindgen_prelude::{BigInt, Buffer, i64n};
use napi::{Error, Result};
use napi_derive::napi;

use crate::cells::{self, SCRATCH};
use crate::host::{Host, federate};

#[napi(object, object_from_js = false)]
pub struct Tag {
    pub time: i64n,
    pub microstep: u32,
}

impl From<raw::Tag> for Tag {
    fn from(tag: raw::Tag) -> Self {
        Self { time: i64n(tag.time), microstep: tag.microstep }
    }
}

#[napi(object, object_from_js = false)]
pub struct Argument {
    pub bytes: Buffer,
    pub flag: String,
    pub text: String,
}

/// The support module clamps times to 64 bits.
fn nanoseconds(time: BigInt) -> i64 {
    time.get_i64().0
}

/// One that lives until the process ends.
fn instance(reactor: u32) -> Result<*const Instance> {
    Ok(Host::reactor(reactor)?.instance)
}

/// # Safety
/// The pointer is to a C string.
unsafe fn string(text: *const c_char) -> String {
    // SAFETY: the caller says so.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

#[napi]
pub fn bank_width(reactor: u32, child: u32) -> Result<u32> {
    // SAFETY: the runtime gave the instance, and never frees it.
    Ok(unsafe { raw::lfrt_bank_width(instance(reactor)?, child) } as u32)
}

#[napi]
pub fn define_time(reactor: u32, index: u32, time: BigInt) -> Result<()> {
    // SAFETY: the runtime gave the instance, and never frees it.
    unsafe { raw::lfrt_define_time(instance(reactor)?, index, nanoseconds(time)) };
    Ok(())
}

#[napi]
pub fn name(reactor: u32) -> Result<String> {
    // SAFETY: the runtime never frees the instance, whose name is a C string.
    Ok(unsafe { string(raw::lfrt_name(instance(reactor)?)) })
}

#[napi]
pub fn full_name(reactor: u32) -> Result<String> {
    // SAFETY: the runtime never frees the instance, whose name is a C string.
    Ok(unsafe { string(raw::lfrt_full_name(instance(reactor)?)) })
}

#[napi]
pub fn argument(reactor: u32, parameter: u32) -> Result<Option<Argument>> {
    // SAFETY: the result is null or valid, and then so are its texts and its bytes.
    unsafe {
        let given = raw::lfrt_argument_of(instance(reactor)?, parameter).as_ref();
        Ok(given.map(|&raw::Argument { flag, text, bytes, size }| Argument {
            bytes: std::slice::from_raw_parts(bytes, size).into(),
            flag: string(flag),
            text: string(text),
        }))
    }
}

#[napi]
pub fn current_tag() -> Tag {
    raw::lfrt_current_tag(federate()).into()
}

#[napi]
pub fn first_tag() -> Tag {
    raw::lfrt_first_tag(federate()).into()
}

/// Cheaper than [`current_tag`], as it makes no object.
#[napi]
pub fn current_time() -> i64n {
    i64n(raw::lfrt_current_tag(federate()).time)
}

#[napi]
pub fn start_time() -> i64n {
    i64n(raw::lfrt_start_time(federate()))
}

#[napi]
pub fn physical_time() -> i64n {
    i64n(raw::lfrt_physical_time(federate()))
}

#[napi]
pub fn intended_tag(cell: u32) -> Result<Tag> {
    // SAFETY: slots last as long as the process.
    Ok(unsafe { (*cells::slot(cell)?).intended_tag }.into())
}

#[napi]
pub fn timer_is_present(reactor: u32, timer: u32) -> Result<bool> {
    // SAFETY: the runtime gave the instance, and never frees it.
    Ok(unsafe { raw::lfrt_timer_is_present(instance(reactor)?, timer) })
}

#[napi]
pub fn is_present(cell: u32) -> Result<bool> {
    // SAFETY: slots last as long as the process.
    Ok(unsafe { (*cells::slot(cell)?).is_present })
}

#[napi]
pub fn present_channels(reactor: u32, member: u32) -> Result<Vec<u32>> {
    let member = Host::reactor(reactor)?.members.get(member as usize);
    member.map(cells::Member::channels).ok_or_else(|| Error::from_reason("no such member"))
}

/// The value is in the scratch cell.
#[napi]
pub fn schedule(cell: u32, extra_delay: BigInt) -> Result<bool> {
    let action = cells::slot(cell)?;
    let (value, token) = cells::take(SCRATCH).ok_or_else(|| Error::from_reason("no value"))?;
    let (delay, value) = (nanoseconds(extra_delay), ptr::from_ref(&value).cast());
    // SAFETY: the slot is valid, and `value` is its inline bytes.
    Ok(unsafe { raw::lfrt_schedule(action, delay, value, 1, token) })
}

#[napi]
pub fn request_stop() {
    raw::lfrt_request_stop(federate(), 0);
}

#[napi]
pub fn leave() {
    raw::lfrt_leave(federate());
}

#[napi]
pub fn is_replaying() -> bool {
    raw::lfrt_is_replaying(federate())
}

#[napi]
pub fn mark_failed() {
    raw::lfrt_mark_failed(federate());
}

#[napi]
pub fn fail(message: String) {
    // SAFETY: the message is a C string.
    unsafe { raw::lfrt_report_failure(federate(), c_string(&message).as_ptr()) };
}

#[napi]
pub fn set_mode(reactor: u32, mode: u32, history: bool) -> Result<()> {
    // SAFETY: the runtime gave the instance, and never frees it.
    unsafe { raw::lfrt_set_mode(instance(reactor)?, mode, history) };
    Ok(())
}

#[napi]
pub fn start_watchdog(reactor: u32, watchdog: u32, extra_timeout: BigInt) -> Result<()> {
    // SAFETY: the runtime gave the instance, and never frees it.
    unsafe { raw::lfrt_watchdog_start(instance(reactor)?, watchdog, nanoseconds(extra_timeout)) };
    Ok(())
}

#[napi]
pub fn stop_watchdog(reactor: u32, watchdog: u32) -> Result<()> {
    // SAFETY: the runtime gave the instance, and never frees it.
    unsafe { raw::lfrt_watchdog_stop(instance(reactor)?, watchdog) };
    Ok(())
}

#[napi]
pub fn check_deadline(invoke_handler: bool) -> bool {
    // SAFETY: nothing is borrowed while JavaScript runs, so the handler may run within this call.
    unsafe { raw::lfrt_check_deadline(invoke_handler) }
}

#[napi]
pub fn update_deadline(deadline: BigInt) {
    raw::lfrt_update_deadline(nanoseconds(deadline));
}

#[napi]
pub fn maxwait() -> i64n {
    i64n(raw::lfrt_maxwait(federate()))
}

#[napi]
pub fn set_maxwait(maxwait: BigInt) {
    raw::lfrt_set_maxwait(federate(), nanoseconds(maxwait));
}

#[napi]
pub fn log_level() -> i32 {
    raw::lfrt_log_level(federate())
}

#[napi]
pub fn federation_id() -> String {
    // SAFETY: the runtime returns a C string.
    unsafe { string(raw::lfrt_federation_id(federate())) }
}

#[napi]
pub fn begin_awaiting() {
    crate::classes::begin_awaiting();
}
