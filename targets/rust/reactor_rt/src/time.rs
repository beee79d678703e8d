//! Tags, offsets, and the macros that spell them.

use std::fmt;
use std::ops::Add;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use lfc_abi::raw;

/// Lingua Franca's `forever`. Longer durations mean the same to the scheduler.
pub const FOREVER: Duration = Duration::from_nanos(i64::MAX as u64);

/// A point on the logical timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EventTag {
    /// The logical time since the start.
    pub offset_from_t0: Duration,
    /// Orders the tags of one time.
    pub microstep: MicroStep,
}

/// The second part of a tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MicroStep(u32);

/// An extra delay.
#[derive(Clone, Copy, Debug, Eq)]
pub enum Offset {
    /// This much later; [`after!`](crate::after) spells it.
    After(Duration),
    /// None at all, which for a logical action with no delay of its own is a microstep.
    Asap,
}

impl EventTag {
    /// The tag of `startup`.
    pub const ORIGIN: Self = Self::offset(Duration::ZERO, 0);

    /// The tag at this time since the start; [`tag!`](crate::tag) spells it.
    pub const fn offset(offset_from_t0: Duration, microstep: u32) -> Self {
        Self { offset_from_t0, microstep: MicroStep(microstep) }
    }

    /// Its time, if the program started at `t0`.
    pub fn to_logical_time(&self, t0: Instant) -> Instant {
        t0 + self.offset_from_t0
    }

    /// Its time since the start.
    pub fn duration_since_start(&self) -> Duration {
        self.offset_from_t0
    }

    /// Its microstep.
    pub fn microstep(&self) -> MicroStep {
        self.microstep
    }

    pub(crate) fn from_raw(tag: raw::Tag) -> Self {
        Self::offset(since_start(tag.time), tag.microstep)
    }
}

impl fmt::Display for EventTag {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let time = self.offset_from_t0;
        write!(f, "(T0 + {} ns = {} ms, {})", time.as_nanos(), time.as_millis(), self.microstep)
    }
}

impl MicroStep {
    /// The first of each time.
    pub const ZERO: Self = Self(0);

    /// The microstep with this number.
    pub const fn new(number: u32) -> Self {
        Self(number)
    }
}

impl From<MicroStep> for u32 {
    fn from(microstep: MicroStep) -> Self {
        microstep.0
    }
}

impl Add<u32> for MicroStep {
    type Output = Self;

    fn add(self, steps: u32) -> Self {
        Self(self.0 + steps)
    }
}

impl fmt::Display for MicroStep {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Offset {
    /// The same as [`Offset::Asap`].
    pub const ZERO: Self = Self::Asap;

    /// How long it is.
    pub fn to_duration(&self) -> Duration {
        match *self {
            Self::After(duration) => duration,
            Self::Asap => Duration::ZERO,
        }
    }

    #[inline]
    pub(crate) fn nanos(self) -> i64 {
        nanos(self.to_duration())
    }
}

impl PartialEq for Offset {
    fn eq(&self, other: &Self) -> bool {
        self.to_duration() == other.to_duration()
    }
}

impl std::hash::Hash for Offset {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.to_duration().hash(state);
    }
}

#[inline]
pub(crate) fn nanos(duration: Duration) -> i64 {
    duration.min(FOREVER).as_nanos() as i64
}

/// Zero for a negative time.
pub(crate) fn duration(nanos: i64) -> Duration {
    Duration::from_nanos(nanos.max(0) as u64)
}

pub(crate) fn since_start(instant: i64) -> Duration {
    duration(instant.saturating_sub(raw::lfrt_start_time(crate::module::federate())))
}

static START: Mutex<Option<Instant>> = Mutex::new(None);

/// The runtime's start time on the standard library's clock. It never moves, not even when a clock
/// that `start: ready` holds begins to run, so that instants differ by exactly the run's time.
pub(crate) fn start_instant() -> Instant {
    *START.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_with(|| {
        let federate = crate::module::federate();
        let elapsed = (raw::lfrt_run_time(federate) as f64 / raw::lfrt_speed(federate)) as i64;
        Instant::now() - duration(elapsed) + duration(-elapsed)
    })
}

/// A library may serve several runs in turn.
pub(crate) fn forget_start() {
    *START.lock().unwrap_or_else(PoisonError::into_inner) = None;
}

/// A [`Duration`] in Lingua Franca's units: `delay!(20 ms)`, `delay!((2 * n) sec)`.
#[macro_export]
macro_rules! delay {
    (0) => {
        $crate::Duration::ZERO
    };
    ($amount:tt $unit:ident) => {{
        #[allow(unused_parens)]
        let __amount: ::std::primitive::u64 = $amount;
        $crate::Duration::from_nanos(__amount.saturating_mul($crate::glue::nanos_in::$unit))
    }};
}

/// An [`Offset`]: `after!(20 ms)`.
#[macro_export]
macro_rules! after {
    ($($time:tt)+) => {
        $crate::Offset::After($crate::delay!($($time)+))
    };
}

/// An [`EventTag`]: `tag!(T0)`, `tag!(T0 + 20 ms)`, or either with a microstep after a comma.
#[macro_export]
macro_rules! tag {
    (T0 $(+ $amount:tt $unit:ident)?) => {
        $crate::tag!(T0 $(+ $amount $unit)?, 0)
    };
    (T0, $microstep:expr) => {
        $crate::tag!(T0 + 0 ns, $microstep)
    };
    (T0 + $amount:tt $unit:ident, $microstep:expr) => {
        $crate::EventTag::offset($crate::delay!($amount $unit), $microstep)
    };
}

/// Panics at any other tag: `assert_tag_is!(ctx, T0 + 20 ms)`, `assert_tag_is!(ctx, (T0, 1))`.
#[macro_export]
macro_rules! assert_tag_is {
    ($ctx:expr, ($($tag:tt)+)) => {{
        let (__actual, __expected) = ($ctx.get_tag(), $crate::tag!($($tag)+));
        ::std::assert!(__actual == __expected, "the tag is {}, not {}", __actual, __expected)
    }};
    ($ctx:expr, $($tag:tt)+) => {
        $crate::assert_tag_is!($ctx, ($($tag)+))
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn macros_spell_times() {
        const PERIOD: Duration = delay!(3 usecs);
        let count = 4;
        assert_eq!(PERIOD, Duration::from_micros(3));
        assert_eq!(delay!((2 * count) weeks), Duration::from_secs(8 * 7 * 24 * 3600));
        assert_eq!(after!(0), Offset::Asap);
        assert_eq!(tag!(T0), EventTag::ORIGIN);
        assert!(tag!(T0, 9) < tag!(T0 + 1 ns) && tag!(T0 + 1 ns) < tag!(T0 + 1 ns, 1));
        assert_eq!(tag!(T0 + 2 ms, 1).to_string(), "(T0 + 2000000 ns = 2 ms, 1)");
    }

    #[test]
    fn long_durations_are_forever() {
        assert_eq!(nanos(Duration::MAX), i64::MAX);
        assert_eq!(nanos(delay!(1_000_000 weeks)), i64::MAX);
    }
}
