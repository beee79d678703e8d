//! Values of portable types: the extremes first, then random ones.

use fastrand::Rng;
use lfc_program::{Number, Portable, Scalar};

#[derive(Clone, Debug)]
pub enum Value {
    /// Also a `bool`, a `time` or a variant.
    Integer(i128),
    /// Its bits.
    F16(u16),
    F32(f32),
    F64(f64),
    Text(String),
    /// Of an array, or the fields of a struct.
    Items(Vec<Value>),
    /// A shape, and the elements.
    Tensor(Vec<usize>, Vec<Value>),
    /// An optional with no value. One that has a value is that value.
    None,
}

/// In this round, a list or a tensor of `f64` is large enough to be lent.
pub const LARGE_ROUND: usize = 1000;
const LARGE_COUNT: usize = 2100;

const TEXTS: [&str; 5] =
    ["", "grüß dich, 世界 🦀", "\u{feff}after a mark", "\"%s\\\r\n\t", "\u{fffd}\u{10ffff}\u{1}"];

/// Low rounds give extremes, and later rounds random values.
pub fn generate(ty: &Portable, round: usize, rng: &mut Rng) -> Value {
    let mut integer = |least: i128, most: i128| {
        let extremes = [least, most, 0, most.min(1), least.max(-1), most.min((1 << 53) + 1)];
        Value::Integer(extremes.get(round).copied().unwrap_or_else(|| rng.i128(least..=most)))
    };
    match ty {
        Portable::Bool => integer(0, 1),
        Portable::Time => integer(0, i64::MAX.into()),
        Portable::Enum(definition) => integer(0, definition.variants.len() as i128 - 1),
        Portable::Number(Number::F16) => {
            let extremes = [0xfe34, 0x8000, 0xfc00, 0x7bff, 1, 0x7c01];
            Value::F16(extremes.get(round).copied().unwrap_or_else(|| rng.u16(..)))
        }
        Portable::Number(Number::F32) => {
            // A NaN with a payload, a signalling one, and the least number above zero.
            let [nan, signalling, least] = [0xffc0_1234, 0x7f80_0001, 1].map(f32::from_bits);
            let extremes = [nan, -0.0, f32::NEG_INFINITY, f32::MAX, least, signalling];
            Value::F32(extremes.get(round).copied().unwrap_or_else(|| f32::from_bits(rng.u32(..))))
        }
        Portable::Number(Number::F64) => {
            let [nan, signalling, least] =
                [0xfff8_0000_1234_5678, 0x7ff0_0000_0000_0001, 1].map(f64::from_bits);
            let extremes = [nan, -0.0, f64::NEG_INFINITY, f64::MAX, least, signalling];
            Value::F64(extremes.get(round).copied().unwrap_or_else(|| f64::from_bits(rng.u64(..))))
        }
        Portable::Number(number) => {
            let count = 1 << (8 * number.size());
            let least = if number.is_unsigned() { 0 } else { -count / 2 };
            integer(least, least + count - 1)
        }
        Portable::String => {
            Value::Text(TEXTS.get(round).map(|&it| it.into()).unwrap_or_else(|| {
                let last = ['\u{7f}', '\u{7ff}', char::MAX][rng.usize(..3)];
                (0..rng.usize(1..20)).map(|_| rng.char('\u{1}'..=last)).collect()
            }))
        }
        Portable::Array(item, length) => items(item, *length as usize, round, rng),
        Portable::List(item) if round == LARGE_ROUND => items(item, LARGE_COUNT, 0, rng),
        Portable::List(item) => {
            let length = [0, 1, 7].get(round).copied().unwrap_or_else(|| rng.usize(..5));
            items(item, length, round.saturating_sub(2), rng)
        }
        Portable::Struct(definition) => {
            Value::Items(definition.fields.iter().map(|it| generate(&it.ty, round, rng)).collect())
        }
        Portable::Optional(_) if round % 3 == 2 => Value::None,
        Portable::Optional(item) => generate(item, round, rng),
        Portable::Tensor(tensor) => {
            let mut large = (round == LARGE_ROUND).then_some(LARGE_COUNT);
            let mut free = || match round {
                LARGE_ROUND => large.take().unwrap_or(1),
                _ => rng.usize(round.min(1)..4),
            };
            let shape =
                tensor.dimensions.iter().map(|it| it.map_or_else(&mut free, |it| it as usize));
            let (shape, item) = (Vec::from_iter(shape), Portable::Number(tensor.item));
            let elements =
                (0..shape.iter().product()).map(|index| generate(&item, round + index, rng));
            Value::Tensor(shape.clone(), elements.collect())
        }
    }
}

fn items(item: &Portable, length: usize, round: usize, rng: &mut Rng) -> Value {
    Value::Items((0..length).map(|index| generate(item, round + index, rng)).collect())
}

/// `tests/fuzz` holds these two conversions against a reference.
fn real_of(bits: u16) -> f64 {
    let Scalar::Float(real) = Number::F16.read(&bits.to_le_bytes()) else { unreachable!() };
    real
}

fn bits_of(integer: i128) -> u16 {
    let mut bytes = vec![];
    Number::F16.write(Scalar::Integer(integer), &mut bytes);
    u16::from_le_bytes(bytes.try_into().unwrap())
}

impl Value {
    /// What it becomes at a port of type `to`.
    pub fn widened(&self, to: &Portable) -> Self {
        match (self, to) {
            (value, Portable::Optional(item)) => value.widened(item),
            (&Self::Integer(value), Portable::Number(Number::F16)) => Self::F16(bits_of(value)),
            (&Self::F16(bits), Portable::Number(Number::F32)) => Self::F32(real_of(bits) as f32),
            (&Self::F16(bits), Portable::Number(Number::F64)) => Self::F64(real_of(bits)),
            (Self::Items(items), Portable::Tensor(_)) => {
                Self::Tensor(vec![items.len()], items.clone()).widened(to)
            }
            (Self::Tensor(_, items), Portable::List(_)) => Self::Items(items.clone()).widened(to),
            (Self::Tensor(shape, items), Portable::Tensor(tensor)) => {
                let item = Portable::Number(tensor.item);
                Self::Tensor(shape.clone(), items.iter().map(|it| it.widened(&item)).collect())
            }
            (&Self::Integer(value), Portable::Number(Number::F32)) => Self::F32(value as f32),
            (&Self::Integer(value), Portable::Number(Number::F64)) => Self::F64(value as f64),
            (&Self::F32(value), Portable::Number(Number::F64)) => Self::F64(value.into()),
            (Self::Text(text), Portable::List(_)) => {
                Self::Items(text.bytes().map(|byte| Self::Integer(byte.into())).collect())
            }
            (Self::Items(bytes), Portable::String) => {
                let bytes = bytes.iter().map(|byte| match byte {
                    Self::Integer(byte) => *byte as u8,
                    _ => unreachable!("only bytes become a string"),
                });
                Self::Text(String::from_utf8(bytes.collect()).unwrap())
            }
            (Self::Items(items), Portable::Array(item, _) | Portable::List(item)) => {
                Self::Items(items.iter().map(|it| it.widened(item)).collect())
            }
            _ => self.clone(),
        }
    }

    /// The words that every language prints for it. `nan` stands for any NaN, and is given for those
    /// outside arrays unless `exact_scalars`, and for those inside unless `exact_arrays`.
    pub fn words(&self, ty: &Portable, exact_scalars: bool, exact_arrays: bool) -> Vec<String> {
        let word = match (self, ty) {
            (Self::None, _) => "none".into(),
            (_, Portable::Optional(item)) => return self.words(item, exact_scalars, exact_arrays),
            (Self::Tensor(shape, items), _) => {
                let words = items.iter().flat_map(|it| it.words(ty, exact_arrays, exact_arrays));
                return shape.iter().map(|size| format!("[{size}]")).chain(words).collect();
            }
            (Self::F16(bits), _) if real_of(*bits).is_nan() && !exact_scalars => "nan".into(),
            (Self::F16(bits), _) => format!("h{bits}"),
            (Self::Items(fields), Portable::Struct(definition)) => {
                let fields = fields.iter().zip(&definition.fields);
                let words =
                    fields.map(|(it, field)| it.words(&field.ty, exact_scalars, exact_arrays));
                return words.flatten().collect();
            }
            (Self::Items(items), Portable::Array(item, _) | Portable::List(item)) => {
                let exact =
                    if let Portable::Number(_) = **item { exact_arrays } else { exact_scalars };
                let words = items.iter().flat_map(|it| it.words(item, exact, exact_arrays));
                return [format!("[{}]", items.len())].into_iter().chain(words).collect();
            }
            (Self::Items(_), _) => unreachable!("`{ty}` has no items"),
            (Self::F32(value), _) if value.is_nan() && !exact_scalars => "nan".into(),
            (Self::F64(value), _) if value.is_nan() && !exact_scalars => "nan".into(),
            (Self::F32(value), _) => format!("f{}", value.to_bits()),
            (Self::F64(value), _) => format!("d{}", value.to_bits()),
            (Self::Integer(value), _) => value.to_string(),
            (Self::Text(text), _) => {
                text.bytes().fold("s".into(), |it, byte| format!("{it}{byte:02x}"))
            }
        };
        vec![word]
    }

    pub fn rust_literal(&self, ty: &Portable) -> String {
        let list = |items: &[Self], item| {
            items.iter().map(|it| it.rust_literal(item)).collect::<Vec<_>>().join(", ")
        };
        match (self, ty) {
            (Self::None, _) => "None".into(),
            (_, Portable::Optional(item)) => format!("Some({})", self.rust_literal(item)),
            (Self::Tensor(shape, items), _) => {
                format!("Tensor::new({shape:?}, [{}])", list(items, ty))
            }
            (Self::F16(bits), _) => format!("f16::from_bits({bits})"),
            (Self::Integer(index), Portable::Enum(it)) => {
                format!("{}::{}", it.name, it.variants[*index as usize])
            }
            (Self::Integer(value), Portable::Bool) => (*value == 1).to_string(),
            (Self::Integer(value), Portable::Time) => format!("Duration::from_nanos({value})"),
            (Self::Integer(value), _) => value.to_string(),
            (Self::F32(value), _) => format!("f32::from_bits({})", value.to_bits()),
            (Self::F64(value), _) => format!("f64::from_bits({})", value.to_bits()),
            (Self::Text(text), _) => format!("String::from(\"{}\")", text.escape_unicode()),
            (Self::Items(items), Portable::Array(item, _)) => format!("[{}]", list(items, item)),
            (Self::Items(items), Portable::List(item)) => {
                format!("Vec::from([{}])", list(items, item))
            }
            (Self::Items(values), Portable::Struct(definition)) => {
                let fields = definition.fields.iter().zip(values);
                let fields = fields
                    .map(|(it, value)| format!("{}: {}", it.name, value.rust_literal(&it.ty)));
                format!("{} {{ {} }}", definition.name, fields.collect::<Vec<_>>().join(", "))
            }
            (Self::Items(_), _) => unreachable!("`{ty}` has no items"),
        }
    }
}

pub fn word_matches(expected: &str, printed: &str) -> bool {
    let is_nan = match printed.split_at_checked(1) {
        Some(("h", bits)) => bits.parse().is_ok_and(|bits| real_of(bits).is_nan()),
        Some(("f", bits)) => bits.parse().is_ok_and(|bits| f32::from_bits(bits).is_nan()),
        Some(("d", bits)) => bits.parse().is_ok_and(|bits| f64::from_bits(bits).is_nan()),
        _ => false,
    };
    expected == printed || (expected == "nan" && is_nan)
}
