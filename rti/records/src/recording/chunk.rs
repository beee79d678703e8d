//! The pieces of a recording's file. Each has a head of little-endian `u32`s after its mark: the
//! version, the part, its number in the part, the size of its body, and a CRC-32 of those and the body.

use std::os::unix::fs::FileExt;

use crate::FileFormat;
use bincode::config::{Configuration, Limit, LittleEndian, Varint};
use lfc_protocol::Tag;
use serde::{Deserialize, Serialize};

use crate::recording::compression::decompress;
use crate::recording::{Compression, Entry, Event, Manifest};

pub(crate) const MARK: &[u8; 8] = b"\x89LF-REC\n";
pub(crate) const VERSION: u32 = 2;
/// Added to the version of a chunk whose body is compressed. That of the manifest never is.
const COMPRESSED: u32 = 1 << 16;
/// Tells a recording from a file that a run must not overwrite.
pub const FORMAT: FileFormat = FileFormat {
    name: "a recording",
    recognizes: |file| {
        let mut start = [0; MARK.len()];
        file.read_exact_at(&mut start, 0).is_ok() && start == *MARK
    },
};
// These are in place of a part.
pub(crate) const MANIFEST: u32 = u32::MAX;
pub(crate) const LARGE_VALUES: u32 = u32::MAX - 1;
pub(crate) const SHARED_VALUES: u32 = u32::MAX - 2;

const CHECKED: usize = 4 * size_of::<u32>();
pub(crate) const HEAD: usize = MARK.len() + CHECKED + size_of::<u32>();
/// A chunk is cut when it has reached this size.
const FULL: usize = 1 << 20;

/// Not that of the protocol, which may change with any release.
pub(crate) const CONFIG: Configuration<LittleEndian, Varint, Limit<{ 2 << 30 }>> =
    bincode::config::standard().with_limit();

pub(crate) struct Chunk<'a> {
    pub part: u32,
    pub number: u32,
    /// As it is stored. [`Self::unpack`] gives what it stands for.
    pub body: &'a [u8],
    pub is_compressed: bool,
    sum: u32,
}

impl<'a> Chunk<'a> {
    /// The chunk that the bytes start with, if that is whole and undamaged.
    pub(crate) fn at(bytes: &'a [u8]) -> Option<Self> {
        let [version, part, number, size, sum] = fields(bytes)?;
        let body = bytes[HEAD..].get(..size as usize)?;
        let is_sound = sum == checksum(&bytes[MARK.len()..][..CHECKED], body);
        let is_compressed = version & COMPRESSED != 0;
        is_sound.then_some(Self { part, number, body, is_compressed, sum })
    }

    /// Its body, by way of `buffer` if that is compressed. `None` if it is malformed.
    pub(crate) fn unpack<'b>(&'b self, buffer: &'b mut Vec<u8>) -> Option<&'b [u8]> {
        if self.is_compressed { decompress(self.body, buffer) } else { Some(self.body) }
    }

    /// Tells it from the other chunks of its part.
    pub(crate) fn identity(&self) -> (u32, u32) {
        (self.number, self.sum)
    }

    /// Of a chunk of entries, whether it stands for itself and all of its part before it.
    pub(crate) fn is_trimmed(&self) -> bool {
        !self.is_compressed
            && decode(&mut { self.body }).is_some_and(|it: Entry| it.event == Event::Trimmed)
    }

    pub(crate) fn size(&self) -> usize {
        HEAD + self.body.len()
    }
}

fn fields(bytes: &[u8]) -> Option<[u32; 5]> {
    let head = bytes.get(..HEAD)?.strip_prefix(MARK)?;
    Some(std::array::from_fn(|at| u32::from_le_bytes(head.as_chunks().0[at])))
}

/// The part and the size of the body, unchecked, if the bytes start with a head.
pub(crate) fn read_head(bytes: &[u8]) -> Option<(u32, usize)> {
    fields(bytes).map(|[_, part, _, size, _]| (part, size as usize))
}

/// Whether a body that comes in pieces is the one that this head was written for.
pub(crate) fn is_body_of<E>(
    head: &[u8],
    pieces: impl FnOnce(&mut dyn FnMut(&[u8])) -> Result<(), E>,
) -> Result<bool, E> {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&head[MARK.len()..][..CHECKED]);
    pieces(&mut |piece| hasher.update(piece))?;
    Ok(fields(head).is_some_and(|[.., sum]| sum == hasher.finalize()))
}

/// The first place after the start at which a chunk may begin, or else the end.
pub(crate) fn next_mark(bytes: &[u8]) -> usize {
    memchr::memmem::find(&bytes[1..], MARK).map_or(bytes.len(), |at| at + 1)
}

fn checksum(fields: &[u8], body: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(fields);
    hasher.update(body);
    hasher.finalize()
}

/// Takes a value from the front of a body.
pub(crate) fn decode<'a, T: Deserialize<'a>>(body: &mut &'a [u8]) -> Option<T> {
    let (value, size) = bincode::serde::borrow_decode_from_slice(body, CONFIG).ok()?;
    *body = &body[size..];
    Some(value)
}

/// Gathers the entries of one part into chunks.
pub struct PartWriter {
    part: u32,
    number: u32,
    /// Room for a head, and then the entries.
    bytes: Vec<u8>,
}

impl PartWriter {
    /// `part` is a position among the manifest's parts.
    pub fn new(part: u32) -> Self {
        Self::from_chunk(part, 0)
    }

    /// For a federate that has recovered. A reader drops what an earlier life wrote from this chunk on.
    pub fn from_chunk(part: u32, number: u32) -> Self {
        Self { part, number, bytes: vec![0; HEAD] }
    }

    /// Entries must come in the order of their tags.
    pub fn add(&mut self, entry: &Entry) {
        self.encode(entry);
    }

    /// Starts a part that has lost its entries before `kept_from`.
    pub(crate) fn add_trimmed(&mut self, kept_from: Tag, joined: Option<Tag>) {
        for event in std::iter::once(Event::Trimmed).chain(joined.map(Event::Joined)) {
            self.add(&Entry { tag: kept_from, subject: 0, event });
        }
    }

    pub(crate) fn encode(&mut self, item: &impl Serialize) {
        let written = bincode::serde::encode_into_std_write(item, &mut self.bytes, CONFIG);
        written.expect("a vector takes any write");
    }

    pub(crate) fn add_bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Whether it holds enough for a chunk to be written.
    pub fn is_full(&self) -> bool {
        self.bytes.len() >= FULL
    }

    /// The number of the next chunk, and the size of its body so far.
    pub fn position(&self) -> (u32, u32) {
        (self.number, (self.bytes.len() - HEAD) as u32)
    }

    /// Leaves it to `other`, which holds nothing, to cut what has been added. Nothing is copied.
    pub fn hand_over(&mut self, other: &mut Self) {
        if self.bytes.len() > HEAD {
            std::mem::swap(self, other);
            (self.part, self.number) = (other.part, other.number.wrapping_add(1));
        }
    }

    /// Calls `write` with a chunk of what has been added, if anything has.
    pub fn cut<T>(&mut self, write: impl FnOnce(&[u8]) -> T) -> Option<T> {
        self.cut_with(Compression::None, write)
    }

    /// Likewise, for a recording that may be compressed.
    pub fn cut_with<T>(
        &mut self,
        compression: Compression,
        write: impl FnOnce(&[u8]) -> T,
    ) -> Option<T> {
        if self.bytes.len() == HEAD {
            return None;
        }
        let (mut version, mut compressed) = (VERSION, vec![]);
        if compression.compress(&self.bytes[HEAD..], &mut compressed) {
            self.bytes.truncate(HEAD);
            self.add_bytes(&compressed);
            version |= COMPRESSED;
        }
        let (head, body) = self.bytes.split_at_mut(HEAD);
        let size = u32::try_from(body.len()).expect("a full chunk is cut, and values have a limit");
        let fields = [version, self.part, self.number, size].map(u32::to_le_bytes);
        let fields = fields.as_flattened();
        let parts = [MARK, fields, &checksum(fields, body).to_le_bytes()];
        head.iter_mut().zip(parts.into_iter().flatten()).for_each(|(to, from)| *to = *from);
        let outcome = write(&self.bytes);
        self.number = self.number.wrapping_add(1);
        self.bytes.truncate(HEAD);
        Some(outcome)
    }
}

impl Manifest {
    /// What a recording's file starts with.
    pub fn to_chunk(&self) -> Vec<u8> {
        let mut writer = PartWriter::new(MANIFEST);
        writer.add_bytes(&serde_json::to_vec(self).expect("it has no map"));
        writer.cut(<[u8]>::to_vec).expect("it is not empty")
    }
}
