//! Checkpoints of a whole program, for `--checkpoint` and `--resume`.
//!
//! Each partition saves a *part*, which only the runtime can read. A [`Collector`] stands beside the
//! coordinator: it says when parts are due, gathers them, and writes the file. It also hands them out
//! again, so no other host needs the file.

mod collector;
mod destination;
mod format;
mod manifest;
#[cfg(test)]
mod tests;

use lfc_protocol::codec;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

pub use self::collector::Collector;

/// What a partition is given in a run that goes on from a checkpoint.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Resumption {
    /// The time of the first tag of the first run, which reactions still see as the start.
    pub start: i64,
    /// How long after that the clock goes on.
    pub elapsed: i64,
    /// What it saved. `None` for one that starts afresh.
    pub part: Option<ByteBuf>,
}

impl Resumption {
    /// Reads what [`Collector::resumed_part`] or [`Collector::resumed_clock`] has given.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        codec::decode(bytes).map_err(|error| format!("cannot read the checkpoint's part: {error}"))
    }
}
