//! A value as bytes. The support package's codecs make and read the pieces.

use std::sync::Arc;

use lfc_abi::raw;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};

use crate::buffer::{Span, with_bytes};
use crate::device::{Buffer, Memory};

const LIMIT: usize = 1 << 30;

enum Piece {
    Bytes(Vec<u8>),
    /// The items of a large list or tensor.
    Items(Span),
    /// An array of a `@device` port. These come last, and are not written with the rest.
    Device(Arc<Buffer>),
}

/// It depends on no Python object, so nothing can change it.
pub(crate) struct Message(Vec<Piece>);

impl Message {
    /// `pieces` has other bytes and the items of a list or a tensor in turn.
    pub(crate) fn gather(
        federate: Option<&raw::Federate>,
        pieces: &Bound<PyList>,
    ) -> PyResult<Self> {
        let (mut message, mut size) = (Self(vec![]), 0);
        for (index, piece) in pieces.iter().enumerate() {
            if let Ok(memory) = piece.cast_exact::<Memory>() {
                size += memory.get().0.size;
                message.0.push(Piece::Device(memory.get().0.clone()));
                continue;
            }
            with_bytes(&piece, |bytes, is_read_only| {
                size += bytes.len();
                if size > LIMIT {
                    return Err(PyValueError::new_err(
                        "its value takes more than the limit of 1 GiB",
                    ));
                }
                match message.0.last_mut() {
                    _ if index % 2 == 1 && bytes.len() >= raw::LEAST_SHARED => {
                        // What can still be written is copied.
                        let found = is_read_only.then(|| Span::find(federate, &piece, bytes));
                        let span =
                            found.flatten().map_or_else(|| Span::copy(federate, bytes), Ok)?;
                        message.0.push(Piece::Items(span));
                    }
                    Some(Piece::Bytes(last)) => last.extend_from_slice(bytes),
                    _ => message.0.push(Piece::Bytes(bytes.into())),
                }
                Ok(())
            })??;
        }
        Ok(message)
    }

    /// # Safety
    /// The parts are those that `decode` was given.
    pub(crate) unsafe fn receive(parts: &[raw::Part]) -> Self {
        // SAFETY: the caller vouches for each.
        let piece = |&part| unsafe {
            Span::keep(part).map_or_else(|| Piece::Bytes(bytes_of(part).into()), Piece::Items)
        };
        Self(parts.iter().map(piece).collect())
    }

    pub(crate) fn size(&self) -> usize {
        let size = |piece: &Piece| match piece {
            Piece::Bytes(bytes) => bytes.len(),
            Piece::Items(span) => span.bytes().len(),
            Piece::Device(buffer) => buffer.size,
        };
        self.0.iter().map(size).sum()
    }

    pub(crate) fn arrays(&self) -> impl Iterator<Item = &Buffer> {
        self.0
            .iter()
            .filter_map(|piece| if let Piece::Device(it) = piece { Some(&**it) } else { None })
    }

    /// `bytes`, and a read-only `memoryview` for what is in a block.
    pub(crate) fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let list = PyList::empty(py);
        for piece in &self.0 {
            match piece {
                Piece::Bytes(bytes) => list.append(PyBytes::new(py, bytes))?,
                Piece::Items(span) => list.append(span.clone().into_view(py, true)?)?,
                Piece::Device(buffer) => list.append(Memory(buffer.clone()))?,
            }
        }
        Ok(list)
    }

    /// # Safety
    /// The writer is that of the running `encode`.
    pub(crate) unsafe fn write(&self, writer: *mut raw::Writer) {
        for piece in &self.0 {
            // SAFETY: the caller vouches for the writer, and a span's bytes are in its block.
            unsafe {
                match piece {
                    Piece::Bytes(bytes) => write(writer, bytes),
                    Piece::Device(_) => {}
                    Piece::Items(span) => {
                        let bytes = span.bytes();
                        raw::lfrt_write_items(
                            writer,
                            bytes.as_ptr().cast(),
                            bytes.len(),
                            span.block(),
                        );
                    }
                }
            }
        }
    }
}

/// # Safety
/// The part is one that the running `decode` was given, and the result does not outlast that.
pub(crate) unsafe fn bytes_of<'a>(part: raw::Part) -> &'a [u8] {
    // SAFETY: the caller vouches for it.
    unsafe { std::slice::from_raw_parts(part.bytes, part.size) }
}

/// # Safety
/// The writer is that of the running `encode`.
pub(crate) unsafe fn write(writer: *mut raw::Writer, bytes: &[u8]) {
    // SAFETY: it returns room for this many bytes.
    unsafe { raw::lfrt_write(writer, bytes.len()).copy_from(bytes.as_ptr(), bytes.len()) };
}
