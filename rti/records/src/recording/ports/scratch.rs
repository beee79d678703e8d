//! Where a reader keeps its index: in memory while that is small, and then in a file with no name.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

const MOST_IN_MEMORY: u64 = if cfg!(test) { 4 << 10 } else { 16 << 20 };
/// The size of a list's first segment and of a table's first region.
const FIRST: u64 = 16;

/// An array of words, which are 0 at first.
#[derive(Default)]
pub(super) struct Scratch {
    memory: Vec<u8>,
    file: Option<File>,
    words: u64,
}

const WORD: u64 = size_of::<u128>() as u64;

impl Scratch {
    /// Adds this many words, and returns the position of the first.
    fn grow(&mut self, words: u64) -> io::Result<u64> {
        self.words += words;
        let size = self.words * WORD;
        if self.file.is_none() && size > MOST_IN_MEMORY {
            let file = self.file.insert(tempfile::tempfile().map_err(explain)?);
            file.write_all_at(&std::mem::take(&mut self.memory), 0).map_err(explain)?;
        }
        match &self.file {
            Some(file) => file.set_len(size).map_err(explain)?,
            None => self.memory.resize(size as usize, 0),
        }
        Ok(self.words - words)
    }

    fn get<const N: usize>(&self, at: u64) -> io::Result<[u128; N]> {
        let mut words = [[0; WORD as usize]; N];
        let bytes = words.as_flattened_mut();
        match &self.file {
            Some(file) => file.read_exact_at(bytes, at * WORD).map_err(explain)?,
            None => bytes.copy_from_slice(&self.memory[(at * WORD) as usize..][..bytes.len()]),
        }
        Ok(words.map(u128::from_ne_bytes))
    }

    fn set<const N: usize>(&mut self, at: u64, words: [u128; N]) -> io::Result<()> {
        let words = words.map(u128::to_ne_bytes);
        let bytes = words.as_flattened();
        match &self.file {
            Some(file) => file.write_all_at(bytes, at * WORD).map_err(explain)?,
            None => self.memory[(at * WORD) as usize..][..bytes.len()].copy_from_slice(bytes),
        }
        Ok(())
    }
}

fn explain(error: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    let folder = folder.display();
    io::Error::other(format!("its index needs room in {folder} (TMPDIR chooses that): {error}"))
}

/// Words in a [`Scratch`], in segments of which each is twice as long as the last.
#[derive(Clone, Default)]
pub(super) struct List {
    segments: Vec<u64>,
    pub length: u64,
}

impl List {
    /// A segment, and a position in it.
    fn locate(at: u64) -> (usize, u64) {
        let segment = (at / FIRST + 1).ilog2();
        (segment as usize, at - FIRST * ((1 << segment) - 1))
    }

    /// Puts it at this position, which is at most the length, and drops what came from there on.
    pub(super) fn end_with(
        &mut self,
        scratch: &mut Scratch,
        at: u64,
        word: u128,
    ) -> io::Result<()> {
        let (segment, offset) = Self::locate(at);
        if segment == self.segments.len() {
            self.segments.push(scratch.grow(FIRST << segment)?);
        }
        self.length = at + 1;
        scratch.set(self.segments[segment] + offset, [word])
    }

    pub(super) fn get(&self, scratch: &Scratch, at: u64) -> io::Result<u128> {
        let (segment, offset) = Self::locate(at);
        scratch.get(self.segments[segment] + offset).map(|[word]| word)
    }
}

/// A map in a [`Scratch`], whose keys are hashes. It probes linearly, and is at most half full.
#[derive(Default)]
pub(super) struct Table {
    start: u64,
    /// Each is a key, which is 0 in a free one, and a value.
    slots: u64,
    count: u64,
}

impl Table {
    /// Where the key is or would be, and its value.
    fn find(&self, scratch: &Scratch, key: u128) -> io::Result<(u64, Option<u128>)> {
        let mut slot = key as u64;
        loop {
            let at = self.start + 2 * (slot % self.slots);
            match scratch.get(at)? {
                [0, _] => return Ok((at, None)),
                [found, value] if found == key => return Ok((at, Some(value))),
                _ => slot = slot.wrapping_add(1),
            }
        }
    }

    pub(super) fn get(&self, scratch: &Scratch, key: u128) -> io::Result<Option<u128>> {
        Ok(if self.count == 0 { None } else { self.find(scratch, key.max(1))?.1 })
    }

    pub(super) fn insert(
        &mut self,
        scratch: &mut Scratch,
        key: u128,
        value: u128,
    ) -> io::Result<()> {
        if 2 * self.count >= self.slots {
            let slots = FIRST.max(2 * self.slots);
            let old =
                std::mem::replace(self, Self { start: scratch.grow(2 * slots)?, slots, count: 0 });
            for slot in 0..old.slots {
                let [key, value] = scratch.get(old.start + 2 * slot)?;
                if key != 0 {
                    self.insert(scratch, key, value)?;
                }
            }
        }
        let (at, old) = self.find(scratch, key.max(1))?;
        self.count += u64::from(old.is_none());
        scratch.set(at, [key.max(1), value])
    }
}
