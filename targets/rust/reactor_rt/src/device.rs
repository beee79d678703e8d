//! The values of `@device` ports: arrays in the runtime's pool of GPU memory.

use std::ffi::c_char;
use std::marker::PhantomData;
use std::sync::Arc;

use lfc_abi::raw;

use crate::codec::explain;
use crate::slot::Slot;
use crate::wire::Failure;

/// A number, of which any bytes are a value.
///
/// # Safety
/// It must be just that.
pub unsafe trait Element: Copy + Default + Send + Sync + 'static {}

macro_rules! elements {
    ($($number:ty)*) => {$(
        // SAFETY: it is a number.
        unsafe impl Element for $number {}
    )*};
}

elements!(i8 i16 i32 i64 u8 u16 u32 u64 f32 f64);

/// An array on the device. Clones share it, so setting an output to one copies nothing.
#[derive(Clone)]
pub struct DeviceArray<T> {
    pub(crate) buffer: Arc<Buffer>,
    length: usize,
    items: PhantomData<T>,
}

pub(crate) struct Buffer {
    pub address: usize,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: this holds the buffer.
        unsafe { raw::lfgpu_release(self.address) };
    }
}

impl<T: Element> DeviceArray<T> {
    /// `address` is a buffer to release, of at least `length` items.
    pub(crate) fn adopt(address: usize, length: usize) -> Self {
        Self { buffer: Arc::new(Buffer { address }), length, items: PhantomData }
    }

    /// Copies items to the device, without waiting for it.
    pub fn from_slice(items: &[T]) -> Self {
        // SAFETY: these are the bytes of the slice.
        let address = unsafe { raw::lfgpu_upload(items.as_ptr().cast(), size_of_val(items)) };
        Self::adopt(address, items.len())
    }

    /// Waits for the work that fills the array, and copies it to the host.
    pub fn to_vec(&self) -> Vec<T> {
        let mut items = vec![T::default(); self.length];
        // SAFETY: both have this many bytes, and any bytes are items.
        unsafe { raw::lfgpu_download(self.buffer.address, items.as_mut_ptr().cast(), self.size()) };
        items
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub(crate) fn size(&self) -> usize {
        self.length * size_of::<T>()
    }
}

/// How the runtime is to keep and send the arrays of a `@device` port.
pub(crate) fn describe<T: Element>() -> raw::Type {
    let unsent = crate::codec::describe::<DeviceArray<T>, ()>();
    raw::Type { encode: Some(encode::<T>), decode: Some(decode::<T>), ..unsent }
}

const NO_PROTO: &str = "a `@device` port cannot use `serializer \"proto\"`";

unsafe extern "C" fn encode<T: Element>(
    slot: *const raw::Slot,
    encoding: u32,
    writer: *mut raw::Writer,
) -> *const c_char {
    // SAFETY: the runtime passes a slot of this type that has been set.
    let array = unsafe { &*Slot::<DeviceArray<T>>::new(slot).value() };
    let (address, size) = (array.buffer.address, array.size());
    match encoding {
        // SAFETY: the array holds the buffer, and the writer is live.
        raw::DEVICE => unsafe {
            raw::lfgpu_send(&raw::GpuArray { buffer: address, size }, 1, writer)
        },
        // SAFETY: the buffer has `size` bytes, and the writer gives as many as it is asked for.
        raw::PORTABLE => unsafe {
            let count = (array.length as u64).to_le_bytes();
            raw::lfrt_write(writer, count.len()).copy_from(count.as_ptr(), count.len());
            raw::lfgpu_download(address, raw::lfrt_write(writer, size), size);
        },
        _ => return explain(Err(NO_PROTO.into())),
    }
    explain(Ok(()))
}

unsafe extern "C" fn decode<T: Element>(
    slot: *mut raw::Slot,
    encoding: u32,
    parts: *const raw::Part,
    _count: usize,
) -> *const c_char {
    // SAFETY: a message has at least one part.
    let raw::Part { bytes, size, .. } = unsafe { *parts };
    // SAFETY: the runtime passes a slot of this type to write, and `size` bytes.
    let (mut slot, message) = unsafe { (Slot::new(slot), std::slice::from_raw_parts(bytes, size)) };
    explain(receive::<T>(encoding, message).map(|array| slot.store(array)))
}

fn receive<T: Element>(encoding: u32, message: &[u8]) -> Result<DeviceArray<T>, Failure> {
    let misfit = || "the size of the message does not fit its type".into();
    let (address, size) = match encoding {
        raw::DEVICE => {
            let mut array = raw::GpuArray::default();
            // SAFETY: these are the bytes of the slice, and there is room for one array.
            unsafe { raw::lfgpu_receive(message.as_ptr(), message.len(), &mut array, 1) };
            (array.buffer, array.size)
        }
        raw::PORTABLE => {
            let (count, items) = message.split_first_chunk().ok_or_else(misfit)?;
            if u64::from_le_bytes(*count) != (items.len() / size_of::<T>()) as u64 {
                return Err(misfit());
            }
            // SAFETY: these are the bytes of `items`, which it copies before it returns.
            (unsafe { raw::lfgpu_upload(items.as_ptr(), items.len()) }, items.len())
        }
        _ => return Err(NO_PROTO.into()),
    };
    let array = DeviceArray::adopt(address, size / size_of::<T>());
    if array.size() == size { Ok(array) } else { Err(misfit()) }
}
