//! One device and its pool, for every federate of the process that uses it. Whatever waits for the
//! device is here, and does so with the pool unlocked.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use lfc_runtime::GpuWork;
use parking_lot::{Mutex, MutexGuard};

use crate::device::{Address, Device, Stream};
use crate::message::Secret;
use crate::pool::{Pool, Removed, capacity_for};
use crate::queues::{Mark, Origin, QueueId};
use crate::sender::DeviceSender;
use crate::staging::Lane;
use crate::timeline::Timeline;
use crate::{Error, Result};

/// How long a full device waits for receivers to return what they have borrowed.
const RECALL: Duration = Duration::from_millis(if cfg!(test) { 20 } else { 5000 });

pub(crate) struct Gpu {
    pub device: Arc<dyn Device>,
    /// Tells a receiver whether its sender has the same pool.
    pub id: Secret,
    pool: Mutex<Pool>,
    /// Those that no thread is using.
    uploads: Mutex<Vec<Lane>>,
    downloads: Mutex<Vec<Lane>>,
    pub spare_timelines: Mutex<Vec<Timeline<GpuWork>>>,
    senders: Mutex<Vec<Weak<DeviceSender>>>,
}

impl Gpu {
    pub(crate) fn new(device: Arc<dyn Device>) -> Result<Self> {
        let (id, pool) = (Secret::new()?, Mutex::new(Pool::new(device.clone())));
        let (uploads, downloads, spare_timelines, senders) = Default::default();
        Ok(Self { device, id, pool, uploads, downloads, spare_timelines, senders })
    }

    pub(crate) fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock()
    }

    /// For what makes a reactor's stream wait. While that is capturing a graph, the host waits.
    pub(crate) fn submit(&self, action: impl FnOnce(&mut Pool) -> Result<()>) -> Result<()> {
        let mut pool = self.pool();
        let outcome = action(&mut pool);
        let marks = std::mem::take(&mut pool.queues.for_host);
        drop(pool);
        outcome?;
        marks.into_iter().try_for_each(|mark| self.block_on(mark))
    }

    /// Ends the queue's batch, and waits if the host is far ahead of it.
    pub(crate) fn end(&self, queue: QueueId, origin: Option<Origin>) -> Result<()> {
        let mut pool = self.pool();
        pool.end(queue, origin)?;
        let backlog = pool.queues.backlog(queue);
        drop(pool);
        backlog.map_or(Ok(()), |mark| self.block_on(mark))
    }

    pub(crate) fn block_on(&self, mark: Mark) -> Result<()> {
        let Some(event) = self.pool().queues.event(mark).cloned() else { return Ok(()) };
        self.device.block_on(*event)?;
        self.pool().queues.set_reached(mark);
        Ok(())
    }

    /// Waits for all the queue's work, and gives it up.
    pub(crate) fn remove_queue(&self, queue: QueueId) -> Result<()> {
        let mark = self.pool().end(queue, None)?;
        self.block_on(mark)?;
        self.pool().queues.remove(queue);
        Ok(())
    }

    /// A buffer that the caller holds, and that the queue's batch is to fill. It has room for at
    /// least `room` bytes.
    pub(crate) fn take(&self, queue: QueueId, size: usize, room: usize) -> Result<Address> {
        let capacity = capacity_for(size.max(room)).ok_or(Error::OutOfMemory(size))?;
        let address = self.find(queue, capacity)?.ok_or(Error::OutOfMemory(size))?;
        self.submit(|pool| pool.claim(queue, address, capacity, size)).map(|()| address)
    }

    /// As [`Self::take`], filled with a copy.
    pub(crate) fn duplicate(&self, queue: QueueId, from: Address, room: usize) -> Result<Address> {
        let size = self.pool().size(from);
        let to = self.take(queue, size, room)?;
        self.submit(|pool| pool.read(queue, from))?;
        if size > 0 {
            let stream = self.pool().queues.stream(queue);
            self.device.copy(stream, to, from, size)?;
        }
        Ok(to)
    }

    /// As [`Self::take`], filled with a copy of another library's memory, which is then free to go.
    pub(crate) fn copy_foreign(
        &self,
        queue: QueueId,
        from: Address,
        size: usize,
    ) -> Result<Address> {
        let to = self.take(queue, size, 0)?;
        if size > 0 {
            self.device.synchronize()?;
            let stream = self.pool().queues.stream(queue);
            self.device.copy(stream, to, from, size)?;
            let mark = self.pool().queues.mark(queue, None)?;
            self.block_on(mark)?;
        }
        Ok(to)
    }

    /// Orders the later work of another library's stream behind the queue's work so far. While that
    /// stream is capturing a graph, the host waits.
    pub(crate) fn order(&self, queue: QueueId, other: Stream) -> Result<()> {
        let mark = self.pool().queues.mark(queue, None)?;
        if self.device.is_capturing(other)? {
            return self.block_on(mark);
        }
        let event = self.pool().queues.event(mark).cloned();
        event.map_or(Ok(()), |event| self.device.wait(other, *event))
    }

    /// Returns a buffer that the caller holds.
    pub(crate) fn upload(&self, bytes: &[u8]) -> Result<Address> {
        self.with_lane(&self.uploads, |lane| lane.upload(self, bytes))
    }

    pub(crate) fn download(&self, address: Address, bytes: &mut [u8]) -> Result<()> {
        self.with_lane(&self.downloads, |lane| lane.download(self, address, bytes))
    }

    /// It will be asked for its loans when memory is short, and told of each buffer that is freed.
    pub(crate) fn add_sender(&self, sender: &Arc<DeviceSender>) {
        let mut senders = self.senders.lock();
        senders.retain(|sender| sender.strong_count() > 0);
        senders.push(Arc::downgrade(sender));
    }

    pub(crate) fn free_idle(&self) -> Result<()> {
        let idle = self.pool().remove_idle(0)?;
        self.free(idle)
    }

    pub(crate) fn free_released(&self) -> Result<()> {
        let released = self.pool().remove_released();
        self.free(released)
    }

    fn senders(&self) -> Vec<Arc<DeviceSender>> {
        self.senders.lock().iter().filter_map(Weak::upgrade).collect()
    }

    fn with_lane<T>(
        &self,
        lanes: &Mutex<Vec<Lane>>,
        copy: impl FnOnce(&mut Lane) -> Result<T>,
    ) -> Result<T> {
        let spare = lanes.lock().pop();
        let mut lane = spare.map_or_else(|| Lane::new(self), Ok)?;
        let outcome = copy(&mut lane);
        lanes.lock().push(lane);
        outcome
    }

    fn find(&self, queue: QueueId, capacity: usize) -> Result<Option<Address>> {
        if let Some(address) = self.pool().reuse(queue, capacity, false)? {
            return Ok(Some(address));
        }
        let idle = self.pool().remove_idle(capacity)?;
        self.free(idle)?;
        if let Some(address) = self.device.allocate(capacity)? {
            return Ok(Some(address));
        }
        let (senders, start) = (self.senders(), Instant::now());
        loop {
            let mut has_loans = false;
            for sender in &senders {
                has_loans |= sender.collect_loans(self)?;
            }
            if let Some(address) = self.pool().reuse(queue, capacity, true)? {
                return Ok(Some(address));
            }
            self.free_released()?;
            // The memory is free only when the receivers have unmapped it too.
            senders.iter().try_for_each(|sender| sender.await_answers(self).map(drop))?;
            let address = self.device.allocate(capacity)?;
            if address.is_some() || !has_loans || start.elapsed() > RECALL {
                return Ok(address);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn free(&self, buffers: Vec<Removed>) -> Result<()> {
        for (address, last_uses) in buffers {
            last_uses.into_iter().try_for_each(|mark| self.block_on(mark))?;
            self.senders().iter().for_each(|sender| sender.recall(address));
            self.device.free(address)?;
        }
        Ok(())
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // This fails only after a fault or a reset, which its users have reported.
        let _ = self.device.with(|| {
            let queues = self.pool().queues.ids();
            queues.into_iter().try_for_each(|queue| self.remove_queue(queue))?;
            self.free_released()
        });
    }
}
