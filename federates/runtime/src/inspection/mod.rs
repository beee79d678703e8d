//! Lets the run's owner look at it from outside. `lfc_program::inspection` has the messages.
//!
//! One thread listens, and each viewer gets another. A viewer leaves its wishes in a partition's
//! [`Probe`] and knocks. The driver hands them to its [`PortWatch`], and only from then on spends
//! any time on them.

mod backlog;
mod cpu;
mod listening;
mod probe;
mod reports;
mod tap;
mod tuning;
mod viewer;
mod viewers;
mod watch;

use std::sync::OnceLock;

pub(crate) use self::cpu::Charge;
pub(crate) use self::listening::listen;
pub(crate) use self::probe::Probe;
pub(crate) use self::tap::settled_at;
use self::viewers::Viewers;
pub(crate) use self::watch::PortWatch;

/// That of one process.
#[derive(Default)]
pub(crate) struct Inspection {
    /// The real one, which all of the run's processes are told.
    start_time: OnceLock<i64>,
    viewers: Viewers,
}

impl Inspection {
    pub(crate) fn note_start_time(&self, start: i64) {
        self.start_time.get_or_init(|| start);
    }

    pub(crate) fn start_time(&self) -> Option<i64> {
        self.start_time.get().copied()
    }

    /// Gives the taps their last values, and ends the threads.
    pub(crate) fn close(&self) {
        self.viewers.close();
    }
}
