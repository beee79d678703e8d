//! What a federate and the RTI say to each other around the notices and orders of the protocol.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

use crate::{MemberId, Notice, Order, Status, Tag};

/// From a federate or an enclave to the RTI.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ToRti {
    /// Its first frame, or a transient's second.
    Join {
        /// A hash of the program and of the flags that all must agree on.
        fingerprint: u64,
        /// Where peers on its host can ask it to share memory, if it will.
        listener: Option<u128>,
        /// With it, an RTI on the same kernel sees at once when it ends.
        process: Option<ProcessKey>,
    },
    /// It has a link to each of its peers.
    Ready,
    /// Carries the federate's own time, which comes back in the reply.
    ClockProbe(i64),
    /// For the coordinator.
    Notice(Notice),
    /// This tag is over, which matters only if the federate is lost.
    Completed(Tag),
    /// It has made no progress for [`STALL`](crate::STALL).
    Stalled,
    /// It is [`LAG`](crate::LAG) behind the clock.
    Behind,
    /// The answer to [`FromRti::Explain`].
    Status(Status),
    /// Its link to a peer has failed, so the run cannot go on with both.
    Unreachable {
        /// The other end.
        peer: MemberId,
        /// For the user.
        cause: String,
    },
    /// From a transient, just before it asks to join: what the others rely on in its build, as
    /// subjects and what is so of each. It counts where the fingerprints differ.
    Interface(Vec<(String, String)>),
    /// The answer to the [`FromRti::Meet`] with this secret.
    Met(u128),
    /// The frame's body is its part of a checkpoint, as of just before this tag.
    Part(Tag),
    /// It is about to fail, in a way that no restart would mend. The RTI ends the run.
    GiveUp(String),
}

/// Names a process to the others that share its kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProcessKey {
    /// The kernel's boot id.
    pub boot: String,
    /// The namespace in which `id` has its meaning.
    pub namespace: u64,
    /// Its process id.
    pub id: u32,
}

/// From the RTI to a federate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FromRti {
    /// It has joined. Carries the RTI's own process.
    Welcome(Option<ProcessKey>),
    /// The federates that it shares a channel with.
    Peers(Vec<Peer>),
    /// The instant of the first tag.
    Start(i64),
    /// The answer to [`ToRti::ClockProbe`].
    ClockReply {
        /// What the probe carried.
        probe: i64,
        /// By the RTI's clock.
        time: i64,
    },
    /// From the coordinator.
    Order(Order),
    /// Every federate is done, so none needs anything more from the others. With a message,
    /// the run has failed.
    Finish(Option<String>),
    /// Asks for its [`Status`], since somebody is behind or has stalled.
    Explain,
    /// In place of [`Self::Peers`] once the run is under way: those that are there, and expect it.
    RunningPeers(Vec<Peer>),
    /// In place of [`Self::Start`] after that.
    Enter {
        /// The instant of the run's first tag.
        start: i64,
        /// Whether it goes on where it was. If not, it starts afresh.
        recovers: bool,
        /// Whether its last life is known to have ended by its own fault.
        has_crashed: bool,
        /// Whether an earlier life was told to start, and so has left a journal.
        has_run: bool,
        /// How many lives it has had in this run before.
        restarts: u32,
    },
    /// This peer is back, and needs a new link.
    Meet(Peer),
    /// The link to this peer, which has yet to be used, is not needed after all.
    Gone(MemberId),
    /// Before the start time: the frame's body is what it gets of the checkpoint that the run resumes.
    Resume,
}

/// How to reach another federate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peer {
    /// Its position in the [`Graph`](crate::Graph).
    pub id: MemberId,
    /// Of its QUIC endpoint.
    pub address: SocketAddr,
    /// As in its [`ToRti::Join`].
    pub listener: Option<u128>,
    /// Only this pair is told it, so that they know each other at the listener.
    pub secret: u128,
}
