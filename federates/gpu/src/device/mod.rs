//! The little that the runtime asks of a device.

pub(crate) mod cpu;
pub(crate) mod cuda;
mod driver;
pub(crate) mod shield;

use std::os::fd::OwnedFd;

use crate::Result;

/// The start of an allocation in the device's memory. No two devices of a process have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Address(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Stream(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Event(pub usize);

/// Host memory that a stream can copy to and from while the host does something else.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pinned(pub usize);

/// It is told whether the work before it succeeded, and must not use the device.
pub(crate) type Callback = Box<dyn FnOnce(bool) + Send>;

/// The driver shares memory only in blocks of this size, so only multiples of it are exported.
pub(crate) const EXPORT_GRANULE: usize = 2 << 20;

/// Work on a stream runs in order, at some time after the call that submits it. Every argument must
/// have come from the same device, and every range must lie inside its allocation. Streams, events
/// and pinned memory last as long as the device.
pub(crate) trait Device: Send + Sync {
    /// Equal in two processes if they use the same physical device.
    fn identity(&self) -> [u8; 16];
    /// What to tell the user that the device is.
    fn description(&self) -> Option<&str> {
        None
    }
    /// Makes it the device of the users' code that the calling thread runs next.
    fn bind_thread(&self) -> Result<()> {
        Ok(())
    }
    /// Every call below must come from within `calls`. It leaves the thread as it found it.
    fn enter(&self, calls: &mut dyn FnMut()) -> Result<()> {
        calls();
        Ok(())
    }

    fn create_stream(&self) -> Result<Stream>;
    /// Whether users' code is turning the stream's work into a graph. It can then neither record nor
    /// wait for our events.
    fn is_capturing(&self, _: Stream) -> Result<bool> {
        Ok(false)
    }
    fn create_event(&self) -> Result<Event>;
    /// An event that also notes when its stream reaches it.
    fn create_timer(&self) -> Result<Event>;
    /// In nanoseconds. Both timers must be done.
    fn time_between(&self, earlier: Event, later: Event) -> Result<i64>;
    /// Makes the event stand for the work submitted to the stream so far.
    fn record(&self, event: Event, stream: Stream) -> Result<()>;
    /// Orders the stream's later work behind what the event stands for now.
    fn wait(&self, stream: Stream, event: Event) -> Result<()>;
    fn is_done(&self, event: Event) -> Result<bool>;
    fn block_on(&self, event: Event) -> Result<()>;
    /// Waits for all the work that the process has submitted, to streams that are not ours too.
    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
    /// Has some thread call back when the stream has done the work submitted so far.
    fn call_back(&self, _: Stream, callback: Callback) -> Result<()> {
        callback(true);
        Ok(())
    }

    /// `None` if there is not enough memory. This and `free` may wait for the device.
    fn allocate(&self, size: usize) -> Result<Option<Address>>;
    /// For what `allocate` or `import_memory` gave. No unfinished work may use it.
    fn free(&self, address: Address) -> Result<()>;
    fn copy(&self, stream: Stream, to: Address, from: Address, size: usize) -> Result<()>;

    fn allocate_pinned(&self, size: usize) -> Result<Pinned>;
    /// Its first byte, for the host to use until the next copy. No copy of it may be unfinished.
    fn pinned_start(&self, pinned: Pinned) -> *mut u8;
    fn upload(&self, stream: Stream, to: Part, from: Pinned) -> Result<()>;
    fn download(&self, stream: Stream, to: Pinned, from: Part) -> Result<()>;

    /// The memory lasts until every process that has it has freed it or ended.
    fn export_memory(&self, address: Address) -> Result<OwnedFd>;
    /// `size` is what the exporter allocated.
    fn import_memory(&self, memory: OwnedFd, size: usize) -> Result<Address>;
}

impl dyn Device {
    /// [`Device::enter`], for calls with a result.
    pub(crate) fn with<T>(&self, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        let (mut calls, mut result) = (Some(calls), None);
        self.enter(&mut || result = calls.take().map(|calls| calls()))?;
        result.expect("a device that is entered makes the calls")
    }
}

/// Some bytes of an allocation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub of: Address,
    pub offset: usize,
    pub size: usize,
}

impl Part {
    fn start(self) -> usize {
        self.of.0 + self.offset
    }
}
