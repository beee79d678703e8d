//! The benchmarks and their goals, in groups that can be run alone.

mod builds;
mod control;
mod footprint;
mod frames;
mod in_process;
mod inspection;
mod latency;
mod observed;
mod placement;
mod python;
mod rates;
mod restart;
mod scaling;
mod sparse;
mod sweep;
mod workers;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;

use crate::compiler::Compiler;
use crate::figure::Figure;

pub struct Bench {
    pub compiler: Compiler,
    /// Where HELICS is installed.
    pub helics: PathBuf,
    pub rounds: usize,
    /// How long memory is watched.
    pub long_run: Duration,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Group {
    /// Round trips between two federates, in C, Rust and TypeScript
    PingPong,
    /// Tags through three federates
    Pipeline,
    /// Tags from 64 federates into one
    FanIn,
    /// Messages of 1 MiB
    Large,
    /// Round trips of a lent frame of 16 MiB, in C, Rust and TypeScript, beside iceoryx2
    Frames,
    /// The memory that such frames take, with one receiver and with eight
    FanOut,
    /// Python reactors, beside dora-rs and Xronos
    Python,
    /// Instructions and allocations of a round trip in one process
    InProcess,
    /// A tag that sets one channel of 10 or of 1,000, in C, Rust and TypeScript
    Sparse,
    /// Programs that do little but pass messages, with one worker and with two
    Shapes,
    /// What a second worker gains on independent reactions
    Workers,
    /// A hop between languages in one process, and the memory that sharing one saves
    Placement,
    /// The cost of a trace and of a recording
    Observed,
    /// The cost of being open to viewers, and of one that watches a port at 1 kHz
    Inspection,
    /// The cost of an exact restart, the time to come back, and disk and memory over 10 million tags
    Restart,
    /// What a sweep adds to each of 1,000 short runs
    Sweep,
    /// Lag at 1 kHz through three federates
    RealTime,
    /// Lag at 1 kHz beside a slow, a hung and a frozen stage, and beside a bare loop
    Control,
    /// Resident memory of those three programs over ten minutes
    ControlMemory,
    /// Time to the first tag
    Launch,
    /// Processor time of a federation that waits
    Idle,
    /// Resident memory over 10 million tags
    Memory,
    /// Cold builds, rebuilds and edits
    Build,
    /// Compile time by the number of instances
    Scaling,
}

impl Group {
    pub fn measure(self, bench: &Bench) -> Result<Vec<Figure>> {
        match self {
            Self::PingPong => rates::ping_pong(bench),
            Self::Pipeline => rates::pipeline(bench),
            Self::FanIn => rates::fan_in(bench),
            Self::Large => rates::large_messages(bench),
            Self::Frames => frames::round_trips(bench),
            Self::FanOut => frames::fan_out(bench),
            Self::Python => python::measure(bench),
            Self::InProcess => in_process::measure(bench),
            Self::Sparse => sparse::measure(bench),
            Self::Shapes => workers::shapes(bench),
            Self::Workers => workers::independent(bench),
            Self::Placement => placement::measure(bench),
            Self::Observed => observed::measure(bench),
            Self::Inspection => inspection::measure(bench),
            Self::Restart => restart::measure(bench),
            Self::Sweep => sweep::measure(bench),
            Self::RealTime => latency::real_time(bench),
            Self::Control => control::lags(bench),
            Self::ControlMemory => control::memory(bench),
            Self::Launch => latency::launch(bench),
            Self::Idle => footprint::idle(bench),
            Self::Memory => footprint::memory(bench),
            Self::Build => builds::measure(bench),
            Self::Scaling => scaling::measure(bench),
        }
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.to_possible_value().expect("no group is hidden").get_name())
    }
}
