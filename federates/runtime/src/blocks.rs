//! The block functions of `lf_runtime.h`. An `lfrt_block` is what an `Arc<Block>` points to.

use std::ffi::c_void;
use std::sync::Arc;

use lfc_abi::raw;
use lfc_protocol::codec::MAX_PAYLOAD;
use lfc_transport::shm::{Block, LEAST_SHARED};

use crate::api::meant;
use crate::federate::Federate;

const _: () = assert!(raw::LEAST_SHARED == LEAST_SHARED);

/// A new reference.
///
/// # Safety
/// `block` is null or live.
pub(crate) unsafe fn share(block: *const raw::Block) -> Option<Arc<Block>> {
    // SAFETY: it came from an `Arc`, whose count goes up for the one that is made.
    (!block.is_null()).then(|| unsafe {
        Arc::increment_strong_count(block.cast::<Block>());
        Arc::from_raw(block.cast())
    })
}

fn hand_over(block: Option<Arc<Block>>) -> *mut raw::Block {
    block.map_or(std::ptr::null_mut(), |block| Arc::into_raw(block).cast_mut().cast())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_block_new(
    federate: Option<&'static Federate>,
    size: usize,
    bytes: *mut *mut c_void,
) -> *mut raw::Block {
    let block = match meant(federate) {
        Some(federate) => federate.process.pool.allocate(size),
        None if size <= MAX_PAYLOAD => Block::on_heap(size).map(Arc::new),
        None => None,
    };
    let start = block.as_ref().map_or(std::ptr::null_mut(), |block| block.writable());
    // SAFETY: the header asks for somewhere to put it.
    unsafe { bytes.write(start.cast()) };
    hand_over(block)
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_block_find(
    federate: Option<&'static Federate>,
    bytes: *const c_void,
    size: usize,
) -> *mut raw::Block {
    hand_over(meant(federate).and_then(|it| it.process.pool.find(bytes.cast(), size)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_block_view(
    block: *const raw::Block,
    byte: *const c_void,
) -> *const c_void {
    // SAFETY: the header asks for a live block.
    let block = unsafe { &*block.cast::<Block>() };
    block.range_of(byte.cast(), 0).map_or(byte, |it| block.readable().wrapping_add(it.start).cast())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_block_retain(block: *const raw::Block) {
    // SAFETY: the header asks for a live block.
    hand_over(unsafe { share(block) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_block_release(block: *mut c_void) {
    if !block.is_null() {
        // SAFETY: the caller gives up a reference that `hand_over` made.
        drop(unsafe { Arc::from_raw(block.cast::<Block>()) });
    }
}
