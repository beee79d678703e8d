//! What users' code can ask about its run.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

use lfc_abi::raw;
use lfc_program::{Kind, LogLevel, Plan};
use lfc_protocol::Tag;
use lfc_records::recording::SubjectId;

use super::{meant, own_partition};
use crate::channels::Channels;
use crate::clock::calendar;
use crate::federate::Federate;
use crate::host::current_connection;
use crate::slots::Slot;

#[unsafe(no_mangle)]
extern "C" fn lfrt_current_tag(federate: Option<&'static Federate>) -> raw::Tag {
    match own_partition(federate) {
        Some(partition) => partition.federate.clock.absolute(partition.current.get()),
        None => raw::Tag { time: lfrt_start_time(federate), microstep: Tag::START.microstep },
    }
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_next_channel(channels: &Channels, from: usize) -> isize {
    channels.next(from).map_or(-1, usize::cast_signed)
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_start_time(federate: Option<&'static Federate>) -> i64 {
    meant(federate).map_or_else(calendar, |it| it.clock.shown_start())
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_first_tag(federate: Option<&'static Federate>) -> raw::Tag {
    match own_partition(federate) {
        Some(it) => it.federate.clock.absolute(it.lock().scheduler.first_tag()),
        None => lfrt_current_tag(federate),
    }
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_is_replaying(federate: Option<&'static Federate>) -> bool {
    own_partition(federate).is_some_and(|partition| partition.is_replaying())
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn lfrt_physical_time(federate: Option<&'static Federate>) -> i64 {
    match own_partition(federate) {
        Some(it) => it.observer.map_or_else(|| it.federate.clock.physical(), |it| it.read_clock()),
        None => meant(federate).map_or_else(calendar, |it| it.observation.read_clock(&it.clock)),
    }
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_run_time(federate: Option<&'static Federate>) -> i64 {
    meant(federate).map_or(0, |it| it.clock.elapsed())
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_speed(federate: Option<&'static Federate>) -> f64 {
    meant(federate).map_or(1.0, |it| it.plan.options.speed())
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_is_last_tag(federate: Option<&'static Federate>) -> bool {
    own_partition(federate).is_some_and(|it| it.current.is_last() || it.federate.has_failed())
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_workers(federate: Option<&'static Federate>) -> usize {
    let own = own_partition(federate).map(|partition| partition.workers);
    own.or_else(|| Some(meant(federate)?.workers(None))).unwrap_or(1)
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_log_level(federate: Option<&'static Federate>) -> i32 {
    meant(federate).map_or(LogLevel::default(), |it| it.plan.options.settings.logging) as i32
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_has_logging_flag(federate: Option<&'static Federate>) -> bool {
    meant(federate).is_some_and(|it| it.plan.options.flags.logging.is_some())
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_federation_id(federate: Option<&'static Federate>) -> *const c_char {
    meant(federate).map_or(c"", |it| &it.process.run_name).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_directory(federate: Option<&'static Federate>) -> *const c_char {
    meant(federate).map_or(c"", |it| &it.process.directory_text).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_federate_index(federate: Option<&'static Federate>) -> u32 {
    meant(federate).map_or(0, |it| it.id.0)
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_federate_count(federate: Option<&'static Federate>) -> u32 {
    meant(federate).map_or(1, |it| it.plan.program.federates.len() as u32)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_slot_name(slot: *const raw::Slot) -> *const c_char {
    thread_local!(static NAME: RefCell<CString> = RefCell::default());
    // SAFETY: the header asks for a slot. One that a target has made for itself has no owner.
    let slot = unsafe { (!(*slot).owner.is_null()).then(|| Slot::from_raw(slot)) };
    let name = slot.and_then(|slot| {
        let Plan { program, wiring, .. } = slot.federate().plan;
        match wiring.signals[slot.signal()].kind {
            Kind::Port(port) => Some(program.port_name(port)),
            Kind::Action(action) => Some(SubjectId::Action(action).name(program)),
            _ => None,
        }
    });
    NAME.set(CString::new(name.unwrap_or_default()).unwrap_or_default());
    NAME.with_borrow(|name| name.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_calling_federate() -> Option<&'static Federate> {
    meant(None)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_message_type(size: *mut usize) -> *const u8 {
    let connection =
        meant(None).and_then(|it| it.plan.program.connections.get(current_connection().index()));
    let spelling =
        connection.and_then(|it| it.wire.as_ref()?.adopted.as_deref()).unwrap_or_default();
    // SAFETY: the header asks for somewhere to put it.
    unsafe { size.write(spelling.len()) };
    spelling.as_ptr()
}
