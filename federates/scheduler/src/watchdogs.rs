//! When watchdogs expire. The driver runs their handlers, outside any tag.

use lfc_program::{Kind, WatchdogId};
use serde::{Deserialize, Serialize};

use crate::events::Event;
use crate::{Host, Payload, Scheduler};

/// How soon to look again at a watchdog that cannot expire for now.
const LOOK_AGAIN: i64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Watch {
    Off,
    Until(i64),
    /// Its handler is running.
    Expired,
}

impl<H: Host> Scheduler<'_, H> {
    /// A start replaces the one before. In a replay it does nothing, as expiries are recorded.
    pub fn start_watchdog(&mut self, id: WatchdogId, extra_timeout: i64) {
        if (self.is_replay && self.handover.is_none())
            || self.plan.options.settings.ignores_deadlines
        {
            return;
        }
        let timeout = self.time(self.plan.program.watchdogs[id].timeout);
        // To catch up is not to be late.
        let start =
            if self.is_catching_up() { self.host.now().max(self.tag.time) } else { self.tag.time };
        let expiry = start.saturating_add(timeout).saturating_add(extra_timeout);
        self.watches[id.index()] = Watch::Until(expiry);
        self.none_expires_before = self.none_expires_before.min(expiry);
    }

    /// Whether it is worth asking each watchdog. It looks at them only when one may be due.
    pub fn has_due_watchdog(&mut self) -> bool {
        let now = self.host.now();
        if now >= self.none_expires_before {
            let expiry = |it: &Watch| if let Watch::Until(time) = *it { time } else { i64::MAX };
            self.none_expires_before = self.watches.iter().map(expiry).min().unwrap_or(i64::MAX);
        }
        now >= self.none_expires_before
    }

    /// It need not have been started.
    pub fn stop_watchdog(&mut self, id: WatchdogId) {
        self.watches[id.index()] = Watch::Off;
    }

    /// The physical time at which it expires, if it is running.
    pub fn watchdog_expiry(&self, id: WatchdogId) -> Option<i64> {
        match self.watches[id.index()] {
            _ if self.has_ended() => None,
            Watch::Until(time)
                if !self.member.is_live()
                    || self.saving.is_under_way()
                    || self.handover.is_some() =>
            {
                Some(time.max(self.host.now().saturating_add(LOOK_AGAIN)))
            }
            Watch::Until(time) => Some(time),
            Watch::Off | Watch::Expired => None,
        }
    }

    /// Whether the handler must run now. If so, call [`Self::end_expiry`] after it.
    pub fn begin_expiry(&mut self, id: WatchdogId) -> bool {
        let is_due = self.watchdog_expiry(id).is_some_and(|time| self.host.now() >= time);
        if is_due {
            self.watches[id.index()] = Watch::Expired;
            self.note_horizon();
        }
        is_due
    }

    /// In a recovery, takes the place of that where the log has an expiry.
    pub fn repeat_expiry(&mut self, id: WatchdogId) {
        self.watches[id.index()] = Watch::Expired;
    }

    /// After a recovery, gives each that runs its whole time again.
    pub(crate) fn renew_watches(&mut self) {
        for (id, watchdog) in WatchdogId::all(&self.plan.program.watchdogs) {
            if let Watch::Until(time) = self.watches[id.index()] {
                let least = self.host.now().saturating_add(self.time(watchdog.timeout));
                self.watches[id.index()] = Watch::Until(time.max(least));
            }
        }
    }

    /// Triggers the reactions to the watchdog.
    pub fn end_expiry(&mut self, id: WatchdogId) {
        if self.watches[id.index()] == Watch::Expired {
            self.stop_watchdog(id);
        }
        if self.modes.is_active(self.plan.program.watchdogs[id].mode) {
            let source = self.plan.wiring.source(Kind::Watchdog(id));
            let tag = self.events.behind_all(source, self.physical_tag(0));
            let event = Event::new(self.logged_tag(source, tag), Payload::None);
            self.events.add(source, event);
        }
    }
}
