//! An NVIDIA GPU, through the driver. The context is the primary one, which the reactors' calls to
//! the CUDA runtime use too.
//!
//! Processes share memory by the descriptors of the virtual memory API. Unlike the `cuIpc` calls, it
//! works on a Jetson, and the memory outlives the process that made it.

use std::collections::HashMap;
use std::ffi::{CStr, c_int, c_void};
use std::fmt;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::driver::{self, Access, AllocationProperties, Location};
use super::{Address, Callback, Device, EXPORT_GRANULE, Event, Part, Pinned, Stream};
use crate::{Error, Result};

/// Waking a thread takes longer than a small copy, so a wait begins by asking for this long.
const SPIN: Duration = Duration::from_micros(100);
const OUT_OF_MEMORY: c_int = driver::ERROR_OUT_OF_MEMORY;
const DESCRIPTOR: c_int = driver::MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

macro_rules! call {
    ($function:ident($($argument:expr),*)) => {{
        // SAFETY: `Device` requires valid handles and ranges, and the rest are this file's own.
        unsafe { driver::$function($($argument),*) }
    }};
}

/// Of CUDA, as `CUDART_VERSION` gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(pub i32);

impl Version {
    /// The first that has every function in [`driver`].
    const OLDEST: Self = Self(12_000);

    pub(crate) fn first_driver(self) -> Option<u32> {
        match self.0 / 1000 {
            12 => Some(525),
            13 => Some(580),
            _ => None,
        }
    }

    /// A driver runs the programs of every toolkit up to its own major version.
    pub(crate) fn check_driver(self) -> Result<()> {
        let (mut found, needed) = (Self(0), Self(self.0 / 1000 * 1000).max(Self::OLDEST));
        call!(cuDriverGetVersion(&mut found.0))?;
        if found < needed { Err(Error::OldDriver { found, needed }) } else { Ok(()) }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}", self.0 / 1000, self.0 % 1000 / 10)
    }
}

pub(crate) struct Cuda {
    device: c_int,
    context: usize,
    /// A reset keeps the context's handle, but not this.
    context_id: u64,
    uuid: [u8; 16],
    description: String,
    made: Mutex<Made>,
}

#[derive(Default)]
struct Made {
    streams: Vec<usize>,
    events: Vec<usize>,
    pinned: Vec<usize>,
    /// The handle and size of each allocation that is from the virtual memory API.
    mapped: HashMap<Address, (u64, usize)>,
    /// Why the last allocation that should have been is not.
    unshared_because: Option<String>,
}

impl Cuda {
    pub(crate) fn open(ordinal: i32) -> Result<Self> {
        call!(cuInit(0))?;
        let (mut count, mut device, mut context) = (0, 0, 0);
        call!(cuDeviceGetCount(&mut count))?;
        if ordinal >= count {
            return Err(Error::NoSuchDevice { count });
        }
        call!(cuDeviceGet(&mut device, ordinal))?;
        let (mut uuid, mut name) = ([0; 16], [0; 256]);
        call!(cuDeviceGetUuid_v2(&mut uuid, device))?;
        call!(cuDeviceGetName(name.as_mut_ptr(), name.len() as c_int, device))?;
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy();
        // As `nvidia-smi -L` starts it, which may number the cards in another order.
        let short_uuid = u32::from_be_bytes(uuid.as_chunks().0[0]);
        let description = format!("{name} (GPU-{short_uuid:08x})");
        call!(cuDevicePrimaryCtxRetain(&mut context, device))?;
        let made = Mutex::default();
        let mut cuda = Self { device, context, context_id: 0, uuid, description, made };
        call!(cuCtxGetId(context, &mut cuda.context_id)).map(|()| cuda)
    }

    fn check_context(&self) -> Result<()> {
        let mut id = 0;
        match call!(cuCtxGetId(self.context, &mut id)) {
            Ok(()) if id == self.context_id => Ok(()),
            Ok(()) | Err(Error::Driver { status: driver::ERROR_CONTEXT_IS_DESTROYED, .. }) => {
                Err(Error::Reset)
            }
            Err(error) => Err(error),
        }
    }

    fn event_with(&self, flags: u32) -> Result<Event> {
        let mut event = 0;
        call!(cuEventCreate(&mut event, flags | driver::EVENT_BLOCKING_SYNC))?;
        self.made.lock().events.push(event);
        Ok(Event(event))
    }

    fn location(&self) -> Location {
        Location { kind: driver::MEM_LOCATION_TYPE_DEVICE, id: self.device }
    }

    /// The properties of memory that can be shared, and how much of it holds `size` bytes.
    fn shareable(&self, size: usize) -> Result<(AllocationProperties, usize)> {
        let (kind, location) = (driver::MEM_ALLOCATION_TYPE_PINNED, self.location());
        let properties =
            AllocationProperties { kind, handle_types: DESCRIPTOR, location, unused: [0; 2] };
        let mut granule = 0;
        call!(cuMemGetAllocationGranularity(&mut granule, &properties, 0))?;
        Ok((properties, size.checked_next_multiple_of(granule).ok_or(Error::OutOfMemory(size))?))
    }

    fn allocate_shareable(&self, size: usize) -> Result<Address> {
        let (properties, size) = self.shareable(size)?;
        let mut memory = 0;
        call!(cuMemCreate(&mut memory, size, &properties, 0))?;
        self.map(memory, size)
    }

    /// Takes over the handle. A step that fails undoes those before it, and is the error to report.
    fn map(&self, memory: u64, size: usize) -> Result<Address> {
        let mut address = 0;
        let flags = driver::MEM_ACCESS_FLAGS_PROT_READWRITE;
        let access = Access { location: self.location(), flags };
        let mapped = call!(cuMemAddressReserve(&mut address, size, 0, 0, 0)).and_then(|()| {
            let mapped = call!(cuMemMap(address, size, 0, memory, 0)).and_then(|()| {
                call!(cuMemSetAccess(address, size, &access, 1))
                    .inspect_err(|_| drop(call!(cuMemUnmap(address, size))))
            });
            mapped.inspect_err(|_| drop(call!(cuMemAddressFree(address, size))))
        });
        mapped.inspect_err(|_| drop(call!(cuMemRelease(memory))))?;
        self.made.lock().mapped.insert(Address(address), (memory, size));
        Ok(Address(address))
    }
}

impl Drop for Cuda {
    /// It fails only where a fault or a reset has destroyed these things already.
    fn drop(&mut self) {
        let Made { streams, events, pinned, .. } = std::mem::take(self.made.get_mut());
        let _ = self.enter(&mut || {
            streams.iter().for_each(|&stream| drop(call!(cuStreamDestroy_v2(stream))));
            events.iter().for_each(|&event| drop(call!(cuEventDestroy_v2(event))));
            pinned.iter().for_each(|&start| drop(call!(cuMemFreeHost(start))));
        });
        let _ = call!(cuDevicePrimaryCtxRelease_v2(self.device));
    }
}

impl Device for Cuda {
    fn identity(&self) -> [u8; 16] {
        self.uuid
    }

    fn description(&self) -> Option<&str> {
        Some(&self.description)
    }

    fn bind_thread(&self) -> Result<()> {
        call!(cuCtxSetCurrent(self.context))
    }

    fn enter(&self, calls: &mut dyn FnMut()) -> Result<()> {
        self.check_context()?;
        // While any thread captures a graph, other modes forbid allocating and asking about events.
        let (mut outer, mut mode) = (0, driver::STREAM_CAPTURE_MODE_RELAXED);
        call!(cuCtxGetCurrent(&mut outer))?;
        if outer != self.context {
            self.bind_thread()?;
        }
        call!(cuThreadExchangeStreamCaptureMode(&mut mode))?;
        calls();
        call!(cuThreadExchangeStreamCaptureMode(&mut mode))?;
        if outer == self.context { Ok(()) } else { call!(cuCtxSetCurrent(outer)) }
    }

    fn create_stream(&self) -> Result<Stream> {
        // With no flags it is ordered with the default stream, so a reaction that launches there,
        // as `cudaMemcpy` and Thrust do unless told otherwise, is slower but still right.
        let mut stream = 0;
        call!(cuStreamCreate(&mut stream, 0))?;
        self.made.lock().streams.push(stream);
        Ok(Stream(stream))
    }

    fn is_capturing(&self, stream: Stream) -> Result<bool> {
        let mut status = 0;
        call!(cuStreamIsCapturing(stream.0, &mut status)).map(|()| status != 0)
    }

    fn create_event(&self) -> Result<Event> {
        self.event_with(driver::EVENT_DISABLE_TIMING)
    }

    fn create_timer(&self) -> Result<Event> {
        self.event_with(0)
    }

    fn time_between(&self, earlier: Event, later: Event) -> Result<i64> {
        let mut milliseconds = 0.0;
        call!(cuEventElapsedTime(&mut milliseconds, earlier.0, later.0))?;
        Ok((f64::from(milliseconds) * 1e6) as i64)
    }

    fn record(&self, event: Event, stream: Stream) -> Result<()> {
        call!(cuEventRecord(event.0, stream.0))
    }

    fn wait(&self, stream: Stream, event: Event) -> Result<()> {
        call!(cuStreamWaitEvent(stream.0, event.0, 0))
    }

    fn is_done(&self, event: Event) -> Result<bool> {
        match call!(cuEventQuery(event.0)) {
            Err(Error::NotReady) => Ok(false),
            answer => answer.map(|()| true),
        }
    }

    fn block_on(&self, event: Event) -> Result<()> {
        let start = Instant::now();
        while !self.is_done(event)? {
            if start.elapsed() > SPIN {
                return call!(cuEventSynchronize(event.0));
            }
        }
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        call!(cuCtxSynchronize())
    }

    fn call_back(&self, stream: Stream, callback: Callback) -> Result<()> {
        unsafe extern "C" fn run(_: usize, status: c_int, callback: *mut c_void) {
            // SAFETY: it is the box below, and the driver calls back exactly once.
            (unsafe { Box::from_raw(callback.cast::<Callback>()) })(status == 0);
        }
        // `cuLaunchHostFunc` would never call back after a fault.
        let callback = Box::into_raw(Box::new(callback));
        call!(cuStreamAddCallback(stream.0, run, callback.cast(), 0))
            // SAFETY: the driver has not taken it.
            .inspect_err(|_| drop(unsafe { Box::from_raw(callback) }))
    }

    fn allocate(&self, size: usize) -> Result<Option<Address>> {
        if size.is_multiple_of(EXPORT_GRANULE) {
            match self.allocate_shareable(size) {
                Ok(address) => return Ok(Some(address)),
                Err(Error::Driver { function: "cuMemCreate", status: OUT_OF_MEMORY, .. }) => {
                    return Ok(None);
                }
                // Other memory is still good in this process.
                Err(error) => self.made.lock().unshared_because = Some(error.to_string()),
            }
        }
        let mut address = 0;
        match call!(cuMemAlloc_v2(&mut address, size)) {
            Err(Error::Driver { status: OUT_OF_MEMORY, .. }) => Ok(None),
            answer => answer.map(|()| Some(Address(address))),
        }
    }

    fn free(&self, address: Address) -> Result<()> {
        let mapped = self.made.lock().mapped.remove(&address);
        let Some((memory, size)) = mapped else { return call!(cuMemFree_v2(address.0)) };
        call!(cuMemUnmap(address.0, size))?;
        call!(cuMemRelease(memory))?;
        call!(cuMemAddressFree(address.0, size))
    }

    fn copy(&self, stream: Stream, to: Address, from: Address, size: usize) -> Result<()> {
        call!(cuMemcpyDtoDAsync_v2(to.0, from.0, size, stream.0))
    }

    fn allocate_pinned(&self, size: usize) -> Result<Pinned> {
        let mut start = 0;
        call!(cuMemHostAlloc(&mut start, size, 0))?;
        self.made.lock().pinned.push(start);
        Ok(Pinned(start))
    }

    fn pinned_start(&self, pinned: Pinned) -> *mut u8 {
        pinned.0 as *mut u8
    }

    fn upload(&self, stream: Stream, to: Part, from: Pinned) -> Result<()> {
        call!(cuMemcpyHtoDAsync_v2(to.start(), from.0, to.size, stream.0))
    }

    fn download(&self, stream: Stream, to: Pinned, from: Part) -> Result<()> {
        call!(cuMemcpyDtoHAsync_v2(to.0, from.start(), from.size, stream.0))
    }

    fn export_memory(&self, address: Address) -> Result<OwnedFd> {
        let made = self.made.lock();
        let unshared = || made.unshared_because.clone().unwrap_or_default();
        let &(memory, _) = made.mapped.get(&address).ok_or_else(unshared)?;
        drop(made);
        let mut descriptor = -1;
        call!(cuMemExportToShareableHandle(&mut descriptor, memory, DESCRIPTOR, 0))?;
        // SAFETY: the driver has just opened it for us.
        Ok(unsafe { OwnedFd::from_raw_fd(descriptor) })
    }

    fn import_memory(&self, descriptor: OwnedFd, size: usize) -> Result<Address> {
        let (mut memory, number) = (0, descriptor.as_raw_fd() as usize);
        let (_, size) = self.shareable(size)?;
        call!(cuMemImportFromShareableHandle(&mut memory, number, DESCRIPTOR))?;
        self.map(memory, size)
    }
}
