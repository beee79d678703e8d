//! A message as encoders write it and decoders read it.

use std::mem::MaybeUninit;

use lfc_abi::raw;

use crate::block::Block;

/// Why a value cannot be sent or received. The runtime adds the port.
pub type Failure = String;

/// The most that a message holds, in bytes.
pub(crate) const MESSAGE_LIMIT: usize = 1 << 30;

/// A message being written.
pub trait Sink {
    /// Appends to it.
    fn put(&mut self, bytes: &[u8]);

    /// Appends all the items of a list or a tensor, which may lie in a block.
    fn put_items(&mut self, items: &[u8], _block: Option<&Block>) {
        self.put(items);
    }

    /// The runtime's own writer, if this is it.
    fn writer(&mut self) -> Option<&mut Writer> {
        None
    }

    /// Whether it is a reactor's saved state, which only Rust will read.
    fn is_state(&self) -> bool {
        false
    }
}

/// A message that the runtime has asked for. It lasts for one call of `encode`.
pub struct Writer(pub(crate) *mut raw::Writer);

impl Sink for Writer {
    fn put(&mut self, bytes: &[u8]) {
        // SAFETY: the writer is live, and returns room for this many bytes.
        unsafe {
            raw::lfrt_write(self.0, bytes.len())
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
    }

    fn put_items(&mut self, items: &[u8], block: Option<&Block>) {
        let block = block.map_or(std::ptr::null(), Block::as_ptr);
        // SAFETY: the writer is live. Only a tensor gives a block, which has its items.
        unsafe { raw::lfrt_write_items(self.0, items.as_ptr().cast(), items.len(), block) };
    }

    fn writer(&mut self) -> Option<&mut Writer> {
        Some(self)
    }
}

/// What is left of a message that is being read. Any value may lie across its parts.
pub struct Source<'m> {
    /// The rest of the current part.
    bytes: &'m [u8],
    /// Null, or what holds that part.
    block: *const raw::Block,
    later: &'m [raw::Part],
    later_size: usize,
    /// As in [`Sink::is_state`].
    pub(crate) is_state: bool,
}

impl<'m> Source<'m> {
    /// A message in one part.
    pub fn new(bytes: &'m [u8]) -> Self {
        Self { bytes, block: std::ptr::null(), later: &[], later_size: 0, is_state: false }
    }

    /// # Safety
    /// The parts are as the runtime gives them to a decoder, and stay so for `'m`.
    #[inline]
    pub unsafe fn of_parts(parts: &'m [raw::Part]) -> Self {
        let later_size = parts.iter().map(|part| part.size).sum();
        let mut source = Self { later: parts, later_size, ..Self::new(&[]) };
        source.find_bytes();
        source
    }

    /// How many bytes are left.
    #[inline]
    pub fn remaining(&self) -> usize {
        self.bytes.len() + self.later_size
    }

    /// Moves on to the first part that has bytes left, if one has.
    #[inline]
    fn find_bytes(&mut self) {
        while self.bytes.is_empty()
            && let Some(part) = self.later.split_off_first()
        {
            if part.size > 0 {
                // SAFETY: a part has this many bytes.
                self.bytes = unsafe { std::slice::from_raw_parts(part.bytes, part.size) };
                (self.block, self.later_size) = (part.block, self.later_size - part.size);
            }
        }
    }

    /// The rest of the current part, for a format that is never divided.
    pub(crate) fn part(&mut self) -> &mut &'m [u8] {
        &mut self.bytes
    }

    pub(crate) fn expect(&self, size: usize) -> Result<(), Failure> {
        if size <= self.remaining() { Ok(()) } else { Err("the message ends too soon".into()) }
    }

    #[inline]
    pub(crate) fn take<const N: usize>(&mut self) -> Result<[u8; N], Failure> {
        if let Some((first, rest)) = self.bytes.split_first_chunk() {
            self.bytes = rest;
            return Ok(*first);
        }
        let mut bytes = [MaybeUninit::uninit(); N];
        self.take_into(&mut bytes)?;
        // SAFETY: all have been written.
        Ok(bytes.map(|byte| unsafe { byte.assume_init() }))
    }

    /// Writes all of `place`, or fails.
    pub(crate) fn take_into(&mut self, mut place: &mut [MaybeUninit<u8>]) -> Result<(), Failure> {
        self.expect(place.len())?;
        while !place.is_empty() {
            self.find_bytes();
            let (taken, rest) = self.bytes.split_at(self.bytes.len().min(place.len()));
            let filled;
            (filled, place) = place.split_at_mut(taken.len());
            filled.write_copy_of_slice(taken);
            self.bytes = rest;
        }
        Ok(())
    }

    /// Takes the next bytes without copying them, if they lie in one block and have this alignment.
    pub(crate) fn keep(&mut self, size: usize, align: usize) -> Option<(Block, *const u8)> {
        self.find_bytes();
        let (items, rest) = self.bytes.split_at_checked(size)?;
        if !items.as_ptr().addr().is_multiple_of(align) {
            return None;
        }
        // SAFETY: a part's block is null or live.
        let block = unsafe { Block::retain(self.block) }?;
        self.bytes = rest;
        Some((block, items.as_ptr()))
    }
}
