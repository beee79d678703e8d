//! Lets JavaScript encode and decode values. It pushes and pulls the bytes in pieces, so that a
//! large array goes straight between the message and its own memory.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char};
use std::ptr::{self, NonNull};

use lfc_abi::c_string;
use lfc_abi::raw::{self, Part, Slot, Writer};
use napi::bindgen_prelude::Uint8ArraySlice;
use napi::{Error, Result};
use napi_derive::napi;

use crate::blocks::{self, Span};
use crate::cells::{self, SCRATCH, Value};
use crate::host::Host;

thread_local! {
    /// These two are set only while JavaScript encodes or decodes.
    static OUTGOING: Cell<Option<*mut Writer>> = const { Cell::new(None) };
    /// The parts that it has not passed, and the offset of the first.
    static INCOMING: Cell<Option<(*const [Part], usize)>> = const { Cell::new(None) };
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

/// What the runtime takes: null, or a reason that lasts until the thread's next failure.
pub(crate) fn outcome(failure: Option<String>) -> *const c_char {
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
    parts: *const Part,
    count: usize,
) -> *const c_char {
    // SAFETY: a message has at least one part.
    let parts = unsafe { std::slice::from_raw_parts(parts, count) };
    let size: usize = parts.iter().map(|part| part.size).sum();
    // SAFETY: the runtime calls a type's functions with slots of that type.
    let (class, member) = unsafe { class_and_member(slot) };
    let host = Host::current();
    INCOMING.set(Some((parts, 0)));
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

/// Appends a span to the message that is being encoded, as the items of one list or tensor.
#[napi]
pub fn write_span(id: u32) -> Result<()> {
    let (writer, span) = (OUTGOING.get().ok_or_else(misuse)?, Span::find(id)?);
    // SAFETY: the writer is that of the running `encode`, and the bytes are in the block.
    unsafe { raw::lfrt_write_items(writer, span.bytes.cast(), span.size, span.block.as_ptr()) };
    Ok(())
}

/// The part of the message that is being decoded in which an offset lies, and its bytes from there
/// on. They last until `decode` returns.
fn part_at<'a>(offset: usize) -> Result<(Part, &'a [u8])> {
    let (mut parts, mut start) = INCOMING.get().ok_or_else(misuse)?;
    loop {
        // SAFETY: the parts outlive the running `decode`.
        let (&part, later) = unsafe { &*parts }.split_first().ok_or_else(misuse)?;
        let skipped = offset.checked_sub(start).ok_or_else(misuse)?;
        if skipped < part.size {
            INCOMING.set(Some((parts, start)));
            // SAFETY: so do their bytes.
            let bytes = unsafe { std::slice::from_raw_parts(part.bytes, part.size) };
            return Ok((part, &bytes[skipped..]));
        }
        (parts, start) = (later, start + part.size);
    }
}

/// Copies bytes of the message that is being decoded to `target`, until that is full or their part
/// ends. Returns how many.
#[napi]
pub fn read_message(mut target: Uint8ArraySlice, from: u32) -> Result<u32> {
    let (_, source) = part_at(from as usize)?;
    let size = source.len().min(target.len());
    // SAFETY: JavaScript is waiting for this call.
    let target = unsafe { target.as_mut() };
    target[..size].copy_from_slice(&source[..size]);
    Ok(size as u32)
}

/// A span of the items of one list or tensor in the message that is being decoded.
#[napi]
pub fn read_span(from: u32, size: u32, item_size: u32) -> Result<u32> {
    let (part, rest) = part_at(from as usize)?;
    let cut = || Error::from_reason("the message ends within its value");
    let items = rest.get(..size as usize).ok_or_else(cut)?;
    let can_stay = items.len() == part.size && items.as_ptr().addr().is_multiple_of(item_size as _);
    Ok(match NonNull::new(part.block.cast_mut()).filter(|_| can_stay) {
        // SAFETY: a part's bytes are in its block.
        Some(block) => unsafe { blocks::in_place(block, items) },
        None => blocks::copied(items),
    })
}

fn misuse() -> Error {
    Error::from_reason("these bytes are not in a message")
}
