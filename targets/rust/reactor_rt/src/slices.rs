//! `@device` ports as slices that cudarc takes, in a build for a GPU.
//!
//! The runtime orders only the reactor's stream. So where cudarc hands a view to another stream,
//! the view makes that wait for the reactor's, and the host then waits for it.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::{Arc, OnceLock};

use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{
    CudaContext, CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, LaunchArgs, PushKernelArg,
    SyncOnDrop,
};
use lfc_abi::raw;

use crate::device::Buffer;
use crate::memory::{Memory, Owner};
use crate::{DeviceArray, Element, Port, ReactionCtx, Tensor};

/// The reactor's stream, and an idle one. cudarc orders the uses of its own slices only while it has
/// made a stream, and those slices can go to other reactors.
pub(crate) type StreamCell = Arc<OnceLock<[Arc<CudaStream>; 2]>>;

/// A reactor's stream as cudarc knows it, from its first use.
#[derive(Default)]
pub(crate) struct LentStream(pub StreamCell);

impl Drop for LentStream {
    fn drop(&mut self) {
        // Streams last while their device has a buffer, and a thread or a static has kept this one.
        if self.0.get().is_some_and(|[stream, _]| Arc::strong_count(stream) > 1) {
            std::mem::forget(DeviceArray::<u8>::from_slice(&[]));
        }
    }
}

/// The GPU. These need a reactor with a `@device` port.
impl ReactionCtx {
    /// The stream on which this reactor's work is ordered.
    pub fn stream(&self) -> Arc<CudaStream> {
        let stream = raw::lfgpu_stream();
        let wrap = || {
            // The runtime has opened the device, but cudarc looks for `libcuda.so` first.
            let context = CudaContext::new(raw::lfgpu_ordinal() as usize).expect(
                "cudarc cannot use the driver; are the toolkit's stubs on LD_LIBRARY_PATH?",
            );
            // SAFETY: the runtime made it in this primary context, and `LentStream` keeps it.
            let stream = unsafe { context.wrap_borrowed_stream(stream.cast()) };
            let idle = stream.fork().expect("the driver can make a stream");
            [stream, idle]
        };
        self.stream.as_ref().expect("a reaction with a stream is running").get_or_init(wrap)[0]
            .clone()
    }

    /// The value of a `@device` port at this tag. The stream is ordered behind the work that fills it.
    pub fn device_slice<'p, T: Element>(
        &self,
        port: &'p Port<impl DeviceItems<T>>,
    ) -> Option<DeviceView<'p, T>> {
        self.get_ref(port).map(|items| self.device_view(items))
    }

    /// The same for a tensor or an array that is anywhere, such as in a struct. It panics if that is
    /// on the host.
    #[track_caller]
    pub fn device_view<'v, T: Element>(&self, items: &'v impl DeviceItems<T>) -> DeviceView<'v, T> {
        let (start, length) = items.read_on_device();
        DeviceView::new(start, length, &self.stream())
    }

    /// A tensor's elements, for the stream to change. They are copied first if it is on the host, or
    /// has been cloned or sent.
    pub fn device_view_mut<'v, T: Element, const RANK: usize>(
        &self,
        tensor: &'v mut Tensor<T, RANK>,
    ) -> DeviceViewMut<'v, T> {
        let is_shared = tensor.memory.writable().is_null();
        match tensor.memory.owner() {
            Owner::Device(buffer) if is_shared => {
                tensor.memory = Memory::on_device(buffer.duplicate())
            }
            Owner::Device(buffer) => buffer.write(),
            _ => {
                *tensor = tensor.to_device();
                return self.device_view_mut(tensor);
            }
        }
        DeviceViewMut(DeviceView::new(tensor.memory.writable() as _, tensor.len(), &self.stream()))
    }

    /// A new tensor on the GPU, for [`Self::device_view_mut`] to fill.
    #[track_caller]
    pub fn device_tensor<T: Element, const RANK: usize>(
        &self,
        shape: [usize; RANK],
    ) -> Tensor<T, RANK> {
        let size = Tensor::<T, RANK>::size_of(shape).unwrap_or_else(|failure| panic!("{failure}"));
        let buffer = Buffer::new(raw::lfgpu_take(size));
        // SAFETY: the buffer has this many bytes.
        unsafe { Tensor::of(shape, Memory::on_device(buffer)) }
    }

    /// Allocates `length` items on the GPU, sets them as the value of a `@device` output, and
    /// returns them for the stream to fill.
    pub fn device_array<'p, T: Element>(
        &mut self,
        port: &'p mut Port<DeviceArray<T>>,
        length: usize,
    ) -> DeviceViewMut<'p, T> {
        let size = length.checked_mul(size_of::<T>()).expect("the length is too large");
        let address = raw::lfgpu_take(size);
        self.set(port, DeviceArray::adopt(Buffer::new(address), length));
        DeviceViewMut(DeviceView::new(address as _, length, &self.stream()))
    }

    /// The same for an output of a tensor.
    #[track_caller]
    pub fn device_lend<'p, T: Element, const RANK: usize>(
        &mut self,
        port: &'p mut Port<Tensor<T, RANK>>,
        shape: [usize; RANK],
    ) -> DeviceViewMut<'p, T> {
        let tensor = port.set_unchecked(self.device_tensor(shape), &self.unchecked);
        self.device_view_mut(tensor)
    }
}

/// A [`DeviceArray`] or a [`Tensor`]. No other crate can name this.
pub trait DeviceItems<T> {
    /// Orders the stream behind the work that fills them, and tells where they are and how many.
    fn read_on_device(&self) -> (CUdeviceptr, usize);
}

impl<T: Element> DeviceItems<T> for DeviceArray<T> {
    fn read_on_device(&self) -> (CUdeviceptr, usize) {
        self.buffer.read();
        (self.buffer.address as _, self.len())
    }
}

impl<T, const RANK: usize> DeviceItems<T> for Tensor<T, RANK> {
    #[track_caller]
    fn read_on_device(&self) -> (CUdeviceptr, usize) {
        let Owner::Device(buffer) = self.memory.owner() else {
            panic!("the tensor is on the host; `to_device` copies it")
        };
        buffer.read();
        (buffer.address as _, self.len())
    }
}

/// Items of a port's array, for cudarc to read or to give to a kernel.
pub struct DeviceView<'p, T> {
    start: CUdeviceptr,
    length: usize,
    own: Arc<CudaStream>,
    /// The same stream as another object, which only [`DeviceSlice::stream`] gives out.
    shown: Arc<CudaStream>,
    items: PhantomData<&'p [T]>,
}

/// Items of an output's array, for cudarc or a kernel to fill.
pub struct DeviceViewMut<'p, T>(DeviceView<'p, T>);

impl<'p, T> DeviceView<'p, T> {
    fn new(start: CUdeviceptr, length: usize, stream: &Arc<CudaStream>) -> Self {
        // SAFETY: it is the stream of this context.
        let shown = unsafe { stream.context().wrap_borrowed_stream(stream.cu_stream()) };
        Self { start, length, own: stream.clone(), shown, items: PhantomData }
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The reactor's stream.
    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.own
    }

    /// Some of the items. It panics if the range is out of bounds.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        let first = match range.start_bound() {
            Bound::Included(&first) => first,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.length,
        };
        assert!(first <= end && end <= self.length, "{first}..{end} is not in 0..{}", self.length);
        Self::new(self.start + (first * size_of::<T>()) as u64, end - first, &self.own)
    }

    fn use_on<'a>(&self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        // For a copy to another context, cudarc names this stream and then uses one that we never see.
        assert!(!std::ptr::eq(stream, &*self.shown), "copy a port to another GPU with `to_vec`");
        if *stream == *self.own {
            return (self.start, SyncOnDrop::Sync(None));
        }
        stream.join(&self.own).expect("a stream can wait for the reactor's");
        (self.start, SyncOnDrop::sync_stream(stream))
    }
}

impl<'p, T> DeviceViewMut<'p, T> {
    /// The number of items.
    pub fn len(&self) -> usize {
        self.0.length
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Some of the items, to read. It panics if the range is out of bounds.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> DeviceView<'_, T> {
        self.0.slice(range)
    }

    /// Some of the items, to fill. It panics if the range is out of bounds.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> DeviceViewMut<'_, T> {
        DeviceViewMut(self.0.slice(range))
    }
}

impl<T> DeviceSlice<T> for DeviceView<'_, T> {
    fn len(&self) -> usize {
        self.length
    }

    fn stream(&self) -> &Arc<CudaStream> {
        &self.shown
    }
}

impl<T> DeviceSlice<T> for DeviceViewMut<'_, T> {
    fn len(&self) -> usize {
        self.0.length
    }

    fn stream(&self) -> &Arc<CudaStream> {
        &self.0.shown
    }
}

impl<T> DevicePtr<T> for DeviceView<'_, T> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        self.use_on(stream)
    }
}

impl<T> DevicePtr<T> for DeviceViewMut<'_, T> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        self.0.use_on(stream)
    }
}

impl<T> DevicePtrMut<T> for DeviceViewMut<'_, T> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        self.0.use_on(stream)
    }
}

// SAFETY: the argument is a device pointer that outlives the launch, which is itself unsafe.
unsafe impl<'a, 'b: 'a, T> PushKernelArg<&'b DeviceView<'_, T>> for LaunchArgs<'a> {
    fn arg(&mut self, view: &'b DeviceView<'_, T>) -> &mut Self {
        self.arg(&view.start)
    }
}

// SAFETY: as above.
unsafe impl<'a, 'b: 'a, T> PushKernelArg<&'b mut DeviceViewMut<'_, T>> for LaunchArgs<'a> {
    fn arg(&mut self, view: &'b mut DeviceViewMut<'_, T>) -> &mut Self {
        self.arg(&view.0.start)
    }
}
