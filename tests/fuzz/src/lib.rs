//! Feeds arbitrary bytes to all that reads what another process has written. `tests/seeded.rs`
//! runs these targets on mutations from fixed seeds, and `run` runs them under libFuzzer.

#![allow(unreachable_pub, reason = "it borrows files that are public in their own crates")]

mod allocation;
mod protocol;
mod ros;
mod script;
mod shared_memory;
mod values;

// The parts of a link and the widening are private to their crates, so their sources are compiled here.
#[allow(dead_code)]
#[path = "../tested/shm/block.rs"]
mod block;
#[path = "../tested/shm/ledger.rs"]
mod ledger;
#[allow(dead_code)]
#[path = "../tested/shm/link.rs"]
mod link;
#[path = "../tested/shm/loans.rs"]
mod loans;
#[path = "../tested/shm/memory.rs"]
mod memory;
#[allow(dead_code)]
#[path = "../tested/shm/pool.rs"]
mod pool;
#[path = "../tested/shm/returns.rs"]
mod returns;
#[path = "../tested/shm/ring.rs"]
mod ring;
#[path = "../tested/shm/segment.rs"]
mod segment;
#[path = "../tested/shm/socket.rs"]
mod socket;
#[path = "../tested/widening.rs"]
mod widening;

/// What the ring is built from.
mod sync {
    pub use std::sync::atomic::{AtomicU64, fence};

    pub(crate) use crate::memory::Bytes;
}

use fastrand::Rng;
use protocol::{coordinator, frames, member};

/// One reader of foreign bytes, and what must hold of it.
pub struct Target {
    /// Selects it on the command line.
    pub name: &'static str,
    /// Panics if a property fails. Returns whether the code under test accepted the input.
    pub check: fn(&[u8]) -> bool,
    /// An input that is well formed, for mutations to start from.
    pub sample: fn(&mut Rng) -> Vec<u8>,
}

/// `run` lists their names too.
pub static TARGETS: [Target; 9] = [
    Target { name: "frames", check: frames::check, sample: frames::sample },
    Target { name: "coordinator", check: coordinator::check, sample: coordinator::sample },
    Target { name: "member", check: member::check, sample: member::sample },
    Target { name: "c_values", check: values::c::check, sample: values::c::sample },
    Target { name: "rust_values", check: values::rust::check, sample: values::rust::sample },
    Target { name: "widening", check: values::widening::check, sample: values::widening::sample },
    Target { name: "ring", check: shared_memory::check, sample: shared_memory::sample },
    Target { name: "cdr", check: ros::check_cdr, sample: ros::sample_cdr },
    Target { name: "msg", check: ros::check_definition, sample: ros::sample_definition },
];
