//! Divides a message into parts. Their blocks are the stand-ins of `round_trip.c`, each an
//! allocation of its exact size, so that the sanitizer sees a read beyond it or after it.

use std::ptr;

use fastrand::Rng;
use lfc_abi::raw::{self, Part};

unsafe extern "C" {
    /// Whether this thread has any.
    pub safe fn has_blocks() -> bool;
    /// The bytes of the blocks that this thread has made since the last call.
    pub safe fn take_allocated() -> usize;
}

/// A copy of a message, cut anywhere. Some parts name their block, and some are not aligned.
pub struct Divided {
    pub parts: Vec<Part>,
    blocks: Vec<*mut raw::Block>,
}

impl Divided {
    pub fn new(mut message: &[u8], rng: &mut Rng) -> Self {
        let (mut parts, mut blocks) = (vec![], vec![]);
        while parts.is_empty() || !message.is_empty() {
            // Items mostly start after some counts, and go on to the end.
            let sizes = [8 * rng.usize(..4), rng.usize(..=message.len()), usize::MAX];
            let size = sizes[rng.usize(..3)].min(message.len());
            let (offset, mut start) = (rng.usize(..3) / 2, ptr::null_mut());
            // SAFETY: `start` is a place for the address.
            let block = unsafe { raw::lfrt_block_new(None, offset + size, &mut start) };
            let bytes = start.cast::<u8>().wrapping_add(offset);
            // SAFETY: the block has room for them there.
            unsafe { bytes.copy_from(message.as_ptr(), size) };
            message = &message[size..];
            parts.push(Part {
                bytes,
                size,
                block: if rng.u8(..4) > 0 { block } else { ptr::null() },
            });
            blocks.push(block);
        }
        Self { parts, blocks }
    }
}

impl Drop for Divided {
    fn drop(&mut self) {
        // SAFETY: this has a reference to each.
        self.blocks.iter().for_each(|block| unsafe { raw::lfrt_block_release(block.cast()) });
    }
}
