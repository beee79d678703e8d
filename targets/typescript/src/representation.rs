//! How TypeScript holds a value of a portable type. One type may have several: `f64[]` is a
//! `Float64Array`, and `number[]` is a plain array.

use std::sync::Arc;

use lfc_model::{ArraySuffix, Type, TypeKind};
use lfc_program::{Enum, Number, Portable, Struct, Tensor};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Representation {
    Bool,
    Number(Number),
    Time,
    String,
    Buffer,
    /// Like [`Self::Array`], it may have a fixed length.
    TypedArray(Number, Option<u32>),
    Array(Box<Representation>, Option<u32>),
    Struct(Arc<Struct>),
    Enum(Arc<Enum>),
    Optional(Box<Representation>),
    Tensor(Tensor),
}

/// That of `f16` holds bits.
pub(crate) fn typed_array(number: Number) -> &'static str {
    match number {
        Number::I8 => "Int8Array",
        Number::I16 => "Int16Array",
        Number::I32 => "Int32Array",
        Number::I64 => "BigInt64Array",
        Number::U8 => "Uint8Array",
        Number::U16 | Number::F16 => "Uint16Array",
        Number::U32 => "Uint32Array",
        Number::U64 => "BigUint64Array",
        Number::F32 => "Float32Array",
        Number::F64 => "Float64Array",
    }
}

pub(crate) fn is_bigint(number: Number) -> bool {
    matches!(number, Number::I64 | Number::U64)
}

impl From<&Portable> for Representation {
    fn from(portable: &Portable) -> Self {
        let array = |item: &Portable, length| match item {
            Portable::Number(number) => Self::TypedArray(*number, length),
            _ => Self::Array(Box::new(item.into()), length),
        };
        match portable {
            Portable::Bool => Self::Bool,
            Portable::Number(number) => Self::Number(*number),
            Portable::Time => Self::Time,
            Portable::String => Self::String,
            Portable::Array(item, length) => array(item, Some(*length)),
            Portable::List(item) => array(item, None),
            Portable::Struct(definition) => Self::Struct(definition.clone()),
            Portable::Enum(definition) => Self::Enum(definition.clone()),
            Portable::Optional(item) => Self::Optional(Box::new((&**item).into())),
            Portable::Tensor(tensor) => Self::Tensor(tensor.clone()),
        }
    }
}

impl Representation {
    /// `None` unless the type is portable.
    pub(crate) fn of(ty: &Type) -> Option<Self> {
        let portable = ty.portable.as_ref()?;
        let TypeKind::Native(native) = &ty.kind else { return Some(portable.into()) };
        // The one name that it may have is whatever is left of the portable type within its arrays.
        let items = std::iter::successors(Some(portable), |ty| match ty {
            Portable::Array(item, _) | Portable::List(item) => Some(item),
            _ => None,
        });
        let mut readings = items.filter_map(|item| {
            Some(Self::parse(&native.base, &|_| Some(item.clone()))?.with_suffix(native.array))
        });
        readings.find(|reading| reading.portable() == *portable)
    }

    /// Reads a type in TypeScript's spelling.
    pub(crate) fn parse(text: &str, named: &dyn Fn(&str) -> Option<Portable>) -> Option<Self> {
        let text = text.trim();
        let bracketed = || text.strip_suffix(']')?.trim_end().strip_suffix('[');
        let generic = || text.strip_prefix("Array")?.trim().strip_prefix('<')?.strip_suffix('>');
        if let Some(item) = bracketed().or_else(generic) {
            return Some(Self::Array(Box::new(Self::parse(item, named)?), None));
        }
        // A struct may be called `Buffer`.
        if let Some(declared @ (Portable::Struct(_) | Portable::Enum(_))) = named(text) {
            return Some((&declared).into());
        }
        Some(match text {
            "boolean" => Self::Bool,
            "number" => Self::Number(Number::F64),
            "bigint" => Self::Number(Number::I64),
            "string" => Self::String,
            "TimeValue" => Self::Time,
            "Buffer" => Self::Buffer,
            _ => match Number::ALL.into_iter().find(|&number| typed_array(number) == text) {
                Some(number) => Self::TypedArray(number, None),
                None => (&named(text)?).into(),
            },
        })
    }

    pub(crate) fn with_suffix(self, suffix: Option<ArraySuffix>) -> Self {
        match suffix {
            None => self,
            Some(ArraySuffix::Variable) => Self::Array(Box::new(self), None),
            Some(ArraySuffix::Fixed(length)) => Self::Array(Box::new(self), Some(length)),
        }
    }

    /// Puts `part` in the place of the items, at any depth, that have its portable type.
    pub(crate) fn with_innermost(self, part: Self) -> Self {
        match self {
            _ if self.portable() == part.portable() => part,
            Self::Array(item, length) => Self::Array(item.with_innermost(part).into(), length),
            _ => self,
        }
    }

    pub(crate) fn portable(&self) -> Portable {
        let array = |item, length: Option<u32>| match length {
            Some(length) => Portable::Array(Box::new(item), length),
            None => Portable::List(Box::new(item)),
        };
        match self {
            Self::Bool => Portable::Bool,
            Self::Number(number) => Portable::Number(*number),
            Self::Time => Portable::Time,
            Self::String => Portable::String,
            Self::Buffer => Portable::bytes(),
            Self::TypedArray(number, length) => array(Portable::Number(*number), *length),
            Self::Array(item, length) => array(item.portable(), *length),
            Self::Struct(definition) => Portable::Struct(definition.clone()),
            Self::Enum(definition) => Portable::Enum(definition.clone()),
            Self::Optional(item) => Portable::Optional(Box::new(item.portable())),
            Self::Tensor(tensor) => Portable::Tensor(tensor.clone()),
        }
    }

    /// That of the value, if it is an optional.
    pub(crate) fn required(&self) -> &Self {
        if let Self::Optional(item) = self { item } else { self }
    }

    pub(crate) fn has_tensor(&self) -> bool {
        match self {
            Self::Tensor(_) => true,
            Self::Array(item, _) | Self::Optional(item) => item.has_tensor(),
            Self::Struct(definition) => {
                definition.fields.iter().any(|field| Self::from(&field.ty).has_tensor())
            }
            _ => false,
        }
    }

    /// Whether a receiver of type `other` may be handed the sender's own value. A number alone is
    /// checked when it is set.
    pub(crate) fn can_be_shared_as(&self, other: &Self) -> bool {
        let is_view = (self, other) == (&Self::Buffer, &Self::TypedArray(Number::U8, None));
        let is_number = matches!(self.required(), Self::Number(_));
        is_view || (self == other && (is_number || self.needs_no_check()))
    }

    /// Whether every value of the TypeScript type is one of the portable type, or is checked when
    /// it is set.
    fn needs_no_check(&self) -> bool {
        match self {
            Self::Bool | Self::Time | Self::String | Self::Buffer => true,
            Self::Number(number) => matches!(number, Number::F64 | Number::F16),
            Self::Enum(_) | Self::Tensor(_) => true,
            Self::Optional(item) => item.needs_no_check(),
            Self::TypedArray(_, length) => length.is_none(),
            Self::Array(item, length) => length.is_none() && item.needs_no_check(),
            Self::Struct(definition) => {
                definition.fields.iter().all(|field| Self::from(&field.ty).needs_no_check())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Option<Representation> {
        Representation::parse(text, &Portable::named)
    }

    #[test]
    fn native_spellings_have_portable_types() {
        for (native, portable) in [
            ("number", Some("f64")),
            ("Array< number[ ] >", Some("f64[][]")),
            ("Buffer", Some("u8[]")),
            ("BigUint64Array[]", Some("u64[][]")),
            ("Array<i32>", Some("i32[]")),
            ("TimeValue", Some("time")),
            ("string | number[]", None),
            ("Array<number> | Array<string>", None),
            ("[]", None),
        ] {
            let found = parse(native).map(|it| it.portable().to_string());
            assert_eq!(found.as_deref(), portable, "{native}");
        }
    }

    #[test]
    fn only_values_that_need_no_conversion_are_shared() {
        for (from, to, shared) in [
            ("i32", "i32", true),
            ("number[]", "Array<f64>", true),
            ("Buffer", "bytes", true),
            ("bytes", "Buffer", false),
            ("number[]", "Float64Array", false),
            ("Array<i32>", "Array<i32>", false),
        ] {
            let found = parse(from).unwrap().can_be_shared_as(&parse(to).unwrap());
            assert_eq!(found, shared, "{from} -> {to}");
        }
    }
}
