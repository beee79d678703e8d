//! The functions of each language's library that the compiler computes itself.

use lfc_model::Arithmetic;
use lfc_program::Number;

use super::values::{Computed, Value, binary, compare, unify};

/// `path` is as written, such as `Math.max`. A method's is a dot and its name, and its receiver is
/// its first argument. `None` if there is no such function.
pub(crate) fn call(path: &str, arguments: &[Value], arithmetic: Arithmetic) -> Option<Computed> {
    let name = match arithmetic {
        Arithmetic::Promoting => match path {
            "LF_MIN" | "std::min" => "min",
            "LF_MAX" | "std::max" => "max",
            _ => {
                // These take and give a `double`.
                let name = path.trim_start_matches("std::");
                let known = ["floor", "ceil", "sqrt", "pow", "fmin", "fmax"].contains(&name);
                let reals = arguments.iter().map(|it| it.cast(Number::F64));
                let name = if name.starts_with("fm") { &name[1..] } else { name };
                return match known.then(|| reals.collect::<Computed<Vec<_>>>())? {
                    Ok(reals) => common(name, &reals, arithmetic),
                    Err(reason) => Some(Err(reason)),
                };
            }
        },
        Arithmetic::Inferring => match (path, arguments) {
            (".clone" | ".unwrap", &[a]) => return Some(Ok(a)),
            (".into" | ".try_into", &[a]) => return Some(a.whole().map(Value::untyped)),
            (".div_ceil", &[a, b]) => return Some(divide_upwards(a, b)),
            ("std::cmp::min" | "cmp::min", _) => "min",
            ("std::cmp::max" | "cmp::max", _) => "max",
            _ => path.strip_prefix('.')?,
        },
        Arithmetic::Floating => match (path, arguments) {
            ("Number", &[a]) => return Some(a.cast(Number::F64)),
            ("BigInt", &[a]) => return Some(a.whole().map(Value::untyped)),
            _ => path.strip_prefix("Math.")?,
        },
        Arithmetic::Flooring => {
            let to_integer = |a: Value, round: fn(f64) -> f64| {
                Some(a.real().and_then(|it| Value::Real(round(it)).whole()).map(Value::untyped))
            };
            match (path, arguments) {
                ("int" | "math.trunc", &[a]) => return to_integer(a, f64::trunc),
                ("math.floor", &[a]) => return to_integer(a, f64::floor),
                ("math.ceil", &[a]) => return to_integer(a, f64::ceil),
                ("math.sqrt", &[a]) => return Some(a.real().map(|it| Value::Real(it.sqrt()))),
                ("min" | "max" | "pow", [_, _, ..]) => path,
                _ => return None,
            }
        }
    };
    common(name, arguments, arithmetic)
}

/// Those that mean the same in every language that has them.
fn common(name: &str, arguments: &[Value], arithmetic: Arithmetic) -> Option<Computed> {
    let pick = |a, &b| {
        let (a, b) = unify(a, b, arithmetic)?;
        Ok(if compare(a, b, arithmetic)?.is_lt() == (name == "min") { a } else { b })
    };
    Some(match (name, arguments) {
        ("min" | "max", [first, others @ ..]) => others.iter().try_fold(*first, pick),
        ("pow", &[a, b]) => binary("**", a, b, arithmetic),
        ("floor", &[Value::Real(a)]) => Ok(Value::Real(a.floor())),
        ("ceil", &[Value::Real(a)]) => Ok(Value::Real(a.ceil())),
        ("trunc", &[Value::Real(a)]) => Ok(Value::Real(a.trunc())),
        ("sqrt", &[Value::Real(a)]) => Ok(Value::Real(a.sqrt())),
        _ => return None,
    })
}

/// Rust has this for unsigned integers.
fn divide_upwards(a: Value, b: Value) -> Computed {
    let apply = |operator, a, b| binary(operator, a, b, Arithmetic::Inferring);
    let has_remainder = apply("%", a, b)?.is_true()?;
    apply("+", apply("/", a, b)?, Value::untyped(has_remainder.into()))
}
