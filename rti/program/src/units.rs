//! Lingua Franca's units of time, in programs and on command lines.

/// The nanoseconds that `forever` stands for.
pub const FOREVER: i64 = i64::MAX;
/// The nanoseconds that `never` stands for.
pub const NEVER: i64 = i64::MIN;

const SECOND: i64 = 1_000_000_000;

/// Each unit's nanoseconds and spellings, the usual one first.
pub const UNITS: [(i64, &[&str]); 8] = [
    (1, &["ns", "nsec", "nsecs"]),
    (1_000, &["us", "usec", "usecs"]),
    (1_000_000, &["ms", "msec", "msecs"]),
    (SECOND, &["s", "sec", "secs", "second", "seconds"]),
    (60 * SECOND, &["min", "m", "mins", "minute", "minutes"]),
    (3_600 * SECOND, &["h", "hour", "hours"]),
    (86_400 * SECOND, &["d", "day", "days"]),
    (604_800 * SECOND, &["week", "wk", "weeks"]),
];

/// The nanoseconds in one `unit`.
pub fn nanoseconds(unit: &str) -> Option<i64> {
    UNITS.iter().find(|(_, names)| names.contains(&unit)).map(|&(nanos, _)| nanos)
}

/// Why digits and a unit make no time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unfit {
    /// They are not a decimal number.
    Malformed,
    /// It has a fraction of a nanosecond.
    TooFine,
    /// It is over 292 years.
    TooLong,
}

/// The nanoseconds in an amount such as `5`, `-0.25` or `1e-3` of a unit with `size` of them. It
/// computes in decimal, so that `0.1 s` is exact.
pub fn times(amount: &str, size: i64) -> Result<i64, Unfit> {
    let (digits, exponent) = amount.split_once(['e', 'E']).unwrap_or((amount, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let exponent: i16 = exponent.parse().map_err(|_| Unfit::Malformed)?;
    if digits.parse::<f64>().is_err() || digits.contains(char::is_alphabetic) {
        return Err(Unfit::Malformed);
    }
    let fraction = fraction.trim_end_matches('0');
    let shift = i64::from(exponent) - fraction.len() as i64;
    let overflow = if fraction.len() > 18 { Unfit::TooFine } else { Unfit::TooLong };
    let scaled: i128 = format!("{whole}{fraction}0").parse().map_err(|_| overflow)?;
    let scaled = (scaled / 10).checked_mul(size.into()).ok_or(overflow)?;
    let power = u32::try_from(shift.abs()).ok().and_then(|shift| 10i128.checked_pow(shift));
    let nanos = match power {
        _ if scaled == 0 => Some(0),
        _ if shift >= 0 => power.and_then(|power| scaled.checked_mul(power)),
        Some(power) if scaled % power == 0 => Some(scaled / power),
        _ => return Err(Unfit::TooFine),
    };
    nanos.and_then(|nanos| nanos.try_into().ok()).ok_or(Unfit::TooLong)
}

/// A time in the largest unit that divides it, as a program would spell it.
pub fn format(nanos: i64) -> String {
    match nanos {
        0 => "0".into(),
        FOREVER => "forever".into(),
        NEVER => "never".into(),
        _ => {
            let unit = UNITS.iter().rfind(|(size, _)| nanos % size == 0);
            let (size, names) = unit.expect("a nanosecond divides every time");
            format!("{} {}", nanos / size, names[0])
        }
    }
}

/// A measured time, to three digits.
pub fn rounded(nanos: i64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "us")];
    let fits = units.into_iter().find(|(size, _)| nanos.unsigned_abs() as f64 >= *size);
    let Some((size, unit)) = fits else { return format!("{nanos} ns") };
    let value = nanos as f64 / size;
    let decimals = usize::from(value.abs() < 100.0) + usize::from(value.abs() < 10.0);
    format!("{value:.decimals$} {unit}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimal_times_are_exact() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let nanos = rng.i64(..) >> rng.u32(..63);
            let (sign, size) = (if nanos < 0 { "-" } else { "" }, nanos.unsigned_abs());
            let seconds = format!("{sign}{}.{:09}", size / 1_000_000_000, size % 1_000_000_000);
            assert_eq!(times(&seconds, SECOND), Ok(nanos), "{seconds}");
            assert_eq!(times(&format!("{nanos}e-6"), 1_000_000), Ok(nanos));
        }
        assert_eq!(times(".5", 60 * SECOND), Ok(30 * SECOND));
        assert_eq!(times("-.0", SECOND), Ok(0));
        assert_eq!(times("0.5", 1), Err(Unfit::TooFine));
        assert_eq!(times("1e-99", SECOND), Err(Unfit::TooFine));
        assert_eq!(times("1e99", SECOND), Err(Unfit::TooLong));
        ["", "-", ".", "1,5", "1.2.3", "inf", "1e", "1.-5"].into_iter().for_each(|amount| {
            assert_eq!(times(amount, SECOND), Err(Unfit::Malformed), "{amount}");
        });
    }
}
