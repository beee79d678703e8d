//! What a recording says of one federate at one tag.
//!
//! These types are the stored format. They may only gain variants at the end, which
//! a file that has them must name in its manifest.

use lfc_program::{Encoding, take_text};
use lfc_protocol::Tag;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

/// No replay needs the values of inner ports, so of a larger one a digest is enough.
const LARGEST_WHOLE: usize = 256;

/// One thing that happened in a partition. It borrows its bytes from the recording.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry<'a> {
    /// When it happened.
    pub tag: Tag,
    /// A position among the manifest's subjects, or 0 for an event that has none.
    pub subject: u32,
    /// What happened to the subject.
    #[serde(borrow)]
    pub event: Event<'a>,
}

/// Recordings hold these, so new ones go at the end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event<'a> {
    /// The tag has begun. It shows how far a part goes that has no end.
    Reached,
    /// An action, a watchdog or a connection's destination is present.
    Input {
        /// Of a tardy message, the tag that it was meant for.
        late: Option<Tag>,
        /// What came in.
        #[serde(borrow)]
        value: Value<'a>,
    },
    /// A value is sent on a connection.
    Output(#[serde(borrow)] Value<'a>),
    /// A reaction read the clock. Its first reading counts from the tag's time, and each of the
    /// others from the one before, also in a later entry. With another subject, each counts from
    /// 1970: a watchdog's handler read it, or a connection's message arrived then.
    Clock(Vec<i64>),
    /// A reaction found its deadline missed at this check, counted from 0.
    Missed(u32),
    /// A watchdog's handler ran, when its reactor had yet to run the reaction at this position and
    /// those after it.
    Expired(u32),
    /// The last tag is over.
    End,
    /// A reaction has set a port, or is triggered by a logical action. At a tag, the last one counts.
    Set(#[serde(borrow)] Value<'a>),
    /// A reaction runs.
    Ran,
    /// A reaction requests a stop.
    Stop,
    /// In a replay, the code that schedules an action has changed, and has given this value in place
    /// of a recorded one. With none, it had not given them all when the replay ended.
    Stale(#[serde(borrow)] Option<Value<'a>>),
    /// The initializer of a state variable or a parameter read the clock.
    Initializer(i64),
    /// The RTI is lost, so messages to and from the partition may be missing at any later tag.
    Isolated,
    /// The input of this subject at this tag has `@keep`. It comes before that.
    Kept {
        /// How many values were dropped just before it.
        skipped: u64,
        /// When it was sent or scheduled, from the start.
        sent: i64,
    },
    /// The reaction has run past its hang limit, which ends its part.
    Hung,
    /// The federate has joined a run that was under way, and this is its first tag.
    Joined(Tag),
    /// The part starts with this snapshot, from just after the entry's tag.
    Restored(#[serde(with = "serde_bytes")] &'a [u8]),
    /// The part's start is gone. All from this tag on is there, and entries before it do not count.
    Trimmed,
}

/// What a recording has of an event's value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value<'a> {
    /// The event was only present.
    None,
    /// All of it, so that a replay can restore it.
    Bytes(Encoding, #[serde(with = "serde_bytes")] &'a [u8]),
    /// There was one, of a type that cannot be stored.
    Unstored,
    /// Of this many bytes, their XXH3 hash. By that, [`Recording::load`](super::Recording::load) finds
    /// a large input or output.
    Digest {
        /// That of the bytes.
        encoding: Encoding,
        /// In bytes.
        size: u64,
        /// Enough to compare values.
        hash: u128,
    },
    /// A large one, whose hash [comes later](super::LargeWriter). A reader gets its digest.
    Pending {
        /// That of the bytes.
        encoding: Encoding,
        /// In bytes.
        size: u64,
        /// No other of its part has it.
        number: u64,
    },
    /// In a sealed file, one that other entries may have too. A reader gets its bytes.
    Shared {
        /// That of the bytes.
        encoding: Encoding,
        /// A number among the chunks of such values.
        chunk: u32,
        /// Where the bytes are in its body.
        start: u32,
        /// In bytes.
        size: u32,
    },
    /// There was one, but its process was killed before it was written, or the file is damaged.
    Lost,
}

impl<'a> Event<'a> {
    pub(crate) fn has_subject(&self) -> bool {
        use Event::{End, Initializer, Isolated, Joined, Reached, Restored, Trimmed};
        !matches!(
            self,
            Reached | End | Initializer(_) | Isolated | Joined(_) | Restored(_) | Trimmed
        )
    }

    pub(crate) fn value(&self) -> Option<Value<'a>> {
        match *self {
            Self::Input { value, .. } | Self::Output(value) | Self::Set(value) => Some(value),
            _ => None,
        }
    }

    pub(crate) fn value_mut(&mut self) -> Option<&mut Value<'a>> {
        match self {
            Self::Input { value, .. } | Self::Output(value) | Self::Set(value) => Some(value),
            _ => None,
        }
    }
}

impl Value<'_> {
    /// What is enough to compare it.
    pub fn abridged(self) -> Self {
        match self {
            Self::Bytes(_, bytes) if bytes.len() > LARGEST_WHOLE => self.digest(),
            _ => self,
        }
    }

    /// `None` unless it has bytes or a digest.
    pub(crate) fn encoding(self) -> Option<Encoding> {
        match self {
            Self::Bytes(encoding, _) | Self::Digest { encoding, .. } => Some(encoding),
            _ => None,
        }
    }

    /// Of the bytes that these are, end to end.
    pub fn digest_of<'p>(encoding: Encoding, parts: impl Iterator<Item = &'p [u8]>) -> Self {
        let (mut hasher, mut size) = (Xxh3Default::new(), 0);
        for part in parts {
            hasher.update(part);
            size += part.len() as u64;
        }
        Self::Digest { encoding, size, hash: hasher.digest128() }
    }

    fn digest(self) -> Self {
        let Self::Bytes(encoding, bytes) = self else { return self };
        Self::Digest { encoding, size: bytes.len() as u64, hash: xxh3_128(bytes) }
    }

    /// Unlike `==`, it takes bytes and their digest for the same, and one that is lost for any.
    pub fn is_same_as(self, other: Self) -> bool {
        match (self, other) {
            (Self::Lost, _) | (_, Self::Lost) => true,
            // Format 1 has C's `char*` in the portable encoding.
            (Self::Bytes(Encoding::Portable, mut text), native)
            | (native, Self::Bytes(Encoding::Portable, mut text))
                if native.encoding() == Some(Encoding::Native) =>
            {
                take_text(&mut text).filter(|_| text.is_empty()).is_some_and(|text| {
                    Value::Bytes(Encoding::Native, &[text, &[0]].concat()).is_same_as(native)
                })
            }
            (Self::Digest { .. }, _) | (_, Self::Digest { .. }) => self.digest() == other.digest(),
            _ => self == other,
        }
    }
}

impl Entry<'_> {
    /// Puts the entries of a tag in an order that no race can change.
    pub(crate) fn rank(&self) -> (u32, u32) {
        match self.event {
            Event::Reached | Event::Initializer(_) | Event::Isolated => (0, 0),
            Event::Joined(_) | Event::Restored(_) | Event::Trimmed => (0, 0),
            Event::Kept { .. } => (self.subject, 0),
            Event::Input { .. } => (self.subject, 1),
            Event::Output(_) => (self.subject, 2),
            Event::Clock(_) => (self.subject, 3),
            Event::Missed(_) => (self.subject, 4),
            Event::Expired(_) => (self.subject, 5),
            Event::Set(_) => (self.subject, 6),
            Event::Ran => (self.subject, 7),
            Event::Stop => (self.subject, 8),
            Event::Stale(_) => (self.subject, 9),
            Event::End | Event::Hung => (u32::MAX, 10),
        }
    }
}
