//! The capsules of DLPack's Python protocol, with the structs of `dlpack.h` 1.0.

use std::ffi::{CStr, c_void};
use std::ptr;

use pyo3::exceptions::PyBufferError;
use pyo3::ffi;
use pyo3::prelude::*;

use super::memory::View;

const CPU: i32 = 1;
const CUDA: i32 = 2;
const READ_ONLY: u64 = 1;
const IS_COPIED: u64 = 2;
const VERSION: [u32; 2] = [1, 0];

/// A shape, and the code and the bits of an element's `DLDataType`.
pub(super) type Layout = (Vec<i64>, u8, u8);

/// `DLTensor`
#[repr(C)]
#[derive(Clone, Copy)]
struct Tensor {
    data: usize,
    device_type: i32,
    device_id: i32,
    rank: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In elements. Null stands for row-major order.
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensor`
#[repr(C)]
struct Plain {
    tensor: Tensor,
    context: *mut c_void,
    deleter: unsafe extern "C" fn(*mut c_void),
}

/// `DLManagedTensorVersioned`
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: unsafe extern "C" fn(*mut c_void),
    flags: u64,
    tensor: Tensor,
}

trait Managed: Sized {
    /// Of its capsule, until a consumer takes that.
    const NAME: &CStr;

    /// `None` unless it is a capsule with that name.
    unsafe fn inside(capsule: *mut ffi::PyObject) -> Option<*mut Self> {
        // SAFETY: the caller has the GIL, and passes an object.
        unsafe {
            let is_unused = ffi::PyCapsule_IsValid(capsule, Self::NAME.as_ptr()) != 0;
            is_unused.then(|| ffi::PyCapsule_GetPointer(capsule, Self::NAME.as_ptr()).cast())
        }
    }
}

impl Managed for Plain {
    const NAME: &CStr = c"dltensor";
}

impl Managed for Versioned {
    const NAME: &CStr = c"dltensor_versioned";
}

pub(super) enum Elements {
    Device(View),
    Host(Vec<u64>),
}

/// What a consumer's pointer leads to.
#[repr(C)]
struct Exported<M> {
    managed: M,
    /// What its tensor points to.
    kept: (Elements, Vec<i64>, Vec<i64>),
}

unsafe extern "C" fn delete<M>(managed: *mut c_void) {
    // SAFETY: it is the start of the box that `capsule` made, and is deleted once.
    drop(unsafe { Box::from_raw(managed.cast::<Exported<M>>()) });
}

fn capsule<M: Managed>(py: Python, exported: Exported<M>) -> PyResult<Bound<PyAny>> {
    unsafe extern "C" fn destroy<M: Managed>(capsule: *mut ffi::PyObject) {
        // SAFETY: Python has the GIL, and no consumer has taken over the box.
        unsafe { M::inside(capsule).inspect(|managed| delete::<M>(managed.cast())) };
    }
    let managed = Box::into_raw(Box::new(exported)).cast();
    // SAFETY: the GIL is held, and the name lasts. Without a capsule the box is still ours.
    unsafe {
        let capsule = ffi::PyCapsule_New(managed, M::NAME.as_ptr(), Some(destroy::<M>));
        Bound::from_owned_ptr_or_err(py, capsule).inspect_err(|_| delete::<M>(managed))
    }
}

fn row_major(shape: &[i64]) -> Vec<i64> {
    let product = |sizes: &[i64]| sizes.iter().fold(1, |all, &size| size.saturating_mul(all));
    (1..=shape.len()).map(|axis| product(&shape[axis..])).collect()
}

pub(super) fn export(
    py: Python,
    mut elements: Elements,
    (shape, code, bits): Layout,
    is_versioned: bool,
    is_copy: bool,
) -> PyResult<Bound<PyAny>> {
    let (data, ordinal, is_writable) = match &mut elements {
        Elements::Device(it) => (it.buffer.address, it.buffer.ordinal, it.is_writable),
        Elements::Host(words) => (words.as_mut_ptr().expose_provenance(), None, true),
    };
    let strides = row_major(&shape);
    let tensor = Tensor {
        data,
        device_type: if ordinal.is_some() { CUDA } else { CPU },
        device_id: ordinal.unwrap_or(0),
        rank: shape.len() as i32,
        code,
        bits,
        lanes: 1,
        shape: shape.as_ptr(),
        strides: strides.as_ptr(),
        byte_offset: 0,
    };
    let (kept, context) = ((elements, shape, strides), ptr::null_mut());
    if !is_versioned {
        let managed = Plain { tensor, context, deleter: delete::<Plain> };
        return capsule(py, Exported { managed, kept });
    }
    let flags = if is_writable { 0 } else { READ_ONLY } | if is_copy { IS_COPIED } else { 0 };
    let deleter = delete::<Versioned>;
    let managed = Versioned { version: VERSION, context, deleter, flags, tensor };
    capsule(py, Exported { managed, kept })
}

/// Another library's tensor.
pub(super) struct Foreign {
    pub layout: Layout,
    /// In bytes.
    pub strides: Vec<i64>,
    /// The bytes from the element with the lowest address to the end of that with the highest.
    pub start: usize,
    pub size: usize,
    /// Of the first element, in those.
    pub offset: usize,
}

/// The result is good for as long as the capsule is kept.
pub(super) fn read(capsule: &Bound<PyAny>) -> PyResult<Foreign> {
    let refuse = |why| PyBufferError::new_err(format!("its DLPack tensor {why}"));
    // SAFETY: the GIL is held, and a capsule's name says what is in it. Every version starts with
    // its number.
    let tensor = unsafe {
        match (Versioned::inside(capsule.as_ptr()), Plain::inside(capsule.as_ptr())) {
            (Some(it), _) if (*it).version[0] == VERSION[0] => (*it).tensor,
            (_, Some(it)) => (*it).tensor,
            _ => return Err(refuse("is used up, or of a version after 1")),
        }
    };
    let Tensor { data, rank, code, bits, lanes, shape, strides, byte_offset, .. } = tensor;
    if lanes != 1 || bits == 0 || bits % 8 != 0 {
        return Err(refuse("has elements that are not single numbers"));
    }
    // SAFETY: each has an item for each dimension.
    let items = |all: *const i64| Vec::from_iter((0..rank).map(|it| unsafe { *all.add(it as _) }));
    let (shape, item) = (items(shape), i64::from(bits / 8));
    let strides = if strides.is_null() { row_major(&shape) } else { items(strides) };
    let strides = Vec::from_iter(strides.iter().map(|stride| stride.saturating_mul(item)));
    let (mut before, mut after) = (0, 0);
    if !shape.contains(&0) {
        let reaches = shape.iter().zip(&strides).map(|(size, stride)| (size - 1) * stride);
        before = -reaches.clone().filter(|&it| it < 0).sum::<i64>() as usize;
        after = (reaches.filter(|&it| it > 0).sum::<i64>() + item) as usize;
    }
    let start = data + byte_offset as usize - before;
    Ok(Foreign {
        layout: (shape, code, bits),
        strides,
        start,
        size: before + after,
        offset: before,
    })
}
