//! Where no RTI does so, watches for federates and enclaves that fall behind, and says why.

use std::time::Duration;

use lfc_program::{LagNotes, LogLevel};
use lfc_protocol::LAG;

use crate::process::{Coordination, Process};

const PERIOD: Duration = Duration::from_nanos(LAG.unsigned_abs());

/// Call it when every federate has started.
pub(crate) fn watch(process: &'static Process) {
    let (plan, settings) = (process.plan, &process.plan.options.settings);
    let can_lag = plan.program.partitions.len() > 1 && !settings.fast;
    if !can_lag || process.coordination != Coordination::Local || settings.logging < LogLevel::Warn
    {
        return;
    }
    // One that is stuck in its own code with its scheduler locked does not answer.
    let statuses = || {
        let running = process.federates().iter().filter(|federate| !federate.has_failed());
        running.flat_map(|federate| federate.partitions()).map(|it| {
            (it.id.index(), it.try_lock_for(PERIOD).map(|state| state.scheduler.status()))
        })
    };
    process.federates()[0].spawn("lf-lags", move || {
        let mut notes = LagNotes::default();
        while process.wait(Some(PERIOD)).is_none() {
            let mut behind = statuses().filter(|it| it.1.is_some_and(|it| it.is_behind(LAG)));
            if behind.any(|(id, _)| !notes.has_explained(id)) {
                let new = notes.explain(plan, &statuses().collect());
                new.iter().for_each(|note| process.embedder.show("note", note));
            }
        }
    });
}
