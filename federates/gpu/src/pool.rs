//! Buffers on the device: who holds them, when their contents are ready, and when they may be
//! used again.
//!
//! Work is submitted to a queue between [`Pool::begin`] and [`Pool::end`], which leaves one mark.
//! Readers wait for the mark of the writer. The next writer waits for the marks of all of them.

use std::collections::{HashMap, VecDeque};

use crate::Result;
use crate::device::{Address, Device, EXPORT_GRANULE, Handle};
use crate::queues::{Mark, Origin, QueueId, Queues};

/// Until this many released buffers of a size are still in use on the device, a new one is better
/// than a wait: it lets one tag's work overlap the next one's.
const OVERLAP: usize = 2;
const SMALLEST: usize = 256;

#[derive(Default)]
struct Buffer {
    /// 0 for the memory of another process.
    capacity: usize,
    /// The bytes in use.
    size: usize,
    holders: usize,
    ready: Option<Mark>,
    /// The queues that may still submit work on it. Once nobody holds it, each gives way to a mark.
    users: Vec<QueueId>,
    last_uses: Vec<Mark>,
    handle: Option<Handle>,
}

/// What a queue has done since `begin`.
#[derive(Default)]
struct Batch {
    is_open: bool,
    written: Vec<Address>,
    /// Released, but the batch may still submit work on them.
    released: Vec<Address>,
}

pub struct Pool {
    pub queues: Queues,
    buffers: HashMap<Address, Buffer>,
    batches: Vec<Batch>,
    /// Released buffers by capacity, oldest first.
    spare: HashMap<usize, VecDeque<Address>>,
    /// Released buffers of other processes, with their last uses here.
    pub to_return: Vec<(Address, Vec<Mark>)>,
}

/// Sizes that differ a little share buffers. A large one wastes at most a quarter.
fn capacity_for(size: usize) -> Option<usize> {
    let power = size.max(SMALLEST).checked_next_power_of_two()?;
    Some(size.max(1).next_multiple_of(power.min(EXPORT_GRANULE).max(power / 8)))
}

impl Pool {
    pub fn new(device: Box<dyn Device>) -> Self {
        let (buffers, spare) = Default::default();
        Self { queues: Queues::new(device), buffers, batches: vec![], spare, to_return: vec![] }
    }

    pub fn add_queue(&mut self) -> Result<QueueId> {
        let id = self.queues.add()?;
        self.batches.push(Batch::default());
        Ok(id)
    }

    pub fn begin(&mut self, queue: QueueId) {
        self.batches[queue.0].is_open = true;
    }

    pub fn end(&mut self, queue: QueueId, origin: Option<Origin>) -> Result<Mark> {
        let mark = self.queues.mark(queue, origin)?;
        self.batches[queue.0].is_open = false;
        while let Some(address) = self.batches[queue.0].written.pop() {
            self.buffer(address).ready = Some(mark);
        }
        while let Some(address) = self.batches[queue.0].released.pop() {
            self.settle(address);
        }
        Ok(mark)
    }

    /// A buffer that the caller holds, and that the queue's batch is to fill.
    pub fn take(&mut self, queue: QueueId, size: usize) -> Result<Address> {
        self.take_with_room(queue, size, size)
    }

    /// Orders the queue's later work behind that which fills the buffer.
    pub fn read(&mut self, queue: QueueId, address: Address) -> Result<()> {
        let buffer = self.buffer(address);
        if !buffer.users.contains(&queue) {
            buffer.users.push(queue);
        }
        buffer.ready.map_or(Ok(()), |ready| self.queues.wait(queue, ready))
    }

    /// Later readers will wait for the queue's batch too.
    pub fn write(&mut self, queue: QueueId, address: Address) -> Result<()> {
        if !self.batches[queue.0].written.contains(&address) {
            self.read(queue, address)?;
            self.batches[queue.0].written.push(address);
        }
        Ok(())
    }

    /// A copy that the caller holds, with room for at least `room` bytes.
    pub fn duplicate(&mut self, queue: QueueId, from: Address, room: usize) -> Result<Address> {
        let size = self.size(from);
        let to = self.take_with_room(queue, size, size.max(room))?;
        self.read(queue, from)?;
        let stream = self.queues.stream(queue);
        if size > 0 {
            self.queues.device.copy(stream, to, from, size)?;
        }
        Ok(to)
    }

    pub fn size(&self, address: Address) -> usize {
        self.buffers[&address].size
    }

    pub fn hold(&mut self, address: Address) {
        self.buffer(address).holders += 1;
    }

    pub fn release(&mut self, address: Address) {
        self.buffer(address).holders -= 1;
        self.settle(address);
    }

    /// Releases a buffer that stays in use until the mark.
    pub fn release_after(&mut self, address: Address, last_use: Mark) {
        note(&mut self.buffer(address).last_uses, last_use);
        self.release(address);
    }

    /// Holds the memory of another process, until it turns up in [`Self::to_return`].
    pub fn adopt(&mut self, address: Address, size: usize, ready: Mark) {
        let buffer = self.buffers.entry(address).or_default();
        (buffer.size, buffer.ready) = (size, Some(ready));
        buffer.holders += 1;
    }

    pub fn can_export(&self, address: Address) -> bool {
        self.buffers[&address].capacity >= EXPORT_GRANULE
    }

    pub fn export(&mut self, address: Address) -> Result<Handle> {
        let known = self.buffers[&address].handle;
        let handle = known.map_or_else(|| self.queues.device.export_memory(address), Ok)?;
        Ok(*self.buffer(address).handle.insert(handle))
    }

    fn buffer(&mut self, address: Address) -> &mut Buffer {
        self.buffers.get_mut(&address).expect("the address came from this pool")
    }

    fn take_with_room(&mut self, queue: QueueId, size: usize, room: usize) -> Result<Address> {
        let too_much = || format!("the device has no room for {size} more bytes");
        let capacity = capacity_for(room).ok_or_else(too_much)?;
        let address = self.find(queue, capacity)?.ok_or_else(too_much)?;
        let buffer = self.buffers.entry(address).or_default();
        (buffer.capacity, buffer.size, buffer.holders, buffer.ready) = (capacity, size, 1, None);
        for mark in buffer.last_uses.drain(..) {
            self.queues.wait(queue, mark)?;
        }
        self.write(queue, address)?;
        Ok(address)
    }

    fn find(&mut self, queue: QueueId, capacity: usize) -> Result<Option<Address>> {
        let spare = self.spare.entry(capacity).or_default();
        'spare: for index in 0..spare.len() {
            for &mark in &self.buffers[&spare[index]].last_uses {
                if mark.queue != queue && !self.queues.is_reached(mark)? {
                    continue 'spare;
                }
            }
            return Ok(spare.remove(index));
        }
        if spare.len() < OVERLAP
            && let Some(address) = self.queues.device.allocate(capacity)?
        {
            return Ok(Some(address));
        }
        if let Some(address) = spare.pop_front() {
            return Ok(Some(address));
        }
        self.free_spares()?;
        self.queues.device.allocate(capacity)
    }

    /// Keeps those that another process may have mapped.
    fn free_spares(&mut self) -> Result<()> {
        for spare in self.spare.values_mut() {
            for address in std::mem::take(spare) {
                if self.buffers[&address].handle.is_some() {
                    spare.push_back(address);
                } else if let Some(buffer) = self.buffers.remove(&address) {
                    buffer.last_uses.into_iter().try_for_each(|it| self.queues.block_on(it))?;
                    self.queues.device.free(address)?;
                }
            }
        }
        Ok(())
    }

    /// Frees the buffer for others if nobody holds it and no open batch has used it.
    fn settle(&mut self, address: Address) {
        let buffer = self.buffers.get_mut(&address).expect("the address came from this pool");
        if buffer.holders > 0 {
            return;
        }
        buffer.users.retain(|&user| {
            let batch = &mut self.batches[user.0];
            if !batch.is_open {
                note(&mut buffer.last_uses, self.queues.latest(user));
            } else if !batch.released.contains(&address) {
                batch.released.push(address);
            }
            batch.is_open
        });
        if !buffer.users.is_empty() {
            return;
        }
        match buffer.capacity {
            0 => self.to_return.push((address, std::mem::take(&mut buffer.last_uses))),
            capacity => self.spare.entry(capacity).or_default().push_back(address),
        }
    }
}

/// Adds a mark in place of an earlier one of its queue.
fn note(marks: &mut Vec<Mark>, mark: Mark) {
    marks.retain(|earlier| earlier.queue != mark.queue);
    marks.push(mark);
}
