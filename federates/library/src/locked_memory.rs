//! Keeps a real-time process's memory in RAM.
//!
//! Pages are locked as they are first touched. To lock whole mappings would fill every thread's
//! stack, the sparse segments of shared memory, and the gigabytes that CUDA only reserves.

use std::hint::black_box;
use std::ptr::{self, null_mut};

use rustix::io::Errno;
use rustix::mm::{self, MapFlags, MlockAllFlags, ProtFlags};
use rustix::process::{Resource, getrlimit};

const HEAP_TOUCHED: usize = 8 << 20;
/// Of a larger part of a library, such as CUDA's kernels, little is ever used.
const LARGEST_TOUCHED: usize = 32 << 20;

pub(crate) fn lock(has_node: bool) -> Result<(), String> {
    // Whole mappings count against a limit, so under any limit some later allocation would fail.
    if let Some(limit) = getrlimit(Resource::Memlock).current.filter(|&limit| binds(limit)) {
        return Err(format!(
            "memory cannot be locked: that takes CAP_IPC_LOCK, or an unlimited `ulimit -l`, which \
             is now {} KiB. Put `USER - memlock unlimited` in /etc/security/limits.conf and log in \
             again, or `LimitMEMLOCK=infinity` in a systemd unit, or give docker \
             `--ulimit memlock=-1` (for root, `--cap-add IPC_LOCK`).",
            limit / 1024
        ));
    }
    // V8 aborts if it cannot discard a page, so there only what `touch` brings in is locked.
    if !has_node {
        mm::mlockall(MlockAllFlags::CURRENT | MlockAllFlags::FUTURE | MlockAllFlags::ONFAULT)
            .map_err(|error| format!("memory cannot be locked: {error}"))?;
    }
    #[cfg(target_env = "gnu")]
    // SAFETY: these settings only keep the allocator from giving memory back.
    unsafe {
        libc::mallopt(libc::M_MMAP_MAX, 0);
        libc::mallopt(libc::M_TRIM_THRESHOLD, -1);
    }
    Ok(())
}

/// A trial, since a capability that the process seems to have does not count in a user namespace.
fn binds(limit: u64) -> bool {
    let size = usize::try_from(limit).unwrap_or(usize::MAX).saturating_add(1 << 20);
    let flags = MapFlags::PRIVATE | MapFlags::NORESERVE | MapFlags::LOCKED;
    // SAFETY: the mapping is new, has no access, and is removed at once.
    let trial = unsafe {
        mm::mmap_anonymous(null_mut(), size, ProtFlags::empty(), flags)
            .and_then(|start| mm::munmap(start, size))
    };
    matches!(trial, Err(Errno::AGAIN | Errno::PERM))
}

/// Brings in and locks the code and the data of what is loaded, and some of the calling thread's heap.
pub(crate) fn touch() {
    let mappings = std::fs::read("/proc/self/maps").unwrap_or_default();
    let (mappings, heap) =
        (String::from_utf8_lossy(&mappings), black_box(vec![1_u8; HEAP_TOUCHED]));
    let parts = mappings.lines().filter_map(loaded_part);
    for (start, size) in parts.chain([(heap.as_ptr().addr(), heap.len())]) {
        // SAFETY: to lock pages changes no content, and fails if they have gone.
        unsafe { libc::mlock(ptr::without_provenance(start), size) };
    }
}

/// The start and the size of a readable, private mapping of a file, from its line.
fn loaded_part(line: &str) -> Option<(usize, usize)> {
    let fields: Vec<_> = line.split_whitespace().collect();
    let [range, access, _, _, _, path, ..] = fields[..] else { return None };
    let (start, end) = range.split_once('-')?;
    let [start, end] = [start, end].map(|it| usize::from_str_radix(it, 16).ok());
    let is_loaded = access.starts_with('r') && access.ends_with('p') && path.starts_with('/');
    Some((start?, end? - start?)).filter(|it| is_loaded && it.1 <= LARGEST_TOUCHED)
}
