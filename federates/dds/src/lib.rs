//! `liblfdds.so`: moves bytes through DDS, and out of bags. What they mean is for `federates/ros`.

mod bag;
mod interface;
mod pacing;
mod participant;
mod raw_samples;

use std::cell::RefCell;
use std::ffi::{OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use bag::Bag;
use interface::{BagMessage, Event, Functions, Guid, Identity, Qos, Span};
use participant::Participant;

#[unsafe(no_mangle)]
extern "C" fn lfdds_functions() -> &'static Functions {
    &Functions { join, add, write, flush, next, leave, free, open_bag, read_bag, close_bag }
}

fn report<T>(outcome: Result<T, String>, place: &mut T) -> Span {
    thread_local!(static ERROR: RefCell<String> = RefCell::default());
    ERROR.set(outcome.map(|it| *place = it).err().unwrap_or_default());
    ERROR.with_borrow(Span::of)
}

fn handle<T>(value: T) -> *mut c_void {
    Box::into_raw(Box::new(value)).cast()
}

/// # Safety
/// `join` has made it, and it is not freed while the result is used.
unsafe fn participant<'a>(handle: *mut c_void) -> &'a Participant {
    // SAFETY: the caller vouches for it.
    unsafe { &*handle.cast() }
}

extern "C" fn join(domain: u16, is_local: bool, place: &mut *mut c_void, guid: &mut Guid) -> Span {
    report(Participant::join(domain, is_local).inspect(|it| *guid = it.guid).map(handle), place)
}

unsafe extern "C" fn add(
    it: *mut c_void,
    is_writer: bool,
    topic: Span,
    ty: Span,
    qos: &Qos,
    guid: &mut Guid,
) -> Span {
    // SAFETY: the runtime passes a live participant, and spans that outlast the call.
    report(unsafe { participant(it).add(is_writer, topic.text(), ty.text(), qos) }, guid)
}

unsafe extern "C" fn write(
    it: *mut c_void,
    writer: &Guid,
    message: Span,
    related: Option<&Identity>,
    number: &mut i64,
) -> Span {
    // SAFETY: the runtime passes a live participant, and a span that outlasts the call.
    report(unsafe { participant(it).write(writer, message.bytes(), related) }, number)
}

unsafe extern "C" fn flush(it: *mut c_void, writer: &Guid) {
    // SAFETY: the runtime passes a live participant.
    unsafe { participant(it) }.flush(writer);
}

unsafe extern "C" fn next(it: *mut c_void, patience_ms: u32) -> Event {
    // SAFETY: the runtime passes a live participant.
    unsafe { participant(it) }.next(Duration::from_millis(patience_ms.into()))
}

unsafe extern "C" fn leave(it: *mut c_void) {
    // SAFETY: the runtime passes a live participant.
    unsafe { participant(it) }.leave();
}

unsafe extern "C" fn free(it: *mut c_void) {
    // SAFETY: `join` made it from a box, and this is its last use.
    drop(unsafe { Box::from_raw(it.cast::<Participant>()) });
}

unsafe extern "C" fn open_bag(path: Span, place: &mut *mut c_void) -> Span {
    // SAFETY: the span outlasts the call.
    report(Bag::open(OsStr::from_bytes(unsafe { path.bytes() }).as_ref()).map(handle), place)
}

unsafe extern "C" fn read_bag(it: *mut c_void, message: &mut BagMessage) -> Span {
    // SAFETY: `open_bag` has made it, and one thread at a time uses it.
    report(unsafe { &mut *it.cast::<Bag>() }.read(), message)
}

unsafe extern "C" fn close_bag(it: *mut c_void) {
    // SAFETY: `open_bag` made it from a box, and this is its last use.
    drop(unsafe { Box::from_raw(it.cast::<Bag>()) });
}
