//! Which federates may leave a run and come back, and what that asks of their channels.

use lfc_protocol::Continuity;
use serde::{Deserialize, Serialize};

use crate::{Federate, FederateId, Options, Plan, Program};

/// A federate's `@restart`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Restart {
    /// Whether it goes on where it was. If not, it starts afresh at a later tag.
    pub is_exact: bool,
    /// How often in a row it is started again without getting back into the run for good.
    pub attempts: u32,
    /// The nanoseconds before the second attempt in a row. Each later one waits twice as long.
    pub backoff: i64,
}

impl Restart {
    /// What the attribute leaves out.
    pub const ATTEMPTS: u32 = 5;
    /// Likewise.
    pub const BACKOFF: i64 = 100_000_000;
}

impl Federate {
    /// Whether its source says `@restart(exact)`.
    pub fn is_exact(&self) -> bool {
        self.restart.is_some_and(|restart| restart.is_exact)
    }

    /// Whether its source lets it come back in any way.
    pub fn can_return(&self) -> bool {
        self.is_transient || self.restart.is_some()
    }
}

/// What a federate can do in one run, besides taking part from the start to the end.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Returns {
    /// It can be started by hand at any time, from any build with the same connections.
    pub is_transient: bool,
    /// It is started again when it is lost.
    pub restart: Option<Restart>,
}

impl Returns {
    /// Nobody comes back to a replay, or to a program that is one process.
    pub(crate) fn of(program: &Program, options: &Options, id: FederateId) -> Self {
        let federate = &program.federates[id];
        match program.has_rti && !options.is_replay() {
            true => Self { is_transient: federate.is_transient, restart: federate.restart },
            false => Self::default(),
        }
    }

    /// Whether it keeps a log, from which it recovers.
    pub fn is_exact(self) -> bool {
        self.restart.is_some_and(|restart| restart.is_exact)
    }

    /// What each of its channels needs.
    pub fn continuity(self) -> Continuity {
        match self.restart {
            _ if self.is_exact() => Continuity::Retained,
            None if !self.is_transient => Continuity::Unbroken,
            _ => Continuity::Relinked,
        }
    }
}

impl Plan {
    /// What this run makes of the federate's `@transient` and `@restart`.
    pub fn returns(&self, id: FederateId) -> Returns {
        Returns::of(&self.program, &self.options, id)
    }
}
