//! One file of records. Its first word says where the whole ones end, and the first is a [`Base`].

use std::fs::File;
use std::io;
use std::path::Path;

use bincode::enc::write::Writer;
use bincode::error::EncodeError;
use lfc_protocol::Tag;
use memmap2::Mmap;
use serde::{Deserialize, Serialize};

use super::mapped::{Mapped, WORD, word};
use crate::recording::Entry;
use crate::recording::chunk::{CONFIG, decode};

const FIRST_SIZE: usize = 64 << 10;

/// What a log's records come after.
#[derive(Serialize, Deserialize)]
pub(super) struct Base<'a> {
    /// What initializers read of the clock.
    pub early_readings: Vec<i64>,
    /// With a CRC-32 of its state.
    #[serde(borrow)]
    pub snapshot: Option<(Snapshot<'a>, u32)>,
}

/// A federate between two tags.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot<'a> {
    /// The tag before it.
    pub tag: Tag,
    /// How many chunks the federate had written to the run's recording by then.
    pub chunks: u32,
    /// As the runtime saves it.
    #[serde(with = "serde_bytes")]
    pub state: &'a [u8],
}

/// Something that a recovery must repeat, or compare.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record<'a> {
    /// As in a recording.
    Entry(#[serde(borrow)] Entry<'a>),
    /// A reaction or a connection has made a physical event.
    PhysicalTag {
        /// The tag at which it did.
        tag: Tag,
        /// The position of the event's source.
        source: u32,
        /// The tag that the event got.
        given: Tag,
    },
    /// A reaction that has checked its deadline by itself has returned, so the log has all its misses.
    Checked {
        /// The tag at which it ran.
        tag: Tag,
        /// Its position in the program.
        reaction: u32,
    },
}

impl Record<'_> {
    /// Records are in the order of these.
    pub fn tag(&self) -> Tag {
        match *self {
            Self::Entry(Entry { tag, .. })
            | Self::PhysicalTag { tag, .. }
            | Self::Checked { tag, .. } => tag,
        }
    }
}

pub(super) struct Log {
    file: Mapped,
    pub end: usize,
}

impl Log {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = Mapped::open(path, FIRST_SIZE)?;
        Ok(Self { end: file.word(0) as usize, file })
    }

    pub(super) fn start_over(&mut self, base: &Base) -> io::Result<()> {
        self.end = WORD;
        self.add(base)
    }

    /// Drops what is not part of the past.
    pub(super) fn go_on_from(&mut self, past: &Past) {
        self.end = past.end;
        self.file.commit(0, self.end as u64);
    }

    #[inline]
    pub(super) fn add(&mut self, record: &impl Serialize) -> io::Result<()> {
        match bincode::serde::encode_into_writer(record, &mut *self, CONFIG) {
            Ok(()) => self.file.commit(0, self.end as u64),
            Err(EncodeError::Io { inner, .. }) => return Err(inner),
            Err(error) => return Err(io::Error::other(error.to_string())),
        }
        Ok(())
    }
}

impl Writer for Log {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> Result<(), EncodeError> {
        let (index, end) = (self.end, self.end + bytes.len());
        self.file.reserve(end).map_err(|inner| EncodeError::Io { inner, index })?;
        self.file.bytes[index..end].copy_from_slice(bytes);
        self.end = end;
        Ok(())
    }
}

/// What a log held when it was opened for reading.
pub struct Past {
    bytes: Mmap,
    /// Where its records start and end.
    start: usize,
    end: usize,
}

impl Past {
    /// Leaves out the records after `horizon`. It checks the others, so that no reader need.
    pub(super) fn open(path: &Path, horizon: Tag) -> io::Result<Self> {
        #[allow(unsafe_code)]
        // SAFETY: until the reader is done, the only writer appends, beyond what is read here.
        let bytes = unsafe { Mmap::map(&File::open(path)?) }?;
        let check = || {
            let end = usize::try_from(word(&bytes, 0)?).ok()?;
            let mut rest = bytes.get(WORD..end)?;
            let Base { snapshot, .. } = decode(&mut rest)?;
            snapshot.is_none_or(|(it, sum)| crc32fast::hash(it.state) == sum).then_some(())?;
            let (start, mut last) = (end - rest.len(), Tag::START);
            let horizon = snapshot.map_or(horizon, |(it, _)| it.tag.max(horizon));
            while !rest.is_empty() {
                let here = end - rest.len();
                last = Some(decode::<Record>(&mut rest)?.tag()).filter(|&tag| last <= tag)?;
                if last > horizon {
                    return Some((start, here));
                }
            }
            Some((start, end))
        };
        let (start, end) = check().ok_or_else(|| io::Error::other("it is damaged"))?;
        Ok(Self { bytes, start, end })
    }

    fn base(&self) -> Base<'_> {
        decode(&mut &self.bytes[WORD..self.start]).expect("it has been checked")
    }

    /// What initializers read of the clock in the first life.
    pub fn early_readings(&self) -> Vec<i64> {
        self.base().early_readings
    }

    /// With none, the records go back to the start of the run.
    pub fn snapshot(&self) -> Option<Snapshot<'_>> {
        Some(self.base().snapshot?.0)
    }

    /// The record at a position, which is 0 for the first, and the position of the next.
    pub fn record_at(&self, position: usize) -> Option<(Record<'_>, usize)> {
        let mut rest = &self.bytes[self.start + position..self.end];
        Some((decode(&mut rest)?, self.end - self.start - rest.len()))
    }

    /// In the order of their tags.
    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        let next = |(_, position): &(_, usize)| self.record_at(*position);
        std::iter::successors(self.record_at(0), next).map(|(record, _)| record)
    }
}
