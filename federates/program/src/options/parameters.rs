//! The main reactor's parameters as flags, and the values that flags take.

use clap::{Arg, Command};

use super::Argument;
use crate::{Number, Parameter, Portable, units};

pub fn parameter_id(parameter: &Parameter) -> String {
    format!("parameter {}", parameter.name)
}

/// `--name`, and `--main-name`, which also serves where a built-in flag has the name.
pub fn parameter_flag(command: &Command, parameter: &Parameter) -> Arg {
    let name = parameter.name.as_str();
    let (dashed, prefixed) = (name.replace('_', "-"), format!("main-{}", name.replace('_', "-")));
    let is_free = |name: &str| {
        let mut taken = command.get_arguments().flat_map(|flag| {
            flag.get_long().into_iter().chain(flag.get_all_aliases().unwrap_or_default())
        });
        name != "help" && !name.starts_with('-') && !taken.any(|other| other == name)
    };
    let mut names = vec![name.to_owned(), dashed, prefixed];
    names.dedup();
    let mut names = names.into_iter().filter(|name| is_free(name));
    let is_time = parameter.ty == Some(Portable::Time);
    Arg::new(parameter_id(parameter))
        .long(names.next().unwrap_or_else(|| format!("main.{name}")))
        .aliases(names)
        .value_name(parameter.ty.as_ref().map_or("VALUE".into(), |ty| ty.to_string()))
        .num_args(1..=1 + usize::from(is_time))
        .allow_negative_numbers(true)
        .help(format!("[default: {}]", parameter.default))
        .help_heading("Parameters")
        .hide(parameter.fixed_because.is_some())
}

pub fn parse_argument(parameter: &Parameter, text: String) -> Result<Argument, String> {
    if let Some(reason) = &parameter.fixed_because {
        return Err(format!("this parameter cannot change after the build, because {reason}"));
    }
    let not_a = |ty: &Portable| format!("`{text}` is not a value of type `{ty}`");
    let (integer, real) = match &parameter.ty {
        Some(Portable::Time) => (parse_time(&text)?, 0.0),
        Some(ty @ Portable::Bool) => match text.to_lowercase().as_str() {
            "true" | "1" => (1, 1.0),
            "false" | "0" => (0, 0.0),
            _ => return Err(not_a(ty)),
        },
        Some(ty @ Portable::Number(number)) if number.is_float() => {
            (0, text.parse().map_err(|_| not_a(ty))?)
        }
        Some(ty @ Portable::Number(number)) => {
            let value = text.parse().ok().filter(|&value| holds(*number, value));
            // A `u64` keeps its bits.
            value.map(|value| (value as i64, value as f64)).ok_or_else(|| not_a(ty))?
        }
        _ => (text.parse().unwrap_or(0), text.parse().unwrap_or(0.0)),
    };
    Ok(Argument { integer, real, text })
}

fn holds(number: Number, value: i128) -> bool {
    let values = 1i128 << (8 * number.size());
    let least = if number.is_unsigned() { 0 } else { -values / 2 };
    (least..least + values).contains(&value)
}

/// `5 sec`, `5sec`, `0`, `forever` or `never`.
pub fn parse_time(text: &str) -> Result<i64, String> {
    let text = text.trim();
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(0));
    match (text, units::nanoseconds(unit.trim())) {
        ("0", _) => Ok(0),
        ("forever", _) => Ok(units::FOREVER),
        ("never", _) => Ok(units::NEVER),
        (_, Some(unit)) if !digits.is_empty() => {
            let time = digits.parse().ok().and_then(|count: i64| count.checked_mul(unit));
            time.ok_or_else(|| format!("`{text}` is more than the 292 years that a time can hold"))
        }
        _ => Err(format!("`{text}` is not a time; write a whole number and a unit, as in `5 ms`")),
    }
}
