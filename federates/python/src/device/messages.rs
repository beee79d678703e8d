//! The messages of `@device` ports. A slot keeps the one for another such port: the host's part,
//! and then the arrays. The port's codec turns that into the portable one, and back.

use std::ffi::c_char;
use std::ptr;

use lfc_abi::raw;
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};

use super::{Buffer, Memory, call};
use crate::message::{Message, bytes_of};
use crate::values::{Member, Packed};

const NO_PROTO: &std::ffi::CStr = c"a `@device` port cannot use `serializer \"proto\"`";

pub(crate) unsafe extern "C" fn encode(
    slot: *const raw::Slot,
    encoding: u32,
    to: *mut raw::Writer,
) -> *const c_char {
    // SAFETY: the runtime passes a slot of this type that has been set.
    let (member, slot) = unsafe { Member::of(slot) };
    // SAFETY: the same.
    let message = unsafe { slot.message() };
    match encoding {
        raw::DEVICE => {
            let array = |it: &Buffer| raw::GpuArray { buffer: it.address, size: it.size };
            let arrays = Vec::from_iter(message.arrays().map(array));
            // SAFETY: the message holds the buffers, and the writer is the runtime's.
            unsafe {
                raw::lfgpu_send(arrays.as_ptr(), arrays.len(), to);
                message.write(to);
            }
            ptr::null()
        }
        raw::PORTABLE => {
            let mut staged = None;
            let failure = member.with_codec(encoding, |codec| {
                let py = codec.py();
                let pieces =
                    codec.call_method1(intern!(py, "download"), (message.to_python(py)?,))?;
                staged = Some(Message::gather(None, pieces.cast()?)?);
                Ok(())
            });
            // SAFETY: the writer is the runtime's.
            staged.inspect(|staged| unsafe { staged.write(to) });
            failure
        }
        _ => NO_PROTO.as_ptr(),
    }
}

pub(crate) unsafe extern "C" fn decode(
    slot: *mut raw::Slot,
    encoding: u32,
    parts: *const raw::Part,
    count: usize,
) -> *const c_char {
    if !matches!(encoding, raw::DEVICE | raw::PORTABLE) {
        return NO_PROTO.as_ptr();
    }
    // SAFETY: the runtime passes a slot of this type to write, and that many parts.
    unsafe {
        let ((member, slot), parts) = (Member::of(slot), std::slice::from_raw_parts(parts, count));
        member.with_codec(encoding, |codec| {
            let py = codec.py();
            let pieces = match (encoding, parts) {
                (raw::DEVICE, &[part]) => receive(&codec, bytes_of(part))?.into_any(),
                (raw::DEVICE, _) => return Err(PyValueError::new_err("the message is in parts")),
                _ => {
                    let portable = Message::receive(parts).to_python(py)?;
                    codec.call_method1(intern!(py, "upload"), (portable,))?
                }
            };
            let value = codec.call_method1(intern!(py, "decode"), (&pieces,))?;
            let message = Message::gather(None, pieces.cast()?)?;
            slot.store(Packed::sealed(message, Some((codec.as_ptr().addr(), value.unbind()))));
            Ok(())
        })
    }
}

fn receive<'py>(codec: &Bound<'py, PyAny>, message: &[u8]) -> PyResult<Bound<'py, PyList>> {
    let py = codec.py();
    let count = codec.getattr(intern!(py, "array_count"))?.extract()?;
    let mut arrays = vec![raw::GpuArray::default(); count];
    // SAFETY: these are the bytes of the slice, and there is room for `count` arrays.
    let taken = call(py, || unsafe {
        raw::lfgpu_receive(message.as_ptr(), message.len(), arrays.as_mut_ptr(), count)
    })?;
    let pieces = PyList::new(py, [PyBytes::new(py, &message[taken..])])?;
    for raw::GpuArray { buffer, size } in arrays {
        pieces.append(Memory(Buffer::filled(py, buffer, size)?))?;
    }
    Ok(pieces)
}
