//! Where a file has the entries of each life, and the values that lie outside them.

use std::collections::HashMap;
use std::fs::File;
use std::io;

use lfc_protocol::codec::MAX_PAYLOAD;
use xxhash_rust::xxh3::xxh3_128;

use crate::recording::chunk::{self, LARGE_VALUES, SHARED_VALUES};
use crate::recording::compression::{decompress, plain_size};
use crate::recording::large::Record;
use crate::recording::lives::Lives;

use crate::recording::ports::file::{Body, Place, Scan, changed, malformed};
use crate::recording::ports::scratch::{List, Scratch, Table};
use crate::recording::reader::{SEVERAL_RUNS, read_manifest};
use crate::recording::{Entry, Manifest, PendingId, Value, version1};

pub(super) struct Index {
    pub file: File,
    pub size: u64,
    pub version: u32,
    scratch: Scratch,
    large: Table,
    /// The chunks of shared values, by their numbers. Each stands for about a MiB of the file.
    pub shared: HashMap<u32, Place>,
}

/// What the table of large values is asked.
enum Key {
    /// For the hash of this value.
    Pending(PendingId),
    /// For how many bytes there are of the value with this hash, from its start on.
    Size(u128),
    /// For the place of its piece at this offset.
    Piece(u128, u64),
}

impl Key {
    fn hash(self) -> u128 {
        let words = match self {
            Self::Pending((part, number)) => [0, part.into(), number.into()],
            Self::Size(hash) => [1, hash, 0],
            Self::Piece(hash, offset) => [2, hash, offset.into()],
        };
        xxh3_128(words.map(u128::to_le_bytes).as_flattened())
    }
}

impl Index {
    /// Also returns the chunks of each life of each part. `progress` gets the bytes read so far.
    pub(super) fn new(
        file: File,
        progress: &mut dyn FnMut(u64, u64),
    ) -> io::Result<(Self, Manifest, Vec<Vec<List>>)> {
        let (size, scanned) = (file.metadata()?.len(), file.try_clone()?);
        let mut scan = Scan::new(&scanned, size);
        let (version, manifest, first) =
            read_manifest(scan.bytes_at(0)?).map_err(io::Error::other)?;
        let (first, mut lives) = (first.body.to_vec(), Lives::of(&manifest));
        let mut lists = vec![vec![List::default()]; lives.len()];
        let (scratch, large, shared) = Default::default();
        let mut this = Self { file, size, version, scratch, large, shared };
        scan.chunks(|chunk, place| {
            progress(place.start, size);
            match (chunk.part, lives.get_mut(chunk.part as usize)) {
                (part, Some(lives)) => {
                    let Some((life, at)) = lives.place(&chunk) else { return Ok(()) };
                    let lists = &mut lists[part as usize];
                    lists.resize(life + 1, List::default());
                    lists[life].end_with(&mut this.scratch, at as u64, place.to_word())?;
                }
                (LARGE_VALUES, _) => this.add_large(chunk.body, place)?,
                (SHARED_VALUES, _) => _ = this.shared.insert(chunk.number, place),
                _ if chunk.body == first => {}
                _ => return Err(io::Error::other(SEVERAL_RUNS)),
            }
            Ok(())
        })?;
        Ok((this, manifest, lists))
    }

    fn get(&self, key: Key) -> io::Result<Option<u128>> {
        self.large.get(&self.scratch, key.hash())
    }

    fn insert(&mut self, key: Key, value: u128) -> io::Result<()> {
        self.large.insert(&mut self.scratch, key.hash(), value)
    }

    fn add_large(&mut self, mut body: &[u8], place: Place) -> io::Result<()> {
        let (hash, offset, size) = match chunk::decode(&mut body).ok_or_else(malformed)? {
            Record::Hashed { hash, values, .. } => {
                return values.into_iter().try_for_each(|id| self.insert(Key::Pending(id), hash));
            }
            Record::Whole { .. } => return Ok(()),
            Record::Piece { hash, offset } => (hash, offset, body.len()),
            Record::Compressed { hash, offset } => {
                (hash, offset, plain_size(body).ok_or_else(malformed)?)
            }
        };
        // Two hosts may have written it, or a second writer after one that died.
        if self.get(Key::Size(hash))?.unwrap_or(0) == u128::from(offset) && size > 0 {
            self.insert(Key::Size(hash), u128::from(offset) + size as u128)?;
            self.insert(Key::Piece(hash, offset), place.to_word())?;
        }
        Ok(())
    }

    /// Returns its size in the file.
    pub(super) fn load_chunk(&self, chunks: &List, at: u64, body: &mut Body) -> io::Result<u64> {
        let place = Place::from_word(chunks.get(&self.scratch, at)?);
        body.load(&self.file, place).map(|()| place.size)
    }

    /// Takes an entry from the front of a body.
    pub(super) fn decode<'a>(&self, body: &mut &'a [u8]) -> io::Result<Entry<'a>> {
        let entry =
            if self.version == 1 { version1::read_entry(body) } else { chunk::decode(body) };
        entry.ok_or_else(malformed)
    }

    /// Gives a pending value its digest, and tells a value whose chunk is missing.
    pub(super) fn resolve<'a>(&self, part: u32, value: Value<'a>) -> io::Result<Value<'a>> {
        Ok(match value {
            Value::Pending { encoding, size, number } => {
                let hash = self.get(Key::Pending((part, number)))?;
                hash.map_or(Value::Lost, |hash| Value::Digest { encoding, size, hash })
            }
            Value::Shared { chunk, .. } if !self.shared.contains_key(&chunk) => Value::Lost,
            _ => value,
        })
    }

    /// Whether the file has all the bytes that a digest stands for.
    pub(super) fn has_large(&self, hash: u128, size: u64) -> io::Result<bool> {
        Ok(size <= MAX_PAYLOAD as u64 && self.get(Key::Size(hash))? == Some(size.into()))
    }

    /// Of a value that it [has](Self::has_large).
    pub(super) fn load_large(&self, hash: u128, size: u64, to: &mut Vec<u8>) -> io::Result<()> {
        let (mut body, mut buffer) = (Body::default(), vec![]);
        to.clear();
        to.reserve_exact(size as usize);
        while (to.len() as u64) < size {
            let place = self.get(Key::Piece(hash, to.len() as u64))?.ok_or_else(changed)?;
            body.load(&self.file, Place::from_word(place))?;
            let mut bytes = body.bytes();
            to.extend_from_slice(match chunk::decode(&mut bytes).ok_or_else(changed)? {
                Record::Compressed { .. } => {
                    decompress(bytes, &mut buffer).ok_or_else(malformed)?
                }
                _ => bytes,
            });
        }
        Ok(())
    }
}
