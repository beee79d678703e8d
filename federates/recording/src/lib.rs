//! Recordings: all that came into each federate, and all that it sent. `docs/recording.md` is their
//! manual.
//!
//! A recording is a [`Manifest`], and one *part* for each federate or enclave: its [`Entry`]s in the
//! order of their tags. All are cut into chunks, so that many processes can append to one file, and
//! so that what a crash leaves is still of use.

mod chunk;
mod diff;
mod entry;
mod manifest;
mod recording;
mod replay;
mod seal;
#[cfg(test)]
mod tests;
mod values;

pub use chunk::PartWriter;
pub use diff::{Comparison, Difference, compare};
pub use entry::{Entry, Event, Value};
pub use manifest::{Manifest, Subject, Thing, part_name, subjects};
pub use recording::{Entries, Part, Recording};
pub use replay::{Replay, load_plan};
pub use seal::seal;
