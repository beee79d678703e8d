//! Large messages through a bare ring in shared memory: one copy in, one copy out, and no sleep.

use std::fs::File;
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::{ptr, thread};

use anyhow::{Result, ensure};
use memmap2::{MmapMut, MmapRaw};
use tempfile::NamedTempFile;

use super::{large_message, report_beginning, report_end, role_command};
use crate::process::{Process, finish_all};

/// A message goes in pieces, so that the two copies overlap and the ring stays in the cache.
const SLOT_SIZE: usize = 64 << 10;
const SLOTS: usize = 16;
/// The two counters come first, each on a page of its own.
const PAGE: usize = 4096;
const FILE_SIZE: usize = 2 * PAGE + SLOTS * SLOT_SIZE;

pub fn run(count: u64) -> Result<f64> {
    let file = NamedTempFile::new_in("/dev/shm")?;
    file.as_file().set_len(FILE_SIZE as u64)?;
    let mut receiver = Process::start(role_command("ring-receiver", count)?.arg(file.path()))?;
    receiver.wait_for("ready", 1)?;
    let sender = Process::start(role_command("ring-sender", count)?.arg(file.path()))?;
    finish_all([receiver, sender])?.seconds_for(count)
}

pub fn send(count: u64, file: &Path) -> Result<()> {
    let (mut ring, mut message) = (Ring::open(file)?, aligned_buffer()?);
    message.copy_from_slice(&large_message::prepare());
    report_beginning();
    for _ in 0..count {
        message.as_chunks().0.iter().for_each(|piece| ring.push(piece));
    }
    Ok(())
}

pub fn receive(count: u64, file: &Path) -> Result<()> {
    let (mut ring, mut message) = (Ring::open(file)?, aligned_buffer()?);
    println!("ready=1");
    for _ in 0..count {
        message.as_chunks_mut().0.iter_mut().for_each(|piece| ring.pop(piece));
        large_message::check_ends(&mut message)?;
    }
    report_end(count);
    large_message::check_middle(&message)
}

/// A `Vec` this large starts 16 bytes into a page. Copying a slot there takes six times as long on
/// some AMD processors, which would make the baseline easy to beat.
fn aligned_buffer() -> Result<MmapMut> {
    Ok(MmapMut::map_anon(large_message::SIZE)?)
}

/// One process only pushes, and one only pops.
struct Ring {
    memory: MmapRaw,
    /// How many slots this end has passed.
    position: usize,
}

#[derive(Clone, Copy)]
enum Counter {
    Pushed,
    Popped,
}

impl Ring {
    fn open(file: &Path) -> Result<Self> {
        let memory = MmapRaw::map_raw(&File::options().read(true).write(true).open(file)?)?;
        ensure!(memory.len() == FILE_SIZE, "{} is no ring", file.display());
        Ok(Self { memory, position: 0 })
    }

    fn push(&mut self, piece: &[u8; SLOT_SIZE]) {
        while self.position - self.counter(Counter::Popped).load(Acquire) == SLOTS {
            thread::yield_now();
        }
        // SAFETY: the slot is mapped, and the receiver leaves it alone until `Pushed` passes it.
        unsafe { ptr::copy_nonoverlapping(piece.as_ptr(), self.slot(), SLOT_SIZE) };
        self.advance(Counter::Pushed);
    }

    fn pop(&mut self, piece: &mut [u8; SLOT_SIZE]) {
        while self.counter(Counter::Pushed).load(Acquire) == self.position {
            thread::yield_now();
        }
        // SAFETY: the slot is mapped, and the sender leaves it alone until `Popped` passes it.
        unsafe { ptr::copy_nonoverlapping(self.slot(), piece.as_mut_ptr(), SLOT_SIZE) };
        self.advance(Counter::Popped);
    }

    fn advance(&mut self, counter: Counter) {
        self.position += 1;
        self.counter(counter).store(self.position, Release);
    }

    fn slot(&self) -> *mut u8 {
        self.memory.as_mut_ptr().wrapping_add(2 * PAGE + self.position % SLOTS * SLOT_SIZE)
    }

    fn counter(&self, counter: Counter) -> &AtomicUsize {
        // SAFETY: the page is aligned, mapped as long as `self` lives, and only used atomically.
        unsafe { &*self.memory.as_ptr().add(counter as usize * PAGE).cast() }
    }
}
