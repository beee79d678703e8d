//! Memory for one large value, which is written once and then read in place.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::returns::Receipt;
use super::segment::Segment;

/// Fewer bytes than this are quicker to copy than to share.
pub const LEAST_SHARED: usize = 16 << 10;
/// What DLPack asks of a tensor's data.
const ALIGN: usize = 256;

/// Bytes that stay as they are while it lasts, once its maker has filled them. Any bytes are valid.
pub struct Block {
    readable: *const u8,
    /// Null if another process made it.
    writable: *mut u8,
    size: usize,
    home: Home,
}

enum Home {
    Heap(*mut u8, Layout),
    Vector(#[allow(dead_code, reason = "it owns the bytes")] Vec<u8>),
    Segment {
        segment: Arc<Segment>,
        index: usize,
        /// For the peer that has lent it, if one has.
        receipt: Option<Receipt>,
        /// Whether it was lent to a peer that is gone, whose own peers may still read it.
        is_abandoned: AtomicBool,
    },
}

// SAFETY: it owns its bytes, or a share in their mapping.
unsafe impl Send for Block {}
// SAFETY: its maker writes the bytes before any thread reads them.
unsafe impl Sync for Block {}

impl Block {
    /// Zeroes that only this process can read. `None` if there is no memory.
    pub fn on_heap(size: usize) -> Option<Self> {
        // The allocator knows when fresh pages need no clearing, but only at its own alignment.
        let layout = Layout::array::<u8>(size.checked_add(ALIGN)?).ok()?;
        // SAFETY: the size is not zero.
        let whole = Some(unsafe { alloc::alloc_zeroed(layout) }).filter(|it| !it.is_null())?;
        let start = whole.wrapping_add(whole.align_offset(ALIGN));
        Some(Self { readable: start, writable: start, size, home: Home::Heap(whole, layout) })
    }

    pub(crate) fn in_segment(
        segment: Arc<Segment>,
        index: usize,
        receipt: Option<Receipt>,
    ) -> Self {
        let ((readable, writable), size) = (segment.starts_of(index), segment.label.block_size);
        let home = Home::Segment { segment, index, receipt, is_abandoned: false.into() };
        Self { readable, writable, size: size as usize, home }
    }

    /// At least what was asked for.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// Where its maker fills it.
    #[inline]
    pub fn writable(&self) -> *mut u8 {
        self.writable
    }

    /// Where it is read. A write there is a fault, if the block is in shared memory.
    #[inline]
    pub fn readable(&self) -> *const u8 {
        self.readable
    }

    /// The bytes that have been filled, or some of them.
    #[inline]
    pub fn bytes(&self, range: Range<usize>) -> &[u8] {
        assert!(range.start <= range.end && range.end <= self.size, "they are in the block");
        // SAFETY: they are within the block, and nobody writes bytes that are filled.
        unsafe { std::slice::from_raw_parts(self.readable.add(range.start), range.len()) }
    }

    /// Which of its bytes are at `start`, by either address.
    #[inline]
    pub fn range_of(&self, start: *const u8, size: usize) -> Option<Range<usize>> {
        [self.readable, self.writable].into_iter().filter(|it| !it.is_null()).find_map(|first| {
            let offset = start.addr().checked_sub(first.addr())?;
            (offset.checked_add(size)? <= self.size).then(|| offset..offset + size)
        })
    }

    pub(crate) fn place(&self) -> Option<(&Segment, usize)> {
        let Home::Segment { segment, index, .. } = &self.home else { return None };
        Some((segment, *index))
    }

    /// Keeps its maker from ever writing it again.
    pub(crate) fn abandon(&self) {
        if let Home::Segment { is_abandoned, .. } = &self.home {
            is_abandoned.store(true, Relaxed);
        }
    }
}

impl From<Vec<u8>> for Block {
    fn from(bytes: Vec<u8>) -> Self {
        let (readable, size) = (bytes.as_ptr(), bytes.len());
        Self { readable, writable: std::ptr::null_mut(), size, home: Home::Vector(bytes) }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        match &mut self.home {
            // SAFETY: `on_heap` allocated it so.
            Home::Heap(whole, layout) => unsafe { alloc::dealloc(*whole, *layout) },
            Home::Vector(_) => {}
            Home::Segment { segment, index, receipt, is_abandoned } => {
                match (receipt.take(), *is_abandoned.get_mut()) {
                    (Some(receipt), is_abandoned) => receipt.give_back(is_abandoned),
                    (None, true) => segment.retire(),
                    (None, false) => segment.take_back(*index),
                }
            }
        }
    }
}
