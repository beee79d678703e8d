//! Buffers in the runtime's pool of GPU memory, and the lists that `@device` ports keep in them.

use std::marker::PhantomData;
use std::sync::Arc;

use lfc_abi::raw;

use crate::codec::Codec;
use crate::device_messages::{Arrived, MISFIT, OnDevice, Outgoing};
use crate::element::bytes_of;
use crate::memory::{Memory, Owner};
use crate::message::{Failure, Sink, Source};
use crate::{Element, Tensor};
#[cfg(feature = "gpu")]
use crate::{dlpack::Imported, foreign::Foreign};

/// An array on the device. Clones share it, so setting an output to one copies nothing.
#[derive(Clone)]
pub struct DeviceArray<T> {
    pub(crate) buffer: Arc<Buffer>,
    length: usize,
    items: PhantomData<T>,
}

/// Memory on the device.
pub(crate) struct Buffer {
    pub address: usize,
    /// `None` if it is the pool's, as that of every port is.
    #[cfg(feature = "gpu")]
    foreign: Option<Box<Foreign>>,
}

impl Buffer {
    /// `address` is a buffer of the pool to release.
    pub(crate) fn new(address: usize) -> Self {
        Self {
            address,
            #[cfg(feature = "gpu")]
            foreign: None,
        }
    }

    /// See [`Foreign::new`].
    #[cfg(feature = "gpu")]
    pub(crate) fn foreign(imported: Imported, address: usize, size: usize) -> Self {
        Self { address, foreign: Some(Foreign::new(imported, address, size).into()) }
    }

    pub(crate) fn is_foreign(&self) -> bool {
        #[cfg(feature = "gpu")]
        return self.foreign.is_some();
        #[cfg(not(feature = "gpu"))]
        false
    }

    /// It does not wait for the device.
    pub(crate) fn upload(bytes: &[u8]) -> Self {
        // SAFETY: these are the bytes of the slice, which it copies before it returns.
        Self::new(unsafe { raw::lfgpu_upload(bytes.as_ptr(), bytes.len()) })
    }

    /// Waits for the work that fills it, and copies its first items.
    pub(crate) fn download<T: Element>(&self, items: &mut [T]) {
        #[cfg(feature = "gpu")]
        if let Some(foreign) = &self.foreign {
            return foreign.download(items);
        }
        // SAFETY: this holds the buffer, and any bytes are items.
        unsafe { raw::lfgpu_download(self.address, items.as_mut_ptr().cast(), size_of_val(items)) };
    }

    /// A copy in the pool, which the running reaction may write.
    pub(crate) fn duplicate(&self) -> Self {
        #[cfg(feature = "gpu")]
        if let Some(foreign) = &self.foreign {
            return foreign.duplicate();
        }
        // SAFETY: this holds the buffer.
        Self::new(unsafe { raw::lfgpu_duplicate(self.address) })
    }

    /// Orders the running reaction's stream behind the work that fills it.
    pub(crate) fn read(&self) {
        #[cfg(feature = "gpu")]
        if let Some(foreign) = &self.foreign {
            return drop(foreign.read());
        }
        // SAFETY: this holds the buffer.
        unsafe { raw::lfgpu_read(self.address) };
    }

    /// Also orders later readers behind the reaction's work. It is not foreign.
    pub(crate) fn write(&self) {
        // SAFETY: this holds the buffer.
        unsafe { raw::lfgpu_write(self.address) };
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if !self.is_foreign() {
            // SAFETY: this holds the buffer.
            unsafe { raw::lfgpu_release(self.address) };
        }
    }
}

impl<T: Element> DeviceArray<T> {
    /// The buffer has at least `length` items.
    pub(crate) fn adopt(buffer: Buffer, length: usize) -> Self {
        Self { buffer: Arc::new(buffer), length, items: PhantomData }
    }

    /// Copies items to the device, without waiting for it.
    pub fn from_slice(items: &[T]) -> Self {
        Self::adopt(Buffer::upload(bytes_of(items)), items.len())
    }

    /// Waits for the work that fills the array, and copies it to the host.
    pub fn to_vec(&self) -> Vec<T> {
        let mut items = vec![T::default(); self.length];
        self.buffer.download(&mut items);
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
}

/// It travels as a tensor of one dimension does, except between `@device` ports.
impl<T: Element> Codec<DeviceArray<T>> for OnDevice {
    fn has(encoding: u32) -> bool {
        <Self as Codec<Tensor<T, 1>>>::has(encoding)
    }

    fn encode(
        array: &DeviceArray<T>,
        encoding: u32,
        message: &mut dyn Sink,
    ) -> Result<(), Failure> {
        if encoding == raw::DEVICE {
            let mut outgoing = Outgoing::default();
            outgoing.add(&array.buffer, array.length * size_of::<T>());
            return outgoing.send(message);
        }
        let memory = Memory::shared(Owner::Device(array.buffer.clone()), std::ptr::null());
        Tensor::<T, 1>::size_of([array.length])?;
        // SAFETY: the buffer has this many items.
        Self::encode(&unsafe { Tensor::<T, 1>::of([array.length], memory) }, encoding, message)
    }

    fn decode(encoding: u32, message: &mut Source) -> Result<DeviceArray<T>, Failure> {
        if encoding != raw::DEVICE {
            let items: Tensor<T, 1> = Self::decode(encoding, message)?;
            return Ok(DeviceArray::from_slice(items.as_slice()));
        }
        let (buffer, size) = Arrived::receive(message, 1).next_array();
        if !size.is_multiple_of(size_of::<T>()) {
            return Err(MISFIT.into());
        }
        Ok(DeviceArray::adopt(buffer, size / size_of::<T>()))
    }
}
