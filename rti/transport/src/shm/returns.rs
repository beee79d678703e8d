//! The queue in a link's memory by which a borrower gives blocks back. It takes no frame and wakes
//! nobody, so any thread can do it.
//!
//! An entry is a loan's number, a flag, and the count of laps around the queue, by which the lender
//! tells a new entry from an old one. The queue has room for every loan at once.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use super::memory::Mapping;

/// How many blocks a peer can have at once. It is twice a physical window of the smallest.
pub(crate) const LOANS: usize = 8192;
const IS_ABANDONED: u32 = 1 << 15;

pub(crate) type Entries = [AtomicU32; LOANS];

fn lap(position: usize) -> u32 {
    ((position / LOANS + 1) as u32) << 16
}

/// The borrower's end.
pub(crate) struct Returns {
    entries: &'static Entries,
    position: AtomicUsize,
    /// What the entries are in. A receipt may outlast its link.
    _memory: Arc<Mapping>,
}

/// What a borrower owes.
pub(crate) struct Receipt {
    pub returns: Arc<Returns>,
    pub loan: u16,
}

impl Returns {
    pub(crate) fn new(entries: &'static Entries, memory: Arc<Mapping>) -> Self {
        Self { entries, position: 0.into(), _memory: memory }
    }

    /// A block that `is_abandoned` may still have readers.
    pub(crate) fn give_back(&self, loan: u16, is_abandoned: bool) {
        let position = self.position.fetch_add(1, Relaxed);
        let flag = if is_abandoned { IS_ABANDONED } else { 0 };
        self.entries[position % LOANS].store(lap(position) | flag | u32::from(loan), Release);
    }
}

impl Receipt {
    pub(crate) fn give_back(self, is_abandoned: bool) {
        self.returns.give_back(self.loan, is_abandoned);
    }
}

/// The lender's end. It yields what [`Returns::give_back`] was given, or whatever a peer has written.
pub(crate) struct Returned {
    entries: &'static Entries,
    position: usize,
    _memory: Arc<Mapping>,
}

impl Returned {
    pub(crate) fn new(entries: &'static Entries, memory: Arc<Mapping>) -> Self {
        Self { entries, position: 0, _memory: memory }
    }
}

impl Iterator for Returned {
    type Item = (u16, bool);

    fn next(&mut self) -> Option<Self::Item> {
        let entry = self.entries[self.position % LOANS].load(Acquire);
        (entry & !0xffff == lap(self.position)).then(|| {
            self.position += 1;
            ((entry & !IS_ABANDONED) as u16, entry & IS_ABANDONED != 0)
        })
    }
}
