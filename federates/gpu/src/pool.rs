//! Buffers on the device: who holds them, when their contents are ready, and when they may be
//! used again.
//!
//! Work is submitted to a queue between [`Pool::begin`] and [`Pool::end`], which leaves one mark.
//! Readers wait for the mark of the writer. The next writer waits for the marks of all of them.
//! Nothing here waits for the device, or allocates on it: [`crate::gpu`] does, with the pool unlocked.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use crate::Result;
use crate::device::{Address, Callback, Device, EXPORT_GRANULE};
use crate::message::Secret;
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
    /// Other processes that are reading it. Unlike holders, they let no reaction here use it.
    loans: usize,
    ready: Option<Mark>,
    /// The queues that may still submit work on it. Once nobody holds it, each gives way to a mark.
    users: Vec<QueueId>,
    last_uses: Vec<Mark>,
    /// Whether another process may go on reading it, so that it must never be filled again.
    is_discarded: bool,
    debt: Option<Debt>,
}

/// How to give a buffer back to the process that lent it.
pub(crate) struct Debt {
    /// Where to wait for the buffer's last uses.
    pub queue: QueueId,
    pub repay: Callback,
}

/// A buffer that has left the pool, to be freed after its last uses.
pub(crate) type Removed = (Address, Vec<Mark>);

/// What a queue has done since `begin`.
#[derive(Default)]
struct Batch {
    is_open: bool,
    written: Vec<Address>,
    /// Released, but the batch may still submit work on them.
    released: Vec<Address>,
}

pub(crate) struct Pool {
    pub queues: Queues,
    buffers: HashMap<Address, Buffer>,
    batches: Vec<Batch>,
    /// Released buffers by capacity, oldest first.
    spare: HashMap<usize, VecDeque<Address>>,
    /// Released buffers that are only to be freed.
    discarded: Vec<Address>,
    /// Capacities whose spare buffers were freed as idle, and those of them that were needed again.
    trimmed: HashSet<usize>,
    recurring: HashSet<usize>,
    /// For each connection within this process, the buffers that its unread messages hold.
    pub in_transit: HashMap<Secret, VecDeque<(u8, Address)>>,
}

/// Sizes that differ a little share buffers. A large one wastes at most a quarter.
pub(crate) fn capacity_for(size: usize) -> Option<usize> {
    let power = size.max(SMALLEST).checked_next_power_of_two()?;
    Some(size.max(1).next_multiple_of(power.min(EXPORT_GRANULE).max(power / 8)))
}

impl Pool {
    pub(crate) fn new(device: Arc<dyn Device>) -> Self {
        let (buffers, batches, spare, discarded, trimmed, recurring, in_transit) =
            Default::default();
        let queues = Queues::new(device);
        Self { queues, buffers, batches, spare, discarded, trimmed, recurring, in_transit }
    }

    pub(crate) fn add_queue(&mut self) -> Result<QueueId> {
        let id = self.queues.add()?;
        self.batches.resize_with(self.batches.len().max(id.0 + 1), Batch::default);
        Ok(id)
    }

    pub(crate) fn begin(&mut self, queue: QueueId) {
        self.batches[queue.0].is_open = true;
    }

    pub(crate) fn end(&mut self, queue: QueueId, origin: Option<Origin>) -> Result<Mark> {
        let mark = self.queues.mark(queue, origin)?;
        self.batches[queue.0].is_open = false;
        while let Some(address) = self.batches[queue.0].written.pop() {
            self.buffer(address).ready = Some(mark);
        }
        while let Some(address) = self.batches[queue.0].released.pop() {
            self.settle(address)?;
        }
        Ok(mark)
    }

    /// Makes a new allocation, or what [`Self::reuse`] gave, a buffer that the caller holds, and
    /// that the queue's batch is to fill.
    pub(crate) fn claim(
        &mut self,
        queue: QueueId,
        address: Address,
        capacity: usize,
        size: usize,
    ) -> Result<()> {
        let buffer = self.buffers.entry(address).or_default();
        (buffer.capacity, buffer.size, buffer.holders, buffer.ready) = (capacity, size, 1, None);
        for mark in buffer.last_uses.drain(..) {
            self.queues.wait(queue, mark)?;
        }
        self.write(queue, address)
    }

    /// Orders the queue's later work behind that which fills the buffer.
    pub(crate) fn read(&mut self, queue: QueueId, address: Address) -> Result<()> {
        let buffer = self.buffer(address);
        if !buffer.users.contains(&queue) {
            buffer.users.push(queue);
        }
        buffer.ready.map_or(Ok(()), |ready| self.queues.wait(queue, ready))
    }

    /// Later readers will wait for the queue's batch too.
    pub(crate) fn write(&mut self, queue: QueueId, address: Address) -> Result<()> {
        if !self.batches[queue.0].written.contains(&address) {
            self.read(queue, address)?;
            self.batches[queue.0].written.push(address);
        }
        Ok(())
    }

    pub(crate) fn contains(&self, address: Address) -> bool {
        self.buffers.contains_key(&address)
    }

    /// For an address that users' code may have brought from another federate.
    pub(crate) fn check(&mut self, address: Address) -> Result<&mut Self> {
        if self.contains(address) { Ok(self) } else { Err("the array is on another GPU".into()) }
    }

    pub(crate) fn is_in_use(&self) -> bool {
        self.buffers.values().any(|buffer| buffer.holders > 0)
    }

    pub(crate) fn capacity(&self, address: Address) -> usize {
        self.buffers[&address].capacity
    }

    pub(crate) fn size(&self, address: Address) -> usize {
        self.buffers[&address].size
    }

    pub(crate) fn hold(&mut self, address: Address) {
        self.buffer(address).holders += 1;
    }

    /// Holds the address if it is that of a buffer in use, with at least this many bytes.
    pub(crate) fn try_hold(&mut self, address: Address, size: usize) -> bool {
        let found = self.buffers.get_mut(&address).filter(|it| it.holders > 0 && it.size >= size);
        found.map(|buffer| buffer.holders += 1).is_some()
    }

    pub(crate) fn release(&mut self, address: Address) -> Result<()> {
        self.buffer(address).holders -= 1;
        self.settle(address)
    }

    /// Turns the caller's hold into a loan to another process.
    pub(crate) fn lend(&mut self, address: Address) -> Result<()> {
        self.buffer(address).loans += 1;
        self.release(address)
    }

    /// Unless the buffer was returned, the other process may go on reading it.
    pub(crate) fn end_loan(&mut self, address: Address, is_returned: bool) -> Result<()> {
        let buffer = self.buffer(address);
        buffer.loans -= 1;
        buffer.is_discarded |= !is_returned;
        self.settle(address)
    }

    /// Holds the memory of another process, which is filled already.
    pub(crate) fn borrow(&mut self, address: Address, size: usize, debt: Debt) {
        let buffer = self.buffers.entry(address).or_default();
        buffer.size = size;
        buffer.holders += 1;
        // If the buffer is here already, the new loan covers its earlier readers too.
        if let Some(earlier) = buffer.debt.replace(debt) {
            (earlier.repay)(true);
        }
    }

    /// If borrowed memory is still in use, makes it the pool's to free, and returns true.
    pub(crate) fn inherit(&mut self, address: Address) -> bool {
        let Some(buffer) = self.buffers.get_mut(&address) else { return false };
        (buffer.is_discarded, buffer.debt) = (true, None);
        true
    }

    fn buffer(&mut self, address: Address) -> &mut Buffer {
        self.buffers.get_mut(&address).expect("the address came from this pool")
    }

    /// A spare buffer. Unless `is_last_resort`, none where a new one would save the queue a wait.
    pub(crate) fn reuse(
        &mut self,
        queue: QueueId,
        capacity: usize,
        is_last_resort: bool,
    ) -> Result<Option<Address>> {
        let spare = self.spare.entry(capacity).or_default();
        'spare: for index in 0..spare.len() {
            for &mark in &self.buffers[&spare[index]].last_uses {
                if mark.queue != queue && !self.queues.is_reached(mark)? {
                    continue 'spare;
                }
            }
            return Ok(spare.remove(index));
        }
        Ok(if is_last_resort || spare.len() >= OVERLAP { spare.pop_front() } else { None })
    }

    /// Removes the large buffers that seem to be of no more use, now that a new one of this capacity
    /// is needed. A capacity that comes back is kept from then on, so a steady program settles.
    pub(crate) fn remove_idle(&mut self, needed: usize) -> Result<Vec<Removed>> {
        if self.trimmed.contains(&needed) {
            self.recurring.insert(needed);
        }
        let is_idle = |capacity| {
            capacity >= EXPORT_GRANULE && capacity != needed && !self.recurring.contains(&capacity)
        };
        let spare = self.spare.iter().filter(|&(&capacity, _)| is_idle(capacity));
        let candidates: Vec<_> =
            spare.flat_map(|it| it.1).chain(&self.discarded).copied().collect();
        let mut removed = vec![];
        'candidates: for address in candidates {
            for &mark in &self.buffers[&address].last_uses {
                if !self.queues.is_reached(mark)? {
                    continue 'candidates;
                }
            }
            let capacity = self.capacity(address);
            self.trimmed.insert(capacity);
            self.spare.entry(capacity).or_default().retain(|&it| it != address);
            self.discarded.retain(|&it| it != address);
            removed.push(self.remove(address));
        }
        Ok(removed)
    }

    /// Removes every buffer that nobody holds.
    pub(crate) fn remove_released(&mut self) -> Vec<Removed> {
        let mut released = std::mem::take(&mut self.discarded);
        released.extend(self.spare.drain().flat_map(|(_, spare)| spare));
        released.into_iter().map(|address| self.remove(address)).collect()
    }

    fn remove(&mut self, address: Address) -> Removed {
        (address, self.buffers.remove(&address).map(|it| it.last_uses).unwrap_or_default())
    }

    /// Frees the buffer for others if nobody holds it and no open batch has used it.
    fn settle(&mut self, address: Address) -> Result<()> {
        let buffer = self.buffers.get_mut(&address).expect("the address came from this pool");
        if buffer.holders > 0 {
            return Ok(());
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
        if !buffer.users.is_empty() || buffer.loans > 0 {
            return Ok(());
        }
        if let Some(Debt { queue, repay }) = buffer.debt.take() {
            let (_, last_uses) = self.remove(address);
            last_uses.into_iter().try_for_each(|mark| self.queues.wait(queue, mark))?;
            self.queues.device.call_back(self.queues.stream(queue), repay)?;
        } else if buffer.is_discarded {
            self.discarded.push(address);
        } else {
            self.spare.entry(buffer.capacity).or_default().push_back(address);
        }
        Ok(())
    }
}

/// Adds a mark in place of an earlier one of its queue.
fn note(marks: &mut Vec<Mark>, mark: Mark) {
    marks.retain(|earlier| earlier.queue != mark.queue);
    marks.push(mark);
}
