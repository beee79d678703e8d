//! Memory that stands for a GPU's on the CPU. Host code that touches it faults, as it would with a
//! GPU, and so does a kernel that runs off its end.
//!
//! Where the processor has protection keys, lowering the shield costs a few cycles and concerns one
//! thread. Elsewhere it is lowered for the whole process with `mprotect`.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::LazyLock;

use libc::{MAP_FAILED, MAP_FIXED, PROT_NONE, PROT_READ, PROT_WRITE, c_int, c_uint, c_void};
use parking_lot::Mutex;

/// A multiple of every page size in use.
const PAGE: usize = 64 << 10;
/// As `cudaMalloc` promises.
const ALIGNMENT: usize = 256;
const DISABLE_ACCESS: c_uint = 1;

unsafe extern "C" {
    safe fn pkey_alloc(flags: c_uint, rights: c_uint) -> c_int;
    safe fn pkey_set(key: c_int, rights: c_uint) -> c_int;
    fn pkey_mprotect(start: *mut c_void, size: usize, protection: c_int, key: c_int) -> c_int;
}

static KEY: LazyLock<Option<c_int>> =
    LazyLock::new(|| Some(pkey_alloc(0, DISABLE_ACCESS)).filter(|&key| key >= 0));
static STATE: Mutex<State> = Mutex::new(State { regions: BTreeMap::new(), lowered_by: 0 });

struct State {
    /// By the first byte of each allocation.
    regions: BTreeMap<usize, Region>,
    lowered_by: usize,
}

/// Whole pages that end with the allocation. A page that nobody may touch lies on either side.
struct Region {
    pages: usize,
    pages_size: usize,
    size: usize,
    /// Whether it has no shield.
    is_open: bool,
}

impl Region {
    fn protect(&self, protection: c_int) {
        // SAFETY: the pages are ours, and no reference points into them.
        unsafe { libc::mprotect(self.pages as _, self.pages_size, protection) };
    }
}

/// Maps `file`, or else fresh memory. `None` if there is not enough.
pub(crate) fn map(size: usize, file: Option<&File>) -> Option<usize> {
    let pages_size = size.max(1).checked_next_multiple_of(PAGE)?;
    let private = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    let (flags, descriptor) = file.map_or((private, -1), |it| (libc::MAP_SHARED, it.as_raw_fd()));
    let mut state = STATE.lock();
    let protection = if state.lowered_by > 0 { PROT_READ | PROT_WRITE } else { PROT_NONE };
    // SAFETY: the first call picks unused addresses, and the others stay inside them.
    let pages = unsafe {
        let reserved = pages_size.checked_add(2 * PAGE)?;
        let guard = libc::mmap(std::ptr::null_mut(), reserved, PROT_NONE, private, -1, 0);
        if guard == MAP_FAILED {
            return None;
        }
        let pages = guard.byte_add(PAGE);
        let unlock = |key| pkey_mprotect(pages, pages_size, PROT_READ | PROT_WRITE, key) != 0;
        if libc::mmap(pages, pages_size, protection, flags | MAP_FIXED, descriptor, 0) == MAP_FAILED
            || KEY.is_some_and(unlock)
        {
            libc::munmap(guard, reserved);
            return None;
        }
        pages as usize
    };
    let start = pages + pages_size - size.max(1).next_multiple_of(ALIGNMENT);
    state.regions.insert(start, Region { pages, pages_size, size, is_open: false });
    Some(start)
}

/// Returns whether an allocation started there.
pub(crate) fn unmap(start: usize) -> bool {
    let Some(region) = STATE.lock().regions.remove(&start) else { return false };
    // SAFETY: `map` made these pages, and no reference points into them.
    unsafe { libc::munmap((region.pages - PAGE) as _, region.pages_size + 2 * PAGE) == 0 }
}

/// Takes the shield off an allocation for good, for a library that reads it as host memory.
pub(crate) fn open(start: usize) {
    let mut state = STATE.lock();
    let Some(region) = state.regions.get_mut(&start).filter(|it| !it.is_open) else { return };
    region.is_open = true;
    if KEY.is_none() {
        return region.protect(PROT_READ | PROT_WRITE);
    }
    // SAFETY: the pages are ours. Every thread may use key 0.
    unsafe { pkey_mprotect(region.pages as _, region.pages_size, PROT_READ | PROT_WRITE, 0) };
}

/// How many bytes of its allocation lie at `address` and after it; `None` for host memory. Just
/// outside an allocation there are none, but a kernel may be given such a pointer to count from.
pub(crate) fn room(address: usize) -> Option<usize> {
    let state = STATE.lock();
    let earlier = state.regions.range(..=address).next_back();
    match earlier.filter(|(_, it)| address < it.pages + it.pages_size + PAGE) {
        Some((start, region)) => Some((start + region.size).saturating_sub(address)),
        None => (address >= state.regions.range(address..).next()?.1.pages - PAGE).then_some(0),
    }
}

/// Lets the calling thread touch device memory, or ends that. Calls come in pairs, and do not nest.
pub(crate) fn set_lowered(lowered: bool) {
    if let Some(key) = *KEY {
        pkey_set(key, if lowered { 0 } else { DISABLE_ACCESS });
        return;
    }
    let mut state = STATE.lock();
    state.lowered_by = if lowered { state.lowered_by + 1 } else { state.lowered_by - 1 };
    if state.lowered_by == usize::from(lowered) {
        let protection = if lowered { PROT_READ | PROT_WRITE } else { PROT_NONE };
        let shielded = state.regions.values().filter(|region| !region.is_open);
        shielded.for_each(|region| region.protect(protection));
    }
}
