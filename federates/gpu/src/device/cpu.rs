//! The CPU in the role of a GPU. All work is done by the time the call that submits it returns, so
//! streams and events have nothing to do. Processes share memory through anonymous files.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::MetadataExt;
use std::time::Instant;

use super::{Address, Device, EXPORT_GRANULE, Event, Handle, Part, Pinned, Stream, shield};
use crate::Result;

pub struct Cpu {
    /// Of the GPU that it stands for, so that connections take the paths that they would with GPUs.
    ordinal: u8,
    streams: usize,
    /// When each was last recorded. Their events count from 1.
    timers: Vec<Instant>,
    pinned: Vec<Vec<u8>>,
    /// Behind the allocations that can be exported.
    files: HashMap<Address, File>,
}

impl Cpu {
    pub fn new(ordinal: u8) -> Self {
        Self { ordinal, streams: 0, timers: vec![], pinned: vec![], files: HashMap::new() }
    }
}

fn anonymous_file(size: usize) -> io::Result<File> {
    // SAFETY: the name is a C string, and nothing else owns the new descriptor.
    let file = unsafe {
        match libc::memfd_create(c"lf-device".as_ptr(), libc::MFD_CLOEXEC) {
            -1 => return Err(io::Error::last_os_error()),
            descriptor => File::from_raw_fd(descriptor),
        }
    };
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

    fn bind_thread(&mut self) -> Result<()> {
        Ok(())
    }

    fn create_stream(&mut self) -> Result<Stream> {
        self.streams += 1;
        Ok(Stream(self.streams))
    }

    fn create_event(&mut self) -> Result<Event> {
        Ok(Event(0))
    }

    fn create_timer(&mut self) -> Result<Event> {
        self.timers.push(Instant::now());
        Ok(Event(self.timers.len()))
    }

    fn time_between(&mut self, earlier: Event, later: Event) -> Result<i64> {
        Ok((self.timers[later.0 - 1] - self.timers[earlier.0 - 1]).as_nanos() as i64)
    }

    fn record(&mut self, event: Event, _: Stream) -> Result<()> {
        if let Some(timer) = event.0.checked_sub(1) {
            self.timers[timer] = Instant::now();
        }
        Ok(())
    }

    fn wait(&mut self, _: Stream, _: Event) -> Result<()> {
        Ok(())
    }

    fn is_done(&mut self, _: Event) -> Result<bool> {
        Ok(true)
    }

    fn block_on(&mut self, _: Event) -> Result<()> {
        Ok(())
    }

    fn allocate(&mut self, size: usize) -> Result<Option<Address>> {
        // Without a file, as when descriptors run out, the memory is still good in this process.
        let file = size.is_multiple_of(EXPORT_GRANULE).then(|| anonymous_file(size).ok()).flatten();
        let address = shield::map(size, file.as_ref()).map(Address);
        self.files.extend(address.zip(file));
        Ok(address)
    }

    fn free(&mut self, address: Address) -> Result<()> {
        self.files.remove(&address);
        self.close_memory(address)
    }

    fn copy(&mut self, _: Stream, to: Address, from: Address, size: usize) -> Result<()> {
        copy(to.0, from.0, size)
    }

    fn allocate_pinned(&mut self, size: usize) -> Result<Pinned> {
        self.pinned.push(vec![0; size]);
        Ok(Pinned(self.pinned.len() - 1))
    }

    fn pinned_bytes(&mut self, pinned: Pinned, size: usize) -> &mut [u8] {
        &mut self.pinned[pinned.0][..size]
    }

    fn upload(&mut self, _: Stream, to: Part, from: Pinned) -> Result<()> {
        copy(to.start(), self.pinned_bytes(from, to.size).as_ptr() as usize, to.size)
    }

    fn download(&mut self, _: Stream, to: Pinned, from: Part) -> Result<()> {
        copy(self.pinned_bytes(to, from.size).as_mut_ptr() as usize, from.start(), from.size)
    }

    fn export_memory(&mut self, address: Address) -> Result<Handle> {
        let file = self.files.get(&address).ok_or("cannot create shared memory")?;
        let inode = file.metadata().map_err(|error| error.to_string())?.ino();
        let words = [std::process::id().into(), file.as_raw_fd() as u64, inode];
        let mut handle = Handle([0; 64]);
        handle.0[..24].copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
        Ok(handle)
    }

    fn import_memory(&mut self, handle: &Handle) -> Result<Address> {
        let [process, descriptor, inode] =
            std::array::from_fn(|index| u64::from_le_bytes(handle.0.as_chunks().0[index]));
        let path = format!("/proc/{process}/fd/{descriptor}");
        let explain = |error| format!("cannot open {path}: {error}");
        // In another container, the same number means another process.
        let found = std::fs::metadata(&path).map_err(explain)?;
        if found.ino() != inode {
            return Err("the sender is in another process namespace".into());
        }
        let file = File::options().read(true).write(true).open(&path).map_err(explain)?;
        let start = shield::map(found.len() as usize, Some(&file));
        start.map(Address).ok_or_else(|| format!("cannot map {path}"))
    }

    fn close_memory(&mut self, address: Address) -> Result<()> {
        shield::unmap(address.0).then_some(()).ok_or_else(|| "cannot unmap a buffer".into())
    }

    fn export_new_event(&mut self) -> Result<(Event, Handle)> {
        Ok((Event(0), Handle([0; 64])))
    }

    fn import_event(&mut self, _: &Handle) -> Result<Event> {
        Ok(Event(0))
    }

    fn close_event(&mut self, _: Event) -> Result<()> {
        Ok(())
    }
}
