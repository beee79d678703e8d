//! Shows spans to JavaScript as `ArrayBuffer`s, and takes those back when a reaction ends.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::rc::Rc;

use napi::{Env, JsValue, Result, Unknown, check_status, sys};
use napi_derive::napi;

use crate::blocks::{self, Span};
use crate::faults;

/// Keeps a span until its buffer is detached here, or else until Node is done with the memory.
type Hold = Rc<Cell<Option<Rc<Span>>>>;

enum Memory {
    /// The block's own.
    InPlace(Hold),
    /// Where a block has no read-only address, each reader gets a copy.
    CopyOf(Rc<Span>),
}

thread_local! {
    /// The buffers that the running reaction has been given.
    static OPEN: RefCell<Vec<(sys::napi_ref, Memory)>> = const { RefCell::new(vec![]) };
}

unsafe extern "C" fn finalize(_: sys::napi_env, _: *mut c_void, hold: *mut c_void) {
    // SAFETY: `in_place` gave up this reference, and Node calls once, on the same thread.
    drop(unsafe { Hold::from_raw(hold.cast()) });
}

/// V8 counts the size of such a buffer as external memory, until it is detached or collected.
fn in_place(env: Env, span: Rc<Span>, address: *const u8) -> Result<(sys::napi_value, Memory)> {
    let (size, mut buffer) = (span.size, null_mut());
    let hold = Hold::new(Cell::new(Some(span)));
    let (address, hint) = (address.cast_mut().cast(), Rc::into_raw(hold.clone()).cast_mut().cast());
    // SAFETY: the hold keeps the bytes for as long as the buffer can reach them.
    check_status!(unsafe {
        let finalize: sys::napi_finalize = Some(finalize);
        sys::napi_create_external_arraybuffer(env.raw(), address, size, finalize, hint, &mut buffer)
    })?;
    Ok((buffer, Memory::InPlace(hold)))
}

fn for_reader(env: Env, span: Rc<Span>) -> Result<(sys::napi_value, Memory)> {
    if span.is_protected() {
        faults::explain_writes();
        let view = span.view();
        return in_place(env, span, view);
    }
    let (mut bytes, mut buffer) = (null_mut(), null_mut());
    // SAFETY: the new buffer has the span's size.
    unsafe {
        check_status!(sys::napi_create_arraybuffer(env.raw(), span.size, &mut bytes, &mut buffer))?;
        bytes.cast::<u8>().copy_from_nonoverlapping(span.bytes, span.size);
    }
    Ok((buffer, Memory::CopyOf(span)))
}

/// A buffer that lasts until [`close_buffers`]. It is for writing if the span is lent.
#[napi]
pub fn open_buffer(env: Env, id: u32) -> Result<sys::napi_value> {
    let span = Span::find(id)?;
    let (bytes, mut reference) = (span.bytes, null_mut());
    let (buffer, memory) =
        if blocks::is_lent(&span) { in_place(env, span, bytes) } else { for_reader(env, span) }?;
    // SAFETY: the buffer is a value of this call.
    check_status!(unsafe { sys::napi_create_reference(env.raw(), buffer, 1, &mut reference) })?;
    OPEN.with_borrow_mut(|open| open.push((reference, memory)));
    Ok(buffer)
}

/// A buffer for reading, which lasts as long as JavaScript refers to it.
#[napi]
pub fn keep_buffer(env: Env, id: u32) -> Result<sys::napi_value> {
    let (buffer, memory) = for_reader(env, Span::find(id)?)?;
    if let Memory::InPlace(hold) = memory {
        let (hold, unused) = (Rc::as_ptr(&hold).cast_mut().cast(), null_mut());
        // SAFETY: the buffer is a value of this call, and Node only stores the pointer.
        check_status!(unsafe {
            sys::napi_wrap(env.raw(), buffer, hold, None, unused, null_mut())
        })?;
    }
    Ok(buffer)
}

/// Detaches a buffer from [`keep_buffer`], and lets go of its span.
#[napi]
pub fn release_buffer(env: Env, buffer: Unknown) -> Result<()> {
    let (env, buffer, mut hold) = (env.raw(), buffer.raw(), null_mut());
    // SAFETY: the buffer is a value of this call. Node calls `finalize` only once the buffer has
    // lost its memory, and then from the event loop, so the hold outlives this call.
    unsafe {
        if contents(env, buffer)?.is_some() {
            let is_in_place = sys::napi_unwrap(env, buffer, &mut hold) == sys::Status::napi_ok;
            check_status!(sys::napi_detach_arraybuffer(env, buffer))?;
            if is_in_place {
                (*hold.cast::<Cell<Option<Rc<Span>>>>()).take();
            }
        }
    }
    Ok(())
}

/// `None` if `transfer` has moved the memory to another buffer, whose end must then end the hold.
///
/// # Safety
/// The buffer is a value of the running call, and is not detached while the result is in use.
unsafe fn contents<'a>(env: sys::napi_env, buffer: sys::napi_value) -> Result<Option<&'a [u8]>> {
    let (mut bytes, mut size) = (null_mut(), 0);
    // SAFETY: a buffer has the bytes that Node says.
    unsafe {
        check_status!(sys::napi_get_arraybuffer_info(env, buffer, &mut bytes, &mut size))?;
        Ok((size > 0).then(|| std::slice::from_raw_parts(bytes.cast(), size)))
    }
}

/// Detaches the open buffers, and lets go of the spans in use. Fails if a reader has written to its
/// copy, since it would have failed with a larger tensor.
#[napi]
pub fn close_buffers(env: Env) -> Result<()> {
    let mut is_intact = true;
    while let Some((reference, memory)) = OPEN.with_borrow_mut(Vec::pop) {
        is_intact &= close(env.raw(), reference, memory)?;
    }
    blocks::let_go();
    if !is_intact {
        faults::report_write();
    }
    Ok(())
}

/// Returns false if it is a copy that has been changed.
fn close(env: sys::napi_env, reference: sys::napi_ref, memory: Memory) -> Result<bool> {
    let mut buffer = null_mut();
    // SAFETY: the reference is from `open_buffer`, and the bytes are read before the detaching.
    unsafe {
        check_status!(sys::napi_get_reference_value(env, reference, &mut buffer))?;
        check_status!(sys::napi_delete_reference(env, reference))?;
        let Some(bytes) = contents(env, buffer)? else { return Ok(true) };
        let is_changed = matches!(&memory, Memory::CopyOf(span) if span.contents() != bytes);
        check_status!(sys::napi_detach_arraybuffer(env, buffer))?;
        if let Memory::InPlace(hold) = memory {
            hold.take();
        }
        Ok(!is_changed)
    }
}
