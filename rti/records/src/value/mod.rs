//! A value of a portable type: its parts, and its forms as JSON, as text and as the cells of a table.

mod cell;
mod columns;
mod json;

use std::fmt;

use lfc_program::{Number, Portable, take_presence, take_text};

pub use self::cell::write_cell;
pub use self::columns::{Column, Columns, TAG_COLUMNS, column_name, joined};
use crate::recording::TextStyle;

const CHECKED: &str = "the value has been checked";

/// Bytes in the wire format that are known to be of their type. It serializes as JSON should have
/// it, and displays as a short line of text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value<'a> {
    ty: &'a Portable,
    bytes: &'a [u8],
}

/// What a [`Value`] consists of.
pub enum Parts<'a> {
    /// `bool`
    Bool(bool),
    /// The bytes of one number.
    Number(Number, &'a [u8]),
    /// In nanoseconds.
    Time(i64),
    /// It may not be UTF-8.
    String(&'a [u8]),
    /// The position and the name of a variant.
    Enum(u32, &'a str),
    /// `T?`
    Optional(Option<Value<'a>>),
    /// Of an array or a list.
    Items(Items<'a>),
    /// Of a struct, with their names.
    Fields(Fields<'a>),
    /// The type of its elements, its shape, and their bytes.
    Tensor(Number, Vec<usize>, &'a [u8]),
}

/// Those of an array or a list.
#[derive(Clone)]
pub struct Items<'a> {
    /// That of each.
    pub ty: &'a Portable,
    /// Those that are left, end to end.
    pub bytes: &'a [u8],
    count: usize,
}

/// Those of a struct.
#[derive(Clone)]
pub struct Fields<'a> {
    fields: &'a [lfc_program::Field],
    bytes: &'a [u8],
}

impl<'a> Value<'a> {
    /// `None` unless the bytes are just one value of the type.
    pub fn new(ty: &'a Portable, bytes: &'a [u8]) -> Option<Self> {
        ty.is_value(bytes).then_some(Self { ty, bytes })
    }

    /// For the bytes of a value that was made before.
    pub fn checked(ty: &'a Portable, bytes: &'a [u8]) -> Self {
        Self { ty, bytes }
    }

    fn take(ty: &'a Portable, bytes: &mut &'a [u8]) -> Self {
        Self { ty, bytes: ty.take(bytes).expect(CHECKED) }
    }

    /// Its type.
    pub fn ty(self) -> &'a Portable {
        self.ty
    }

    /// In the wire format.
    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// Takes it apart by one level.
    pub fn parts(self) -> Parts<'a> {
        self.try_parts().expect(CHECKED)
    }

    fn try_parts(self) -> Option<Parts<'a>> {
        let Self { ty, mut bytes } = self;
        Some(match ty {
            Portable::Bool => Parts::Bool(bytes != [0]),
            Portable::Number(number) => Parts::Number(*number, bytes),
            Portable::Time => Parts::Time(i64::from_le_bytes(bytes.try_into().ok()?)),
            Portable::String => Parts::String(take_text(&mut bytes)?),
            Portable::Enum(definition) => {
                let position = u32::from_le_bytes(bytes.try_into().ok()?);
                Parts::Enum(position, definition.take(&mut bytes)?)
            }
            Portable::Optional(item) => {
                Parts::Optional(take_presence(&mut bytes)?.then_some(Self { ty: item, bytes }))
            }
            Portable::Array(item, _) | Portable::List(item) => {
                let count = ty.take_count(&mut bytes)?;
                Parts::Items(Items { ty: item, bytes, count })
            }
            Portable::Struct(definition) => {
                Parts::Fields(Fields { fields: &definition.fields, bytes })
            }
            Portable::Tensor(tensor) => {
                let (shape, elements) = tensor.take(&mut bytes)?;
                Parts::Tensor(tensor.item, shape, elements)
            }
        })
    }

    /// What an optional holds, or any other value itself.
    pub fn without_optional(self) -> Option<Self> {
        match (self.ty, self.bytes) {
            (Portable::Optional(ty), [1, bytes @ ..]) => Some(Self { ty, bytes }),
            (Portable::Optional(_), _) => None,
            _ => Some(self),
        }
    }

    /// For a plot: a number, a bool as 0 or 1, a time in seconds, or the position of a variant.
    pub fn as_f64(self) -> Option<f64> {
        Some(match self.without_optional()?.parts() {
            Parts::Bool(value) => value.into(),
            Parts::Number(number, bytes) => number.read_shortest(bytes).to_f64(),
            Parts::Time(nanos) => nanos as f64 / 1e9,
            Parts::Enum(position, _) => position.into(),
            _ => return None,
        })
    }

    /// One line, with no control character.
    pub fn text(self, style: TextStyle) -> String {
        style.value(self.ty, self.bytes).expect(CHECKED)
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.text(TextStyle::BRIEF))
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Value<'a>;

    fn next(&mut self) -> Option<Value<'a>> {
        self.count = self.count.checked_sub(1)?;
        Some(Value::take(self.ty, &mut self.bytes))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.count, Some(self.count))
    }
}

impl ExactSizeIterator for Items<'_> {}

impl<'a> Iterator for Fields<'a> {
    type Item = (&'a str, Value<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let field = self.fields.split_off_first()?;
        Some((&field.name, Value::take(&field.ty, &mut self.bytes)))
    }
}
