//! What a host needs in order to show a partition's values and connections while it runs.

use lfc_program::{ConnectionId, Route};

use crate::{Host, Scheduler};

impl<H: Host> Scheduler<'_, H> {
    /// Turns [`Host::note_arrival`] and [`Host::wants_look`] on or off, between any two steps.
    /// While they are on, the driver takes no plain steps.
    pub fn inspect(&mut self, is_inspected: bool) {
        self.is_inspected = is_inspected;
    }

    /// After a step: all work of the earlier stages is over, and no reaction of a later one has
    /// begun. `None` while a slot is present with no value yet.
    pub fn open_stage(&mut self) -> Option<u64> {
        let next = self.running().or(self.ready.first());
        let stage = next.map_or(u64::MAX, |node| self.tables.stages[node.index()].into());
        self.undecoded.is_none().then_some(stage.min(self.stage))
    }

    /// How many values wait on a connection that leads into this partition.
    pub fn waiting_on(&self, connection: ConnectionId) -> usize {
        match self.plan.wiring.route(connection) {
            Route::Shared | Route::Copied => 0,
            Route::Queued(source) | Route::Sent(_, source) => self.events.len(source),
        }
    }
}
