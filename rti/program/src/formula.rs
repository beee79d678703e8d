//! Arithmetic on numbers and times. It is done here for every language, so that it means one thing.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Portable, Scalar, take_presence, take_text, units};

/// Below this, every whole number is an `f64`.
const EXACT: f64 = (1u64 << 53) as f64;

/// What a [`Formula`] takes and gives. It is shown as a command line would spell it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operand {
    /// Of any type of number, if it has no fraction.
    Integer(i128),
    /// Made by [`Self::real`].
    Real(f64),
    /// In nanoseconds.
    Time(i64),
    /// A `bool`, a variant, `none`, or a string in JSON's quotes.
    Word(String),
    /// Items, rows or fields.
    List(Arc<[Operand]>),
}

/// How a parameter gets its value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Formula {
    /// It is written out.
    Fixed(Operand),
    /// That of another, of the reactor in which the formula is written.
    Parameter(u32),
    /// In an argument, the child's position in its bank.
    BankIndex,
    /// One with some item that is not fixed.
    List(Vec<Formula>),
    /// With the left and the right side.
    Operation(Operator, Box<[Formula; 2]>),
    /// Only the running program knows it.
    Code,
}

/// What an operation does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "they are `+`, `-`, `*`, `/`, `%` and `list[index]`")]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Item,
}

/// Why a formula has no value.
#[derive(Clone, Debug, PartialEq)]
pub enum Uncomputed {
    /// It needs a value from target code.
    Code,
    /// It makes no sense, for this reason.
    Wrong(String),
}

impl fmt::Display for Uncomputed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Code => f.write_str("it needs a value that target code gives"),
            Self::Wrong(reason) => f.write_str(reason),
        }
    }
}

impl Formula {
    /// The list of these items.
    pub fn list(items: Vec<Self>) -> Self {
        let fixed = |item: &Self| if let Self::Fixed(it) = item { Some(it.clone()) } else { None };
        let all: Option<Arc<_>> = items.iter().map(fixed).collect();
        all.map_or(Self::List(items), |all| Self::Fixed(Operand::List(all)))
    }

    /// Calls `visit` with each part that has no parts.
    pub fn for_each_leaf(&self, visit: &mut impl FnMut(&Self)) {
        match self {
            Self::List(items) => items.iter().for_each(|item| item.for_each_leaf(visit)),
            Self::Operation(_, sides) => sides.iter().for_each(|side| side.for_each_leaf(visit)),
            leaf => visit(leaf),
        }
    }

    /// `parameter` gives the values of [`Self::Parameter`]s.
    pub fn evaluate(
        &self,
        bank_index: u32,
        parameter: &mut dyn FnMut(u32) -> Result<Operand, Uncomputed>,
    ) -> Result<Operand, Uncomputed> {
        let mut of = |formula: &Self| formula.evaluate(bank_index, parameter);
        match self {
            Self::Fixed(operand) => Ok(operand.clone()),
            Self::BankIndex => Ok(Operand::Integer(bank_index.into())),
            Self::List(items) => items.iter().map(of).collect::<Result<_, _>>().map(Operand::List),
            Self::Operation(operator, sides) => {
                operator.apply(&of(&sides[0])?, &of(&sides[1])?).map_err(Uncomputed::Wrong)
            }
            Self::Parameter(index) => parameter(*index),
            Self::Code => Err(Uncomputed::Code),
        }
    }
}

impl Operator {
    /// The one that is written with this sign between its sides.
    pub fn written(sign: &str) -> Option<Self> {
        use Operator::*;
        [Add, Subtract, Multiply, Divide, Remainder].into_iter().find(|it| it.sign() == sign)
    }

    fn sign(self) -> &'static str {
        ["+", "-", "*", "/", "%", "[]"][self as usize]
    }

    fn apply(self, left: &Operand, right: &Operand) -> Result<Operand, String> {
        use {Operand::*, Operator::*};
        let refuse = |why: &str| format!("`{left} {} {right}` {why}", self.sign());
        let is_limit = |it: &Operand| matches!(it, Time(units::FOREVER | units::NEVER));
        // As everywhere else, `0` is also a time.
        let (a, b) = match (self, left, right) {
            (Item, ..) => return left.item(right),
            _ if is_limit(left) || is_limit(right) => return Err(refuse("has no value")),
            (Divide | Remainder, _, Integer(0) | Time(0)) => return Err(refuse("divides by zero")),
            (Add | Subtract, Integer(0), Time(_)) => (&Time(0), right),
            (Add | Subtract, Time(_), Integer(0)) => (left, &Time(0)),
            _ => (left, right),
        };
        let gives_time = match (self, a, b) {
            (_, Word(_) | List(_), _) | (_, _, Word(_) | List(_)) => {
                return Err(format!("`{}` takes numbers and times", self.sign()));
            }
            (_, Integer(_) | Real(_), Integer(_) | Real(_)) | (Divide, Time(_), Time(_)) => false,
            (Add | Subtract | Remainder, Time(_), Time(_)) => true,
            (Multiply | Divide, Time(_), Integer(_) | Real(_)) => true,
            (Multiply, Integer(_) | Real(_), Time(_)) => true,
            (Multiply, ..) => return Err(refuse("multiplies two times")),
            _ => return Err(refuse("mixes a time with a number that has no unit")),
        };
        let number =
            |it: &Operand| if let Time(nanos) = *it { Integer(nanos.into()) } else { it.clone() };
        let result = match (number(a), number(b)) {
            (Integer(a), Integer(b)) if gives_time && self == Divide => {
                Some(Integer(nearest(a, b)))
            }
            (Integer(a), Integer(b)) if self != Divide || a % b == 0 => {
                self.on_integers(a, b).map(Integer)
            }
            (a, b) => Some(self.on_reals(a.to_real(), b.to_real()))
                .filter(|result| result.is_finite())
                .map(Operand::real),
        };
        let time = |nanos: i128| i64::try_from(nanos).ok().map(Time).filter(|it| !is_limit(it));
        match result {
            Some(Integer(nanos)) if gives_time => time(nanos),
            Some(Real(nanos)) if gives_time => time(nanos.round() as i128),
            other => other,
        }
        .ok_or_else(|| refuse("is too large"))
    }

    fn on_integers(self, a: i128, b: i128) -> Option<i128> {
        match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Divide => a.checked_div(b),
            _ => a.checked_rem_euclid(b),
        }
        .filter(|&result| result != i128::MIN)
    }

    fn on_reals(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            _ => a.rem_euclid(b),
        }
    }
}

/// The quotient of a time, with a half rounded away from zero.
fn nearest(nanos: i128, divisor: i128) -> i128 {
    let is_beyond_half = (nanos % divisor).unsigned_abs() * 2 >= divisor.unsigned_abs();
    nanos / divisor + if is_beyond_half { nanos.signum() * divisor.signum() } else { 0 }
}

impl Operand {
    /// `2.0` and `2` are one number, so that no result depends on how a value was given.
    pub fn real(value: f64) -> Self {
        let is_whole = value.fract() == 0.0 && value.abs() < EXACT;
        if is_whole { Self::Integer(value as i128) } else { Self::Real(value) }
    }

    /// A number as source code and command lines spell it.
    pub fn number(text: &str) -> Option<Self> {
        let integer = text.parse().ok().filter(|&it| it != i128::MIN).map(Self::Integer);
        integer.or_else(|| text.parse().ok().map(Self::real))
    }

    /// One that holds this text.
    pub fn string(text: &str) -> Self {
        Self::Word(serde_json::Value::from(text).to_string())
    }

    /// Takes one off the front of a message.
    pub(crate) fn take(ty: &Portable, bytes: &mut &[u8]) -> Option<Self> {
        Some(match ty {
            Portable::Bool => Self::Word((ty.take(bytes)? != [0]).to_string()),
            Portable::Number(number) => match number.read_shortest(ty.take(bytes)?) {
                Scalar::Integer(integer) => Self::Integer(integer),
                Scalar::Float(real) => Self::real(real),
            },
            Portable::Time => Self::Time(i64::from_le_bytes(ty.take(bytes)?.try_into().ok()?)),
            Portable::String => Self::string(str::from_utf8(take_text(bytes)?).ok()?),
            Portable::Array(item, _) | Portable::List(item) => {
                let items = (0..ty.take_count(bytes)?).map(|_| Self::take(item, bytes));
                Self::List(items.collect::<Option<_>>()?)
            }
            Portable::Struct(definition) => {
                let fields = definition.fields.iter().map(|field| Self::take(&field.ty, bytes));
                Self::List(fields.collect::<Option<_>>()?)
            }
            Portable::Enum(definition) => Self::Word(definition.take(bytes)?.into()),
            Portable::Optional(item) if take_presence(bytes)? => Self::take(item, bytes)?,
            Portable::Optional(_) => Self::Word("none".into()),
            Portable::Tensor(tensor) => {
                let (shape, mut elements) = tensor.take(bytes)?;
                Self::take_rows(&Portable::Number(tensor.item), &shape, &mut elements)?
            }
        })
    }

    fn take_rows(item: &Portable, shape: &[usize], elements: &mut &[u8]) -> Option<Self> {
        let Some((&count, inner)) = shape.split_first() else { return Self::take(item, elements) };
        let rows = (0..count).map(|_| Self::take_rows(item, inner, elements));
        rows.collect::<Option<_>>().map(Self::List)
    }

    /// Its nanoseconds. A whole number counts as those, as it does in the targets that allow it.
    pub fn to_time(&self) -> Option<i64> {
        match *self {
            Self::Time(nanos) => Some(nanos),
            Self::Integer(nanos) => nanos.try_into().ok(),
            _ => None,
        }
    }

    fn to_real(&self) -> f64 {
        match *self {
            Self::Integer(integer) => integer as f64,
            Self::Real(real) => real,
            _ => f64::NAN,
        }
    }

    fn item(&self, index: &Self) -> Result<Self, String> {
        let Self::List(items) = self else { return Err(format!("`{self}` is not a list")) };
        let Self::Integer(index) = *index else { return Err(format!("`{index}` is not an index")) };
        let item = usize::try_from(index).ok().and_then(|index| items.get(index));
        item.cloned().ok_or_else(|| format!("a list of {} has no item {index}", items.len()))
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Real(real) => write!(f, "{real:?}"),
            Self::Time(0) => f.write_str("0 s"),
            Self::Time(nanos) => f.write_str(&units::format(*nanos)),
            Self::Word(word) => f.write_str(word),
            Self::List(items) => {
                write!(f, "[{}]", Vec::from_iter(items.iter().map(Self::to_string)).join(", "))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse_time;

    fn compute(line: &str) -> String {
        let operand = |word| Operand::number(word).or(parse_time(word).ok().map(Operand::Time));
        let [left, sign, right] = line.split(' ').collect::<Vec<_>>()[..] else { panic!() };
        let operator = Operator::written(sign).unwrap();
        let result = operator.apply(&operand(left).unwrap(), &operand(right).unwrap());
        result.map_or_else(|reason| reason, |it| it.to_string())
    }

    #[test]
    fn numbers_and_times_combine_by_their_dimensions() {
        for (line, result) in [
            ("7 / 2", "3.5"),
            ("2.5 * 2", "5"),
            ("-7 % 3", "2"),
            ("9007199254740993 + 2", "9007199254740995"),
            ("5 * 15min", "75 min"),
            ("1s * 0.25", "250 ms"),
            ("2s / 3", "666666667 ns"),
            ("-2s / 3", "-666666667 ns"),
            ("36500d / 7", "450514285714285714 ns"),
            ("1h / 8min", "7.5"),
            ("1h % 25min", "10 min"),
            ("0 - 1s", "-1 s"),
            ("1s + 1", "`1 s + 1` mixes a time with a number that has no unit"),
            ("1 / 1s", "`1 / 1 s` mixes a time with a number that has no unit"),
            ("1s * 1s", "`1 s * 1 s` multiplies two times"),
            ("1.5 / 0.0", "`1.5 / 0` divides by zero"),
            ("forever * 2", "`forever * 2` has no value"),
            ("200000 * 1d", "`200000 * 1 d` is too large"),
            ("1e300 * 1e300", "`1e300 * 1e300` is too large"),
        ] {
            assert_eq!(compute(line), result, "{line}");
        }
    }

    #[test]
    fn a_time_that_is_multiplied_and_divided_again_is_itself() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let time = Operand::Time(rng.i64(-1 << 50..1 << 50));
            let factor = Operand::Integer(rng.i128(1..4000) * rng.choice([-1, 1]).unwrap());
            let product = Operator::Multiply.apply(&factor, &time).unwrap();
            assert_eq!(Operator::Divide.apply(&product, &factor), Ok(time));
        }
    }
}
