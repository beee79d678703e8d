//! Where no launcher does so, shows a terminal how far the run has come.

use lfc_transport::progress::{PERIOD, ProgressLine};

use crate::process::{Coordination, Process};

/// Call it when every federate has started.
pub(crate) fn show(process: &'static Process) {
    let is_wanted = process.coordination != Coordination::Rti
        && process.embedder.exits()
        && process.plan.options.shows_progress();
    let end = process.plan.options.timeout().time;
    let Some(mut line) = is_wanted.then(|| ProgressLine::new(end)).flatten() else { return };
    process.federates()[0].spawn("lf-progress", move || {
        while process.wait(Some(PERIOD)).is_none() {
            line.update(|| process.partitions().map(|it| it.current.get().time).collect());
        }
    });
}
