//! The target properties that concern a whole run.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub timeout: Option<i64>,
    pub fast: bool,
    pub keepalive: bool,
    /// Whether a program that runs out of events still ends at its timeout, and not before.
    pub runs_to_timeout: bool,
    /// `None` asks for one per core. `single-threaded` is one worker.
    pub workers: Option<u32>,
    pub logging: LogLevel,
    pub decentralized: bool,
    pub clock_sync: ClockSync,
}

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
pub enum LogLevel {
    Error,
    Warn,
    #[default]
    Info,
    Log,
    Debug,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClockSync {
    pub mode: ClockSyncMode,
    /// Whether federates on the RTI's host synchronize too.
    pub local_federates: bool,
    /// Sets the clock of federate `n` wrong by `n + 1` times this much.
    pub test_offset: i64,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ClockSyncMode {
    Off,
    Initial,
    On,
}
