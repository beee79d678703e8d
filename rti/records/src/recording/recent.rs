//! A table of values by their hashes, which forgets the oldest so that its size has a bound.

use std::collections::HashMap;

/// It remembers at least this many, and at most twice as many.
const REMEMBERED: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct Recent<T> {
    newer: HashMap<u128, T>,
    older: HashMap<u128, T>,
}

impl<T: Default> Recent<T> {
    /// The default, for a hash that is new or forgotten.
    pub(crate) fn entry(&mut self, hash: u128) -> &mut T {
        if self.newer.len() == REMEMBERED && !self.newer.contains_key(&hash) {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        self.newer.entry(hash).or_insert_with(|| self.older.remove(&hash).unwrap_or_default())
    }
}
