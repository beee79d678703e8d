//! A file that is written through memory. What is stored there outlives the process, at no cost of a
//! system call.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Release;

use memmap2::MmapMut;

pub(super) const WORD: usize = size_of::<u64>();
/// A file grows by its own size, but by no more than this at a time.
const LARGEST_STEP: usize = 4 << 20;

pub(super) struct Mapped {
    file: File,
    pub bytes: MmapMut,
}

impl Mapped {
    /// Makes the file if need be, and gives it at least this size.
    pub(super) fn open(path: &Path, size: usize) -> io::Result<Self> {
        let mut options = File::options();
        let file = options.read(true).write(true).create(true).mode(0o600).open(path)?;
        Ok(Self { bytes: map(&file, size)?, file })
    }

    #[inline]
    pub(super) fn reserve(&mut self, size: usize) -> io::Result<()> {
        if size <= self.bytes.len() { Ok(()) } else { self.grow(size) }
    }

    #[cold]
    fn grow(&mut self, size: usize) -> io::Result<()> {
        let stepped = self.bytes.len() + self.bytes.len().min(LARGEST_STEP);
        self.bytes = map(&self.file, size.max(stepped))?;
        Ok(())
    }

    #[inline]
    pub(super) fn word(&self, index: usize) -> u64 {
        word(&self.bytes, index).expect("the file has room for its words")
    }

    /// A process that dies has stored all of the word or none, and with it all that came before.
    #[inline]
    pub(super) fn commit(&mut self, index: usize, value: u64) {
        let place = self.bytes[index * WORD..][..WORD].as_mut_ptr().cast();
        #[allow(unsafe_code)]
        // SAFETY: a mapping starts at a page, so the word is aligned, and it is borrowed mutably.
        unsafe { AtomicU64::from_ptr(place) }.store(value, Release);
    }
}

#[inline]
pub(super) fn word(bytes: &[u8], index: usize) -> Option<u64> {
    Some(u64::from_ne_bytes(*bytes.get(index * WORD..)?.first_chunk()?))
}

/// It writes zeros, since a store into a hole on a full disk would be a signal, and not an error.
fn map(file: &File, size: usize) -> io::Result<MmapMut> {
    static ZEROS: [u8; 64 << 10] = [0; _];
    for start in (file.metadata()?.len() as usize..size).step_by(ZEROS.len()) {
        file.write_all_at(&ZEROS[..ZEROS.len().min(size - start)], start as u64)?;
    }
    #[allow(unsafe_code)]
    // SAFETY: only one life of one federate writes the file at a time, and none shortens it.
    unsafe {
        MmapMut::map_mut(file)
    }
}
