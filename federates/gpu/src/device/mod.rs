//! The little that the runtime asks of a device.

pub mod cpu;
pub mod cuda;
pub mod shield;

use serde::{Deserialize, Serialize};

use crate::Result;

/// The start of an allocation in the device's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Address(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Stream(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event(pub usize);

/// Host memory that a stream can copy to and from while the host does something else.
#[derive(Clone, Copy, Debug)]
pub struct Pinned(pub usize);

/// Names memory or an event to another process on this host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Handle(#[serde(with = "serde_bytes")] pub [u8; 64]);

/// The driver carves smaller allocations out of blocks of this size, and shares whole blocks. So
/// only multiples of it are exported.
pub const EXPORT_GRANULE: usize = 2 << 20;

/// Work on a stream runs in order, at some time after the call that submits it. Every argument must
/// have come from the same device, and every range must lie inside its allocation.
pub trait Device: Send {
    /// Equal in two processes if they use the same physical device.
    fn identity(&self) -> [u8; 16];
    /// Must precede the calling thread's other calls.
    fn bind_thread(&mut self) -> Result<()>;

    fn create_stream(&mut self) -> Result<Stream>;
    fn create_event(&mut self) -> Result<Event>;
    /// An event that also notes when its stream reaches it.
    fn create_timer(&mut self) -> Result<Event>;
    /// In nanoseconds. Both timers must be done.
    fn time_between(&mut self, earlier: Event, later: Event) -> Result<i64>;
    /// Makes the event stand for the work submitted to the stream so far.
    fn record(&mut self, event: Event, stream: Stream) -> Result<()>;
    /// Orders the stream's later work behind what the event stands for now.
    fn wait(&mut self, stream: Stream, event: Event) -> Result<()>;
    fn is_done(&mut self, event: Event) -> Result<bool>;
    fn block_on(&mut self, event: Event) -> Result<()>;

    /// `None` if there is not enough memory.
    fn allocate(&mut self, size: usize) -> Result<Option<Address>>;
    fn free(&mut self, address: Address) -> Result<()>;
    fn copy(&mut self, stream: Stream, to: Address, from: Address, size: usize) -> Result<()>;

    fn allocate_pinned(&mut self, size: usize) -> Result<Pinned>;
    /// No copy to or from it may be unfinished.
    fn pinned_bytes(&mut self, pinned: Pinned, size: usize) -> &mut [u8];
    fn upload(&mut self, stream: Stream, to: Part, from: Pinned) -> Result<()>;
    fn download(&mut self, stream: Stream, to: Pinned, from: Part) -> Result<()>;

    /// The exporter must keep the memory, and itself, until every importer has closed it.
    fn export_memory(&mut self, address: Address) -> Result<Handle>;
    fn import_memory(&mut self, handle: &Handle) -> Result<Address>;
    fn close_memory(&mut self, address: Address) -> Result<()>;
    /// Either process may record the event and wait for it, for as long as its creator lives.
    fn export_new_event(&mut self) -> Result<(Event, Handle)>;
    fn import_event(&mut self, handle: &Handle) -> Result<Event>;
    fn close_event(&mut self, event: Event) -> Result<()>;
}

/// Some bytes of an allocation.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub of: Address,
    pub offset: usize,
    pub size: usize,
}

impl Part {
    fn start(self) -> usize {
        self.of.0 + self.offset
    }
}
