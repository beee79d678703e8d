//! What the runtime and the RTI ask of Linux beyond the standard library: to sleep on files, to
//! watch a process, to fence and schedule threads, and to know their own streams and what they use.

mod fence;
#[allow(unsafe_code)]
mod forks;
#[allow(unsafe_code)]
mod priority;
mod process;
#[allow(unsafe_code)]
mod sleep;
mod streams;
#[allow(unsafe_code)]
mod usage;

pub use fence::{has_heavy_fence, heavy_fence, register_for_heavy_fences};
pub use forks::CloseOnFork;
pub use priority::{Priority, Thread, current_cores, never_preempt, without_signals};
pub use process::{host_name, own_directory, own_process, watch_process};
pub use sleep::{Ticker, WaitSet, Waker, is_readable, is_writable};
pub use streams::streams_are_one;
pub use usage::{CpuClock, resident_bytes};
