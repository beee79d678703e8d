//! What a member says of itself, so that people can be told why a run is slow.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{ChannelId, Tag};

/// A wait this long is explained.
pub const STALL: Duration = Duration::from_secs(5);

/// So is a run in real time that is this many nanoseconds behind the clock.
pub const LAG: i64 = 250_000_000;

/// How a partition stands, for the explanation of a lag.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    /// What it is doing.
    pub activity: Activity,
    /// The real nanoseconds for which its work has been due. Negative if it is still to come, and
    /// `None` if it has none before the last tag, or the run is fast.
    pub lag: Option<i64>,
    /// An input whose frontier is long past, or an output with no room.
    pub holder: Option<ChannelId>,
    /// While a reaction runs, the input with the most messages that are due, if it has several.
    pub backlog: Option<ChannelId>,
}

impl Status {
    /// Whether it lags by this much, for a reason that a connection has a part in.
    pub fn is_behind(&self, least: i64) -> bool {
        self.lag.is_some_and(|lag| lag >= least) && self.holder.or(self.backlog).is_some()
    }
}

/// What a partition is doing, for traces and for the explanation of a stall.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Activity {
    /// Users' code.
    Runs {
        /// The current one.
        tag: Tag,
        /// Its position in the program.
        reaction: u32,
    },
    /// For a message, or a promise that none will come.
    AwaitsInput {
        /// The one that it cannot start or finish.
        tag: Tag,
        /// The input that holds it back.
        channel: ChannelId,
    },
    /// For a receiver to consume what it has been sent.
    AwaitsRoom {
        /// The one that it cannot go on with.
        tag: Tag,
        /// The output whose window is full.
        channel: ChannelId,
    },
    /// To hear, over a channel for stops, that no reaction will ask for one by this tag.
    AwaitsNoStop {
        /// The one that it cannot start.
        tag: Tag,
        /// From the member that might ask.
        channel: ChannelId,
    },
    /// With `start: ready`, for the others to finish their first tag.
    AwaitsBegin,
    /// For the stop tag to be agreed.
    AwaitsStop,
    /// For the clock to reach this tag.
    AwaitsTime(Tag),
    /// It waits for nobody in particular.
    Rests,
}
