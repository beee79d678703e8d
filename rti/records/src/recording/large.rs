//! Large values lie outside the entries, where they are found by their hashes. So each is stored once,
//! however many entries have it, and an entry can be written before its value has been looked at.

use std::collections::HashMap;
use std::ops::Range;

use lfc_protocol::codec::MAX_PAYLOAD;
use serde::{Deserialize, Serialize};

use crate::recording::chunk::{LARGE_VALUES, decode};
use crate::recording::compression::{decompress, plain_size};
use crate::recording::{Compression, PartWriter};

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
    /// A piece whose bytes are compressed. Its chunk is not, so that this can be read without that.
    Compressed { hash: u128, offset: u64 },
}

impl Record {
    pub(crate) fn hash(&self) -> u128 {
        let (Self::Hashed { hash, .. }
        | Self::Piece { hash, .. }
        | Self::Whole { hash }
        | Self::Compressed { hash, .. }) = *self;
        hash
    }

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
    compression: Compression,
    mut write: impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let (mut writer, mut offset) = (PieceWriter::new(hash), 0);
    let (mut gathered, mut compressed) = (vec![], vec![]);
    let mut write_piece = |plain: &[u8]| {
        compressed.clear();
        let is_compressed = compression.compress(plain, &mut compressed);
        let stored = if is_compressed { &compressed } else { plain };
        let start = offset;
        offset += plain.len() as u64;
        writer.write(start, stored, is_compressed, &mut write)
    };
    for mut part in parts {
        while !part.is_empty() {
            let (bytes, rest) = part.split_at(part.len().min(PIECE - gathered.len()));
            part = rest;
            if bytes.len() == PIECE {
                write_piece(bytes)?;
                continue;
            }
            gathered.extend_from_slice(bytes);
            if gathered.len() == PIECE {
                write_piece(&gathered)?;
                gathered.clear();
            }
        }
    }
    if gathered.is_empty() { Ok(()) } else { write_piece(&gathered) }
}

/// Makes the chunks of one value.
pub(crate) struct PieceWriter {
    hash: u128,
    chunks: PartWriter,
}

impl PieceWriter {
    pub(crate) fn new(hash: u128) -> Self {
        Self { hash, chunks: PartWriter::new(LARGE_VALUES) }
    }

    pub(crate) fn write<T>(
        &mut self,
        offset: u64,
        stored: &[u8],
        is_compressed: bool,
        write: impl FnOnce(&[u8]) -> T,
    ) -> T {
        let hash = self.hash;
        self.chunks.encode(&match is_compressed {
            true => Record::Compressed { hash, offset },
            false => Record::Piece { hash, offset },
        });
        self.chunks.add_bytes(stored);
        self.chunks.cut(write).expect("it is not empty")
    }
}

/// Where a file has some of a value's bytes.
pub(crate) struct Piece {
    /// In the value.
    pub offset: u64,
    /// In the file.
    pub range: Range<usize>,
    pub is_compressed: bool,
}

impl Piece {
    /// Its bytes, given those that the file has. `None` if they are malformed.
    pub(crate) fn unpack<'a>(&self, stored: &'a [u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        if self.is_compressed { decompress(stored, buffer) } else { Some(stored) }
    }
}

/// Where a file has its large values.
#[derive(Default)]
pub(crate) struct LargeValues {
    hashes: HashMap<PendingId, u128>,
    /// For each, how many bytes there are from its start on, and where.
    pieces: HashMap<u128, (u64, Vec<Piece>)>,
}

impl LargeValues {
    /// `end` is where the body ends in the file.
    pub(crate) fn add(&mut self, mut body: &[u8], end: usize) -> Option<()> {
        let (hash, offset, is_compressed) = match decode(&mut body)? {
            Record::Hashed { hash, values, .. } => {
                self.hashes.extend(values.into_iter().map(|id| (id, hash)));
                return Some(());
            }
            Record::Whole { .. } => return Some(()),
            Record::Piece { hash, offset } => (hash, offset, false),
            Record::Compressed { hash, offset } => (hash, offset, true),
        };
        // Two hosts may have written it, or a second writer after one that died.
        let (size, pieces) = self.pieces.entry(hash).or_default();
        if offset == *size {
            *size += if is_compressed { plain_size(body)? } else { body.len() } as u64;
            pieces.push(Piece { offset, range: end - body.len()..end, is_compressed });
        }
        (*size <= MAX_PAYLOAD as u64).then_some(())
    }

    pub(crate) fn hash(&self, id: PendingId) -> Option<u128> {
        self.hashes.get(&id).copied()
    }

    /// `None` unless all are there.
    pub(crate) fn pieces(&self, hash: u128, size: u64) -> Option<&[Piece]> {
        self.pieces.get(&hash).filter(|(found, _)| *found == size).map(|(_, pieces)| &pieces[..])
    }
}
