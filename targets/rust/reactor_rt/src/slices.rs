//! `@device` ports as cudarc's slices, in a build for a GPU.

use std::sync::{Arc, LazyLock};

use cudarc::driver::{CudaContext, CudaSlice, CudaStream, CudaView, CudaViewMut};
use lfc_abi::raw;

use crate::{DeviceArray, Element, Port, ReactionCtx};

/// The primary context, which the runtime has opened.
static CONTEXT: LazyLock<Arc<CudaContext>> = LazyLock::new(|| {
    let context = CudaContext::new(raw::lfgpu_ordinal() as usize).expect("the device is open");
    // SAFETY: the runtime orders the uses of its buffers, and a reactor has one stream for its own.
    unsafe { context.disable_event_tracking() };
    context
});

/// The GPU. These need a reactor with a `@device` port.
impl ReactionCtx {
    /// The stream on which this reactor's work is ordered. Use the slices of ports on no other.
    pub fn stream(&self) -> Arc<CudaStream> {
        // SAFETY: the runtime made it in this context, and keeps it until the process ends.
        unsafe { CONTEXT.wrap_borrowed_stream(raw::lfgpu_stream().cast()) }
    }

    /// The value of a `@device` port at this tag. The stream is ordered behind the work that fills it.
    pub fn device_slice<'p, T: Element>(
        &self,
        port: &'p Port<DeviceArray<T>>,
    ) -> Option<CudaView<'p, T>> {
        let array = self.get_ref(port)?;
        // SAFETY: the array holds the buffer.
        unsafe { raw::lfgpu_read(array.buffer.address) };
        // SAFETY: the buffer has this many items, of which any bytes are a value.
        unsafe { self.bytes_of(array).transmute(array.len()) }
    }

    /// Makes `length` items from the pool this tag's value of a `@device` output, and returns them
    /// for the stream to fill.
    pub fn device_array<'p, T: Element>(
        &mut self,
        port: &'p mut Port<DeviceArray<T>>,
        length: usize,
    ) -> CudaViewMut<'p, T> {
        let size = length.checked_mul(size_of::<T>()).expect("the length is too large");
        let array = DeviceArray::adopt(raw::lfgpu_take(size), length);
        self.bytes_of(&array);
        self.set(port, array);
        let buffer = port.value_mut().and_then(|array| Arc::get_mut(&mut array.buffer));
        let bytes = buffer.and_then(|it| it.slice.get_mut()).expect("nothing else has it yet");
        // SAFETY: it was taken with room for this many items, of which any bytes are a value.
        unsafe { bytes.transmute_mut(length) }.expect("it has room for them")
    }

    fn bytes_of<'a, T: Element>(&self, array: &'a DeviceArray<T>) -> &'a CudaSlice<u8> {
        let address = array.buffer.address as _;
        // SAFETY: the buffer has this size, and leaks the slice before it goes back to the pool.
        let slice = || unsafe { self.stream().upgrade_device_ptr(address, array.size()) };
        array.buffer.slice.get_or_init(slice)
    }
}
