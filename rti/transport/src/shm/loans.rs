//! How blocks cross a link. A frame names a block by its place in a segment, and the first to name a
//! segment comes with its file.
//!
//! A borrower can lend a block on, and keeps it until that loan is over too. One that is lent a block
//! that it has already gives the new loan back at once, so loans never wait for each other in a circle.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::block::Block;
use super::ledger::Ledger;
use super::memory::Mapping;
use super::pool::Pool;
use super::returns::{Entries, LOANS, Receipt, Returned, Returns};
use super::segment::{Label, Segment};
use super::socket::Socket;

/// How many segments a link's two ends remember.
const SLOTS: usize = u64::BITS as usize;

/// Some bytes of a block, in a frame. The peer must borrow each, in order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loan {
    number: u16,
    /// A bit for each slot whose segment the borrower should forget first.
    forget: u64,
    slot: u8,
    /// The slot's new segment, whose file is the next on the socket.
    offer: Option<Label>,
    index: u16,
    range: Range<u32>,
}

pub(crate) struct Lender {
    pool: Arc<Pool>,
    entries: &'static Entries,
    /// What those are in.
    memory: Arc<Mapping>,
    /// From the first loan on.
    ledger: Option<Arc<Mutex<Ledger>>>,
    /// The label and the `is_stale` of each segment that the peer remembers.
    slots: Vec<Option<(Label, Arc<AtomicBool>)>>,
    evictions: usize,
}

impl Lender {
    pub(crate) fn new(pool: Arc<Pool>, entries: &'static Entries, memory: Arc<Mapping>) -> Self {
        Self { pool, entries, memory, ledger: None, slots: vec![], evictions: 0 }
    }

    /// `None` if the bytes have to be copied.
    pub(crate) fn lend(
        &mut self,
        block: &Arc<Block>,
        range: Range<usize>,
        socket: &Socket,
    ) -> Option<Loan> {
        let (segment, index) = block.place()?;
        let ledger = self.ledger.get_or_insert_with(|| {
            let returned = Returned::new(self.entries, self.memory.clone());
            let ledger = Arc::new(Mutex::new(Ledger::new(returned)));
            self.pool.watch(&ledger);
            ledger
        });
        // A process that only passes blocks on never allocates.
        if block.writable().is_null() || ledger.lock().is_full() {
            self.pool.settle();
        }
        let mut ledger = Some(ledger.lock()).filter(|ledger| !ledger.is_full())?;

        let is_it = |it: &Option<(Label, _)>| it.as_ref().is_some_and(|it| it.0 == segment.label);
        let known = self.slots.iter().position(is_it);
        if known.is_none() {
            socket.send_file(segment.file()).ok()?;
        }
        let mut forget = 0;
        for (slot, entry) in self.slots.iter_mut().enumerate().filter(|it| Some(it.0) != known) {
            forget |= u64::from(entry.take_if(|it| it.1.load(Relaxed)).is_some()) << slot;
        }
        let slot = known.unwrap_or_else(|| {
            let vacant = self.slots.iter().position(Option::is_none).unwrap_or(self.slots.len());
            self.evictions += usize::from(vacant == SLOTS);
            let slot = if vacant == SLOTS { self.evictions % SLOTS } else { vacant };
            self.slots.resize(self.slots.len().max(slot + 1), None);
            self.slots[slot] = Some((segment.label, segment.is_stale.clone()));
            slot
        });
        Some(Loan {
            number: ledger.add(block.clone()),
            forget,
            slot: slot as u8,
            offer: known.is_none().then_some(segment.label),
            index: index as u16,
            range: range.start as u32..range.end as u32,
        })
    }
}

pub(crate) struct Borrower {
    pool: Arc<Pool>,
    returns: Arc<Returns>,
    slots: Vec<Option<Arc<Segment>>>,
}

impl Borrower {
    pub(crate) fn new(pool: Arc<Pool>, entries: &'static Entries, memory: Arc<Mapping>) -> Self {
        Self { pool, returns: Arc::new(Returns::new(entries, memory)), slots: vec![] }
    }

    pub(crate) fn borrow(
        &mut self,
        Loan { number, forget, slot, offer, index, range }: Loan,
        socket: &mut Socket,
    ) -> io::Result<(Arc<Block>, Range<usize>)> {
        let nowhere = || io::Error::other("it is out of bounds");
        let (slot, index) = (usize::from(slot), usize::from(index));
        if slot >= SLOTS || usize::from(number) >= LOANS {
            return Err(nowhere());
        }
        self.forget(forget);
        if let Some(label) = offer {
            self.slots.resize(self.slots.len().max(slot + 1), None);
            self.slots[slot] = Some(self.pool.open(label, socket.take_file()?)?);
        }
        let segment = self.slots.get(slot).and_then(Option::as_ref).ok_or_else(nowhere)?;
        if range.start > range.end || range.end > segment.label.block_size {
            return Err(nowhere());
        }
        segment.note_use(true);
        let mut is_new = false;
        let block = segment.get_or(index, || {
            is_new = true;
            let receipt = Receipt { returns: self.returns.clone(), loan: number };
            Block::in_segment(segment.clone(), index, Some(receipt))
        });
        let block = block.ok_or_else(nowhere)?;
        if !is_new {
            self.returns.give_back(number, false);
        }
        Ok((block, range.start as usize..range.end as usize))
    }

    fn forget(&mut self, slots: u64) {
        let named = self.slots.iter_mut().enumerate().filter(|(slot, _)| slots >> slot & 1 == 1);
        named.filter_map(|(_, it)| it.take()).for_each(|segment| segment.note_use(false));
    }
}

impl Drop for Borrower {
    fn drop(&mut self) {
        self.forget(u64::MAX);
    }
}
