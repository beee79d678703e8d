//! What a recording says of one federate at one tag.
//!
//! These types are the stored format. A change to them, other than a variant added at the end, needs
//! a new version, and a reader for the old one.

use lfc_program::Encoding;
use lfc_protocol::Tag;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry<'a> {
    pub tag: Tag,
    /// A position among the manifest's subjects, or 0 for an event that has none.
    pub subject: u32,
    #[serde(borrow)]
    pub event: Event<'a>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event<'a> {
    /// The tag has begun. It shows how far a part goes that has no end.
    Reached,
    /// An action, a watchdog or a connection's destination is present.
    Input {
        /// Of a tardy message, the tag that it was meant for.
        late: Option<Tag>,
        #[serde(borrow)]
        value: Value<'a>,
    },
    /// A value is sent on a connection.
    Output(#[serde(borrow)] Value<'a>),
    /// A reaction read the clock. The first reading counts from the tag's time, and each of the
    /// others from the one before.
    Clock(Vec<i64>),
    /// A reaction found its deadline missed at this check, counted from 0.
    Missed(u32),
    /// A watchdog's handler ran, when its reactor had yet to run the reaction at this position and
    /// those after it.
    Expired(u32),
    /// The last tag is over.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value<'a> {
    None,
    Bytes(Encoding, #[serde(with = "serde_bytes")] &'a [u8]),
    /// There was one, of a type that cannot be stored.
    Unstored,
}

impl Entry<'_> {
    /// Puts the entries of a tag in an order that no race can change.
    pub(crate) fn rank(&self) -> (u32, u32) {
        match self.event {
            Event::Reached => (0, 0),
            Event::Input { .. } => (self.subject, 1),
            Event::Output(_) => (self.subject, 2),
            Event::Clock(_) => (self.subject, 3),
            Event::Missed(_) => (self.subject, 4),
            Event::Expired(_) => (self.subject, 5),
            Event::End => (u32::MAX, 6),
        }
    }
}
