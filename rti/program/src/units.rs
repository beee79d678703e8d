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
