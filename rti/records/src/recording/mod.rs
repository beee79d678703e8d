//! Recordings: all that came into each federate, and what it did. `docs/recording.md` is their
//! manual.
//!
//! A recording is a [`Manifest`], and one *part* for each federate or enclave: its [`Entry`]s in the
//! order of their tags. All are cut into chunks, so that many processes can append to one file, and
//! so that what a crash leaves is still of use. Large values have chunks of their own.

mod choice;
mod chunk;
mod compression;
mod diff;
mod entry;
mod fit;
pub mod journal;
mod large;
mod large_writer;
mod lives;
mod manifest;
mod matching;
mod part;
mod ports;
mod reader;
mod recent;
mod replay;
mod retyping;
mod seal;
mod subjects;
#[cfg(test)]
mod tests;
mod text;
mod trimming;
mod types;
mod unpacked;
mod values;
mod version1;

pub use choice::Choice;
pub use chunk::{FORMAT, PartWriter};
pub use compression::Compression;
pub use diff::{Comparison, Difference, Doubt, compare};
pub use entry::{Entry, Event, Value};
pub use fit::Fit;
pub use large::{LEAST_LARGE, PendingId};
pub use large_writer::LargeWriter;
pub use manifest::{Manifest, Subject, part_name};
pub use part::Part;
pub use ports::{Lack, PortEvent, PortEvents, PortReader, PortValue, RecordedPort};
pub use reader::{Entries, Recording, StoredEntry};
pub use replay::Replay;
pub use seal::seal;
pub use subjects::{SubjectId, subject_ids};
pub use text::TextStyle;
pub use trimming::Trimmer;
