//! Memory that processes share, and the parts of a link's.

use std::io;
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use rustix::fs::{self, MemfdFlags, SealFlags};
use rustix::mm::{self, Advice, MapFlags, ProtFlags};
use rustix::process::{Resource, getrlimit};

use super::returns::Entries;
use super::ring::Control;

const CONTROL: usize = 4096;
/// Holds about a window of small messages.
pub const RING: usize = 128 << 10;
const RETURNS: usize = size_of::<Entries>();
const DIRECTION: usize = CONTROL + RING + RETURNS;
/// The size of a link's file.
pub(crate) const WHOLE: usize = 2 * DIRECTION;

const _: () = assert!(size_of::<Control>() <= CONTROL);

/// A part of a mapping, which its holder must not outlast.
#[derive(Clone, Copy)]
pub(crate) struct Bytes {
    start: NonNull<u8>,
    size: usize,
}

// SAFETY: the ring gives each byte to one thread at a time.
unsafe impl Send for Bytes {}
// SAFETY: a shared one only gives out pointers, to bytes that the ring has assigned.
unsafe impl Sync for Bytes {}

pub(crate) struct Direction {
    pub control: &'static Control,
    pub ring: Bytes,
    /// For the blocks that are lent in this direction.
    pub returns: &'static Entries,
}

/// It is sealed, since to touch a mapping whose file has shrunk would crash the other process.
pub(crate) fn create(size: usize) -> io::Result<OwnedFd> {
    // `ulimit -f` holds for memory too, and SIGXFSZ ends a process that exceeds it.
    if getrlimit(Resource::Fsize).current.is_some_and(|limit| limit < size as u64) {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let file = fs::memfd_create("lfc-multi", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
    fs::ftruncate(&file, size as u64)?;
    fs::fcntl_add_seals(&file, SealFlags::SHRINK)?;
    Ok(file)
}

/// All of a file from [`create`], until it is dropped.
pub(crate) struct Mapping(Bytes);

impl Mapping {
    /// It fails unless the file has this size for good.
    pub(crate) fn new(file: &OwnedFd, size: usize, access: ProtFlags) -> io::Result<Self> {
        let is_sealed = fs::fcntl_get_seals(file)?.contains(SealFlags::SHRINK);
        if !is_sealed || fs::fstat(file)?.st_size != size as i64 {
            return Err(io::Error::other("the memory is not what its sender says"));
        }
        // SAFETY: this makes a new mapping, at a place of the system's choice.
        let start = unsafe { mm::mmap(ptr::null_mut(), size, access, MapFlags::SHARED, file, 0)? };
        // SAFETY: the advice changes no contents. Without it, a core dump would fill in every page.
        unsafe { mm::madvise(start, size, Advice::LinuxDontDump).ok() };
        Ok(Self(Bytes { start: NonNull::new(start.cast()).expect("mmap succeeded"), size }))
    }

    #[inline]
    pub(crate) fn start(&self) -> *mut u8 {
        self.0.start.as_ptr()
    }

    pub(crate) fn addresses(&self) -> Range<usize> {
        self.start().addr()..self.start().addr() + self.0.size
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: it is this one's mapping, and whatever points into it has kept it until now.
        unsafe { mm::munmap(self.start().cast(), self.0.size).ok() };
    }
}

/// Of a link's file: the direction from the caller, and the direction to it. They are good for as
/// long as the mapping is kept.
pub(crate) fn map(file: &OwnedFd) -> io::Result<([Direction; 2], Arc<Mapping>)> {
    let whole = Mapping::new(file, WHOLE, ProtFlags::READ | ProtFlags::WRITE)?;
    let directions = [0, DIRECTION].map(|at| {
        let part = |from, size| whole.0.part(at + from, size).expect("the parts add up");
        let (control, returns) = (part(0, CONTROL).start, part(CONTROL + RING, RETURNS).start);
        // SAFETY: each is at the start of a page, and has only atomics, for which any bits will do.
        let (control, returns) = unsafe { (control.cast().as_ref(), returns.cast().as_ref()) };
        Direction { control, ring: part(CONTROL, RING), returns }
    });
    Ok((directions, Arc::new(whole)))
}

impl Bytes {
    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    #[inline]
    pub(crate) fn part(&self, from: usize, size: usize) -> Option<Self> {
        let is_within = from.checked_add(size)? <= self.size;
        // SAFETY: the offset is within the mapping.
        is_within.then(|| unsafe { Self { start: self.start.add(from), size } })
    }

    #[inline]
    pub(crate) fn copy_in(&self, at: usize, data: &[u8]) {
        let part = self.part(at, data.len()).expect("the ring keeps within its bytes");
        // SAFETY: the part is mapped, and as long as the data.
        unsafe { ptr::copy_nonoverlapping(data.as_ptr(), part.start.as_ptr(), data.len()) };
    }

    #[inline]
    pub(crate) fn copy_out(&self, at: usize, buffer: &mut [u8]) {
        let part = self.part(at, buffer.len()).expect("the ring keeps within its bytes");
        // SAFETY: the part is mapped, and as long as the buffer.
        unsafe { ptr::copy_nonoverlapping(part.start.as_ptr(), buffer.as_mut_ptr(), buffer.len()) };
    }
}
