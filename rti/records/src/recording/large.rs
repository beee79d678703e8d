//! Large values lie outside the entries, where they are found by their hashes. So each is stored once,
//! however many entries have it, and an entry can be written before its value has been looked at.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::recording::PartWriter;
use crate::recording::chunk::{LARGE_VALUES, decode};

/// The size in bytes from which a value is large.
pub const LEAST_LARGE: usize = 16 << 10;
/// An append locks the file, so the entries of other threads and processes wait for one piece.
const PIECE: usize = 128 << 10;

/// A part, and the number of one of its [`Value::Pending`](crate::recording::Value::Pending).
pub type PendingId = (u32, u64);

/// What the body of such a chunk starts with. New kinds go at the end.
#[derive(Serialize, Deserialize)]
pub(crate) enum Record {
    /// These values have this hash. With `is_kept`, their writer offers to store the bytes.
    Hashed { hash: u128, values: Vec<PendingId>, is_kept: bool },
    /// The rest of the body is the bytes of a value, from `offset` on.
    Piece { hash: u128, offset: u64 },
    /// All its pieces are in the file. Only other writers need to be told.
    Whole { hash: u128 },
}

impl Record {
    pub(crate) fn to_chunk(&self) -> Vec<u8> {
        let mut writer = PartWriter::new(LARGE_VALUES);
        writer.encode(self);
        writer.cut(<[u8]>::to_vec).expect("it is not empty")
    }
}

/// The chunks are the same however the value is divided into `parts`.
pub(crate) fn write_pieces<'a, E>(
    hash: u128,
    parts: impl IntoIterator<Item = &'a [u8]>,
    mut write: impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let (mut writer, mut offset) = (PartWriter::new(LARGE_VALUES), 0);
    for mut part in parts {
        while !part.is_empty() {
            if offset % PIECE == 0 {
                writer.cut(&mut write).transpose()?;
                writer.encode(&Record::Piece { hash, offset: offset as u64 });
            }
            let (bytes, rest) = part.split_at(part.len().min(PIECE - offset % PIECE));
            writer.add_bytes(bytes);
            (part, offset) = (rest, offset + bytes.len());
        }
    }
    writer.cut(write).unwrap_or(Ok(()))
}

/// Where a file has its large values.
#[derive(Default)]
pub(crate) struct LargeValues {
    hashes: HashMap<PendingId, u128>,
    /// For each, how many bytes there are from its start on, and where.
    pieces: HashMap<u128, (u64, Vec<Range<usize>>)>,
}

impl LargeValues {
    /// `end` is where the body ends in the file.
    pub(crate) fn add(&mut self, mut body: &[u8], end: usize) -> Option<()> {
        match decode(&mut body)? {
            Record::Hashed { hash, values, .. } => {
                self.hashes.extend(values.into_iter().map(|id| (id, hash)));
            }
            Record::Piece { hash, offset } => {
                // Two hosts may have written it, or a second writer after one that died.
                let (size, pieces) = self.pieces.entry(hash).or_default();
                if offset == *size {
                    *size += body.len() as u64;
                    pieces.push(end - body.len()..end);
                }
            }
            Record::Whole { .. } => {}
        }
        Some(())
    }

    pub(crate) fn hash(&self, id: PendingId) -> Option<u128> {
        self.hashes.get(&id).copied()
    }

    /// `None` unless all are there.
    pub(crate) fn pieces(&self, hash: u128, size: u64) -> Option<&[Range<usize>]> {
        self.pieces.get(&hash).filter(|(found, _)| *found == size).map(|(_, pieces)| &pieces[..])
    }
}
