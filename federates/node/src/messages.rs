//! Lets JavaScript encode and decode values. It pushes and pulls the bytes in pieces, so that a
//! large array goes straight between the message and its own memory.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char};
use std::ptr;

use lfc_abi::raw::{self, Slot, Writer};
use napi::bindgen_prelude::Uint8ArraySlice;
use napi::{Error, Result};
use napi_derive::napi;

use crate::cells::{self, SCRATCH, Value};
use crate::host::{Host, c_string};

thread_local! {
    /// These two are set only while JavaScript encodes or decodes.
    static OUTGOING: Cell<Option<*mut Writer>> = const { Cell::new(None) };
    static INCOMING: Cell<Option<*const [u8]>> = const { Cell::new(None) };
    static FAILURE: RefCell<CString> = RefCell::default();
}

pub(crate) fn member_type(class: u32, member: u32) -> raw::Type {
    raw::Type {
        size: size_of::<Value>(),
        align: align_of::<Value>(),
        encode: Some(encode),
        decode: Some(decode),
        data: Box::into_raw(Box::new((class, member))).cast(),
        duplicate: None,
        assign: None,
        is_shareable: None,
    }
}

/// # Safety
/// The slot's type comes from [`member_type`].
unsafe fn class_and_member(slot: *const Slot) -> (u32, u32) {
    // SAFETY: that function leaks the pair.
    unsafe { *(*(*slot).value_type).data.cast() }
}

fn outcome(failure: Option<String>) -> *const c_char {
    failure.map_or(ptr::null(), |reason| {
        FAILURE.set(c_string(&reason));
        FAILURE.with_borrow(|reason| reason.as_ptr())
    })
}

unsafe extern "C" fn encode(slot: *const Slot, encoding: u32, to: *mut Writer) -> *const c_char {
    // SAFETY: the runtime calls a type's functions with slots of that type.
    let (class, member) = unsafe {
        cells::show(slot, SCRATCH);
        class_and_member(slot)
    };
    let host = Host::current();
    OUTGOING.set(Some(to));
    let failure = host.call(&host.encode, (class, member, encoding).into());
    OUTGOING.set(None);
    outcome(failure)
}

unsafe extern "C" fn decode(
    slot: *mut Slot,
    encoding: u32,
    parts: *const raw::Part,
    _count: usize,
) -> *const c_char {
    // SAFETY: a message has at least one part.
    let raw::Part { bytes, size, .. } = unsafe { *parts };
    // SAFETY: the runtime calls a type's functions with slots of that type.
    let (class, member) = unsafe { class_and_member(slot) };
    let host = Host::current();
    INCOMING.set(Some(ptr::slice_from_raw_parts(bytes, size)));
    let failure = host.call(&host.decode, (class, member, encoding, size as u32).into());
    INCOMING.set(None);
    // SAFETY: the slot has a type from `member_type`, and the runtime lets `decode` write it.
    unsafe { cells::keep(SCRATCH, slot) };
    outcome(failure)
}

/// Appends the first `size` bytes of `source` to the message that is being encoded.
#[napi]
pub fn write_message(source: Uint8ArraySlice, size: u32) -> Result<()> {
    let (writer, source) = OUTGOING.get().zip(source.get(..size as usize)).ok_or_else(misuse)?;
    // SAFETY: the writer is that of the running `encode`, and it makes room for the bytes.
    unsafe { raw::lfrt_write(writer, source.len()).copy_from(source.as_ptr(), source.len()) };
    Ok(())
}

/// Copies `size` bytes of the message that is being decoded to the start of `target`.
#[napi]
pub fn read_message(mut target: Uint8ArraySlice, from: u32, size: u32) -> Result<()> {
    let (from, size) = (from as usize, size as usize);
    if size == 0 {
        return Ok(());
    }
    // SAFETY: the message outlives the running `decode`, and JavaScript is waiting for this call.
    let (message, target) = unsafe { (INCOMING.get().and_then(|it| it.as_ref()), target.as_mut()) };
    let source = message.and_then(|message| message.get(from..from + size));
    let (source, target) = source.zip(target.get_mut(..size)).ok_or_else(misuse)?;
    target.copy_from_slice(source);
    Ok(())
}

fn misuse() -> Error {
    Error::from_reason("these bytes are not in a message")
}
