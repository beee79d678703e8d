//! What a viewer and a running process say to each other.
//!
//! On each connection the process speaks first, with a [`Greeting`]. Then the viewer sends a
//! [`Request`] at a time, and gets one [`Reply`] to each. After a tap, only replies follow.

use lfc_protocol::{Status, Tag};
use serde::{Deserialize, Serialize};

use crate::{ActionId, ConnectionId, Encoding, Kind, PartitionId, Plan, PortId, Portable};

/// It comes first in a [`Greeting`], and as a message of its own. Any change to these messages or to
/// [`Program`](crate::Program) raises it.
pub const VERSION: u32 = 1;

/// What a process says of itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Greeting {
    /// The main reactor's name.
    pub program: String,
    /// The run's `--id`.
    pub id: Option<String>,
    /// On its own host.
    pub pid: u32,
    /// That host's name.
    pub host: String,
    /// Those that it runs.
    pub partitions: Vec<PartitionId>,
}

/// What a viewer asks for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// For [`Reply::Program`].
    Program,
    /// For [`Reply::Report`]. From the first of these until the viewer leaves, the process counts
    /// what passes over its connections.
    Report,
    /// For [`Reply::Done`], and then the values of a port of this process, until either side leaves.
    Tap {
        /// Any port, whether a reaction sets it or a connection leads to it.
        port: PortId,
        /// In real nanoseconds. A value that follows the last one sooner is left out unread, as missed.
        spacing: i64,
    },
    /// Feeds a tunable input, for [`Reply::Done`].
    Set {
        /// The physical action that carries its values.
        action: ActionId,
        /// In the wire format of its portable type.
        value: Vec<u8>,
    },
}

/// What a process answers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    /// What [`Plan::new`](crate::Plan::new) needs to make the run's plan again.
    Program {
        /// As [`Program::to_bytes`](crate::Program::to_bytes) gives it.
        bytes: Vec<u8>,
        /// Whether the run is `fast`, which turns connections with `@keep` into logical ones.
        is_simulated: bool,
    },
    /// How it stands now.
    Report(Report),
    /// The request is carried out.
    Done,
    /// Why it is not, as a message for the user.
    Refused(String),
    /// The next value of a tap.
    Sample(Sample),
    /// The tap's partition has ended.
    End {
        /// How many values were left out after the last sample.
        missed: u64,
    },
}

/// One value of a port.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// At which it was present.
    pub tag: Tag,
    /// How many were left out since the sample before.
    pub missed: u64,
    /// `None` if the port's type cannot be turned into bytes. They are empty if it has no type.
    pub encoding: Option<Encoding>,
    /// In that encoding.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

/// How one process stands. Counts only grow, so two reports give rates.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// When it was made, in real nanoseconds since the run began.
    pub time: i64,
    /// The nanoseconds of processor time that the process has used.
    pub cpu_time: i64,
    /// Its resident bytes.
    pub memory: u64,
    /// Those that it runs.
    pub partitions: Vec<PartitionReport>,
    /// Those that lead into these partitions.
    pub connections: Vec<ConnectionReport>,
}

/// How a federate or an enclave stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PartitionReport {
    /// Which one it is.
    pub id: PartitionId,
    /// The latest that it has begun.
    pub tag: Tag,
    /// What it does or waits for. `None` if it is stuck with its scheduler locked, or has failed.
    pub status: Option<Status>,
    /// How many real nanoseconds after its time the latest tag began, or by how many its next work is
    /// overdue if that is more. `None` in a fast run.
    pub lag: Option<i64>,
    /// The part of [`Report::cpu_time`] that its own threads have used.
    pub cpu_time: i64,
    /// How often its federate has been started again.
    pub restarts: u32,
    /// Since this process started.
    pub missed_deadlines: u64,
    /// Whether its federate has failed, in a process that goes on.
    pub has_failed: bool,
}

/// What has been delivered over a connection while someone was asking for reports.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConnectionReport {
    /// Which one it is.
    pub id: ConnectionId,
    /// How many values.
    pub count: u64,
    /// Their size in all. `None` where only encoding them would tell.
    pub bytes: Option<u64>,
    /// How many wait at the receiver now.
    pub backlog: u64,
}

/// How the values of a port become samples.
pub struct Viewed<'a> {
    /// The port that owns the slot, and so has a codec.
    pub owner: PortId,
    /// That of the samples that are [`Encoding::Portable`].
    pub ty: Option<&'a Portable>,
    /// If the port has no type, the connection whose other end gives it that one.
    pub typed_by: Option<ConnectionId>,
}

impl Plan {
    /// For the process that makes the samples, and for the viewer that reads them.
    pub fn viewed(&self, port: PortId) -> Viewed<'_> {
        let (program, wiring, signal) = (&self.program, &self.wiring, self.wiring.port(port));
        let Kind::Port(owner) = wiring.signals[signal].kind else {
            unreachable!("a port's signal is a port's")
        };
        let type_of = |port| program.stored(port).ty.as_ref();
        if let Some(ty) = type_of(owner) {
            return Viewed { owner, ty: type_of(port).or(Some(ty)), typed_by: None };
        }
        // What a port has received is sure to be of the sender's type, so that comes first.
        let adopting = ConnectionId::all(&program.connections)
            .filter(|(_, it)| it.wire.as_ref().is_some_and(|wire| wire.adopted.is_some()));
        let ends = adopting.flat_map(|(id, it)| [(0, id, it.to, it.from), (1, id, it.from, it.to)]);
        let typed = ends.filter(|&(_, _, own, _)| wiring.port(own) == signal).min();
        let (typed_by, other) = typed.map(|(_, id, _, other)| (id, other)).unzip();
        Viewed { owner, ty: other.and_then(type_of), typed_by }
    }
}
