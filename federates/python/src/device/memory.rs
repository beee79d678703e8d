//! Buffers in the runtime's pool of device memory.

use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lfc_abi::raw;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::dlpack::{self, Layout};
use super::reaction::{self, device_ordinal, device_stream};
use super::{call, call_anywhere};
use crate::buffer::{with_bytes, with_bytes_to_fill};

/// DLPack's number for the legacy default stream, which is the driver's too.
const LEGACY_STREAM: usize = 1;

/// A hold on a buffer.
pub(crate) struct Buffer {
    pub address: raw::Address,
    /// The bytes in use.
    pub size: usize,
    /// `None` on the CPU.
    pub ordinal: Option<i32>,
    /// Whether it is a copy made for its user, who may keep it and go on writing it.
    is_private: bool,
    /// Whether the reaction that made it is running, so that it can be written.
    is_open: AtomicBool,
    has_side_writer: AtomicBool,
}

impl Buffer {
    /// `address` is a buffer to release, with this many bytes or more.
    fn new(py: Python, address: raw::Address, size: usize) -> PyResult<Self> {
        let is_on_cpu = raw::lfgpu_cpu_room(ptr::without_provenance(address)) >= 0;
        let ordinal = if is_on_cpu { None } else { Some(device_ordinal(py)?) };
        let (is_open, has_side_writer) = Default::default();
        Ok(Self { address, size, ordinal, is_private: false, is_open, has_side_writer })
    }

    /// Takes over a buffer that is filled already.
    pub(super) fn filled(py: Python, address: raw::Address, size: usize) -> PyResult<Arc<Self>> {
        Self::new(py, address, size).map(Arc::new)
    }

    fn open(
        py: Python,
        address: raw::Address,
        size: usize,
        is_private: bool,
    ) -> PyResult<Arc<Self>> {
        let mut buffer = Self::new(py, address, size)?;
        (buffer.is_private, buffer.is_open) = (is_private, true.into());
        let buffer = Arc::new(buffer);
        reaction::add_open(&buffer);
        Ok(buffer)
    }

    /// The pool's buffer that starts with these bytes, if there is one.
    pub(super) fn find(py: Python, start: usize, size: usize) -> PyResult<Option<Arc<Self>>> {
        if let Some(open) = reaction::find_open(start).filter(|it| it.size == size) {
            return Ok(Some(open));
        }
        let is_held = call(py, || raw::lfgpu_retain(ptr::without_provenance(start), size))?;
        is_held.then(|| Self::filled(py, start, size)).transpose()
    }

    /// Returns whether a side stream may be writing it.
    pub(super) fn close(&self) -> bool {
        self.is_open.store(false, SeqCst);
        self.has_side_writer.load(SeqCst)
    }

    /// Waits for any work that writes it, and that the runtime does not know of yet.
    fn await_writers(&self, py: Python) -> PyResult<()> {
        let is_open = self.is_open.load(SeqCst) || reaction::find_open(self.address).is_some();
        if self.ordinal.is_some()
            && (is_open || self.is_private || private_views().contains(&self.address))
        {
            // SAFETY: it is held.
            call(py, || unsafe { raw::lfgpu_synchronize(self.address) })?;
        }
        Ok(())
    }

    pub(super) fn download(&self, py: Python, to: &mut [u8]) -> PyResult<()> {
        self.await_writers(py)?;
        let size = to.len().min(self.size);
        // SAFETY: it is held, and both have this many bytes.
        call(py, || unsafe { raw::lfgpu_download(self.address, to.as_mut_ptr(), size) })
    }

    /// A copy, which the running reaction may write.
    fn duplicate(&self, py: Python, is_private: bool) -> PyResult<Arc<Self>> {
        device_stream()?;
        self.await_writers(py)?;
        // SAFETY: it is held.
        let address = call(py, || unsafe { raw::lfgpu_duplicate(self.address) })?;
        Self::open(py, address, self.size, is_private)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: it gives up its own hold.
        call_anywhere(|| unsafe { raw::lfgpu_release(self.address) });
    }
}

/// The address of each [`View`] through which a private buffer can be written.
fn private_views() -> MutexGuard<'static, Vec<raw::Address>> {
    static ADDRESSES: Mutex<Vec<raw::Address>> = Mutex::new(vec![]);
    ADDRESSES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Another library's use of a buffer.
pub(super) struct View {
    pub buffer: Arc<Buffer>,
    pub is_writable: bool,
    /// The reactor's stream with which the library's is ordered, unless that is a side stream.
    home: Option<usize>,
}

impl View {
    /// Makes the buffer ready for work on a stream, or with `None` leaves that to the library.
    fn new(py: Python, buffer: Arc<Buffer>, stream: Option<usize>) -> PyResult<Self> {
        let (address, own) = (buffer.address, reaction::stream());
        let home = own.filter(|_| stream == own || stream == Some(LEGACY_STREAM));
        // SAFETY: the buffer is held, and the library vouches for its stream.
        call(py, || unsafe {
            match (buffer.ordinal, own) {
                (None, _) => raw::lfgpu_cpu_open(address),
                (_, None) => stream.iter().for_each(|_| raw::lfgpu_synchronize(address)),
                (_, Some(_)) => {
                    raw::lfgpu_read(address);
                    if let Some(side) = stream.filter(|_| home.is_none()) {
                        raw::lfgpu_order(ptr::without_provenance_mut(side));
                    }
                }
            }
        })?;
        let is_writable = buffer.is_open.load(SeqCst);
        if is_writable && home.is_none() && buffer.ordinal.is_some() {
            buffer.has_side_writer.store(true, SeqCst);
        }
        if is_writable && buffer.is_private {
            private_views().push(address);
        }
        Ok(Self { buffer, is_writable, home })
    }
}

impl Drop for View {
    fn drop(&mut self) {
        let Self { buffer, is_writable, home } = self;
        if *is_writable && buffer.is_private {
            let mut views = private_views();
            views.iter().position(|&it| it == buffer.address).map(|index| views.swap_remove(index));
        }
        // The runtime knows of reads in the reactor's reactions, and of writes in the first alone.
        let is_late_writer = *is_writable && !buffer.is_open.load(SeqCst);
        let is_at_home = home.is_some() && *home == reaction::stream();
        if buffer.ordinal.is_some() && (is_late_writer || !is_at_home) {
            reaction::outlast_side_streams(buffer);
        }
    }
}

/// Bytes on the device.
#[pyclass(frozen)]
pub(crate) struct Memory(pub Arc<Buffer>);

#[pymethods]
impl Memory {
    /// For the running reaction to fill.
    #[staticmethod]
    fn take(py: Python, size: usize) -> PyResult<Self> {
        device_stream()?;
        Buffer::open(py, call(py, || raw::lfgpu_take(size))?, size, false).map(Self)
    }

    /// A copy of host memory. On the CPU that may be a view of a buffer, which is not copied.
    #[staticmethod]
    fn upload(bytes: &Bound<PyAny>) -> PyResult<Self> {
        let py = bytes.py();
        let upload = |bytes: &[u8], _| match Buffer::find(py, bytes.as_ptr().addr(), bytes.len())? {
            Some(found) => Ok(found),
            None => {
                // SAFETY: these are the bytes of the slice, which it copies before it returns.
                let address =
                    call(py, || unsafe { raw::lfgpu_upload(bytes.as_ptr(), bytes.len()) })?;
                Buffer::filled(py, address, bytes.len())
            }
        };
        with_bytes(bytes, upload)?.map(Self)
    }

    /// The bytes that a DLPack capsule's elements lie among, and where each is in them. Unless
    /// they are a buffer's already they are copied, so the capsule is left unused.
    #[staticmethod]
    fn from_capsule(capsule: &Bound<PyAny>) -> PyResult<(Self, Layout, Vec<i64>, usize)> {
        let py = capsule.py();
        let dlpack::Foreign { layout, strides, start, size, offset } = dlpack::read(capsule)?;
        let buffer = match Buffer::find(py, start, size)? {
            Some(found) => found,
            None => {
                // SAFETY: the capsule keeps these bytes.
                let copy = || unsafe { raw::lfgpu_copy(ptr::without_provenance(start), size) };
                Buffer::filled(py, call(py, copy)?, size)?
            }
        };
        Ok((Self(buffer), layout, strides, offset))
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.size
    }

    #[getter]
    fn ordinal(&self) -> Option<i32> {
        self.0.ordinal
    }

    /// Waits for the work that fills it, and copies it into a contiguous array of its size.
    fn download(&self, to: &Bound<PyAny>) -> PyResult<()> {
        with_bytes_to_fill(to, |bytes| match bytes.len() == self.0.size {
            true => self.0.download(to.py(), bytes),
            false => Err(PyValueError::new_err("the array is of another size")),
        })?
    }

    /// A copy for its user to write. `None` where there is no stream to make it on.
    fn copy(&self, py: Python) -> PyResult<Option<Self>> {
        reaction::is_running().then(|| self.0.duplicate(py, true).map(Self)).transpose()
    }

    /// Itself, or a copy if its user could change it after it has been sent.
    fn to_send(&self, py: Python) -> PyResult<Self> {
        let is_shared = private_views().contains(&self.0.address);
        Ok(Self(if is_shared { self.0.duplicate(py, false)? } else { self.0.clone() }))
    }

    /// A DLPack capsule of itself, which is ready for work on the stream, if there is one.
    fn to_capsule<'py>(
        &self,
        py: Python<'py>,
        layout: Layout,
        stream: Option<usize>,
        is_versioned: bool,
        is_copy: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let view = View::new(py, self.0.clone(), stream)?;
        dlpack::export(py, dlpack::Elements::Device(view), layout, is_versioned, is_copy)
    }

    /// A DLPack capsule of a copy on the host.
    fn to_host_capsule<'py>(
        &self,
        py: Python<'py>,
        layout: Layout,
        is_versioned: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut words = vec![0u64; self.0.size.div_ceil(8)];
        // SAFETY: the words have this many bytes, and any bytes are words.
        let bytes =
            unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), self.0.size) };
        self.0.download(py, bytes)?;
        dlpack::export(py, dlpack::Elements::Host(words), layout, is_versioned, true)
    }
}
