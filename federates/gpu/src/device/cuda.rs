//! An NVIDIA GPU, through the driver. The context is the primary one, which the reactors' calls to
//! the CUDA runtime use too.

use cudarc::driver::result::{self as driver, DriverError};
use cudarc::driver::sys::{self, CUevent_flags, CUresult};

use super::{Address, Device, Event, Handle, Part, Pinned, Stream};
use crate::Result;

pub struct Cuda {
    context: usize,
    uuid: [u8; 16],
}

/// Calls a function of the driver, and names it if it fails.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {{
        // SAFETY: `open` has found the driver, and `Device` requires valid handles and ranges.
        let status = unsafe { sys::$function($($argument),*) };
        status.result().map_err(|error| explain(stringify!($function), error))
    }};
}

fn explain(function: &str, error: DriverError) -> String {
    let text = error.error_string().unwrap_or(c"unknown error").to_string_lossy();
    format!("{text} ({:?} from {function})", error.0)
}

impl Cuda {
    pub fn open(ordinal: i32) -> Result<Self> {
        // SAFETY: this only tries to load the library. Without it, every other call would panic.
        if !unsafe { sys::is_culib_present() } {
            return Err("NVIDIA's driver (libcuda.so.1) is not installed".into());
        }
        call!(cuInit(0))?;
        let (mut count, mut device, mut context) = (0, 0, std::ptr::null_mut());
        call!(cuDeviceGetCount(&mut count))?;
        if ordinal >= count {
            return Err(format!("this host has {count}, numbered from 0"));
        }
        call!(cuDeviceGet(&mut device, ordinal))?;
        call!(cuDevicePrimaryCtxRetain(&mut context, device))?;
        let uuid = driver::device::get_uuid(device).map_err(|it| explain("cuDeviceGetUuid", it))?;
        Ok(Self { context: context as usize, uuid: uuid.bytes.map(|byte| byte as u8) })
    }

    fn event_with(flags: u32) -> Result<Event> {
        let mut event = std::ptr::null_mut();
        call!(cuEventCreate(&mut event, flags | CUevent_flags::CU_EVENT_DISABLE_TIMING as u32))?;
        Ok(Event(event as usize))
    }
}

impl Device for Cuda {
    fn identity(&self) -> [u8; 16] {
        self.uuid
    }

    fn bind_thread(&mut self) -> Result<()> {
        call!(cuCtxSetCurrent(self.context as _))
    }

    fn create_stream(&mut self) -> Result<Stream> {
        // A stream of this kind is ordered with the default stream, so a reaction that launches
        // there, as `cudaMemcpy` and Thrust do unless told otherwise, is slower but still right.
        let flags = sys::CUstream_flags::CU_STREAM_DEFAULT as u32;
        let mut stream = std::ptr::null_mut();
        call!(cuStreamCreate(&mut stream, flags))?;
        Ok(Stream(stream as usize))
    }

    fn create_event(&mut self) -> Result<Event> {
        Self::event_with(0)
    }

    fn create_timer(&mut self) -> Result<Event> {
        let mut event = std::ptr::null_mut();
        call!(cuEventCreate(&mut event, CUevent_flags::CU_EVENT_DEFAULT as u32))?;
        Ok(Event(event as usize))
    }

    fn time_between(&mut self, earlier: Event, later: Event) -> Result<i64> {
        let mut milliseconds = 0.0;
        call!(cuEventElapsedTime(&mut milliseconds, earlier.0 as _, later.0 as _))?;
        Ok((f64::from(milliseconds) * 1e6) as i64)
    }

    fn record(&mut self, event: Event, stream: Stream) -> Result<()> {
        call!(cuEventRecord(event.0 as _, stream.0 as _))
    }

    fn wait(&mut self, stream: Stream, event: Event) -> Result<()> {
        call!(cuStreamWaitEvent(stream.0 as _, event.0 as _, 0))
    }

    fn is_done(&mut self, event: Event) -> Result<bool> {
        // SAFETY: as in `call!`.
        match unsafe { driver::event::query(event.0 as _) } {
            Ok(()) => Ok(true),
            Err(DriverError(CUresult::CUDA_ERROR_NOT_READY)) => Ok(false),
            Err(error) => Err(explain("cuEventQuery", error)),
        }
    }

    fn block_on(&mut self, event: Event) -> Result<()> {
        call!(cuEventSynchronize(event.0 as _))
    }

    fn allocate(&mut self, size: usize) -> Result<Option<Address>> {
        // SAFETY: as in `call!`. This is `cuMemAlloc`, the only allocator whose memory IPC exports.
        match unsafe { driver::malloc_sync(size) } {
            Ok(address) => Ok(Some(Address(address as usize))),
            Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
            Err(error) => Err(explain("cuMemAlloc", error)),
        }
    }

    fn free(&mut self, address: Address) -> Result<()> {
        call!(cuMemFree_v2(address.0 as _))
    }

    fn copy(&mut self, stream: Stream, to: Address, from: Address, size: usize) -> Result<()> {
        call!(cuMemcpyDtoDAsync_v2(to.0 as _, from.0 as _, size, stream.0 as _))
    }

    fn allocate_pinned(&mut self, size: usize) -> Result<Pinned> {
        let mut memory = std::ptr::null_mut();
        call!(cuMemHostAlloc(&mut memory, size, 0))?;
        // SAFETY: the driver has just allocated these bytes, which must be initialised to be lent.
        unsafe { memory.write_bytes(0, size) };
        Ok(Pinned(memory as usize))
    }

    fn pinned_bytes(&mut self, pinned: Pinned, size: usize) -> &mut [u8] {
        // SAFETY: pinned memory is never freed, and the caller has waited for its copies.
        unsafe { std::slice::from_raw_parts_mut(pinned.0 as *mut u8, size) }
    }

    fn upload(&mut self, stream: Stream, to: Part, from: Pinned) -> Result<()> {
        call!(cuMemcpyHtoDAsync_v2(to.start() as _, from.0 as _, to.size, stream.0 as _))
    }

    fn download(&mut self, stream: Stream, to: Pinned, from: Part) -> Result<()> {
        call!(cuMemcpyDtoHAsync_v2(to.0 as _, from.start() as _, from.size, stream.0 as _))
    }

    fn export_memory(&mut self, address: Address) -> Result<Handle> {
        let mut handle = sys::CUipcMemHandle { reserved: [0; 64] };
        call!(cuIpcGetMemHandle(&mut handle, address.0 as _))?;
        Ok(Handle(handle.reserved.map(|byte| byte as u8)))
    }

    fn import_memory(&mut self, handle: &Handle) -> Result<Address> {
        let handle = sys::CUipcMemHandle { reserved: handle.0.map(|byte| byte as _) };
        // The driver requires this flag even on one GPU.
        let flags = sys::CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as u32;
        let mut address = 0;
        call!(cuIpcOpenMemHandle_v2(&mut address, handle, flags))?;
        Ok(Address(address as usize))
    }

    fn close_memory(&mut self, address: Address) -> Result<()> {
        call!(cuIpcCloseMemHandle(address.0 as _))
    }

    fn export_new_event(&mut self) -> Result<(Event, Handle)> {
        let event = Self::event_with(CUevent_flags::CU_EVENT_INTERPROCESS as u32)?;
        let mut handle = sys::CUipcEventHandle { reserved: [0; 64] };
        call!(cuIpcGetEventHandle(&mut handle, event.0 as _))?;
        Ok((event, Handle(handle.reserved.map(|byte| byte as u8))))
    }

    fn import_event(&mut self, handle: &Handle) -> Result<Event> {
        let handle = sys::CUipcEventHandle { reserved: handle.0.map(|byte| byte as _) };
        let mut event = std::ptr::null_mut();
        call!(cuIpcOpenEventHandle(&mut event, handle))?;
        Ok(Event(event as usize))
    }

    fn close_event(&mut self, event: Event) -> Result<()> {
        call!(cuEventDestroy_v2(event.0 as _))
    }
}
