//! What the runtime notes as it happens. To make packets of it can wait.

use lfc_program::{ConnectionId, PartitionId, ReactionId, ReactorId, SourceId};
use lfc_protocol::{Activity, Tag};

/// What a thread notes as it runs, for a [`Writer`](crate::trace::Writer) to put into words later.
pub struct Event {
    /// Nanoseconds since 1970.
    pub time: i64,
    /// Whose tracks it goes among.
    pub partition: PartitionId,
    /// Slices on one track nest.
    pub track: Track,
    /// The start or end of a slice, or an instant.
    pub what: What,
}

/// A row of the timeline.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Track {
    /// That of the partition's scheduler is 0.
    Thread(u32),
    /// A reactor's stream.
    Gpu(ReactorId),
    /// A graph of [`What::Count`]s, by its name.
    Counter(Box<str>),
}

/// What an [`Event`] says.
pub enum What {
    /// These three last until an `End`.
    Reaction(ReactionId, Tag),
    /// What the reaction has put on its stream.
    GpuWork(ReactionId, Tag),
    /// The scheduler has nothing that it may run.
    Wait(Activity),
    /// Closes the last slice that is open on the track.
    End,
    /// Of the running reaction: its deadline, and how far the clock was past the tag.
    Missed {
        /// The current one.
        tag: Tag,
        /// In nanoseconds.
        deadline: i64,
        /// Likewise.
        lag: i64,
    },
    /// A message leaves. The tag pairs it with its `Received`.
    Sent(ConnectionId, Tag),
    /// A message arrives.
    Received(ConnectionId, Tag),
    /// A value with `@keep` is delivered. On a connection, the message's `Received` follows.
    Kept {
        /// The queue of its action or connection.
        source: SourceId,
        /// How many values were dropped just before it.
        skipped: u64,
        /// In nanoseconds.
        age: i64,
    },
    /// With `start: ready`, physical time begins at this time, since 1970.
    Begin(i64),
    /// From users' code.
    Mark(Box<str>),
    /// The new value of a [`Track::Counter`].
    Count(i64),
    /// The partition's last tag is over.
    Finished,
}
