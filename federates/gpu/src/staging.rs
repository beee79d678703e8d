//! Copies between host memory and the device, through a few chunks of pinned memory. The host fills
//! or empties one chunk while the device works on another.

use std::collections::VecDeque;

use crate::Result;
use crate::device::{Address, Part, Pinned};
use crate::pool::Pool;
use crate::queues::{Mark, QueueId};

const CHUNKS: usize = 4;
/// Tests cross many chunks with little data.
const CHUNK_SIZE: usize = if cfg!(test) { 64 } else { 2 << 20 };

/// One direction of copying. With a stream each, neither waits for unrelated kernels.
pub struct Lane {
    queue: QueueId,
    /// Each with the mark of its last copy, oldest first.
    chunks: VecDeque<(Pinned, Mark)>,
}

impl Lane {
    pub fn new(pool: &mut Pool) -> Result<Self> {
        Ok(Self { queue: pool.add_queue()?, chunks: VecDeque::new() })
    }

    /// Returns a buffer that the caller holds, without waiting for the last copies.
    pub fn upload(&mut self, pool: &mut Pool, bytes: &[u8]) -> Result<Address> {
        let stream = pool.queues.stream(self.queue);
        pool.begin(self.queue);
        let address = pool.take(self.queue, bytes.len())?;
        for part in parts(address, bytes.len()) {
            let chunk = self.idle_chunk(pool)?;
            let device = &mut pool.queues.device;
            device
                .pinned_bytes(chunk, part.size)
                .copy_from_slice(&bytes[part.offset..][..part.size]);
            device.upload(stream, part, chunk)?;
            self.chunks.push_back((chunk, pool.queues.mark(self.queue, None)?));
        }
        pool.end(self.queue, None)?;
        Ok(address)
    }

    /// Waits for the work that fills the buffer, and for no other.
    pub fn download(&mut self, pool: &mut Pool, address: Address, bytes: &mut [u8]) -> Result<()> {
        let stream = pool.queues.stream(self.queue);
        pool.read(self.queue, address)?;
        let mut to_start = parts(address, bytes.len());
        let mut started = VecDeque::new();
        loop {
            for part in to_start.by_ref().take(CHUNKS - started.len()) {
                let chunk = self.idle_chunk(pool)?;
                pool.queues.device.download(stream, chunk, part)?;
                let mark = pool.queues.mark(self.queue, None)?;
                self.chunks.push_back((chunk, mark));
                started.push_back((part, chunk, mark));
            }
            let Some((part, chunk, mark)) = started.pop_front() else { return Ok(()) };
            pool.queues.block_on(mark)?;
            let arrived = pool.queues.device.pinned_bytes(chunk, part.size);
            bytes[part.offset..][..part.size].copy_from_slice(arrived);
        }
    }

    fn idle_chunk(&mut self, pool: &mut Pool) -> Result<Pinned> {
        if self.chunks.len() == CHUNKS
            && let Some((chunk, mark)) = self.chunks.pop_front()
        {
            return pool.queues.block_on(mark).map(|()| chunk);
        }
        pool.queues.device.allocate_pinned(CHUNK_SIZE)
    }
}

fn parts(of: Address, size: usize) -> impl Iterator<Item = Part> {
    let part = move |offset| Part { of, offset, size: CHUNK_SIZE.min(size - offset) };
    (0..size).step_by(CHUNK_SIZE).map(part)
}
