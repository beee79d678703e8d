//! Physical time: the calendar's when the run was created, and steady from then on. A run may
//! hold it at the start, and scale it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::time::{Duration, Instant, SystemTime};

use lfc_abi::raw;
use lfc_program::Options;
use lfc_protocol::Tag;

/// Stands for the instant of a begin that is still to come.
const UNKNOWN: i64 = i64::MAX;

/// One moment, by the steady clock and by the calendar.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    instant: Instant,
    calendar: i64,
}

/// One federate's.
pub(crate) struct Clock {
    origin: Origin,
    /// What synchronization adds.
    offset: AtomicI64,
    /// A correction never takes the clock back behind this.
    floor: AtomicI64,
    start: AtomicI64,
    /// The real instant at which the run's time is 0, and the least that this time can be. They differ
    /// from the start and from no limit only with `start: ready`, or with `--resume`.
    begin: AtomicI64,
    least: AtomicI64,
    /// The bits of an `f64`.
    speed: AtomicU64,
    /// The start as reactions see it, which in a replay is that of the recorded run.
    shown_start: AtomicI64,
}

fn nanos(duration: Duration) -> i64 {
    i64::try_from(duration.as_nanos()).unwrap_or(i64::MAX)
}

/// Since 1970.
pub(crate) fn calendar() -> i64 {
    nanos(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

impl Origin {
    pub(crate) fn now() -> Self {
        // Of a few readings, the one that was interrupted least.
        let readings = (0..3).map(|_| {
            let (instant, calendar) = (Instant::now(), calendar());
            (instant.elapsed(), instant, calendar)
        });
        let (_, instant, calendar) = readings.min().expect("there are three");
        Self { instant, calendar }
    }
}

impl Clock {
    pub(crate) fn new(origin: Origin) -> Self {
        let [offset, floor] = Default::default();
        let [start, begin, shown_start] = [origin.calendar; 3].map(AtomicI64::new);
        let (least, speed) = (i64::MIN.into(), 1f64.to_bits().into());
        Self { origin, offset, floor, start, begin, least, speed, shown_start }
    }

    pub(crate) fn uncorrected(&self) -> i64 {
        self.origin.calendar + nanos(self.origin.instant.elapsed())
    }

    /// A tag as reactions see it, counted from 1970.
    #[inline]
    pub(crate) fn absolute(&self, tag: Tag) -> raw::Tag {
        raw::Tag { time: tag.time.saturating_add(self.shown_start()), microstep: tag.microstep }
    }

    /// Real time, since 1970.
    pub(crate) fn now(&self) -> i64 {
        (self.uncorrected() + self.offset.load(Relaxed)).max(self.floor.load(Relaxed))
    }

    /// The run's physical time, since its start.
    pub(crate) fn elapsed(&self) -> i64 {
        let real =
            self.now().saturating_sub(self.begin.load(Relaxed)).max(self.least.load(Relaxed));
        match self.speed() {
            1.0 => real,
            speed => (real as f64 * speed) as i64,
        }
    }

    /// The same since 1970, as reactions read it.
    pub(crate) fn physical(&self) -> i64 {
        self.start.load(Relaxed).saturating_add(self.elapsed())
    }

    /// How long it really is until this time of the run, at the least.
    pub(crate) fn until(&self, time: i64) -> Duration {
        let left = time.saturating_sub(self.elapsed()).max(0);
        Duration::from_nanos((left as f64 / self.speed()).ceil() as u64)
    }

    /// In real time.
    pub(crate) fn since_start(&self) -> Duration {
        Duration::from_nanos((self.now() - self.start.load(Relaxed)).max(0).unsigned_abs())
    }

    pub(crate) fn speed(&self) -> f64 {
        f64::from_bits(self.speed.load(Relaxed))
    }

    pub(crate) fn shown_start(&self) -> i64 {
        self.shown_start.load(Relaxed)
    }

    pub(crate) fn set_start(&self, start: i64, shown: i64, options: &Options) {
        let is_held = options.settings.starts_ready;
        self.start.store(start, Relaxed);
        self.shown_start.store(shown, Relaxed);
        self.least.store(if is_held { 0 } else { i64::MIN }, Relaxed);
        self.begin.store(if is_held { UNKNOWN } else { start }, Relaxed);
        self.speed.store(options.speed().to_bits(), Relaxed);
    }

    /// Stops it at the start, for good.
    pub(crate) fn hold(&self) {
        self.begin.store(UNKNOWN, Relaxed);
        self.hold_at(0);
    }

    /// Has a clock that is held stand at this time of the run, and later go on from there.
    pub(crate) fn hold_at(&self, elapsed: i64) {
        let real = match self.speed() {
            1.0 => elapsed,
            speed => (elapsed as f64 / speed).ceil() as i64,
        };
        self.least.store(real, Relaxed);
    }

    /// Lets a clock that is held run from this instant on. Returns the instant of its time 0.
    pub(crate) fn begin(&self, instant: i64) -> i64 {
        let zero = instant.saturating_sub(self.least.load(Relaxed).max(0));
        self.begin.store(zero, Relaxed);
        zero
    }

    pub(crate) fn is_held(&self) -> bool {
        self.begin.load(Relaxed) == UNKNOWN
    }

    /// Before the run, when the clock may still jump back.
    pub(crate) fn set_offset(&self, offset: i64) {
        self.offset.store(offset, Relaxed);
    }

    /// During the run.
    pub(crate) fn correct(&self, offset: i64) {
        self.floor.store(self.now(), Relaxed);
        self.set_offset(offset);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_held_clock_stands_at_the_start_and_then_runs_at_its_speed() {
        let program = lfc_program::Program::default();
        let mut options = Options::parse(&program, ["", "--speed", "10"].map(Into::into)).unwrap();
        options.settings.starts_ready = true;
        let clock = Clock::new(Origin::now());
        clock.set_start(5, 5, &options);
        assert_eq!((clock.is_held(), clock.physical()), (true, 5));
        assert_eq!(clock.until(1000), Duration::from_nanos(100));
        const HOUR: i64 = 3_600_000_000_000;
        clock.begin(clock.now() - HOUR);
        assert_eq!((clock.is_held(), clock.elapsed() / HOUR), (false, 10));
    }

    #[test]
    fn a_resumed_clock_stands_at_its_checkpoint_and_goes_on_from_there() {
        const HOUR: i64 = 3_600_000_000_000;
        let program = lfc_program::Program::default();
        let mut options = Options::parse(&program, ["", "--speed", "2"].map(Into::into)).unwrap();
        options.settings.starts_ready = true;
        let clock = Clock::new(Origin::now());
        clock.set_start(5, 5, &options);
        clock.hold_at(6 * HOUR);
        assert_eq!((clock.is_held(), clock.physical()), (true, 6 * HOUR + 5));
        clock.begin(clock.now() - HOUR);
        assert_eq!((clock.is_held(), clock.elapsed() / HOUR), (false, 8));
    }

    #[test]
    fn a_correction_never_turns_time_back() {
        let clock = Clock::new(Origin::now());
        let before = clock.now();
        clock.correct(-3_600_000_000_000);
        assert!(clock.now() >= before);
        clock.correct(3_600_000_000_000);
        assert!(clock.now() >= before + 3_600_000_000_000);
    }
}
