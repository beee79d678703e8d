//! Another library's memory on the GPU, in a build for one. The runtime orders only the uses of its
//! own buffers, so this waits for the streams that have read it before giving it back.

use std::sync::{Arc, Mutex};

use cudarc::driver::{CudaContext, CudaStream, result};
use lfc_abi::raw;

use crate::Element;
use crate::device::Buffer;
use crate::dlpack::Imported;

const FAILED: &str = "the driver has failed with a tensor from DLPack";

pub(crate) struct Foreign {
    address: u64,
    size: usize,
    /// That of the reactor that took it, on which the producer has filled it.
    first: Arc<CudaStream>,
    others: Mutex<Vec<Arc<CudaStream>>>,
    _imported: Imported,
    /// Streams last while their device has a buffer.
    _device: Buffer,
}

/// That of the running reaction, while the device has a buffer.
fn current_stream(context: &Arc<CudaContext>) -> Arc<CudaStream> {
    // SAFETY: the runtime made it in this primary context.
    unsafe { context.wrap_borrowed_stream(raw::lfgpu_stream().cast()) }
}

impl Foreign {
    /// `imported` has `size` bytes at `address`, on the running reaction's device.
    pub(crate) fn new(imported: Imported, address: usize, size: usize) -> Self {
        let context = CudaContext::new(raw::lfgpu_ordinal() as usize).expect(FAILED);
        Self {
            address: address as u64,
            size,
            first: current_stream(&context),
            others: Mutex::default(),
            _imported: imported,
            _device: Buffer::upload(&[]),
        }
    }

    /// Returns the running reaction's stream, which may then read it.
    pub(crate) fn read(&self) -> Arc<CudaStream> {
        let stream = current_stream(self.first.context());
        let mut others = self.others.lock().expect(FAILED);
        if stream != self.first && !others.contains(&stream) {
            stream.join(&self.first).expect(FAILED);
            others.push(stream.clone());
        }
        stream
    }

    pub(crate) fn duplicate(&self) -> Buffer {
        let (stream, copy) = (self.read(), Buffer::new(raw::lfgpu_take(self.size)));
        // SAFETY: both have this many bytes, and are kept until the stream is done.
        unsafe {
            result::memcpy_dtod_async(
                copy.address as _,
                self.address,
                self.size,
                stream.cu_stream(),
            )
        }
        .expect(FAILED);
        copy
    }

    pub(crate) fn download<T: Element>(&self, items: &mut [T]) {
        self.first.synchronize().expect(FAILED);
        // SAFETY: the tensor has these items, and any bytes are items.
        unsafe { result::memcpy_dtoh_sync(items, self.address) }.expect(FAILED);
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        let others = self.others.get_mut().expect(FAILED);
        // A stream that has failed reads no more, and the runtime reports it.
        others.iter().chain([&self.first]).for_each(|stream| _ = stream.synchronize());
    }
}
