//! Where a process gets blocks, and finds those that it has.

use std::io;
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use lfc_protocol::codec::MAX_PAYLOAD;
use parking_lot::Mutex;

use super::block::{Block, LEAST_SHARED};
use super::ledger::Ledger;
use super::segment::{Label, Segment};

/// Each takes a file descriptor, here and in its readers.
pub(crate) const MOST_SEGMENTS: usize = 64;
/// A block that is not needed for this long, or for twice that, gives up its pages.
const TRIM_PERIOD: Duration = Duration::from_secs(2);

/// One process's segments. It costs nothing until it is used.
#[derive(Default)]
pub struct Pool(Mutex<State>);

#[derive(Default)]
struct State {
    own: Vec<Arc<Segment>>,
    /// Those and its peers'.
    mapped: Vec<Mapped>,
    /// Of the links on which it has lent. Each is locked after this.
    ledgers: Vec<Weak<Mutex<Ledger>>>,
    next_trim: Option<Instant>,
}

struct Mapped {
    label: Label,
    addresses: [Range<usize>; 2],
    segment: Weak<Segment>,
}

impl Pool {
    /// A block to fill. One that is small, or has no room in shared memory, is on the heap, so it is
    /// copied to other processes. `None` if no message can be this large, or there is no memory.
    pub fn allocate(&self, size: usize) -> Option<Arc<Block>> {
        let shared = match size {
            ..LEAST_SHARED => None,
            LEAST_SHARED..=MAX_PAYLOAD => self.0.lock().allocate(size.next_power_of_two() as u32),
            _ => return None,
        };
        shared.or_else(|| Block::on_heap(size).map(Arc::new))
    }

    /// The block in shared memory that holds these bytes.
    pub fn find(&self, start: *const u8, size: usize) -> Option<Arc<Block>> {
        let block = self.0.lock().mapped.iter().find_map(|Mapped { label, addresses, segment }| {
            let first = addresses.iter().find(|it| it.contains(&start.addr()))?.start;
            segment.upgrade()?.get((start.addr() - first) / label.block_size as usize)
        });
        block.filter(|block| block.range_of(start, size).is_some())
    }

    /// Maps a segment that a peer offers, unless it is mapped already.
    pub(crate) fn open(&self, label: Label, file: OwnedFd) -> io::Result<Arc<Segment>> {
        let mut state = self.0.lock();
        let known =
            state.mapped.iter().filter(|it| it.label == label).find_map(|it| it.segment.upgrade());
        known.map_or_else(|| Ok(state.add(Segment::open(label, file)?)), Ok)
    }

    pub(crate) fn watch(&self, ledger: &Arc<Mutex<Ledger>>) {
        self.0.lock().ledgers.push(Arc::downgrade(ledger));
    }

    /// Lets go of the blocks that peers have given back.
    pub(crate) fn settle(&self) {
        self.0.lock().settle();
    }

    /// What happens every [`TRIM_PERIOD`] while it is in use.
    #[cfg(test)]
    pub(crate) fn trim(&self) {
        self.0.lock().own.retain(|segment| segment.trim());
    }
}

impl State {
    fn allocate(&mut self, block_size: u32) -> Option<Arc<Block>> {
        self.settle();
        self.own.retain(|segment| !segment.is_stale.load(Relaxed));
        let take = |may_be_blank| {
            let mut fitting = self.own.iter().filter(|it| it.label.block_size == block_size);
            fitting.find_map(|segment| segment.allocate(may_be_blank))
        };
        let block = take(false).or_else(|| take(true));
        let now = Instant::now();
        if self.next_trim.is_none_or(|due| due <= now) {
            self.next_trim = Some(now + TRIM_PERIOD);
            self.own.retain(|segment| segment.trim());
        }
        if block.is_some() || self.own.len() == MOST_SEGMENTS {
            return block;
        }
        let segment = self.add(Segment::create(block_size).ok()?);
        self.own.push(segment.clone());
        segment.allocate(true)
    }

    fn add(&mut self, segment: Segment) -> Arc<Segment> {
        let (label, addresses, segment) = (segment.label, segment.addresses(), Arc::new(segment));
        self.mapped.retain(|it| it.segment.strong_count() > 0);
        self.mapped.push(Mapped { label, addresses, segment: Arc::downgrade(&segment) });
        segment
    }

    fn settle(&mut self) {
        self.ledgers.retain(|it| it.upgrade().inspect(|ledger| ledger.lock().settle()).is_some());
    }
}
