//! How a diagram words types, times and counts.

use std::collections::BTreeSet;

use lfc_compiler::split::spelling;
use lfc_model::Type;
use lfc_program::{Connection, Time, Timer, units};

/// The type as both ends write it, or else in the portable spelling.
pub(crate) fn carried(from: Option<&Type>, to: Option<&Type>) -> Option<String> {
    let (Some(from), Some(to)) = (from, to) else { return spelling(from.or(to)?) };
    let portable = |ty: &Type| ty.portable.as_ref().map(ToString::to_string).or(spelling(ty));
    if spelling(from) == spelling(to) {
        return spelling(from);
    }
    let (from, to) = (portable(from)?, portable(to)?);
    Some(if from == to { from } else { format!("{from} → {to}") })
}

/// Its `after` and its `@keep`.
pub(crate) fn timing(connection: &Connection) -> Option<String> {
    let keep = connection.keep.map(|count| format!("keep {count}"));
    delay(connection).into_iter().chain(keep).reduce(|delay, keep| format!("{delay}, {keep}"))
}

fn delay(connection: &Connection) -> Option<String> {
    let times = connection.delays.iter().filter(|&&it| it != Time::Fixed(units::NEVER));
    let times: Vec<_> = times.copied().map(time).collect();
    (!times.is_empty()).then(|| format!("after {}", times.join(" + ")))
}

/// What follows a timer's name in its declaration.
pub(crate) fn schedule(timer: &Timer) -> String {
    match timer.period {
        Time::Fixed(0) => format!("({})", time(timer.offset)),
        period => format!("({}, {})", time(timer.offset), time(period)),
    }
}

/// One that a flag can set is shown with its default.
fn time(time: Time) -> String {
    match time {
        Time::Fixed(nanos) | Time::Parameter { default: nanos, .. } => units::format(nanos),
        Time::Computed { .. } => "{= … =}".into(),
    }
}

/// A number in which the members of a bank can differ: `3`, or `1–4`.
pub(crate) fn range(numbers: &BTreeSet<usize>) -> Option<String> {
    let (least, most) = numbers.first().zip(numbers.last())?;
    Some(if least == most { most.to_string() } else { format!("{least}–{most}") })
}
