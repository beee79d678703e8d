//! Compares the units of `@unit`, by the tables of fend.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU32, Ordering};

const LONGEST: usize = 40;
/// Far more steps than any real unit takes.
const MOST_STEPS: u32 = 20_000;
/// What engineers write, and what the tables have for it. They take `Nm` for a nautical mile.
const SPELLINGS: [(&str, &str); 7] = [
    ("·", "*"),
    ("²", "^2"),
    ("³", "^3"),
    ("degC", "°C"),
    ("degF", "°F"),
    ("Ω", "ohm"),
    ("Nm", "N m"),
];

/// How a value in one unit becomes the same quantity in another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Conversion {
    /// They are two spellings of one unit.
    None,
    /// Multiply, and then add.
    Linear { factor: f64, offset: f64 },
    /// They measure different things, or one is not in the tables.
    Unknown,
}

/// Keeps out all of fend's language but units, and all that would break a table's header.
pub(crate) fn check(unit: &str) -> Result<(), &'static str> {
    let is_allowed = |it: char| it.is_alphanumeric() || " */^()-._%°·$€£¥‰".contains(it);
    match unit.chars().count() {
        0 => Err("it is empty"),
        1..=LONGEST if unit.chars().all(is_allowed) => Ok(()),
        1..=LONGEST => Err("it has a sign that no unit has"),
        _ => Err("it has over 40 characters"),
    }
}

pub(crate) fn conversion(from: &str, to: &str) -> Conversion {
    if from == to {
        return Conversion::None;
    }
    // The tables take a radian for 1, and so `rad/s` for `Hz`.
    if has_angle(from) != has_angle(to) {
        return Conversion::Unknown;
    }
    // Between two currencies, the result depends on the made-up rates.
    let [one, other] = [1, 2].map(|seed| {
        let offset = convert(0, from, to, seed)?;
        Some((rounded(convert(1, from, to, seed)? - offset), rounded(offset)))
    });
    match one.filter(|_| one == other) {
        // The tables forgive a wrong case, and so take `mw` for `MW`.
        Some((1.0, 0.0)) if from.eq_ignore_ascii_case(to) => Conversion::Unknown,
        Some((1.0, 0.0)) => Conversion::None,
        Some((factor, offset)) if factor > 0.0 => Conversion::Linear { factor, offset },
        _ => Conversion::Unknown,
    }
}

fn has_angle(unit: &str) -> bool {
    let angles = ["rad", "radian", "radians", "deg", "degree", "degrees", "°", "rpm", "sr"];
    unit.split(|it: char| !it.is_alphabetic() && it != '°').any(|word| angles.contains(&word))
}

fn rounded(number: f64) -> f64 {
    format!("{number:.9e}").parse().unwrap_or(number)
}

fn convert(amount: u8, from: &str, to: &str, seed: u8) -> Option<f64> {
    let mut context = fend_core::Context::new();
    context.use_coulomb_and_farad();
    context.set_exchange_rate_handler_v2(Rates(seed));
    let spell = |unit: &str| SPELLINGS.iter().fold(unit.to_owned(), |it, (a, b)| it.replace(a, b));
    let (from, to) = (spell(from), spell(to));
    let question = format!("({amount} ({from})) to ({to}) to 15 sf");
    let answer =
        fend_core::evaluate_with_interrupt(&question, &mut context, &Steps::default()).ok()?;
    answer
        .get_main_result()
        .trim_start_matches("approx. ")
        .split([' ', '%', '°'])
        .next()?
        .parse()
        .ok()
}

struct Rates(u8);

impl fend_core::ExchangeRateFnV2 for Rates {
    fn relative_to_base_currency(
        &self,
        currency: &str,
        _: &fend_core::ExchangeRateFnV2Options,
    ) -> Result<f64, Box<dyn std::error::Error + Send + Sync>> {
        let mut hasher = DefaultHasher::new();
        (self.0, currency).hash(&mut hasher);
        Ok((1 + hasher.finish() % 1_000_000) as f64)
    }
}

#[derive(Default)]
struct Steps(AtomicU32);

impl fend_core::Interrupt for Steps {
    fn should_interrupt(&self) -> bool {
        self.0.fetch_add(1, Ordering::Relaxed) > MOST_STEPS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_agree_only_if_a_value_means_the_same_in_both() {
        let times = |factor| Conversion::Linear { factor, offset: 0.0 };
        let all = [
            ("J/s", "W", Conversion::None),
            ("N·m", "N*m", Conversion::None),
            ("m/s²", "m/s^2", Conversion::None),
            ("degC", "°C", Conversion::None),
            ("ticks", "ticks", Conversion::None),
            ("1/s", "Hz", Conversion::None),
            ("kW", "W", times(1000.0)),
            ("mW", "MW", times(1e-9)),
            ("kWh", "MJ", times(3.6)),
            ("km/h", "m/s", times(0.2777777778)),
            ("deg", "rad", times(0.01745329252)),
            ("%", "1", times(0.01)),
            ("kW/K", "W/K", times(1000.0)),
            ("EUR/kWh", "EUR/MWh", times(1000.0)),
            ("°C", "K", Conversion::Linear { factor: 1.0, offset: 273.15 }),
            ("°C", "°F", Conversion::Linear { factor: 1.8, offset: 32.0 }),
            ("mw", "MW", Conversion::Unknown),
            ("EUR", "USD", Conversion::Unknown),
            ("rad/s", "Hz", Conversion::Unknown),
            ("kNm", "N·m", times(1000.0)),
            ("kW", "kWh", Conversion::Unknown),
            ("ticks", "s", Conversion::Unknown),
            ("9^9^9^9", "s", Conversion::Unknown),
        ];
        let wrong =
            all.iter().map(|&(from, to, expected)| (from, to, expected, conversion(from, to)));
        assert_eq!(Vec::from_iter(wrong.filter(|it| it.2 != it.3)), []);
    }
}
