//! Physical time: the calendar's when the process started, and steady from then on.

use std::sync::LazyLock;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

pub static CLOCK: LazyLock<Clock> = LazyLock::new(Clock::new);

pub struct Clock {
    origin: Instant,
    calendar_at_origin: i64,
    /// What synchronization adds.
    offset: AtomicI64,
    /// A correction never takes the clock back behind this.
    floor: AtomicI64,
    start: AtomicI64,
    /// The start as reactions see it, which in a replay is that of the recorded run.
    shown_start: AtomicI64,
}

fn nanos(duration: Duration) -> i64 {
    i64::try_from(duration.as_nanos()).unwrap_or(i64::MAX)
}

impl Clock {
    fn new() -> Self {
        // Of a few readings, the one that was interrupted least.
        let readings = (0..3).map(|_| {
            let (origin, calendar) = (Instant::now(), SystemTime::UNIX_EPOCH.elapsed());
            (origin.elapsed(), origin, nanos(calendar.unwrap_or_default()))
        });
        let (_, origin, calendar_at_origin) = readings.min().expect("there are three");
        let [offset, floor] = Default::default();
        let [start, shown_start] = [calendar_at_origin; 2].map(AtomicI64::new);
        Self { origin, calendar_at_origin, offset, floor, start, shown_start }
    }

    pub fn uncorrected(&self) -> i64 {
        self.calendar_at_origin + nanos(self.origin.elapsed())
    }

    /// Since 1970.
    pub fn now(&self) -> i64 {
        (self.uncorrected() + self.offset.load(Relaxed)).max(self.floor.load(Relaxed))
    }

    /// Since the start of the run.
    pub fn elapsed(&self) -> i64 {
        self.now() - self.start()
    }

    /// How long it is until this time of the run.
    pub fn until(&self, time: i64) -> Duration {
        Duration::from_nanos(time.saturating_sub(self.elapsed()).try_into().unwrap_or(0))
    }

    fn start(&self) -> i64 {
        self.start.load(Relaxed)
    }

    pub fn shown_start(&self) -> i64 {
        self.shown_start.load(Relaxed)
    }

    pub fn set_start(&self, start: i64, shown: i64) {
        self.start.store(start, Relaxed);
        self.shown_start.store(shown, Relaxed);
    }

    /// Before the run, when the clock may still jump back.
    pub fn set_offset(&self, offset: i64) {
        self.offset.store(offset, Relaxed);
    }

    /// During the run.
    pub fn correct(&self, offset: i64) {
        self.floor.store(self.now(), Relaxed);
        self.set_offset(offset);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_correction_never_turns_time_back() {
        let clock = Clock::new();
        let before = clock.now();
        clock.correct(-3_600_000_000_000);
        assert!(clock.now() >= before);
        clock.correct(3_600_000_000_000);
        assert!(clock.now() >= before + 3_600_000_000_000);
    }
}
