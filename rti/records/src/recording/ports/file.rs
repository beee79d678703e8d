//! Reads chunks by copying them, since the pages of a mapping would stay resident.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use crate::recording::chunk::{self, Chunk, HEAD, MARK};
use crate::recording::part::MALFORMED;

/// How much a scan reads at once.
const BLOCK: usize = if cfg!(test) { 64 } else { 1 << 20 };
/// A larger size may be a damaged one, so the chunk is checked before it gets memory.
const LARGEST_TRUSTED: usize = 4 * BLOCK;

/// Where a chunk is in the file, with its head.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub start: u64,
    pub size: u64,
}

impl Place {
    pub(super) fn to_word(self) -> u128 {
        u128::from(self.start) << 64 | u128::from(self.size)
    }

    pub(super) fn from_word(word: u128) -> Self {
        Self { start: (word >> 64) as u64, size: word as u64 }
    }
}

/// The body of a chunk that a scan has found. Its memory is used again for the next.
#[derive(Default)]
pub(super) struct Body {
    stored: Vec<u8>,
    unpacked: Vec<u8>,
    /// How much of that it is, if it was compressed.
    unpacked_size: Option<usize>,
}

impl Body {
    pub(super) fn load(&mut self, file: &File, place: Place) -> io::Result<()> {
        self.stored.resize(place.size as usize, 0);
        file.read_exact_at(&mut self.stored, place.start)?;
        let chunk = Chunk::at(&self.stored).ok_or_else(changed)?;
        let size = chunk.unpack(&mut self.unpacked).ok_or_else(malformed)?.len();
        self.unpacked_size = chunk.is_compressed.then_some(size);
        Ok(())
    }

    pub(super) fn bytes(&self) -> &[u8] {
        match self.unpacked_size {
            Some(size) => &self.unpacked[..size],
            None => self.stored.get(HEAD..).unwrap_or_default(),
        }
    }
}

pub(super) fn malformed() -> io::Error {
    io::Error::other(MALFORMED)
}

pub(super) fn changed() -> io::Error {
    io::Error::other("it changed while it was read")
}

/// Goes through a file, as far as that went at first.
pub(super) struct Scan<'a> {
    file: &'a File,
    size: u64,
    /// The file's bytes from `start` on.
    buffer: Vec<u8>,
    start: u64,
}

impl<'a> Scan<'a> {
    pub(super) fn new(file: &'a File, size: u64) -> Self {
        Self { file, size, buffer: vec![], start: 0 }
    }

    /// At least this many bytes, unless the file ends sooner.
    fn read(&mut self, at: u64, least: usize) -> io::Result<&[u8]> {
        let left = (self.size - at) as usize;
        let end = self.start + self.buffer.len() as u64;
        if at < self.start || at + least.min(left) as u64 > end {
            self.buffer.resize(least.max(BLOCK).min(left), 0);
            self.start = at;
            self.file.read_exact_at(&mut self.buffer, at)?;
        }
        Ok(&self.buffer[(at - self.start) as usize..])
    }

    /// The bytes from here on, with all of the chunk that they start with, if that is sound.
    pub(super) fn bytes_at(&mut self, at: u64) -> io::Result<&[u8]> {
        let head = self.read(at, HEAD)?;
        let (Some(&head), Some((_, size))) = (head.first_chunk::<HEAD>(), chunk::read_head(head))
        else {
            return self.read(at, HEAD);
        };
        let body = at + HEAD as u64..at + (HEAD + size) as u64;
        let is_there = body.end <= self.size;
        let pieces = |add: &mut dyn FnMut(&[u8])| {
            body.clone().step_by(BLOCK).try_for_each(|at| {
                let size = BLOCK.min((body.end - at) as usize);
                self.read(at, size).map(|bytes| add(&bytes[..size]))
            })
        };
        let is_likely = is_there && (size <= LARGEST_TRUSTED || chunk::is_body_of(&head, pieces)?);
        self.read(at, if is_likely { HEAD + size } else { HEAD })
    }

    /// Calls `visit` for each chunk that is whole and undamaged.
    pub(super) fn chunks(
        &mut self,
        mut visit: impl FnMut(Chunk, Place) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut start = 0;
        while start + HEAD as u64 <= self.size {
            let bytes = self.bytes_at(start)?;
            // A process that is killed as it writes leaves half a chunk, and others follow that.
            let Some(chunk) = Chunk::at(bytes) else {
                start += chunk::next_mark(bytes).min(bytes.len() + 1 - MARK.len()) as u64;
                continue;
            };
            let place = Place { start, size: chunk.size() as u64 };
            visit(chunk, place)?;
            start += place.size;
        }
        Ok(())
    }
}
