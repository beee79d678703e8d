//! Numbers, and each language's operations on them. Where a language would wrap round, or leaves
//! the result undefined, these fail.

use std::cmp::Ordering;

use lfc_model::Arithmetic;
use lfc_program::{Number, Portable};

/// The error says why there is no value.
pub(crate) type Computed<T = Value> = Result<T, String>;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Value {
    Bool(bool),
    Integer(i128, Number),
    /// A `bigint`, Python's `int`, or an integer whose type Rust infers from its use. That type must hold all from
    /// `least` to `most`, which the steps before have reached.
    Untyped {
        value: i128,
        least: i128,
        most: i128,
    },
    Real(f64),
    /// Of a type whose arithmetic is not known here. It can only be passed on.
    Opaque(i128),
}

/// Up to this, an `f64` holds every integer.
const EXACT_IN_REAL: i128 = 1 << 53;
const EXACT_IN_F32: i128 = 1 << 24;
const EXACT_IN_F16: i128 = 1 << 11;
const OVERFLOW: &str = "a result is too large";

impl Value {
    pub(crate) fn untyped(value: i128) -> Self {
        Self::Untyped { value, least: value, most: value }
    }

    pub(crate) fn whole(self) -> Computed<i128> {
        match self {
            Self::Bool(value) => Ok(value.into()),
            Self::Integer(value, _) | Self::Untyped { value, .. } | Self::Opaque(value) => {
                Ok(value)
            }
            Self::Real(value) if value.fract() == 0.0 => Ok(value as i128),
            Self::Real(value) => Err(format!("{value} is not a whole number")),
        }
    }

    pub(crate) fn real(self) -> Computed<f64> {
        match self {
            Self::Real(value) => Ok(value),
            _ if self.whole()?.unsigned_abs() > EXACT_IN_REAL as u128 => Err(OVERFLOW.into()),
            _ => Ok(self.whole()? as f64),
        }
    }

    pub(crate) fn is_true(self) -> Computed<bool> {
        Ok(self.real()? != 0.0)
    }

    /// As a cast or an assignment gives it, where that keeps the value or only drops its fraction.
    pub(crate) fn cast(self, to: Number) -> Computed {
        match (self, to) {
            (_, Number::F64) => self.real().map(Self::Real),
            (_, Number::F16 | Number::F32) => Some(self.whole()?)
                .filter(|value| {
                    value.unsigned_abs()
                        <= (if to == Number::F16 { EXACT_IN_F16 } else { EXACT_IN_F32 }) as u128
                })
                .map(Self::Opaque)
                .ok_or_else(|| OVERFLOW.into()),
            (Self::Real(value), _) => Self::Real(value.trunc()).whole().and_then(|it| fit(it, to)),
            (Self::Untyped { value, least, most }, _) => {
                fit(value, to).and(fit(least, to)).and(fit(most, to)).and(fit(value, to))
            }
            _ => fit(self.whole()?, to),
        }
    }

    /// As a variable of this type holds it. `None` is a type that only its language knows.
    pub(crate) fn stored_as(self, ty: Option<&Portable>, arithmetic: Arithmetic) -> Computed {
        match (ty, arithmetic) {
            (Some(Portable::Number(Number::I64 | Number::U64)), Arithmetic::Floating) => {
                self.whole().map(Self::untyped)
            }
            (Some(Portable::Number(_)), Arithmetic::Floating) => self.cast(Number::F64),
            (Some(Portable::Number(number)), Arithmetic::Flooring) => {
                let plain =
                    if let Self::Real(_) = self { self } else { Self::untyped(self.whole()?) };
                Ok(match plain.cast(*number)? {
                    Self::Integer(value, _) => Self::untyped(value),
                    other => other,
                })
            }
            (Some(Portable::Number(number)), _) => self.cast(*number),
            (Some(Portable::Bool), _) => self.is_true().map(Self::Bool),
            (Some(other), _) => Err(format!("a `{other}` is not a number")),
            (None, Arithmetic::Floating | Arithmetic::Flooring) => Ok(self),
            (None, _) => self.whole().map(Self::Opaque),
        }
    }

    fn promoted(self, arithmetic: Arithmetic) -> Computed {
        match self {
            Self::Opaque(_) => Err("the compiler cannot compute with a value of this type".into()),
            Self::Bool(_) => self.cast(Number::I32),
            Self::Integer(_, ty) if ty.size() < 4 && arithmetic == Arithmetic::Promoting => {
                self.cast(Number::I32)
            }
            _ => Ok(self),
        }
    }

    /// The result of an operation on integers, in the type of this one and `other`.
    fn with_result(self, other: Self, result: Option<i128>) -> Computed {
        let value = result.ok_or(OVERFLOW)?;
        match (self, other) {
            (Self::Integer(_, ty), _) => fit(value, ty),
            (Self::Untyped { least: a, most: b, .. }, Self::Untyped { least, most, .. }) => {
                let (least, most) = (value.min(a).min(least), value.max(b).max(most));
                Ok(Self::Untyped { value, least, most })
            }
            _ => Ok(Self::untyped(value)),
        }
    }
}

fn fit(value: i128, ty: Number) -> Computed {
    let count = 1i128 << (8 * ty.size());
    let least = if ty.is_unsigned() { 0 } else { -count / 2 };
    match (least..least + count).contains(&value) {
        true => Ok(Value::Integer(value, ty)),
        false => Err(format!("{value} does not fit its type, which is `{}`", ty.name())),
    }
}

/// Both in the type that an operation on them has.
pub(crate) fn unify(a: Value, b: Value, arithmetic: Arithmetic) -> Computed<(Value, Value)> {
    let (a, b) = (a.promoted(arithmetic)?, b.promoted(arithmetic)?);
    let ty = match (a, b) {
        (Value::Real(_), _) | (_, Value::Real(_)) => Number::F64,
        (Value::Integer(_, one), Value::Integer(_, other)) => {
            std::cmp::max_by_key(one, other, |ty| (ty.size(), ty.is_unsigned()))
        }
        (Value::Integer(_, ty), _) | (_, Value::Integer(_, ty)) => ty,
        _ => return Ok((a, b)),
    };
    Ok((a.cast(ty)?, b.cast(ty)?))
}

pub(crate) fn compare(a: Value, b: Value, arithmetic: Arithmetic) -> Computed<Ordering> {
    match unify(a, b, arithmetic)? {
        (Value::Real(a), Value::Real(b)) => a.partial_cmp(&b).ok_or_else(|| OVERFLOW.into()),
        (a, b) => Ok(a.whole()?.cmp(&b.whole()?)),
    }
}

pub(crate) fn binary(operator: &str, a: Value, b: Value, arithmetic: Arithmetic) -> Computed {
    let holds = |test: fn(Ordering) -> bool| Ok(Value::Bool(test(compare(a, b, arithmetic)?)));
    match operator {
        "==" | "===" => holds(Ordering::is_eq),
        "!=" | "!==" => holds(Ordering::is_ne),
        "<" => holds(Ordering::is_lt),
        "<=" => holds(Ordering::is_le),
        ">" => holds(Ordering::is_gt),
        ">=" => holds(Ordering::is_ge),
        "&&" | "||" | "and" | "or" => {
            let decisive = if a.is_true()? == matches!(operator, "||" | "or") { a } else { b };
            match arithmetic {
                Arithmetic::Floating | Arithmetic::Flooring => Ok(decisive),
                _ => decisive.is_true().map(Value::Bool),
            }
        }
        "&" | "|" | "^" | "<<" | ">>" | ">>>" if matches!(a, Value::Real(_)) => {
            let (a, b) = (a.cast(Number::I32)?, b.cast(Number::I32)?);
            binary(operator, a, b, arithmetic)?.cast(Number::F64)
        }
        "<<" | ">>" | ">>>" => shift(operator, a.promoted(arithmetic)?, b.whole()?),
        "**" => power(a.promoted(arithmetic)?, b.whole()?),
        "/" | "//" | "%" if !b.is_true()? => Err("this divides by zero".into()),
        "/" if arithmetic == Arithmetic::Flooring => on_reals(operator, a.real()?, b.real()?),
        "//" | "%" if arithmetic == Arithmetic::Flooring => {
            let (a, b) = (a.whole()?, b.whole()?);
            let rest = a.checked_rem(b).ok_or(OVERFLOW)?;
            let is_rounded_up = rest != 0 && (rest < 0) != (b < 0);
            let (quotient, rest) =
                if is_rounded_up { (a / b - 1, rest + b) } else { (a / b, rest) };
            Ok(Value::untyped(if operator == "%" { rest } else { quotient }))
        }
        _ => match unify(a, b, arithmetic)? {
            (Value::Real(a), Value::Real(b)) => on_reals(operator, a, b),
            (a, b) => a.with_result(b, on_integers(operator, a.whole()?, b.whole()?)),
        },
    }
}

fn on_reals(operator: &str, a: f64, b: f64) -> Computed {
    Ok(Value::Real(match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        "%" => a % b,
        _ => return Err(format!("`{operator}` needs integers")),
    }))
}

fn on_integers(operator: &str, a: i128, b: i128) -> Option<i128> {
    match operator {
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        "%" => a.checked_rem(b),
        "&" => Some(a & b),
        "|" => Some(a | b),
        "^" => Some(a ^ b),
        _ => unreachable!("`{operator}` is not an operator"),
    }
}

fn shift(operator: &str, a: Value, count: i128) -> Computed {
    let bits = if let Value::Integer(_, ty) = a { 8 * ty.size() as i128 } else { 64 };
    let value = a.whole()?;
    if value < 0 || !(0..bits).contains(&count) {
        return Err(format!("{value} cannot be shifted by {count}"));
    }
    // An inferred type must have that many bits.
    let a = if let Value::Untyped { .. } = a {
        a.with_result(Value::untyped(1 << count), Some(value))?
    } else {
        a
    };
    a.with_result(
        a,
        if operator == "<<" { value.checked_mul(1 << count) } else { Some(value >> count) },
    )
}

/// Only of whole numbers, since libraries round other powers differently.
fn power(base: Value, exponent: i128) -> Computed {
    let exponent =
        u32::try_from(exponent).map_err(|_| format!("{exponent} is not a usable exponent"))?;
    let result = base.with_result(base, base.whole()?.checked_pow(exponent))?;
    if let Value::Real(_) = base { result.cast(Number::F64) } else { Ok(result) }
}
