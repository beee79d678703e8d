//! Copies what is to be kept of a growing recording, in its order, and leaves the rest.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;

use super::index::{Cut, Index};
use super::scanning::scan;
use crate::recording::chunk::{Chunk, LARGE_VALUES, decode};
use crate::recording::large::Record;
use crate::recording::{Manifest, PartWriter};

pub(super) struct Copier<'a> {
    old: &'a File,
    /// How far that has been gone through.
    position: u64,
    new: NewFile<'a>,
    /// For each part. One with none is kept whole.
    cuts: Vec<Option<Cut>>,
    /// For each part, the number and the checksum of its latest chunk.
    latest: Vec<Option<(u32, u32)>>,
    /// The large values that are kept.
    kept: HashSet<u128>,
    /// Where the others have their pieces, since a later entry may have an equal value.
    left: HashMap<u128, Range<u64>>,
}

struct NewFile<'a> {
    writer: BufWriter<&'a File>,
    size: u64,
    index: Index,
}

impl<'a> Copier<'a> {
    pub(super) fn new(
        old: &'a File,
        new: &'a File,
        manifest: &Manifest,
        cuts: Vec<Option<Cut>>,
    ) -> io::Result<Self> {
        let writer = BufWriter::with_capacity(64 << 10, new);
        let mut new = NewFile { writer, size: 0, index: Index::new(manifest) };
        new.add_own(&manifest.to_chunk())?;
        let (latest, (kept, left)) = (vec![None; cuts.len()], Default::default());
        Ok(Self { old, position: 0, new, cuts, latest, kept, left })
    }

    /// Goes as far as the old file does by now, unless `go_on` fails.
    pub(super) fn copy(
        &mut self,
        is_last: bool,
        go_on: &dyn Fn() -> io::Result<()>,
    ) -> io::Result<()> {
        let range = self.position..self.old.metadata()?.len();
        self.position = scan(self.old, range, is_last, |position, chunk, bytes| {
            go_on()?;
            match chunk.part {
                LARGE_VALUES => self.take_record(position, chunk, bytes),
                _ => self.take_entries(position, chunk, bytes),
            }
        })?;
        self.new.writer.flush()
    }

    /// How many bytes have been appended since.
    pub(super) fn left(&self) -> io::Result<u64> {
        Ok(self.old.metadata()?.len().saturating_sub(self.position))
    }

    /// Returns the new file's index and size.
    pub(super) fn finish(self) -> (Index, u64) {
        (self.new.index, self.new.size)
    }

    fn take_entries(&mut self, position: u64, chunk: &Chunk, bytes: &[u8]) -> io::Result<()> {
        let Some(latest) = self.latest.get_mut(chunk.part as usize) else { return Ok(()) };
        let is_repeated = latest.replace(chunk.identity()) == Some(chunk.identity());
        match self.cuts[chunk.part as usize] {
            Some(cut) if position < cut.position => Ok(()),
            Some(cut) if position == cut.position => {
                let mut writer = PartWriter::from_chunk(chunk.part, cut.number);
                writer.add_trimmed(cut.kept_from, cut.joined);
                writer.cut(|bytes| self.new.add_own(bytes)).unwrap_or(Ok(()))
            }
            _ if is_repeated => Ok(()),
            _ => self.new.add(chunk, bytes),
        }
    }

    /// A value is offered before its pieces are written, so one pass tells which are needed.
    fn take_record(&mut self, position: u64, chunk: &Chunk, bytes: &[u8]) -> io::Result<()> {
        match decode(&mut { chunk.body }) {
            Some(Record::Hashed { hash, values, is_kept }) => {
                let cut = |part: u32| self.cuts.get(part as usize).copied().flatten();
                if values.iter().all(|it| cut(it.0).is_some_and(|cut| position < cut.values_from)) {
                    return Ok(());
                }
                self.new.add(chunk, bytes)?;
                if is_kept && self.kept.insert(hash) { self.fetch(hash) } else { Ok(()) }
            }
            Some(record) if self.kept.contains(&record.hash()) => self.new.add(chunk, bytes),
            Some(record) => {
                let range = self.left.entry(record.hash()).or_insert(position..position);
                range.end = position + bytes.len() as u64;
                Ok(())
            }
            None => Ok(()),
        }
    }

    /// Copies the pieces of a value that has been passed over.
    fn fetch(&mut self, hash: u128) -> io::Result<()> {
        let Some(range) = self.left.remove(&hash) else { return Ok(()) };
        let is_own = |chunk: &Chunk| match decode(&mut { chunk.body }) {
            None | Some(Record::Hashed { .. }) => false,
            Some(record) => record.hash() == hash,
        };
        let visit = |_, chunk: &Chunk, bytes: &[u8]| match chunk.part {
            LARGE_VALUES if is_own(chunk) => self.new.add(chunk, bytes),
            _ => Ok(()),
        };
        scan(self.old, range, true, visit).map(drop)
    }
}

impl NewFile<'_> {
    fn add(&mut self, chunk: &Chunk, bytes: &[u8]) -> io::Result<()> {
        self.index.add(self.size, chunk);
        self.size += bytes.len() as u64;
        self.writer.write_all(bytes)
    }

    fn add_own(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.add(&Chunk::at(bytes).expect("it has just been made"), bytes)
    }
}
