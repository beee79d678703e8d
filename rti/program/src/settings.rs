//! The target properties that concern a whole run.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Realtime;
use crate::units::FOREVER;

/// Times are in nanoseconds. The command line may override what the source says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The logical time of the last tag, from the start.
    pub timeout: Option<i64>,
    /// `settle: true`: the last tag is at the end of the timeout's time, and not at its start.
    pub settles: bool,
    /// How many microsteps of a loop at one time fail the run. With `None`, they only get a warning.
    pub microstep_limit: Option<u32>,
    /// Whether tags start without waiting for the clock.
    pub fast: bool,
    /// Whether the run goes on when it has no events.
    pub keepalive: bool,
    /// The least time from a reaction's request for a stop to the last tag; 0 for a microstep.
    pub stop_delay: i64,
    /// Whether a program that runs out of events still ends at its timeout, and not before.
    pub runs_to_timeout: bool,
    /// `None` asks for one per core. `single-threaded` is one worker.
    pub workers: Option<u32>,
    /// The most detailed level that is printed.
    pub logging: LogLevel,
    /// Whether every federate has a `maxwait`.
    pub decentralized: bool,
    /// `start: ready`: the clock stands at the start until the first tag is over everywhere.
    pub starts_ready: bool,
    /// `deadlines: off`: no deadline is missed, and no watchdog expires.
    pub ignores_deadlines: bool,
    /// `checkpoints: true`: every federate is built so that it can save its state.
    pub checkpoints: bool,
    /// The `realtime` property, until the compiler moves it into [`crate::Program::realtime`].
    pub realtime: Realtime,
    /// How federates follow the RTI's clock.
    pub clock_sync: ClockSync,
    /// For the federates that have none of their own.
    pub on_loss: OnLoss,
    /// `None` for the defaults.
    pub silence_limit: Option<i64>,
    /// Likewise.
    pub join_limit: Option<i64>,
    /// The file that the `tracing` property asks for.
    pub trace: Option<String>,
}

/// What the others do when a federate is lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
pub enum OnLoss {
    /// Stop in order, and run their shutdown reactions
    #[default]
    Stop,
    /// Go on, with its outputs absent
    Continue,
}

impl OnLoss {
    /// For the message that tells of a loss.
    pub fn consequence(self) -> &'static str {
        match self {
            Self::Stop => "the others stop",
            Self::Continue => "the others go on with its outputs absent",
        }
    }
}

impl Settings {
    /// A lesser limit would be broken by any busy computer.
    pub const LEAST_LIMIT: i64 = 100_000_000;

    /// How long a process may be silent before it is lost. `None` is for ever.
    pub fn silence_limit(&self) -> Option<Duration> {
        limit(self.silence_limit, Duration::from_secs(20))
    }

    /// How long processes wait for each other before the start.
    pub fn join_limit(&self) -> Option<Duration> {
        limit(self.join_limit, Duration::from_secs(60))
    }
}

fn limit(given: Option<i64>, default: Duration) -> Option<Duration> {
    let duration = |nanos: i64| Duration::from_nanos(nanos.unsigned_abs());
    given.map_or(Some(default), |nanos| (nanos < FOREVER).then(|| duration(nanos)))
}

/// Each level includes those before it.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[allow(missing_docs, reason = "clap would print their docs in the help")]
pub enum LogLevel {
    #[value(alias = "off")]
    Error,
    Warn,
    #[default]
    Info,
    Log,
    #[value(alias = "trace")]
    Debug,
}

/// The `clock-sync` and `clock-sync-options` properties.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClockSync {
    /// By default, only before the start.
    pub mode: ClockSyncMode,
    /// Whether federates on the RTI's host synchronize too.
    pub local_federates: bool,
    /// Sets the clock of federate `n` wrong by `n + 1` times this much.
    pub test_offset: i64,
    /// Nanoseconds between exchanges, after the start.
    pub period: i64,
    /// Exchanges per measurement.
    pub trials: u32,
    /// After the start, each measurement corrects this fraction (1/n) of the error.
    pub attenuation: u32,
}

impl Default for ClockSync {
    fn default() -> Self {
        Self {
            mode: ClockSyncMode::Initial,
            local_federates: false,
            test_offset: 0,
            period: 5_000_000,
            trials: 10,
            attenuation: 10,
        }
    }
}

/// When a federate measures its clock against the RTI's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ClockSyncMode {
    /// Never.
    Off,
    /// Before the start.
    Initial,
    /// Before the start, and throughout the run.
    On,
}
