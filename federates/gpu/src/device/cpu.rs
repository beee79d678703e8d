//! The CPU in the role of a GPU. All work is done by the time the call that submits it returns, so
//! streams and events have nothing to do. Processes share memory through anonymous files.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use super::{Address, Device, EXPORT_GRANULE, Event, Part, Pinned, Stream, shield};
use crate::Result;

/// Counts the events that are recorded once there are buffers. On a GPU the runtime might wait for
/// any of them, and a program need not wait for that work again.
static WAITS: AtomicU64 = AtomicU64::new(0);

#[unsafe(no_mangle)]
extern "C" fn lfgpu_cpu_waits() -> u64 {
    WAITS.load(Ordering::Relaxed)
}

#[derive(Default)]
pub(crate) struct Cpu {
    /// Of the GPU that it stands for, so that connections take the paths that they would with GPUs.
    ordinal: u8,
    streams: AtomicUsize,
    has_buffers: AtomicBool,
    /// When each was last recorded. Their events count from 1.
    timers: Mutex<Vec<Instant>>,
    pinned: Mutex<Vec<Vec<u8>>>,
    /// Behind the allocations that can be exported.
    files: Mutex<HashMap<Address, File>>,
}

impl Cpu {
    pub(crate) fn new(ordinal: u8) -> Self {
        Self { ordinal, ..Self::default() }
    }
}

fn anonymous_file(size: usize) -> io::Result<File> {
    let file = File::from(rustix::fs::memfd_create("lf-device", rustix::fs::MemfdFlags::CLOEXEC)?);
    file.set_len(size as u64)?;
    Ok(file)
}

fn copy(to: usize, from: usize, size: usize) -> Result<()> {
    shield::set_lowered(true);
    // SAFETY: `Device` requires valid ranges, and these are in two allocations.
    unsafe { std::ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, size) };
    shield::set_lowered(false);
    Ok(())
}

impl Device for Cpu {
    fn identity(&self) -> [u8; 16] {
        [self.ordinal; 16]
    }

    fn create_stream(&self) -> Result<Stream> {
        Ok(Stream(self.streams.fetch_add(1, Ordering::Relaxed) + 1))
    }

    fn create_event(&self) -> Result<Event> {
        Ok(Event(0))
    }

    fn create_timer(&self) -> Result<Event> {
        let mut timers = self.timers.lock();
        timers.push(Instant::now());
        Ok(Event(timers.len()))
    }

    fn time_between(&self, earlier: Event, later: Event) -> Result<i64> {
        let timers = self.timers.lock();
        Ok((timers[later.0 - 1] - timers[earlier.0 - 1]).as_nanos() as i64)
    }

    fn record(&self, event: Event, _: Stream) -> Result<()> {
        if self.has_buffers.load(Ordering::Relaxed) {
            WAITS.fetch_add(1, Ordering::Relaxed);
        }
        if let Some(timer) = event.0.checked_sub(1) {
            self.timers.lock()[timer] = Instant::now();
        }
        Ok(())
    }

    fn wait(&self, _: Stream, _: Event) -> Result<()> {
        Ok(())
    }

    fn is_done(&self, _: Event) -> Result<bool> {
        Ok(true)
    }

    fn block_on(&self, _: Event) -> Result<()> {
        Ok(())
    }

    fn allocate(&self, size: usize) -> Result<Option<Address>> {
        self.has_buffers.store(true, Ordering::Relaxed);
        // Without a file, as when descriptors run out, the memory is still good in this process.
        let file = size.is_multiple_of(EXPORT_GRANULE).then(|| anonymous_file(size).ok()).flatten();
        let address = shield::map(size, file.as_ref()).map(Address);
        self.files.lock().extend(address.zip(file));
        Ok(address)
    }

    fn free(&self, address: Address) -> Result<()> {
        self.files.lock().remove(&address);
        shield::unmap(address.0).then_some(()).ok_or_else(|| "cannot unmap a buffer".into())
    }

    fn copy(&self, _: Stream, to: Address, from: Address, size: usize) -> Result<()> {
        copy(to.0, from.0, size)
    }

    fn allocate_pinned(&self, size: usize) -> Result<Pinned> {
        let mut pinned = self.pinned.lock();
        pinned.push(vec![0; size]);
        Ok(Pinned(pinned.len() - 1))
    }

    fn pinned_start(&self, pinned: Pinned) -> *mut u8 {
        self.pinned.lock()[pinned.0].as_mut_ptr()
    }

    fn upload(&self, _: Stream, to: Part, from: Pinned) -> Result<()> {
        copy(to.start(), self.pinned_start(from) as usize, to.size)
    }

    fn download(&self, _: Stream, to: Pinned, from: Part) -> Result<()> {
        copy(self.pinned_start(to) as usize, from.start(), from.size)
    }

    fn export_memory(&self, address: Address) -> Result<OwnedFd> {
        let copy = self.files.lock().get(&address).and_then(|file| file.try_clone().ok());
        Ok(copy.ok_or("cannot create shared memory")?.into())
    }

    fn import_memory(&self, memory: OwnedFd, size: usize) -> Result<Address> {
        self.has_buffers.store(true, Ordering::Relaxed);
        Ok(Address(shield::map(size, Some(&memory.into())).ok_or("cannot map shared memory")?))
    }
}
