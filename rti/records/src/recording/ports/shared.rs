//! Finds the values that the entries of a sealed file share. Most lie in the chunk that was written
//! last, but one that repeats may lie anywhere before.

use std::collections::HashMap;
use std::io;

use crate::recording::ports::file::Body;
use crate::recording::ports::index::Index;

const MOST_CHUNKS: usize = 4;
/// Of the values from older chunks, with what it takes to keep each.
const MOST_BYTES: usize = 24 << 20;
const OVERHEAD: usize = 96;

#[derive(Default)]
pub(super) struct SharedValues {
    /// With their numbers. The one that was used last comes last.
    chunks: Vec<(u32, Body)>,
    newest: u32,
    /// By their chunks, starts and sizes, so that each costs the reading of a chunk only once.
    older: HashMap<[u32; 3], Vec<u8>>,
    older_bytes: usize,
}

impl SharedValues {
    /// `None` if the file lacks it.
    pub(super) fn get(&mut self, index: &Index, key: [u32; 3]) -> io::Result<Option<&[u8]>> {
        let [number, start, size] = key;
        let is_older = number < self.newest;
        if is_older && self.older.contains_key(&key) {
            return Ok(Some(&self.older[&key]));
        }
        match self.chunks.iter().rposition(|chunk| chunk.0 == number) {
            Some(at) => self.chunks[at..].rotate_left(1),
            None => {
                let Some(&place) = index.shared.get(&number) else { return Ok(None) };
                let is_full = self.chunks.len() == MOST_CHUNKS;
                let mut body = if is_full { self.chunks.remove(0).1 } else { Body::default() };
                body.load(&index.file, place)?;
                self.chunks.push((number, body));
                self.newest = self.newest.max(number);
            }
        }
        let body = self.chunks.last().expect("it was put there").1.bytes();
        let bytes = body.get(start as usize..).and_then(|rest| rest.get(..size as usize));
        if let Some(bytes) = bytes.filter(|_| is_older) {
            if self.older_bytes > MOST_BYTES {
                (self.older, self.older_bytes) = Default::default();
            }
            self.older_bytes += OVERHEAD + bytes.len();
            self.older.insert(key, bytes.into());
        }
        Ok(bytes)
    }
}
