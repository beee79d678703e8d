//! What a federate tells the RTI of its own accord: how far it has come, and that it is behind or
//! stalled.

use std::time::{Duration, Instant};

use lfc_protocol::{Activity, LAG, STALL, Status, Tag, ToRti};

use crate::clock::Clock;

/// How old the RTI's knowledge of a federate's progress may be.
const PERIOD: Duration = Duration::from_millis(100);

pub(crate) struct ProgressReporter {
    /// `None` while nothing happens, so that an idle federate is silent.
    pub due: Option<Instant>,
    /// When to look whether it is behind. `None` while it cannot be.
    pub lag_due: Option<Instant>,
    /// It says so again, in case the RTI's question found it catching up, but ever less often.
    lag_pause: Duration,
    quiet_until: Instant,
    is_fast: bool,
    clock: &'static Clock,
    completed: Option<Tag>,
    activity: Activity,
    /// When either last changed, until a stall has been reported.
    moved_at: Option<Instant>,
}

impl ProgressReporter {
    pub(crate) fn new(is_fast: bool, clock: &'static Clock) -> Self {
        Self {
            due: None,
            lag_due: None,
            lag_pause: 4 * PERIOD,
            quiet_until: Instant::now(),
            is_fast,
            clock,
            completed: None,
            activity: Activity::Rests,
            moved_at: Some(Instant::now()),
        }
    }

    #[inline]
    pub(crate) fn note_activity(&mut self, now: Instant) {
        self.due = Some(self.due.map_or(now + PERIOD, |due| due.min(now + PERIOD)));
        if !self.is_fast {
            self.lag_due = Some(self.lag_due.map_or(now + PERIOD, |due| due.min(now + PERIOD)));
        }
    }

    /// Call it when [`Self::lag_due`].
    pub(crate) fn has_lag_to_tell(&mut self, now: Instant, status: Status) -> bool {
        let is_told = status.is_behind(LAG) && now >= self.quiet_until;
        if is_told {
            self.lag_pause = self.lag_pause.saturating_mul(2);
            self.quiet_until = now + self.lag_pause;
        }
        let early = |lag: i64| Duration::from_nanos(LAG.saturating_sub(lag).max(0).unsigned_abs());
        let due = status.lag.and_then(|lag| now.checked_add(early(lag).max(PERIOD)));
        self.lag_due = due.map(|due| due.max(self.quiet_until));
        is_told
    }

    /// Call it when it is due.
    pub(crate) fn news(
        &mut self,
        now: Instant,
        completed: Option<Tag>,
        activity: Activity,
    ) -> Option<ToRti> {
        self.due = None;
        let has_completed = std::mem::replace(&mut self.completed, completed) != completed;
        if (std::mem::replace(&mut self.activity, activity) != activity) | has_completed {
            (self.moved_at, self.due) = (Some(now), Some(now + PERIOD));
            return completed.filter(|_| has_completed).map(ToRti::Completed);
        }
        // In real time, to wait for a tag that is not yet due is no stall.
        let early = match activity {
            Activity::AwaitsTime(_) | Activity::Rests => return None,
            Activity::AwaitsInput { tag, .. } | Activity::AwaitsRoom { tag, .. }
                if !self.is_fast =>
            {
                let stall = (STALL.as_nanos() as f64 * self.clock.speed()) as i64;
                self.clock.until(tag.time.saturating_add(stall))
            }
            _ => Duration::ZERO,
        };
        self.due = Some((self.moved_at? + STALL).max(now + early)).filter(|&due| due > now);
        self.moved_at.take_if(|_| self.due.is_none()).map(|_| ToRti::Stalled)
    }
}
