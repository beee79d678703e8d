//! What members say to each other, and to the coordinator.

use serde::{Deserialize, Serialize};

use crate::{ChannelId, MemberId, Tag, Timing};

/// From one member to another, in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PeerFrame<Payload> {
    /// A message.
    Data {
        /// One from the sender to the receiver.
        channel: ChannelId,
        /// When it is due, with the connection's delay added.
        tag: Tag,
        /// The protocol never looks into it.
        payload: Payload,
    },
    /// No later message on the channel has a tag before this one.
    Promise {
        /// One from the sender to the receiver.
        channel: ChannelId,
        /// The channel's new frontier.
        tag: Tag,
        /// The one for which the promise holds.
        epoch: Epoch,
    },
    /// On a channel that keeps the newest: this many were dropped before the next message.
    Skipped {
        /// One from the sender to the receiver.
        channel: ChannelId,
        /// Since the last message.
        count: u64,
    },
    /// From the receiver: the total weight of the messages that it is done with.
    Consumed {
        /// One that leads to the sender of this frame.
        channel: ChannelId,
        /// Since the link was made.
        weight: u64,
    },
    /// From the receiver: it will never ask for this many messages again.
    Acknowledge {
        /// One that leads to the sender of this frame.
        channel: ChannelId,
        /// Since the start of the run.
        count: u64,
    },
    /// The first on a new link, from the member that has come back.
    Hello,
    /// From the receiver, over a new link.
    Resume {
        /// One that leads to the sender of this frame.
        channel: ChannelId,
        /// Where it stands.
        resume: Resume,
    },
    /// The answer to that.
    Position {
        /// One from the sender to the receiver.
        channel: ChannelId,
        /// How many messages come before the next that it sends.
        next: u64,
        /// The tag after that of the last one that it has made.
        free: Tag,
    },
    /// The sender is leaving, and waits for an acknowledgement of all that it has sent.
    Parting {
        /// One from the sender to the receiver.
        channel: ChannelId,
    },
}

impl<Payload> PeerFrame<Payload> {
    /// The same frame, with a message's payload in another form.
    #[inline]
    pub fn map<Other>(self, convert: impl FnOnce(Payload) -> Other) -> PeerFrame<Other> {
        match self {
            Self::Data { channel, tag, payload } => {
                PeerFrame::Data { channel, tag, payload: convert(payload) }
            }
            Self::Promise { channel, tag, epoch } => PeerFrame::Promise { channel, tag, epoch },
            Self::Skipped { channel, count } => PeerFrame::Skipped { channel, count },
            Self::Consumed { channel, weight } => PeerFrame::Consumed { channel, weight },
            Self::Acknowledge { channel, count } => PeerFrame::Acknowledge { channel, count },
            Self::Hello => PeerFrame::Hello,
            Self::Resume { channel, resume } => PeerFrame::Resume { channel, resume },
            Self::Position { channel, next, free } => PeerFrame::Position { channel, next, free },
            Self::Parting { channel } => PeerFrame::Parting { channel },
        }
    }
}

/// Where the receiver of a channel stands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resume {
    /// How many of the messages it has. `None` if it is joining, and wants only new ones.
    pub from: Option<u64>,
    /// The tag after that of the last.
    pub free: Tag,
    /// The weight of those that it has yet to consume.
    pub held: u64,
}

/// Counts the changes that have added work which nobody had counted on: a stop before the timeout,
/// and a member that joins or is made to leave. Each *cuts* the earlier promises at its tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Epoch(pub u32);

impl Epoch {
    /// For a promise that no change can cut.
    pub const EVERY: Self = Self(u32::MAX);
}

/// From a member to the coordinator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Notice {
    /// It replaces the member's last one.
    Report(Report),
    /// With `start: ready`, its first tag is over.
    Started,
    /// It asks that the run end at this tag, or as soon after as all can.
    StopRequest(Tag),
    /// The earliest tag at which the member can still stop.
    StopProposal(Tag),
    /// It has completed its last tag, and has every message up to that tag. For each physical
    /// connection, it says how many more values it has put in than it has taken out.
    Done(Vec<(u32, i64)>),
    /// The answer to the [`Order::Query`] with this number.
    Proposal(u32, Tag),
    /// It is linked to its peers, and asks for a first tag.
    Join {
        /// The least that it can be.
        earliest: Tag,
        /// Its own, if it is of another build than the coordinator.
        timing: Option<Timing>,
    },
    /// It asks for a tag at which to leave.
    LeaveRequest,
    /// Its own last tag, this one, is over, and its receivers have all that it has sent.
    Left(Tag),
    /// It has recovered, and is at this tag.
    Back(Tag),
    /// Whether it has saved its part of a checkpoint, as of just before this tag.
    Saved(Tag, bool),
}

/// What the coordinator needs to know of a member, to grant frontiers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The one for which its tags hold.
    pub epoch: Epoch,
    /// The frontier of each input, and the messages received.
    pub inputs: Vec<ChannelState>,
    /// The least tag that its own pending work could send on each output, and the messages sent.
    pub outputs: Vec<ChannelState>,
    /// No physical event will be given an earlier time.
    pub clock: i64,
    /// The time of the tag for which its inputs keep it waiting.
    pub waits_for: Option<i64>,
    /// Whether only a message can give it more to do.
    pub idle: bool,
}

/// A tag, and how far the channel's messages had got when it held.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChannelState {
    /// No message after those has an earlier one.
    pub tag: Tag,
    /// Since the start of the run.
    pub messages: u64,
}

/// From the coordinator to a member.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    /// A new frontier, which holds once this many messages have arrived on the channel.
    Grant {
        /// An input of the member.
        channel: ChannelId,
        /// The tag, and that number.
        frontier: ChannelState,
        /// The one for which the grant holds.
        epoch: Epoch,
    },
    /// Report when your clock is past this time. It replaces the last such question.
    Ask(i64),
    /// Every member has started, so physical time begins at this instant, counted from 1970.
    Begin(i64),
    /// Propose a stop tag, and start no tag until you hear the result.
    StopQuery,
    /// The agreed last tag.
    Stop(Tag),
    /// This peer is gone. Its channels close at what has arrived.
    Lost(MemberId),
    /// This peer is gone for now, and will go on exactly where it was.
    Away(MemberId),
    /// The first for a member that has come back.
    Welcome(Box<Welcome>),
    /// It cannot join, since the run is ending.
    Refusal,
    /// Propose a tag for a change, and start none from there on until you hear the result. The
    /// number tells the answer from those to earlier queries.
    Query(u32),
    /// The result, which starts the next epoch.
    Cut {
        /// Where the change is.
        tag: Tag,
        /// What it is.
        change: Change,
        /// Whether it can reach this member's inputs.
        is_affected: bool,
    },
    /// Nothing has come of the query.
    Release,
    /// Save your part of a checkpoint before you start this tag, or a later one. It ends a query too.
    Checkpoint(Tag),
    /// That checkpoint is complete, or has been given up.
    CheckpointOver,
}

/// What an [`Order::Cut`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// The tag is this member's first.
    Joins(MemberId),
    /// The tag is this member's last.
    Leaves(MemberId),
}

/// The state of the run, for a member that has come back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Welcome {
    /// The tag of each cut so far.
    pub cuts: Vec<Tag>,
    /// The stop tag, if that was agreed before the member was done.
    pub stop: Option<Tag>,
    /// Where it was told to leave, or [`Tag::FOREVER`].
    pub leaves_at: Tag,
    /// What [`Order::Begin`] has said, if anything.
    pub begin: Option<i64>,
    /// The peers that take no part in the run.
    pub absent: Vec<MemberId>,
    /// The peers that it has a link to, and must greet. The others will greet it.
    pub linked: Vec<MemberId>,
}

/// A frame that no correct peer sends.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("protocol violation: {0}")]
pub struct Violation(pub &'static str);
