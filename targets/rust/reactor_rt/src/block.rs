//! The runtime's counted memory, which every federate of a host can read in place.

use std::ptr::{self, NonNull};

use lfc_abi::raw;

use crate::threads::with_federate;

/// One reference to a block.
pub struct Block(NonNull<raw::Block>);

// SAFETY: the runtime counts references atomically, and any thread may release one.
unsafe impl Send for Block {}
// SAFETY: a shared one can only be retained, or asked for an address.
unsafe impl Sync for Block {}

impl Block {
    /// A new one, and where to write its bytes.
    pub(crate) fn new(size: usize) -> Option<(Self, *mut u8)> {
        let mut bytes = ptr::null_mut();
        // SAFETY: `bytes` is a place for the address.
        let block =
            with_federate(|federate| unsafe { raw::lfrt_block_new(federate, size, &mut bytes) });
        Some((Self(NonNull::new(block)?), bytes.cast()))
    }

    /// The one that holds these bytes, if any does.
    pub(crate) fn find(bytes: *const u8, size: usize) -> Option<Self> {
        NonNull::new(with_federate(|federate| raw::lfrt_block_find(federate, bytes.cast(), size)))
            .map(Self)
    }

    /// # Safety
    /// The block is null or live.
    pub(crate) unsafe fn retain(block: *const raw::Block) -> Option<Self> {
        let block = NonNull::new(block.cast_mut())?;
        // SAFETY: the caller vouches that it is live.
        unsafe { raw::lfrt_block_retain(block.as_ptr()) };
        Some(Self(block))
    }

    /// Where to read a byte of this block.
    pub(crate) fn view(&self, byte: *const u8) -> *const u8 {
        // SAFETY: this keeps the block alive, and the function only computes an address.
        unsafe { raw::lfrt_block_view(self.as_ptr(), byte.cast()) }.cast()
    }

    pub(crate) fn as_ptr(&self) -> *const raw::Block {
        self.0.as_ptr()
    }
}

impl Clone for Block {
    fn clone(&self) -> Self {
        // SAFETY: this keeps the block alive.
        unsafe { raw::lfrt_block_retain(self.as_ptr()) };
        Self(self.0)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: this is one reference.
        unsafe { raw::lfrt_block_release(self.0.as_ptr().cast()) };
    }
}
