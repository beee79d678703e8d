//! The part of NVIDIA's `cuda.h` that the runtime uses. All of it is in CUDA 12.0.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

use crate::{Error, Result};

pub(crate) const ERROR_OUT_OF_MEMORY: c_int = 2;
const ERROR_NOT_READY: c_int = 600;
pub(crate) const ERROR_CONTEXT_IS_DESTROYED: c_int = 709;
pub(crate) const EVENT_BLOCKING_SYNC: c_uint = 1;
pub(crate) const EVENT_DISABLE_TIMING: c_uint = 2;
pub(crate) const STREAM_CAPTURE_MODE_RELAXED: c_int = 2;
pub(crate) const MEM_ALLOCATION_TYPE_PINNED: c_int = 1;
pub(crate) const MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR: c_int = 1;
pub(crate) const MEM_LOCATION_TYPE_DEVICE: c_int = 1;
pub(crate) const MEM_ACCESS_FLAGS_PROT_READWRITE: c_int = 3;

/// `CUmemAllocationProp`.
#[repr(C)]
pub(crate) struct AllocationProperties {
    pub kind: c_int,
    pub handle_types: c_int,
    pub location: Location,
    pub unused: [usize; 2],
}

/// `CUmemLocation`.
#[repr(C)]
pub(crate) struct Location {
    pub kind: c_int,
    pub id: c_int,
}

/// `CUmemAccessDesc`.
#[repr(C)]
pub(crate) struct Access {
    pub location: Location,
    pub flags: c_int,
}

type StreamCallback = unsafe extern "C" fn(usize, c_int, *mut c_void);

fn symbol(name: &CStr) -> Result<usize> {
    static LIBRARY: OnceLock<usize> = OnceLock::new();
    // Not `libcuda.so`, which may be the toolkit's stub for linking.
    // SAFETY: the name is a C string, and the library is never unloaded.
    let open = || unsafe { libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW) as usize };
    let library = Some(*LIBRARY.get_or_init(open)).filter(|&it| it != 0).ok_or(Error::NoDriver)?;
    // SAFETY: the library is open, and the name is a C string.
    match unsafe { libc::dlsym(library as _, name.as_ptr()) } as usize {
        0 => Err(format!("NVIDIA's driver lacks {}", name.to_string_lossy()).into()),
        address => Ok(address),
    }
}

fn check(function: &'static str, status: c_int) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    // This one is an answer, and too frequent to describe.
    if status == ERROR_NOT_READY {
        return Err(Error::NotReady);
    }
    let look_up = |getter| {
        let mut text: *const c_char = std::ptr::null();
        // SAFETY: both getters have this type, and give a C string that lasts, or else null.
        unsafe {
            type Getter = unsafe extern "C" fn(c_int, &mut *const c_char) -> c_int;
            std::mem::transmute::<usize, Getter>(symbol(getter).ok()?)(status, &mut text);
            (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
        }
    };
    let name = look_up(c"cuGetErrorName").unwrap_or_else(|| format!("error {status}"));
    let text = look_up(c"cuGetErrorString").unwrap_or_else(|| "unknown error".into());
    Err(Error::Driver { function, status, name, text })
}

/// Each is found at its first call, so that a driver too old to have it can still be asked its age.
macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        /// # Safety
        /// As `cuda.h` says.
        #[allow(non_snake_case)]
        pub(crate) unsafe fn $name($($argument: $type),*) -> Result<()> {
            static FUNCTION: OnceLock<usize> = OnceLock::new();
            let address = FUNCTION.get().copied().map_or_else(|| {
                let name = CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes());
                symbol(name.expect("it ends with a 0")).map(|it| *FUNCTION.get_or_init(|| it))
            }, Ok)?;
            type Function = unsafe extern "C" fn($($type),*) -> c_int;
            // SAFETY: the function has this type, and the caller vouches for the arguments.
            let status = unsafe { std::mem::transmute::<usize, Function>(address)($($argument),*) };
            check(stringify!($name), status)
        }
    )*};
}

// Handles and device pointers are `usize`.
functions! {
    cuDriverGetVersion(version: &mut c_int);
    cuInit(flags: c_uint);
    cuDeviceGetCount(count: &mut c_int);
    cuDeviceGet(device: &mut c_int, ordinal: c_int);
    cuDeviceGetName(name: *mut u8, size: c_int, device: c_int);
    cuDeviceGetUuid_v2(uuid: &mut [u8; 16], device: c_int);
    cuDevicePrimaryCtxRetain(context: &mut usize, device: c_int);
    cuDevicePrimaryCtxRelease_v2(device: c_int);
    cuCtxGetCurrent(context: &mut usize);
    cuCtxSetCurrent(context: usize);
    cuCtxGetId(context: usize, id: &mut u64);
    cuCtxSynchronize();
    cuThreadExchangeStreamCaptureMode(mode: &mut c_int);

    cuStreamCreate(stream: &mut usize, flags: c_uint);
    cuStreamDestroy_v2(stream: usize);
    cuStreamIsCapturing(stream: usize, status: &mut c_int);
    cuStreamWaitEvent(stream: usize, event: usize, flags: c_uint);
    cuStreamAddCallback(stream: usize, callback: StreamCallback, data: *mut c_void, flags: c_uint);
    cuEventCreate(event: &mut usize, flags: c_uint);
    cuEventDestroy_v2(event: usize);
    cuEventRecord(event: usize, stream: usize);
    cuEventQuery(event: usize);
    cuEventSynchronize(event: usize);
    cuEventElapsedTime(milliseconds: &mut f32, start: usize, end: usize);

    cuMemAlloc_v2(address: &mut usize, size: usize);
    cuMemFree_v2(address: usize);
    cuMemHostAlloc(start: &mut usize, size: usize, flags: c_uint);
    cuMemFreeHost(start: usize);
    cuMemcpyDtoDAsync_v2(to: usize, from: usize, size: usize, stream: usize);
    cuMemcpyHtoDAsync_v2(to: usize, from: usize, size: usize, stream: usize);
    cuMemcpyDtoHAsync_v2(to: usize, from: usize, size: usize, stream: usize);

    cuMemGetAllocationGranularity(size: &mut usize, of: &AllocationProperties, option: c_int);
    cuMemCreate(memory: &mut u64, size: usize, properties: &AllocationProperties, flags: u64);
    cuMemRelease(memory: u64);
    cuMemAddressReserve(address: &mut usize, size: usize, align: usize, hint: usize, flags: u64);
    cuMemAddressFree(address: usize, size: usize);
    cuMemMap(address: usize, size: usize, offset: usize, memory: u64, flags: u64);
    cuMemUnmap(address: usize, size: usize);
    cuMemSetAccess(address: usize, size: usize, access: &Access, count: usize);
    cuMemExportToShareableHandle(descriptor: &mut c_int, memory: u64, kind: c_int, flags: u64);
    cuMemImportFromShareableHandle(memory: &mut u64, descriptor: usize, kind: c_int);
}
