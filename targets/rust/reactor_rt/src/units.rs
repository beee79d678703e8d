//! Lingua Franca's units of time.

use std::time::Duration;

/// The nanoseconds in each unit, by every name that it has.
#[allow(non_upper_case_globals, missing_docs)]
pub mod nanos_in {
    pub const ns: u64 = 1;
    pub const us: u64 = 1000 * ns;
    pub const ms: u64 = 1000 * us;
    pub const s: u64 = 1000 * ms;
    pub const min: u64 = 60 * s;
    pub const h: u64 = 60 * min;
    pub const d: u64 = 24 * h;
    pub const week: u64 = 7 * d;

    pub use {d as day, d as days, h as hour, h as hours, week as weeks};
    pub use {min as mins, min as minute, min as minutes};
    pub use {ms as msec, ms as msecs, ns as nsec, ns as nsecs, us as usec, us as usecs};
    pub use {s as sec, s as secs, s as second, s as seconds};
}

/// A unit of time. `TimeUnit::try_from("ms")` reads its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
#[repr(u64)]
pub enum TimeUnit {
    NANO = nanos_in::ns,
    MICRO = nanos_in::us,
    MILLI = nanos_in::ms,
    SEC = nanos_in::s,
    MIN = nanos_in::min,
    HOUR = nanos_in::h,
    DAY = nanos_in::d,
}

impl TimeUnit {
    /// This many of the unit.
    pub fn to_duration(&self, magnitude: u64) -> Duration {
        Duration::from_nanos(magnitude.saturating_mul(*self as u64))
    }
}

impl TryFrom<&str> for TimeUnit {
    type Error = ();

    fn try_from(name: &str) -> Result<Self, ()> {
        Ok(match name {
            "ns" | "nsec" | "nsecs" => Self::NANO,
            "us" | "usec" | "usecs" => Self::MICRO,
            "ms" | "msec" | "msecs" => Self::MILLI,
            "s" | "sec" | "secs" | "second" | "seconds" => Self::SEC,
            "min" | "mins" | "minute" | "minutes" => Self::MIN,
            "h" | "hour" | "hours" => Self::HOUR,
            "d" | "day" | "days" => Self::DAY,
            _ => return Err(()),
        })
    }
}

/// Reads a time such as `20 ms`, `3sec` or `0`.
pub fn try_parse_duration(text: &str) -> Result<Duration, String> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    let unit = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let amount = text[..text.len() - unit.len()].parse().ok();
    let time = amount.zip(TimeUnit::try_from(unit.trim()).ok());
    time.map(|(amount, unit)| unit.to_duration(amount))
        .ok_or_else(|| format!("`{text}` is not a time such as `20 ms`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_a_whole_number_and_a_unit() {
        assert_eq!(try_parse_duration("0"), Ok(Duration::ZERO));
        assert_eq!(try_parse_duration("20ms"), Ok(Duration::from_millis(20)));
        assert_eq!(try_parse_duration("2 days"), Ok(Duration::from_secs(2 * 86_400)));
        for text in ["", "5", "ms", "-1 s", "1.5 s", "3 fortnights", "99999999999999999999 ns"] {
            assert!(try_parse_duration(text).is_err(), "{text}");
        }
    }
}
