//! What generated code calls as it creates a reactor.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering;

use lfc_abi::raw;
use lfc_program::{Argument, ParameterId, flag_of};

use crate::channels::Channels;
use crate::failure::mismatch;
use crate::instances::Instance;

#[unsafe(no_mangle)]
extern "C" fn lfrt_slots(
    instance: &Instance,
    member: u32,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const *mut raw::Slot {
    let slots = instance.members.get(member as usize).unwrap_or_else(|| mismatch());
    if let Some(count) = count {
        count.write(slots.len());
    }
    slots.as_ptr().cast()
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_watch_channels(instance: &Instance, member: u32) -> Option<&'static Channels> {
    instance.watch(member as usize)
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_bank_width(instance: &Instance, child: u32) -> usize {
    let reactor = &instance.federate.plan.program.reactors[instance.id];
    *reactor.bank_widths.get(child as usize).unwrap_or_else(|| mismatch()) as usize
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_define_time(instance: &Instance, index: u32, time: i64) {
    let mut times = instance.computed_times.lock();
    let length = times.len().max(index as usize + 1);
    times.resize(length, 0);
    times[index as usize] = time;
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_confine(instance: &Instance) {
    let (federate, program) = (instance.federate, &instance.federate.plan.program);
    let reactor = &program.reactors[instance.id];
    let other_thread =
        match federate.partition_ids().skip(1).any(|id| reactor.partition == Some(id)) {
            true => "its enclave",
            false if !reactor.watchdogs.is_empty() => "its watchdog",
            false => return instance.is_confined.store(true, Ordering::Relaxed),
        };
    federate.fail(format!(
        "`{}` has state or a parameter that is not `Send`, and {other_thread} runs on another \
         thread; use types such as `Arc` for `Rc`, and `dyn Trait + Send`",
        program.reactor_name(instance.id)
    ))
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_name(instance: &Instance) -> *const c_char {
    instance.name.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_full_name(instance: &Instance) -> *const c_char {
    let name = || instance.federate.plan.program.reactor_name(instance.id);
    instance.full_name.get_or_init(|| CString::new(name()).unwrap_or_default()).as_ptr()
}

struct KeptArgument {
    raw: raw::Argument,
    _texts: [CString; 2],
}

// SAFETY: what it points to lasts as long as it does, and is never changed.
unsafe impl Send for KeptArgument {}
// SAFETY: threads only read it, and what it points to.
unsafe impl Sync for KeptArgument {}

#[unsafe(no_mangle)]
extern "C" fn lfrt_argument_of(instance: &Instance, index: u32) -> Option<&'static raw::Argument> {
    let (plan, id) = (instance.federate.plan, ParameterId { reactor: instance.id, index });
    let Argument { text, bytes } = plan.options.arguments.get(id)?;
    let texts = [&flag_of(&plan.program.parameter_path(id)), text];
    let texts = texts.map(|text| CString::new(&**text).unwrap_or_default());
    let [flag, text] = texts.each_ref().map(|text| text.as_ptr());
    let raw = raw::Argument { flag, text, bytes: bytes.as_ptr(), size: bytes.len() };
    Some(&instance.federate.process.arena().keep(KeptArgument { raw, _texts: texts }).raw)
}
