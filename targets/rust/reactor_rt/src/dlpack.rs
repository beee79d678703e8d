//! Hands tensors to other libraries and takes theirs, by DLPack 1.x, with no copy.
//!
//! The structs have the names and the layout that `dlpack.h` gives them, so a pointer to one can be
//! cast to that of any binding.

use std::ffi::c_void;
use std::fmt;
use std::ptr::{self, NonNull};

use lfc_abi::raw;

use crate::block::Block;
use crate::device::Buffer;
use crate::memory::{Memory, Owner};
use crate::{Element, Tensor};

/// A tensor, and the way to give it back.
#[repr(C)]
pub struct DLManagedTensorVersioned {
    /// Of the structs. With another major version, only `deleter` may be used.
    pub version: DLPackVersion,
    /// For the producer's own use.
    pub manager_ctx: *mut c_void,
    /// The consumer calls it once, when it is done. It frees this struct too.
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
    /// Such as [`Self::READ_ONLY`].
    pub flags: u64,
    /// The elements and their shape.
    pub dl_tensor: DLTensor,
}

impl DLManagedTensorVersioned {
    /// The consumer must not write the elements.
    pub const READ_ONLY: u64 = 1;
}

/// A version of DLPack.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct DLPackVersion {
    pub major: u32,
    pub minor: u32,
}

/// Where a tensor's elements are.
#[repr(C)]
#[allow(missing_docs)]
pub struct DLTensor {
    pub data: *mut c_void,
    pub device: DLDevice,
    pub ndim: i32,
    pub dtype: DLDataType,
    pub shape: *mut i64,
    /// In elements. Null stands for row-major order.
    pub strides: *mut i64,
    /// From `data` to the first element.
    pub byte_offset: u64,
}

/// A kind of memory, and the number of its device.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct DLDevice {
    pub device_type: i32,
    pub device_id: i32,
}

#[allow(missing_docs)]
impl DLDevice {
    pub const CPU: i32 = 1;
    pub const CUDA: i32 = 2;
    /// Pinned memory on the host.
    pub const CUDA_HOST: i32 = 3;
}

/// The type of an element.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct DLDataType {
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
}

#[allow(missing_docs)]
impl DLDataType {
    pub const INT: u8 = 0;
    pub const UINT: u8 = 1;
    pub const FLOAT: u8 = 2;
}

impl fmt::Display for DLDataType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { code, bits, lanes } = *self;
        match ['i', 'u', 'f'].get(usize::from(code)) {
            Some(letter) if lanes == 1 => write!(f, "`{letter}{bits}`"),
            _ => write!(f, "{self:?}"),
        }
    }
}

/// Why [`Tensor::from_dlpack`] refused a tensor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "cannot take this DLPack tensor: {}", self.0)
    }
}

impl std::error::Error for Error {}

const VERSION: DLPackVersion = DLPackVersion { major: 1, minor: 0 };

/// What a consumer's pointer leads to.
#[repr(C)]
struct Exported<const RANK: usize> {
    managed: DLManagedTensorVersioned,
    shape: [i64; RANK],
    strides: [i64; RANK],
    _memory: Memory,
}

unsafe extern "C" fn delete<const RANK: usize>(managed: *mut DLManagedTensorVersioned) {
    // SAFETY: it is the start of the box that `into_dlpack` made, and is deleted once.
    drop(unsafe { Box::from_raw(managed.cast::<Exported<RANK>>()) });
}

/// A share of another library's tensor, which goes back with the last. A token counts them, since
/// the last may be in another module, with another allocator.
pub(crate) struct Imported(*mut raw::Token);

// SAFETY: the caller of `from_dlpack` vouches that any thread may call the deleter.
unsafe impl Send for Imported {}
// SAFETY: the runtime counts references atomically.
unsafe impl Sync for Imported {}

impl Imported {
    fn new(managed: NonNull<DLManagedTensorVersioned>) -> Self {
        unsafe extern "C" fn give_back(managed: *mut c_void) {
            let managed = managed.cast::<DLManagedTensorVersioned>();
            // SAFETY: the token has owned it, and every version has the deleter in this place.
            unsafe { (*managed).deleter.inspect(|delete| delete(managed)) };
        }
        Self::retain(raw::lfrt_token_new(managed.as_ptr().cast(), 1, Some(give_back)))
    }

    fn retain(token: *mut raw::Token) -> Self {
        // SAFETY: the token is new, or the caller has a share of it.
        unsafe { raw::lfrt_token_retain(token) };
        Self(token)
    }
}

impl Clone for Imported {
    fn clone(&self) -> Self {
        Self::retain(self.0)
    }
}

impl Drop for Imported {
    fn drop(&mut self) {
        // SAFETY: this is one reference.
        unsafe { raw::lfrt_token_release(self.0) };
    }
}

fn row_major_strides<const RANK: usize>(shape: [i64; RANK]) -> [i64; RANK] {
    std::array::from_fn(|axis| shape[axis + 1..].iter().fold(1, |all, it| it.saturating_mul(all)))
}

impl<T: Element, const RANK: usize> Tensor<T, RANK> {
    /// Gives the tensor to a consumer, which must call its `deleter`. It is marked read-only if it
    /// has been cloned, sent or received.
    ///
    /// For one on the device, call this in a reaction, and work on the reactor's stream.
    pub fn into_dlpack(mut self) -> NonNull<DLManagedTensorVersioned> {
        let writable = self.memory.writable();
        let start = if writable.is_null() { self.memory.readable().cast_mut() } else { writable };
        let device = match self.memory.owner() {
            Owner::Device(buffer) => {
                if writable.is_null() {
                    buffer.read()
                } else {
                    buffer.write()
                }
                DLDevice { device_type: DLDevice::CUDA, device_id: raw::lfgpu_ordinal() as i32 }
            }
            _ => DLDevice { device_type: DLDevice::CPU, device_id: 0 },
        };
        let managed = DLManagedTensorVersioned {
            version: VERSION,
            manager_ctx: ptr::null_mut(),
            deleter: Some(delete::<RANK>),
            flags: if writable.is_null() { DLManagedTensorVersioned::READ_ONLY } else { 0 },
            dl_tensor: DLTensor {
                data: if self.is_empty() { ptr::null_mut() } else { start.cast() },
                device,
                ndim: RANK as i32,
                dtype: T::DTYPE,
                shape: ptr::null_mut(),
                strides: ptr::null_mut(),
                byte_offset: 0,
            },
        };
        let shape = self.shape().map(|size| size as i64);
        let strides = row_major_strides(shape);
        let exported = Exported { managed, shape, strides, _memory: self.memory };
        let exported = Box::into_raw(Box::new(exported));
        // SAFETY: the box is live, and stays where it is.
        unsafe {
            (*exported).managed.dl_tensor.shape = (&raw mut (*exported).shape).cast();
            (*exported).managed.dl_tensor.strides = (&raw mut (*exported).strides).cast();
            NonNull::new_unchecked(exported.cast())
        }
    }

    /// Takes over a producer's tensor, which must have this element type and rank, and be in
    /// row-major order with no gaps. Its `deleter` is called when the last clone goes, or at once
    /// if it is refused.
    ///
    /// For one on the device, call this in a reaction whose stream is behind the work that fills it.
    ///
    /// # Safety
    /// It follows DLPack, nothing writes its elements any more, and any thread may call its deleter.
    pub unsafe fn from_dlpack(managed: NonNull<DLManagedTensorVersioned>) -> Result<Self, Error> {
        let imported = Imported::new(managed);
        // SAFETY: every version starts with its number.
        let DLPackVersion { major, minor } = unsafe { (*managed.as_ptr()).version };
        if major != VERSION.major {
            return Err(Error(format!("it has version {major}.{minor}, and not 1")));
        }
        // SAFETY: it has the layout of version 1.
        let DLManagedTensorVersioned { dl_tensor: given, flags, .. } = unsafe { managed.as_ref() };
        // SAFETY: the caller vouches that it follows DLPack.
        let shape = unsafe { Self::shape_of(given) }.map_err(Error)?;
        let size = Self::size_of(shape).map_err(Error)?;
        let start = given.data.cast::<u8>().wrapping_add(given.byte_offset as usize).cast_const();
        if size > 0 && (given.data.is_null() || !start.cast::<T>().is_aligned()) {
            return Err(Error(format!("{start:p} is no address for {}", T::DTYPE)));
        }
        let memory = match given.device.device_type {
            _ if size == 0 => Memory::empty(),
            // What came from a loan or a port can be sent on with no copy.
            DLDevice::CPU | DLDevice::CUDA_HOST => match Block::find(start, size) {
                Some(block) => Memory::shared(Owner::Block(block.clone()), block.view(start)),
                None => Memory::shared(Owner::Foreign(imported), start),
            },
            DLDevice::CUDA if i64::from(given.device.device_id) != raw::lfgpu_ordinal() => {
                return Err(Error(format!(
                    "it is on GPU {}, and the reactor on another",
                    given.device.device_id
                )));
            }
            DLDevice::CUDA if raw::lfgpu_retain(start.cast(), size) => {
                let buffer = Buffer::new(start.expose_provenance());
                // The producer's work on it may have been queued since it was exported.
                if flags & DLManagedTensorVersioned::READ_ONLY == 0 {
                    buffer.write();
                }
                Memory::on_device(buffer).into_shared()
            }
            #[cfg(feature = "gpu")]
            DLDevice::CUDA => {
                Memory::on_device(Buffer::foreign(imported, start.expose_provenance(), size))
                    .into_shared()
            }
            other => return Err(Error(format!("this build cannot use a device of type {other}"))),
        };
        // SAFETY: the producer has these elements there, and they are aligned.
        Ok(unsafe { Self::of(shape, memory) })
    }

    /// # Safety
    /// `shape` has `ndim` numbers, and so has `strides` unless it is null.
    unsafe fn shape_of(given: &DLTensor) -> Result<[usize; RANK], String> {
        if given.dtype != T::DTYPE {
            return Err(format!("its elements are {}, and not {}", given.dtype, T::DTYPE));
        }
        if given.ndim != RANK as i32 {
            return Err(format!("its rank is {}, and not {RANK}", given.ndim));
        }
        // SAFETY: each is null or has `RANK` numbers.
        let [shape, strides] = [given.shape, given.strides]
            .map(|numbers| unsafe { numbers.cast::<[i64; RANK]>().as_ref() });
        let &shape = shape.ok_or("it has no shape")?;
        if shape.iter().any(|&size| size < 0) {
            return Err(format!("its shape is {shape:?}"));
        }
        // No step is ever taken along a dimension of 1, so producers give it any stride.
        let compact = row_major_strides(shape);
        if let Some(strides) = strides.filter(|_| !shape.contains(&0))
            && (0..RANK).any(|axis| shape[axis] > 1 && strides[axis] != compact[axis])
        {
            return Err(format!("its strides are {strides:?}, and not {compact:?}"));
        }
        Ok(shape.map(|size| size as usize))
    }
}
