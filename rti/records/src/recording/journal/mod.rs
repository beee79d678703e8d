//! The journal of a federate with `@restart(exact)`: its latest snapshot, and a log of all that has come
//! into it since. `docs/restart.md` is the manual.
//!
//! It is a folder of mapped files, so it survives the death of the process, but not that of the host.
//! Only one build reads it, in one run, so its format may change with any release. `head` says which
//! of two logs counts. A snapshot starts the other over, so that the disk stays flat.

mod crash;
mod log;
mod mapped;
#[cfg(test)]
mod tests;

use std::io;
use std::path::{Path, PathBuf};

use bincode::error::EncodeError;
use lfc_protocol::Tag;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::crash::write_recording;
use self::log::{Base, Log};
pub use self::log::{Past, Record, Snapshot};
use self::mapped::{Mapped, WORD};
use crate::recording::chunk::{CONFIG, decode};

const HEAD: &str = "head";
const HEAD_SIZE: usize = 4 << 10;
const LOGS: [&str; 2] = ["log0", "log1"];

// The words of the head.
/// The start time of the run, or 0 before that.
const RUN: usize = 0;
/// A position among [`LOGS`].
const LOG: usize = 1;
/// Set once a write has failed.
const HAS_GAP: usize = 2;
/// How many reactions and handlers are running, and the time and microstep of their tag.
const RUNNING: usize = 3;
const TIME: usize = 4;
const MICROSTEP: usize = 5;
/// The same two of the last crash, the first counted from 1 so that 0 is none.
const CRASH_TIME: usize = 6;
const CRASH_MICROSTEP: usize = 7;
/// Where the horizon starts, or 0. There are two places for it, after the words.
const HORIZON: usize = 8;
const WORDS: usize = 9;

/// Where a federate has its journal.
pub fn folder(run_dir: &Path, federate: &str) -> PathBuf {
    run_dir.join(format!("{federate}.journal"))
}

/// One that is open for writing. Whatever a call has added is safe when it returns.
pub struct Journal {
    folder: PathBuf,
    head: Mapped,
    logs: [Log; 2],
    was_there: bool,
    /// Whether the last life ended inside a reaction or a handler.
    died_in_code: bool,
    early_readings: Vec<i64>,
}

impl Journal {
    /// Makes it if need be, and keeps what it holds.
    pub fn open(folder: &Path) -> io::Result<Self> {
        // Reactions may change the working directory.
        let folder = std::path::absolute(folder)?;
        let was_there = folder.join(HEAD).exists();
        std::fs::create_dir_all(&folder)?;
        let mut head = Mapped::open(&folder.join(HEAD), HEAD_SIZE)?;
        let died_in_code = head.word(RUNNING) > 0;
        head.commit(RUNNING, 0);
        let [first, second] = LOGS.map(|name| Log::open(&folder.join(name)));
        Ok(Self {
            folder,
            head,
            logs: [first?, second?],
            was_there,
            died_in_code,
            early_readings: vec![],
        })
    }

    /// An absolute path.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether an earlier life has made it, in this run or another.
    pub fn was_there(&self) -> bool {
        self.was_there
    }

    /// The start time of the run that it is of.
    pub fn run(&self) -> Option<i64> {
        Some(self.head.word(RUN).cast_signed()).filter(|&start| start != 0)
    }

    /// Empties it for a run.
    pub fn begin(&mut self, run: i64, early_readings: Vec<i64>) -> io::Result<()> {
        [RUN, LOG, HAS_GAP, CRASH_TIME, HORIZON]
            .into_iter()
            .for_each(|word| self.head.commit(word, 0));
        self.early_readings = early_readings.clone();
        self.logs[0].start_over(&Base { early_readings, snapshot: None })?;
        self.head.commit(RUN, run.cast_unsigned());
        Ok(())
    }

    /// What its records come after, for a life that has yet to recover.
    pub fn read_base(&self) -> io::Result<Past> {
        read_past(&self.folder, &self.head.bytes, Tag::START)
    }

    /// Call it once in a life, before any code runs. If the last one has crashed inside a reaction or a
    /// handler, and so did the last to crash before it, at the same tag, it returns that.
    pub fn repeated_crash(&mut self, has_crashed: bool) -> Option<Tag> {
        (has_crashed && self.died_in_code).then_some(())?;
        let (time, microstep) = (self.head.word(TIME), self.head.word(MICROSTEP));
        let before = (self.head.word(CRASH_TIME), self.head.word(CRASH_MICROSTEP));
        self.head.commit(CRASH_MICROSTEP, microstep);
        self.head.commit(CRASH_TIME, time.wrapping_add(1));
        let tag = Tag { time: time.cast_signed(), microstep: microstep as u32 };
        (before == (time.wrapping_add(1), microstep)).then_some(tag)
    }

    /// What earlier lives have left up to the horizon's tag. It drops the rest, of which nobody has
    /// heard. Drop the past itself before a second [`Self::cut`].
    pub fn recover(&mut self, horizon: Tag) -> io::Result<Past> {
        let past = read_past(&self.folder, &self.head.bytes, horizon)?;
        self.early_readings = past.early_readings();
        self.logs[self.current()].go_on_from(&past);
        Ok(past)
    }

    #[inline]
    fn current(&self) -> usize {
        self.head.word(LOG) as usize % 2
    }

    /// The bytes in its log, with the snapshot.
    #[inline]
    pub fn size(&self) -> usize {
        self.logs[self.current()].end
    }

    /// Does nothing after a failure, from which on no recovery is possible.
    #[inline]
    fn write(&mut self, write: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        match self.head.word(HAS_GAP) {
            0 => write(self).inspect_err(|_| self.head.commit(HAS_GAP, 1)),
            _ => Ok(()),
        }
    }

    /// Only the first write that fails gives an error.
    #[inline]
    pub fn add(&mut self, record: &Record) -> io::Result<()> {
        self.write(|this| this.logs[this.current()].add(record))
    }

    /// Puts the snapshot in the place of all that it holds, but for the horizon.
    pub fn cut(&mut self, snapshot: Snapshot) -> io::Result<()> {
        self.write(|this| {
            let (other, early_readings) = (1 - this.current(), this.early_readings.clone());
            let snapshot = Some((snapshot, crc32fast::hash(snapshot.state)));
            this.logs[other].start_over(&Base { early_readings, snapshot })?;
            this.head.commit(LOG, other as u64);
            Ok(())
        })
    }

    /// The scheduler's word on how far it has come. It replaces the last one.
    #[inline]
    pub fn set_horizon(&mut self, horizon: &impl Serialize) -> io::Result<()> {
        self.write(|Self { head, .. }| {
            loop {
                let (first, room) = (WORDS * WORD, (head.bytes.len() - WORDS * WORD) / 2);
                let start =
                    if head.word(HORIZON) < (first + room) as u64 { first + room } else { first };
                match bincode::serde::encode_into_slice(
                    horizon,
                    &mut head.bytes[start..][..room],
                    CONFIG,
                ) {
                    Ok(_) => {
                        head.commit(HORIZON, start as u64);
                        return Ok(());
                    }
                    // Both places are then within the first.
                    Err(EncodeError::UnexpectedEnd) => head.reserve(2 * head.bytes.len())?,
                    Err(error) => return Err(io::Error::other(error.to_string())),
                }
            }
        })
    }

    /// The last that was set.
    pub fn horizon<T: DeserializeOwned>(&self) -> io::Result<Option<T>> {
        let read = |start| decode(&mut self.head.bytes.get(start..)?);
        let start = Some(self.head.word(HORIZON) as usize).filter(|&start| start != 0);
        start.map(|it| read(it).ok_or_else(|| io::Error::other("it is damaged"))).transpose()
    }

    /// A reaction or a handler starts to run, so that a death from now on may be its doing.
    #[inline]
    pub fn enter_code(&mut self, tag: Tag) {
        self.head.commit(TIME, tag.time.cast_unsigned());
        self.head.commit(MICROSTEP, tag.microstep.into());
        self.head.commit(RUNNING, self.head.word(RUNNING) + 1);
    }

    /// It has returned.
    #[inline]
    pub fn leave_code(&mut self) {
        self.head.commit(RUNNING, self.head.word(RUNNING).saturating_sub(1));
    }
}

fn read_past(folder: &Path, head: &[u8], horizon: Tag) -> io::Result<Past> {
    match [HAS_GAP, LOG].map(|index| mapped::word(head, index)) {
        [Some(0), Some(log @ 0..2)] => Past::open(&folder.join(LOGS[log as usize]), horizon),
        [Some(1), _] => Err(io::Error::other("it has a gap, since a write to it has failed")),
        _ => Err(io::Error::other("it is damaged")),
    }
}
