//! What generated code calls as it creates a reactor.

use std::ffi::{CString, c_char};

use lfc_abi::raw;

use super::instance;
use crate::instances::mismatch;
use crate::process;

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_slots(
    handle: *const raw::Instance,
    member: u32,
    count: *mut usize,
) -> *const *mut raw::Slot {
    // SAFETY: the caller follows the header.
    let (instance, count) = unsafe { (instance(handle), count.as_mut()) };
    let slots = instance.members.get(member as usize).unwrap_or_else(|| mismatch());
    if let Some(count) = count {
        *count = slots.len();
    }
    slots.as_ptr().cast()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_bank_width(handle: *const raw::Instance, child: u32) -> usize {
    // SAFETY: the caller follows the header.
    let reactor = &process::get().plan.program.reactors[unsafe { instance(handle) }.id];
    *reactor.bank_widths.get(child as usize).unwrap_or_else(|| mismatch()) as usize
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_define_time(handle: *const raw::Instance, index: u32, time: i64) {
    // SAFETY: the caller follows the header.
    let mut times = unsafe { instance(handle) }.computed_times.lock();
    let length = times.len().max(index as usize + 1);
    times.resize(length, 0);
    times[index as usize] = time;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_name(handle: *const raw::Instance) -> *const c_char {
    // SAFETY: the caller follows the header.
    unsafe { instance(handle) }.name.as_ptr()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_full_name(handle: *const raw::Instance) -> *const c_char {
    // SAFETY: the caller follows the header.
    let instance = unsafe { instance(handle) };
    let name = || process::get().plan.program.reactor_name(instance.id);
    instance.full_name.get_or_init(|| CString::new(name()).unwrap_or_default()).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_main_argument(parameter: u32) -> Option<&'static raw::Argument> {
    Some(&process::get().arguments.get(parameter as usize)?.as_ref()?.0)
}
