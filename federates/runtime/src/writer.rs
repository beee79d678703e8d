//! What generated code knows as `lfrt_writer`.

use std::ffi::c_void;
use std::sync::Arc;

use lfc_abi::raw;
use lfc_protocol::codec::MAX_PAYLOAD;
use lfc_transport::shm::{Block, LEAST_SHARED, Pool};

use crate::blocks::share;
use crate::failure::fail_here;
use crate::message::Message;

/// Makes a [`Message`].
pub(crate) struct Writer<'a> {
    done: Vec<Message>,
    /// What follows those. It is not joined, and nothing else has its block.
    tail: Message,
    /// With none, the message is made in one piece on the heap.
    pool: Option<&'a Pool>,
}

impl<'a> Writer<'a> {
    #[inline]
    pub(crate) fn new(pool: Option<&'a Pool>) -> Self {
        Self { done: vec![], tail: Message::EMPTY, pool }
    }

    #[inline(always)]
    pub(crate) fn finish(mut self) -> Message {
        if self.done.is_empty() {
            return self.tail;
        }
        self.done.push(self.tail);
        Message::join(self.done)
    }

    /// Returns the new bytes, which the caller must fill, or `None` if the tail has no room.
    #[inline]
    fn grow(&mut self, size: usize) -> Option<*mut u8> {
        match &mut self.tail {
            Message::Small { length, bytes } => {
                let added = bytes[*length..].get_mut(..size)?.as_mut_ptr();
                *length += size;
                Some(added)
            }
            Message::Heap(bytes) => {
                let start = bytes.len();
                bytes.spare_capacity_mut().get(..size)?;
                // SAFETY: the vector has room, and nothing reads the bytes before they are filled.
                unsafe { bytes.set_len(start + size) };
                Some(bytes.as_mut_ptr().wrapping_add(start))
            }
            Message::Shared(block, range) if size <= block.size() - range.end => {
                range.end += size;
                Some(block.writable().wrapping_add(range.end - size))
            }
            _ => None,
        }
    }

    /// Moves the tail to where `size` more bytes have room, and a few fields after them.
    fn make_room(&mut self, size: usize) {
        let needed = self.tail.len().saturating_add(size);
        let capacity = needed.saturating_add(self.tail.len().max(256)).min(needed.max(MAX_PAYLOAD));
        let block =
            self.pool.filter(|_| needed >= LEAST_SHARED).and_then(|it| it.allocate(capacity));
        let new = block.map(|block| Message::Shared(block, 0..0)).unwrap_or_else(|| {
            let mut bytes = vec![];
            bytes.try_reserve_exact(capacity).unwrap_or_else(|_| no_room(size));
            Message::Heap(bytes)
        });
        let old = std::mem::replace(&mut self.tail, new);
        self.copy(&old.to_bytes());
    }

    #[inline]
    fn append(&mut self, size: usize) -> *mut u8 {
        self.grow(size).unwrap_or_else(|| {
            self.make_room(size);
            self.grow(size).expect("it has room now")
        })
    }

    #[inline]
    pub(crate) fn copy(&mut self, bytes: &[u8]) {
        // SAFETY: the message has just grown by this many bytes.
        unsafe { self.append(bytes.len()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }

    /// Makes large items a piece of their own, in their block or else in a new one.
    fn append_items(&mut self, items: &[u8], block: impl FnOnce() -> Option<Arc<Block>>) {
        let size = items.len();
        let Some(pool) = self.pool.filter(|_| (LEAST_SHARED..=MAX_PAYLOAD).contains(&size)) else {
            return self.copy(items);
        };
        let lent = block().and_then(|it| Some((it.range_of(items.as_ptr(), size)?, it)));
        let (range, block) = lent.unwrap_or_else(|| {
            let block = pool.allocate(size).unwrap_or_else(|| no_room(size));
            // SAFETY: the block is new, and has room.
            unsafe { block.writable().copy_from_nonoverlapping(items.as_ptr(), size) };
            (0..size, block)
        });
        let tail = std::mem::replace(&mut self.tail, Message::EMPTY);
        self.done.extend([tail, Message::Shared(block, range)]);
    }
}

fn no_room(size: usize) -> ! {
    fail_here(&format!("cannot make a message of {size} bytes; the limit is 1 GiB"))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_write(writer: *mut raw::Writer, size: usize) -> *mut u8 {
    // SAFETY: the only writers are those that `Slot::encode` is given.
    unsafe { &mut *writer.cast::<Writer>() }.append(size)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_write_items(
    writer: *mut raw::Writer,
    items: *const c_void,
    size: usize,
    block: *const raw::Block,
) {
    if size > 0 {
        // SAFETY: the writer is as above. The header asks for `size` bytes, and a live block or null.
        unsafe {
            let items = std::slice::from_raw_parts(items.cast(), size);
            (*writer.cast::<Writer>()).append_items(items, || share(block));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_keeps_its_bytes_and_large_items_stay_where_they_are() {
        let pool = Pool::default();
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let has_pool = rng.bool();
            let mut writer = Writer::new(has_pool.then_some(&pool));
            let (mut expected, mut lent) = (vec![], vec![]);
            for _ in 0..rng.usize(..8) {
                let part = vec![rng.u8(..); rng.choice([0, 1, 8, 23, 300, LEAST_SHARED]).unwrap()];
                let block = Arc::new(Block::from([&[0], &*part].concat()));
                let items = block.bytes(1..block.size());
                match rng.u8(..3) {
                    0 => writer.copy(items),
                    1 => writer.append_items(items, || None),
                    _ => {
                        writer.append_items(items, || Some(block.clone()));
                        lent.extend(
                            (has_pool && part.len() == LEAST_SHARED).then_some(items.as_ptr()),
                        );
                    }
                }
                expected.extend(part);
            }
            let message = writer.finish();
            assert!(
                message.to_bytes() == expected && message.len() == expected.len(),
                "seed {seed}"
            );
            assert_eq!(
                message.has_blocks(),
                has_pool && expected.len() >= LEAST_SHARED,
                "seed {seed}"
            );
            let starts: Vec<_> =
                message.with_raw_parts(|parts| parts.iter().map(|it| it.bytes).collect());
            assert!(lent.iter().all(|start| starts.contains(start)), "seed {seed}");
        }
    }
}
