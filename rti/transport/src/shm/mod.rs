//! Links in shared memory between federates on one host.
//!
//! Each direction has a ring for frames. A large value is in a [`Block`] from its process's [`Pool`],
//! and a frame only lends it. No memory has a name, so it goes when its processes have, however they
//! end. A Unix socket hands it over, and wakes a peer that sleeps.

#[allow(unsafe_code)]
mod block;
mod ledger;
mod link;
mod listener;
mod loans;
#[allow(unsafe_code)]
mod memory;
mod pool;
mod returns;
mod ring;
mod segment;
mod socket;
#[cfg(test)]
#[allow(unsafe_code)]
mod tests;

pub use block::{Block, LEAST_SHARED};
pub use link::{Borrow, Link};
pub use listener::{Listener, call};
pub use loans::Loan;
pub use memory::RING;
pub use pool::Pool;

/// What the ring is built from. `tests/ordering.rs` gives it loom's instead.
mod sync {
    pub(crate) use std::sync::atomic::{AtomicU64, fence};

    pub(crate) use crate::shm::memory::Bytes;
}
