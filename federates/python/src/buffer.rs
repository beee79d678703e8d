//! Memory that Python and the runtime's blocks share, through the buffer protocol.
//!
//! The protocol joined the stable ABI in 3.11, unchanged from 3.10. PyO3 leaves it out of a build for
//! 3.10, so its struct and three of its functions are declared here.

use std::ffi::{c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

use lfc_abi::raw;
use pyo3::exceptions::PyMemoryError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyMemoryView;

use crate::federate::Federate;

/// `Py_buffer`
#[repr(C)]
struct RawView {
    start: *mut c_void,
    owner: *mut PyObject,
    size: isize,
    item_size: isize,
    is_read_only: c_int,
    rank: c_int,
    format: *mut c_char,
    shape_strides_offsets_and_internal: [*mut c_void; 4],
}

/// `PyBUF_SIMPLE`, which only contiguous bytes satisfy.
const SIMPLE: c_int = 0;
/// `PyBUF_WRITABLE`
const WRITABLE: c_int = 1;
/// `Py_bf_getbuffer`
const GET_BUFFER: c_int = 1;

unsafe extern "C" {
    fn PyObject_GetBuffer(object: *mut PyObject, view: *mut RawView, flags: c_int) -> c_int;
    fn PyBuffer_Release(view: *mut RawView);
    fn PyBuffer_FillInfo(
        view: *mut RawView,
        owner: *mut PyObject,
        start: *mut c_void,
        size: isize,
        is_read_only: c_int,
        flags: c_int,
    ) -> c_int;
}

/// Calls `read` with the bytes of an object that has them in one piece, and whether they are
/// read-only.
pub(crate) fn with_bytes<T>(
    object: &Bound<PyAny>,
    read: impl FnOnce(&[u8], bool) -> T,
) -> PyResult<T> {
    // SAFETY: they last for the call.
    with_view(object, SIMPLE, |bytes, is_read_only| read(unsafe { &*bytes }, is_read_only))
}

/// The same, for a new object that nothing else is using.
pub(crate) fn with_bytes_to_fill<T>(
    object: &Bound<PyAny>,
    fill: impl FnOnce(&mut [u8]) -> T,
) -> PyResult<T> {
    // SAFETY: they last for the call, and can be written.
    with_view(object, WRITABLE, |bytes, _| fill(unsafe { &mut *bytes }))
}

fn with_view<T>(
    object: &Bound<PyAny>,
    flags: c_int,
    work: impl FnOnce(*mut [u8], bool) -> T,
) -> PyResult<T> {
    let mut view = MaybeUninit::uninit();
    // SAFETY: the GIL is held, and the view has its bytes until it is released.
    unsafe {
        if PyObject_GetBuffer(object.as_ptr(), view.as_mut_ptr(), flags) != 0 {
            return Err(PyErr::fetch(object.py()));
        }
        let RawView { start, size, is_read_only, .. } = *view.as_ptr();
        let start = if size == 0 { ptr::dangling_mut() } else { start.cast() };
        let result = work(ptr::slice_from_raw_parts_mut(start, size as usize), is_read_only != 0);
        PyBuffer_Release(view.as_mut_ptr());
        Ok(result)
    }
}

/// Some bytes of a block, and a reference to it.
pub(crate) struct Span {
    block: NonNull<raw::Block>,
    start: *const u8,
    size: usize,
}

// SAFETY: any thread may read or release a block.
unsafe impl Send for Span {}
// SAFETY: the same.
unsafe impl Sync for Span {}

impl Span {
    /// A new block, at its writer's address.
    pub(crate) fn new(federate: Option<&raw::Federate>, size: usize) -> PyResult<Self> {
        let mut start = ptr::null_mut();
        // SAFETY: it has somewhere to put the address.
        let block = NonNull::new(unsafe { raw::lfrt_block_new(federate, size, &mut start) });
        let no_room =
            || PyMemoryError::new_err(format!("no room for {size} bytes; the limit is 1 GiB"));
        Ok(Self { block: block.ok_or_else(no_room)?, start: start.cast(), size })
    }

    /// The bytes of `object`, if they are in a block.
    pub(crate) fn find(
        federate: Option<&raw::Federate>,
        object: &Bound<PyAny>,
        bytes: &[u8],
    ) -> Option<Self> {
        let (start, size) = (bytes.as_ptr(), bytes.len());
        // The runtime finds only shared memory, and not what has come over a network.
        let shared = NonNull::new(raw::lfrt_block_find(federate, start.cast(), size));
        let mut span =
            shared.map(|block| Self { block, start, size }).or_else(|| Self::viewed_by(object))?;
        let has_all =
            span.start <= start && bytes.as_ptr_range().end <= span.bytes().as_ptr_range().end;
        (span.start, span.size) = (start, size);
        has_all.then(|| span.for_readers())
    }

    /// That of the exporter behind an array or a `memoryview`.
    fn viewed_by(object: &Bound<PyAny>) -> Option<Self> {
        let py = object.py();
        let exporters = EXPORTER_TYPE.get(py)?;
        let owners = std::iter::successors(Some(object.clone()), |it| {
            it.getattr(if it.is_instance_of::<PyMemoryView>() { "obj" } else { "base" }).ok()
        });
        let exporter = owners.take(MOST_OWNERS).find(|it| it.get_type().is(exporters))?;
        // SAFETY: objects of that type are `Exporter`s.
        Some(unsafe { (*exporter.as_ptr().cast::<Exporter>()).contents.0.clone() })
    }

    pub(crate) fn copy(federate: Option<&raw::Federate>, bytes: &[u8]) -> PyResult<Self> {
        let copy = Self::new(federate, bytes.len())?;
        // SAFETY: the block is new, and has room.
        unsafe { copy.start.cast_mut().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(copy.for_readers())
    }

    fn for_readers(mut self) -> Self {
        // SAFETY: the block is live, and has that byte.
        self.start = unsafe { raw::lfrt_block_view(self.block(), self.start.cast()) }.cast();
        self
    }

    /// # Safety
    /// The part's bytes are in its block, which is null or live.
    pub(crate) unsafe fn keep(part: raw::Part) -> Option<Self> {
        let block = NonNull::new(part.block.cast_mut())?;
        // SAFETY: the caller vouches for it.
        unsafe { raw::lfrt_block_retain(part.block) };
        Some(Self { block, start: part.bytes, size: part.size })
    }

    pub(crate) fn block(&self) -> *const raw::Block {
        self.block.as_ptr()
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        // SAFETY: the block has these bytes, and is kept.
        unsafe { std::slice::from_raw_parts(self.start, self.size) }
    }

    /// A `memoryview`, which keeps the block.
    pub(crate) fn into_view(self, py: Python, is_read_only: bool) -> PyResult<Bound<PyMemoryView>> {
        let ty = EXPORTER_TYPE.get_or_try_init(py, || exporter_type(py))?;
        // SAFETY: objects of this type are `Exporter`s, whose contents are written before any use.
        let exporter = unsafe {
            let object =
                Bound::from_owned_ptr_or_err(py, ffi::PyType_GenericAlloc(ty.as_ptr().cast(), 0))?;
            (&raw mut (*object.as_ptr().cast::<Exporter>()).contents).write((self, is_read_only));
            object
        };
        PyMemoryView::from(&exporter)
    }
}

impl Clone for Span {
    fn clone(&self) -> Self {
        // SAFETY: the block is live.
        unsafe { raw::lfrt_block_retain(self.block()) };
        Self { ..*self }
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        // SAFETY: it gives up its own reference.
        unsafe { raw::lfrt_block_release(self.block.as_ptr().cast()) };
    }
}

static EXPORTER_TYPE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
/// How far to follow a chain of views, which an object of the user's could make endless.
const MOST_OWNERS: usize = 8;

/// What a `memoryview` of a block is a view of.
#[repr(C)]
struct Exporter {
    head: PyObject,
    /// With whether it is read-only.
    contents: (Span, bool),
}

fn exporter_type(py: Python) -> PyResult<Py<PyAny>> {
    unsafe extern "C" fn get(object: *mut PyObject, view: *mut RawView, flags: c_int) -> c_int {
        // SAFETY: Python calls it with an `Exporter`, and a view to fill.
        unsafe {
            let (span, is_read_only) = &(*object.cast::<Exporter>()).contents;
            let (start, size) = (span.start.cast_mut().cast(), span.size as isize);
            PyBuffer_FillInfo(view, object, start, size, (*is_read_only).into(), flags)
        }
    }
    unsafe extern "C" fn destroy(object: *mut PyObject) {
        // SAFETY: Python calls it once, with an `Exporter`, which holds a reference to its type.
        unsafe {
            let ty = ffi::Py_TYPE(object);
            (&raw mut (*object.cast::<Exporter>()).contents).drop_in_place();
            ffi::PyObject_Free(object.cast());
            ffi::Py_DECREF(ty.cast());
        }
    }
    let slots = [
        (GET_BUFFER, get as *mut c_void),
        (ffi::Py_tp_dealloc, destroy as _),
        (0, ptr::null_mut()),
    ];
    let mut slots = slots.map(|(slot, pfunc)| ffi::PyType_Slot { slot, pfunc });
    let mut specification = ffi::PyType_Spec {
        name: c"lingua_franca.Block".as_ptr(),
        basicsize: size_of::<Exporter>() as c_int,
        itemsize: 0,
        flags: (ffi::Py_TPFLAGS_DEFAULT | ffi::Py_TPFLAGS_DISALLOW_INSTANTIATION) as _,
        slots: slots.as_mut_ptr(),
    };
    // SAFETY: the GIL is held, and the name lasts.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyType_FromSpec(&mut specification)) }
        .map(Bound::unbind)
}

/// Memory to fill, which receivers will read in place. With no federate, it is the calling thread's.
#[pyfunction]
pub(crate) fn lend<'py>(
    py: Python<'py>,
    federate: Option<&Federate>,
    size: usize,
) -> PyResult<Bound<'py, PyMemoryView>> {
    Span::new(federate.and_then(Federate::raw), size)?.into_view(py, false)
}
