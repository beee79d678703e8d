//! Stores large values in the file that all the processes of a host append to.
//!
//! The sender and every receiver of a value offer to store it. The first offer in the file counts, and
//! the others hold the value until it is whole there. So it is written once, and no death loses it.

use std::io;
use std::os::unix::fs::FileExt;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use xxhash_rust::xxh3::Xxh3Default;

use crate::SharedFile;
use crate::recording::chunk::{Chunk, HEAD, LARGE_VALUES, MARK, decode, next_mark, read_head};
use crate::recording::large::{Record, write_pieces};
use crate::recording::recent::Recent;
use crate::recording::{Compression, PendingId};

/// A writer that adds no piece for this long is taken for dead.
pub(crate) const PATIENCE: Duration = Duration::from_millis(500);
const LOOK_EVERY: Duration = Duration::from_micros(200);
/// To go through more of the file would take longer than to store a value twice.
const FURTHEST_BACK: u64 = 256 << 20;
/// A body up to this size is read whole. Only pieces are larger.
const LARGEST_RECORD: usize = 2 << 10;

/// One federate's. Several threads may use it at once.
#[derive(Default)]
pub struct LargeWriter {
    compression: Compression,
    follower: Mutex<Follower>,
}

/// Reads what is appended to the file, skipping all but the records of large values.
#[derive(Default)]
struct Follower {
    /// How often the file had been replaced when it last looked.
    generation: u64,
    position: u64,
    values: Recent<Progress>,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    first_offer: Option<PendingId>,
    pieces: u64,
    is_whole: bool,
}

impl LargeWriter {
    /// The most `values` that one call of [`Self::store`] takes.
    pub const MOST_VALUES: usize = 128;

    /// For a recording that is written so.
    pub fn new(compression: Compression) -> Self {
        Self { compression, follower: Mutex::default() }
    }

    /// Says that these values are `parts`, end to end. With `is_kept` it returns once the file has
    /// those bytes, and without, the file gets only their hash.
    pub fn store(
        &self,
        file: &SharedFile,
        values: &[PendingId],
        parts: &[&[u8]],
        is_kept: bool,
    ) -> Result<(), String> {
        let mut hasher = Xxh3Default::new();
        parts.iter().for_each(|part| hasher.update(part));
        let hash = hasher.digest128();
        file.append(&Record::Hashed { hash, values: values.to_vec(), is_kept }.to_chunk())?;
        if is_kept && !self.await_another(file, hash, values[0])? {
            write_pieces(hash, parts.iter().copied(), self.compression, |chunk| {
                file.append(chunk)
            })?;
            file.append(&Record::Whole { hash }.to_chunk())?;
        }
        Ok(())
    }

    /// Returns whether another has written it. That is false at once if `own` is the first offer.
    fn await_another(&self, file: &SharedFile, hash: u128, own: PendingId) -> Result<bool, String> {
        let (mut pieces, mut since) = (0, Instant::now());
        loop {
            let mut follower = self.follower.lock().unwrap_or_else(PoisonError::into_inner);
            follower.catch_up(file).map_err(|error| file.explain(error))?;
            let progress = *follower.values.entry(hash);
            drop(follower);
            if progress.pieces != pieces {
                (pieces, since) = (progress.pieces, Instant::now());
            }
            let is_own = pieces == 0 && progress.first_offer.is_none_or(|first| first == own);
            if progress.is_whole || is_own || since.elapsed() > PATIENCE {
                return Ok(progress.is_whole);
            }
            std::thread::sleep(LOOK_EVERY);
        }
    }
}

impl Follower {
    fn catch_up(&mut self, file: &SharedFile) -> io::Result<()> {
        let file = file.current();
        let (end, mut block) = (file.file.metadata()?.len(), [0; 2 * LARGEST_RECORD]);
        // The values that an earlier file had may be gone.
        if self.generation != file.number {
            *self = Self { generation: file.number, position: end, values: Recent::default() };
        }
        self.position = self.position.max(end.saturating_sub(FURTHEST_BACK));
        while self.position < end {
            let (size, mut at) = (file.file.read_at(&mut block, self.position)?, 0);
            while let Some(step) = block.get(at..size).and_then(|rest| self.step(rest)) {
                at += step;
            }
            if at == 0 {
                break;
            }
            self.position += at as u64;
        }
        Ok(())
    }

    /// Takes in the chunk that the bytes start with, and returns how far the next is. `None` if they
    /// are too few to tell. Half a chunk can make it miss records, which only costs a second copy.
    fn step(&mut self, bytes: &[u8]) -> Option<usize> {
        bytes.get(..HEAD)?;
        let Some((part, size)) = read_head(bytes) else {
            return Some(next_mark(bytes).min(bytes.len() + 1 - MARK.len()));
        };
        if part == LARGE_VALUES {
            let mut body = bytes.get(HEAD..HEAD + size.min(LARGEST_RECORD))?;
            let is_sound = size <= LARGEST_RECORD && Chunk::at(bytes).is_some();
            match decode(&mut body) {
                // A value counts only from its first piece on, since earlier ones may be gone.
                Some(Record::Piece { hash, offset } | Record::Compressed { hash, offset }) => {
                    let pieces = &mut self.values.entry(hash).pieces;
                    *pieces += u64::from(offset == 0 || *pieces > 0);
                }
                Some(Record::Hashed { hash, values, is_kept: true }) if is_sound => {
                    let first = &mut self.values.entry(hash).first_offer;
                    *first = first.or(values.first().copied());
                }
                Some(Record::Whole { hash }) if is_sound => {
                    let progress = self.values.entry(hash);
                    progress.is_whole = progress.pieces > 0;
                }
                _ => {}
            }
        }
        Some(HEAD + size)
    }
}
