//! Stands in for the runtime's blocks, and divides a message into parts. Each block is an allocation
//! of its exact size, so that the sanitizer sees a read beyond it or after it.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::rc::Rc;

use fastrand::Rng;
use lfc_abi::raw::Part;

thread_local!(static LIVE: Cell<usize> = const { Cell::new(0) });

/// How many blocks this thread has.
pub fn live() -> usize {
    LIVE.get()
}

struct Block {
    bytes: *mut u8,
    layout: Layout,
}

impl Block {
    fn new(size: usize) -> Rc<Self> {
        let layout = Layout::from_size_align(size.max(1), 256).expect("a size that was checked");
        LIVE.set(LIVE.get() + 1);
        // SAFETY: the size is not 0.
        Rc::new(Self { bytes: unsafe { alloc::alloc_zeroed(layout) }, layout })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        LIVE.set(LIVE.get() - 1);
        // SAFETY: it was allocated so.
        unsafe { alloc::dealloc(self.bytes, self.layout) };
    }
}

/// A copy of a message, cut anywhere. Some parts name their block, and some are not aligned.
pub struct Divided {
    pub parts: Vec<Part>,
    _blocks: Vec<Rc<Block>>,
}

impl Divided {
    pub fn new(mut message: &[u8], rng: &mut Rng) -> Self {
        let (mut parts, mut blocks) = (vec![], vec![]);
        while parts.is_empty() || !message.is_empty() {
            // Items mostly start after some counts, and go on to the end.
            let size =
                [8 * rng.usize(..4), rng.usize(..=message.len()), usize::MAX][rng.usize(..3)];
            let piece = message.split_off(..size.min(message.len())).expect("it is that long");
            let offset = rng.usize(..3) / 2;
            let block = Block::new(offset + piece.len());
            let bytes = block.bytes.wrapping_add(offset);
            // SAFETY: the block has room for it there.
            unsafe { bytes.copy_from(piece.as_ptr(), piece.len()) };
            let named = if rng.u8(..4) > 0 { Rc::as_ptr(&block).cast() } else { ptr::null() };
            parts.push(Part { bytes, size: piece.len(), block: named });
            blocks.push(block);
        }
        Self { parts, _blocks: blocks }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_block_new(
    _: *const c_void,
    size: usize,
    bytes: *mut *mut u8,
) -> *const Block {
    let block = Block::new(size);
    // SAFETY: the header asks for somewhere to put it.
    unsafe { bytes.write(block.bytes) };
    Rc::into_raw(block)
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_block_view(_: *const Block, byte: *const c_void) -> *const c_void {
    byte
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_block_retain(block: *const Block) {
    // SAFETY: the header asks for a live block.
    unsafe { Rc::increment_strong_count(block) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_block_release(block: *const Block) {
    if !block.is_null() {
        // SAFETY: the caller gives up a reference.
        unsafe { Rc::decrement_strong_count(block) };
    }
}
