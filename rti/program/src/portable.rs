//! The types that cross languages. `docs/types.md` gives their wire format.

use std::alloc::Layout;
use std::borrow::Cow;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use half::f16;
use serde::{Deserialize, Serialize};

/// A type that every language has, with one wire format.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Portable {
    /// `bool`
    Bool,
    /// Such as `i32`.
    Number(Number),
    /// `time`, in nanoseconds.
    Time,
    /// `string`
    String,
    /// `T[n]`
    Array(Box<Portable>, u32),
    /// `T[]`. `bytes` is a list of `u8`.
    List(Box<Portable>),
    /// Shared, since many ports may have it.
    Struct(Arc<Struct>),
    /// Likewise.
    Enum(Arc<Enum>),
    /// `T?`. The item is not itself optional.
    Optional(Box<Portable>),
    /// `T[480, 640, 3]` or `T[_]`
    Tensor(Tensor),
}

/// An enum that an LF file declares.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Enum {
    /// As declared.
    pub name: String,
    /// At least one. A value is a position here.
    pub variants: Vec<String>,
}

/// Numbers in row-major order, with a shape.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tensor {
    /// Of every element.
    pub item: Number,
    /// From 1 to [`Self::MAX_RANK`], the outermost first. `None` is a free one, written `_`.
    pub dimensions: Vec<Option<u32>>,
}

impl Tensor {
    /// The most dimensions that one can have.
    pub const MAX_RANK: usize = 8;

    /// Whether a value of this shape is of this type.
    pub fn accepts(&self, shape: &[usize]) -> bool {
        let fits = |(own, &size): (&Option<u32>, _)| own.is_none_or(|own| own as usize == size);
        shape.len() == self.dimensions.len() && self.dimensions.iter().zip(shape).all(fits)
    }

    /// Whether it accepts every shape that has these dimensions.
    fn covers(&self, dimensions: &[Option<u32>]) -> bool {
        let fits = |(own, other): (&Option<u32>, _)| own.is_none() || own == other;
        dimensions.len() == self.dimensions.len()
            && self.dimensions.iter().zip(dimensions).all(fits)
    }

    /// How many elements every value has, unless a dimension is free.
    pub fn count(&self) -> Option<usize> {
        self.dimensions.iter().try_fold(1usize, |count, size| count.checked_mul((*size)? as usize))
    }
}

/// A struct that an LF file declares.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Struct {
    /// As declared.
    pub name: String,
    /// In their order in the wire format.
    pub fields: Vec<Field>,
    /// If it is a message of ROS 2: its full name there, and then a line for each field.
    pub ros: Option<String>,
}

/// Of a [`Struct`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    /// As declared.
    pub name: String,
    /// It never contains the struct itself.
    pub ty: Portable,
    /// `@unit`
    pub unit: Option<String>,
}

impl Field {
    /// One with no unit.
    pub fn new(name: impl Into<String>, ty: Portable) -> Self {
        Self { name: name.into(), ty, unit: None }
    }
}

/// A number of fixed size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "they are Rust's types of these names")]
pub enum Number {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    F16,
}

impl Number {
    /// In the order of their declaration.
    pub const ALL: [Self; 11] = {
        use Number::*;
        [I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, F16]
    };

    /// As LF writes it.
    pub fn name(self) -> &'static str {
        ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64", "f16"][self as usize]
    }

    /// In bytes.
    pub fn size(self) -> usize {
        [1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 2][self as usize]
    }

    /// `f16`, `f32` or `f64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// False for floating-point numbers.
    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// `None` for floating-point numbers.
    pub fn range(self) -> Option<RangeInclusive<i128>> {
        let count = 1i128 << (8 * self.size());
        let least = if self.is_unsigned() { 0 } else { -count / 2 };
        (!self.is_float()).then_some(least..=least + count - 1)
    }

    /// Rounds to this floating-point type, but never to infinity or to zero. An error completes
    /// "it is".
    pub fn parse_real(self, text: &str) -> Result<f64, &'static str> {
        let value = match self {
            Self::F16 => text.parse().map(|wide| f16::from_f64(wide).into()),
            Self::F32 => text.parse::<f32>().map(f64::from),
            _ => text.parse(),
        };
        let mut digits = text.chars().take_while(|c| !c.is_alphabetic());
        match (digits.any(|c| ('1'..='9').contains(&c)), value.map_err(|_| "not a number")?) {
            (true, 0.0) => Err("too close to zero"),
            (true, value) if f64::is_infinite(value) => Err("too large"),
            (_, value) => Ok(value),
        }
    }

    /// Whether `other` holds every value of this type exactly.
    pub fn widens_to(self, other: Self) -> bool {
        let keeps_kind =
            other.is_float() || (!self.is_float() && (self.is_unsigned() || !other.is_unsigned()));
        self == other || (keeps_kind && self.size() < other.size())
    }
}

impl Portable {
    /// Whether it, or a type inside it, passes the test.
    pub fn has_part(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(item, _) | Self::List(item) | Self::Optional(item) => {
                    item.has_part(test)
                }
                Self::Tensor(it) => test(&Self::Number(it.item)),
                Self::Struct(it) => it.fields.iter().any(|field| field.ty.has_part(test)),
                _ => false,
            }
    }

    /// The type `bytes`.
    pub fn bytes() -> Self {
        Self::List(Box::new(Self::Number(Number::U8)))
    }

    /// The built-in type of this name.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "bool" => Some(Self::Bool),
            "time" => Some(Self::Time),
            "string" => Some(Self::String),
            "bytes" => Some(Self::bytes()),
            _ => Number::ALL.into_iter().find(|number| number.name() == name).map(Self::Number),
        }
    }

    /// `T` for `T?`, and any other type itself.
    pub fn without_optional(&self) -> &Self {
        if let Self::Optional(item) = self { item } else { self }
    }

    /// The type at this position where a value is written as a list: an item, a field or a row.
    pub fn item(&self, index: usize) -> Option<Cow<'_, Self>> {
        Some(match self {
            Self::Array(item, _) | Self::List(item) => Cow::Borrowed(item),
            Self::Struct(definition) => Cow::Borrowed(&definition.fields.get(index)?.ty),
            &Self::Tensor(Tensor { item, ref dimensions }) => Cow::Owned(match &dimensions[1..] {
                [] => Self::Number(item),
                rest => Self::Tensor(Tensor { item, dimensions: rest.into() }),
            }),
            _ => return None,
        })
    }

    /// Whether an output of this type may feed an input of type `other`.
    pub fn connects_to(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(from), Self::Number(to)) => from.widens_to(*to),
            (Self::Array(from, n), Self::Array(to, m)) => n == m && from.connects_to(to),
            (Self::Array(from, _) | Self::List(from), Self::List(to)) => from.connects_to(to),
            (Self::String, list @ Self::List(_)) | (list @ Self::List(_), Self::String) => {
                *list == Self::bytes()
            }
            (Self::Optional(from), Self::Optional(to)) => from.connects_to(to),
            (from, Self::Optional(to)) => from.connects_to(to),
            (Self::Tensor(from), Self::Tensor(to)) => {
                from.item.widens_to(to.item) && to.covers(&from.dimensions)
            }
            (Self::Array(from, _) | Self::List(from), Self::Tensor(to)) => {
                to.dimensions == [None] && from.connects_to(&Self::Number(to.item))
            }
            (Self::Tensor(from), Self::List(to)) => {
                let is_number = matches!(**to, Self::Number(to) if from.item.widens_to(to));
                is_number && from.dimensions == [None]
            }
            _ => self == other,
        }
    }

    /// Whether each message of this type is, byte for byte, the same value of `other`.
    pub fn is_message_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Array(from, n), Self::Array(to, m)) => n == m && from.is_message_of(to),
            (Self::List(from), Self::List(to)) | (Self::Optional(from), Self::Optional(to)) => {
                from.is_message_of(to)
            }
            (Self::Tensor(from), Self::Tensor(to)) => {
                from.item == to.item && to.covers(&from.dimensions)
            }
            (Self::List(item), Self::Tensor(tensor)) | (Self::Tensor(tensor), Self::List(item)) => {
                tensor.dimensions == [None] && **item == Self::Number(tensor.item)
            }
            _ => self == other,
        }
    }

    /// The size and the alignment that C gives it, unless it has a string, a list or a tensor in it.
    pub fn c_layout(&self) -> Option<Layout> {
        match self {
            Self::String | Self::List(_) | Self::Tensor(_) => None,
            Self::Optional(item) => {
                Some(Layout::new::<bool>().extend(item.c_layout()?).ok()?.0.pad_to_align())
            }
            Self::Array(item, length) => {
                let item = item.c_layout()?;
                Layout::from_size_align(item.size().checked_mul(*length as usize)?, item.align())
                    .ok()
            }
            Self::Struct(definition) => {
                let add = |whole: Layout, it: &Field| Some(whole.extend(it.ty.c_layout()?).ok()?.0);
                Some(definition.fields.iter().try_fold(Layout::new::<()>(), add)?.pad_to_align())
            }
            _ => self.wire_size().and_then(|size| Layout::from_size_align(size, size).ok()),
        }
    }

    /// The bytes that every value takes on the wire, unless that varies.
    pub fn wire_size(&self) -> Option<usize> {
        match self {
            Self::Bool => Some(1),
            Self::Number(number) => Some(number.size()),
            Self::Time => Some(8),
            Self::Enum(_) => Some(4),
            Self::String | Self::List(_) | Self::Optional(_) => None,
            Self::Tensor(tensor) => {
                let items = tensor.count()?.checked_mul(tensor.item.size())?;
                items.checked_add(8 * tensor.dimensions.len())
            }
            Self::Array(item, length) => item.wire_size()?.checked_mul(*length as usize),
            Self::Struct(definition) => {
                let mut fields = definition.fields.iter();
                fields.try_fold(0usize, |sum, field| sum.checked_add(field.ty.wire_size()?))
            }
        }
    }
}

impl fmt::Display for Portable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Number(number) => f.write_str(number.name()),
            Self::Time => f.write_str("time"),
            Self::String => f.write_str("string"),
            Self::Array(item, length) => write!(f, "{item}[{length}]"),
            Self::List(item) => write!(f, "{item}[]"),
            Self::Struct(definition) => f.write_str(&definition.name),
            Self::Enum(definition) => f.write_str(&definition.name),
            Self::Optional(item) => write!(f, "{item}?"),
            Self::Tensor(Tensor { item, dimensions }) => {
                let sizes = dimensions.iter().map(|it| it.map_or("_".into(), |it| it.to_string()));
                // Without it, this would be an array.
                let comma = if matches!(dimensions[..], [Some(_)]) { "," } else { "" };
                write!(f, "{}[{}{comma}]", item.name(), sizes.collect::<Vec<_>>().join(", "))
            }
        }
    }
}
