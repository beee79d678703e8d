//! Where a tensor's elements are, and whether they may still be written.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::block::Block;
use crate::device::Buffer;
use crate::dlpack::Imported;

#[derive(Clone)]
pub(crate) enum Owner {
    /// There are no bytes.
    Nobody,
    Block(Block),
    Foreign(#[expect(dead_code, reason = "held to keep the bytes")] Imported),
    Device(Arc<Buffer>),
}

pub(crate) struct Memory {
    owner: Owner,
    readable: *const u8,
    /// Null once anything else may see the bytes. A block's readers cannot be counted from here.
    writable: AtomicPtr<u8>,
}

// SAFETY: the owner can go to any thread, and keeps the bytes.
unsafe impl Send for Memory {}
// SAFETY: the bytes are written only through a unique borrow.
unsafe impl Sync for Memory {}

impl Memory {
    pub(crate) fn empty() -> Self {
        // It is aligned for any number.
        let nowhere = ptr::dangling_mut::<u64>().cast();
        Self { owner: Owner::Nobody, readable: nowhere, writable: AtomicPtr::new(nowhere) }
    }

    /// Bytes on the host that nothing else sees. `None` if there are not so many.
    pub(crate) fn lend(size: usize) -> Option<Self> {
        if size == 0 {
            return Some(Self::empty());
        }
        let (block, bytes) = Block::new(size)?;
        let readable = block.view(bytes);
        Some(Self { owner: Owner::Block(block), readable, writable: AtomicPtr::new(bytes) })
    }

    /// A buffer that nothing else sees.
    pub(crate) fn on_device(buffer: Buffer) -> Self {
        let bytes = ptr::with_exposed_provenance_mut(buffer.address);
        Self { owner: Owner::Device(Arc::new(buffer)), readable: bytes, writable: bytes.into() }
    }

    /// Bytes that `owner` keeps, and that others may read.
    pub(crate) fn shared(owner: Owner, readable: *const u8) -> Self {
        Self { owner, readable, writable: AtomicPtr::default() }
    }

    pub(crate) fn into_shared(self) -> Self {
        Self::shared(self.owner, self.readable)
    }

    pub(crate) fn owner(&self) -> &Owner {
        &self.owner
    }

    /// The owner, for something that goes on reading the bytes.
    pub(crate) fn share(&self) -> &Owner {
        // Whatever later gives a unique borrow orders this before it.
        self.writable.store(ptr::null_mut(), Ordering::Relaxed);
        &self.owner
    }

    #[inline]
    pub(crate) fn is_on_device(&self) -> bool {
        matches!(self.owner, Owner::Device(_))
    }

    #[inline]
    pub(crate) fn readable(&self) -> *const u8 {
        self.readable
    }

    /// Null if the bytes have been shared.
    #[inline]
    pub(crate) fn writable(&mut self) -> *mut u8 {
        *self.writable.get_mut()
    }
}

impl Clone for Memory {
    fn clone(&self) -> Self {
        Self::shared(self.share().clone(), self.readable)
    }
}
