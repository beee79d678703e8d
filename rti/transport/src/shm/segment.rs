//! A file in memory that is cut into blocks of one size, as one process has it mapped.
//!
//! Its maker maps it twice, to write and to read. Every other process can only read it. The kernel
//! frees it when the last of them lets go, however they end.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustix::fs::{FallocateFlags, fallocate};
use rustix::mm::ProtFlags;
use serde::{Deserialize, Serialize};

use super::block::{Block, LEAST_SHARED};
use super::memory::{self, Mapping};

/// A segment has as many blocks as fit in this, within limits. Only pages in use take up memory.
const SPAN: usize = 128 << 20;
const MOST_BLOCKS: usize = 1024;

/// What a process needs to know of a segment, besides its file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Label {
    /// Random, so that a segment is known again when it comes by another way.
    pub id: u64,
    pub block_size: u32,
}

impl Label {
    fn block_count(self) -> usize {
        (SPAN / self.block_size as usize).clamp(1, MOST_BLOCKS)
    }

    fn size(self) -> usize {
        self.block_count() * self.block_size as usize
    }
}

pub(crate) struct Segment {
    pub label: Label,
    /// Whether no more blocks are expected of it, so that peers may forget it. It outlasts the segment.
    pub is_stale: Arc<AtomicBool>,
    file: OwnedFd,
    readable: Mapping,
    writable: Option<Mapping>,
    blocks: Mutex<Blocks>,
}

struct Blocks {
    /// Those that this process refers to, by index.
    live: Vec<Weak<Block>>,
    /// The rest is for its maker. These have their pages, and the last is the likeliest to be in a cache.
    free: VecDeque<usize>,
    /// How many of those have not been needed since the last trim.
    idle: usize,
    /// Free, and with no pages.
    blank: Vec<usize>,
}

impl Segment {
    pub(crate) fn create(block_size: u32) -> io::Result<Self> {
        let id = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
        let label = Label { id, block_size };
        let mut segment = Self::open(label, memory::create(label.size())?)?;
        let access = ProtFlags::READ | ProtFlags::WRITE;
        segment.writable = Some(Mapping::new(&segment.file, label.size(), access)?);
        segment.blocks.get_mut().blank.extend((0..label.block_count()).rev());
        Ok(segment)
    }

    /// Both come from another process.
    pub(crate) fn open(label: Label, file: OwnedFd) -> io::Result<Self> {
        if (label.block_size as usize) < LEAST_SHARED || !label.block_size.is_power_of_two() {
            return Err(io::Error::other("no block has that size"));
        }
        let readable = Mapping::new(&file, label.size(), ProtFlags::READ)?;
        let live = std::iter::repeat_with(Weak::new).take(label.block_count()).collect();
        let blocks = Mutex::new(Blocks { live, free: VecDeque::new(), idle: 0, blank: vec![] });
        Ok(Self { label, is_stale: Arc::default(), file, readable, writable: None, blocks })
    }

    pub(crate) fn file(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }

    /// Where it can be read, and where it can be written, which may be nowhere.
    pub(crate) fn addresses(&self) -> [Range<usize>; 2] {
        [self.readable.addresses(), self.writable.as_ref().map_or(0..0, Mapping::addresses)]
    }

    /// Where to read one of its blocks, and where to write it, or else null.
    #[inline]
    pub(crate) fn starts_of(&self, index: usize) -> (*const u8, *mut u8) {
        let start = |it: &Mapping| it.start().wrapping_add(index * self.label.block_size as usize);
        (start(&self.readable), self.writable.as_ref().map_or(std::ptr::null_mut(), start))
    }

    /// One that nobody reads. With `may_be_blank`, it may cost new memory.
    pub(crate) fn allocate(self: &Arc<Self>, may_be_blank: bool) -> Option<Arc<Block>> {
        let mut blocks = self.blocks.lock();
        let index = blocks.free.pop_back().or_else(|| blocks.blank.pop_if(|_| may_be_blank))?;
        blocks.idle = blocks.idle.min(blocks.free.len());
        let block = Arc::new(Block::in_segment(self.clone(), index, None));
        blocks.live[index] = Arc::downgrade(&block);
        Some(block)
    }

    /// The block with this index, if this process refers to it.
    pub(crate) fn get(&self, index: usize) -> Option<Arc<Block>> {
        self.blocks.lock().live.get(index)?.upgrade()
    }

    /// The same, or else the one that `make` gives. `None` if no block has the index.
    pub(crate) fn get_or(&self, index: usize, make: impl FnOnce() -> Block) -> Option<Arc<Block>> {
        let mut blocks = self.blocks.lock();
        let live = blocks.live.get_mut(index)?;
        Some(live.upgrade().unwrap_or_else(|| {
            let block = Arc::new(make());
            *live = Arc::downgrade(&block);
            block
        }))
    }

    /// Its maker takes back a block that nobody reads.
    pub(crate) fn take_back(&self, index: usize) {
        let mut blocks = self.blocks.lock();
        match self.is_stale.load(Relaxed) {
            true => self.erase(index),
            false => blocks.free.push_back(index),
        }
    }

    /// Its maker will not use it again, since some block may have readers that it cannot hear from.
    pub(crate) fn retire(&self) {
        let mut blocks = self.blocks.lock();
        self.is_stale.store(true, Relaxed);
        blocks.blank.clear();
        blocks.free.drain(..).for_each(|index| self.erase(index));
    }

    /// Notes whether peers still send its blocks. Its maker knows better than they do.
    pub(crate) fn note_use(&self, is_used: bool) {
        if self.writable.is_none() && self.is_stale.load(Relaxed) == is_used {
            self.is_stale.store(!is_used, Relaxed);
        }
    }

    /// Frees the pages of the blocks that have not been needed since the last call. Returns whether
    /// any block is left.
    pub(crate) fn trim(&self) -> bool {
        let Blocks { free, idle, blank, live } = &mut *self.blocks.lock();
        blank.extend(free.drain(..(*idle).min(free.len())).inspect(|&index| self.erase(index)));
        *idle = free.len();
        blank.len() < live.len()
    }

    /// If it fails, the pages only stay until the segment goes.
    fn erase(&self, index: usize) {
        let (size, flags) = (
            u64::from(self.label.block_size),
            FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE,
        );
        fallocate(&self.file, flags, index as u64 * size, size).ok();
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        self.is_stale.store(true, Relaxed);
    }
}
