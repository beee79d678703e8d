//! When watchdogs expire. The driver runs their handlers, outside any tag.

use lfc_program::{Kind, WatchdogId};

use crate::events::Event;
use crate::{Host, Payload, Scheduler};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Watch {
    Off,
    Until(i64),
    /// Its handler is running.
    Expired,
}

impl<H: Host> Scheduler<'_, H> {
    /// A start replaces the one before. In a replay it does nothing, as expiries are recorded.
    pub fn start_watchdog(&mut self, id: WatchdogId, extra_timeout: i64) {
        if self.is_replay || self.plan.options.settings.ignores_deadlines {
            return;
        }
        let timeout = self.time(self.plan.program.watchdogs[id].timeout);
        let expiry = self.tag.time.saturating_add(timeout).saturating_add(extra_timeout);
        self.watches[id.index()] = Watch::Until(expiry);
    }

    /// It need not have been started.
    pub fn stop_watchdog(&mut self, id: WatchdogId) {
        self.watches[id.index()] = Watch::Off;
    }

    /// The physical time at which it expires, if it is running.
    pub fn watchdog_expiry(&self, id: WatchdogId) -> Option<i64> {
        match self.watches[id.index()] {
            Watch::Until(time) if !self.has_ended() => Some(time),
            _ => None,
        }
    }

    /// Whether the handler must run now. If so, call [`Self::end_expiry`] after it.
    pub fn begin_expiry(&mut self, id: WatchdogId) -> bool {
        let is_due = self.watchdog_expiry(id).is_some_and(|time| self.host.now() >= time);
        if is_due {
            self.watches[id.index()] = Watch::Expired;
        }
        is_due
    }

    /// Triggers the reactions to the watchdog.
    pub fn end_expiry(&mut self, id: WatchdogId) {
        if self.watches[id.index()] == Watch::Expired {
            self.stop_watchdog(id);
        }
        if self.modes.is_active(self.plan.program.watchdogs[id].mode) {
            let event = Event::new(self.physical_tag(0), Payload::None);
            self.events.add(self.plan.wiring.source(Kind::Watchdog(id)), event);
        }
    }
}
