//! The C spelling of types.

use std::sync::LazyLock;

use lfc_model::{ArraySuffix, Class, NativeType, Type, TypeKind, View};
use lfc_program::{Enum, Number, Portable};
use regex::{Captures, Regex};

/// A type as `item` and what follows it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CType {
    /// Can stand before a name in a declaration.
    pub item: String,
    pub shape: Shape,
    pub portable: Option<Portable>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    Value,
    Array(u32),
    /// `T*` or `T[]`: ports free what they are given.
    Owned,
    /// `string`, or a pointer written in `{= =}`.
    Borrowed,
}

impl CType {
    pub(crate) fn of(view: &View, class: &Class, ty: &Type) -> Self {
        match (&ty.kind, &ty.portable) {
            (TypeKind::Native(native), _) => Self::native(view, class, ty, native),
            (TypeKind::Portable, portable) => {
                Self::portable(portable.as_ref().expect("set for the portable spelling"))
            }
        }
    }

    /// The type of a whole port or variable, where the length of a list is kept apart.
    pub(crate) fn portable(portable: &Portable) -> Self {
        let (item, shape) = match portable {
            Portable::String => ("char".into(), Shape::Borrowed),
            Portable::Array(item, length) => (name_of(item), Shape::Array(*length)),
            Portable::List(item) => (name_of(item), Shape::Owned),
            _ => (name_of(portable), Shape::Value),
        };
        Self { item, shape, portable: Some(portable.clone()) }
    }

    fn native(view: &View, class: &Class, ty: &Type, native: &NativeType) -> Self {
        // An argument that has taken a parameter's place keeps the meaning of its own words.
        let argument = class.type_arguments.iter().find(|it| it.ty.kind == ty.kind);
        let scope = argument.map_or(class, |it| &view.classes[it.written_in]);
        let base = resolve_words(view, scope, &native.base, ty.portable.is_some());
        let (item, shape) = match (native.array, base.trim_end().strip_suffix('*')) {
            (Some(ArraySuffix::Fixed(length)), _) => (base.as_str(), Shape::Array(length)),
            (Some(ArraySuffix::Variable), _) => (base.as_str(), Shape::Owned),
            (None, Some(item)) if native.is_code || !native.base.ends_with('*') => {
                (item, Shape::Borrowed)
            }
            (None, Some(item)) => (item, Shape::Owned),
            (None, None) => match item_of_open_array(&base) {
                Some(item) => (item, Shape::Borrowed),
                None => (base.as_str(), Shape::Value),
            },
        };
        let item = item.trim();
        let surrounds_name = item.ends_with([')', ']']) && !item.starts_with("__typeof__(");
        let item = if surrounds_name { format!("__typeof__({item})") } else { item.into() };
        Self { item, shape, portable: ty.portable.clone() }
    }

    /// The same type, spelt as by [`name_in_struct`].
    pub(crate) fn in_struct(&self, view: &View) -> Self {
        let declared = declared_types(view).find(|it| name_of(it) == self.item);
        let item = declared.map_or_else(|| self.item.clone(), |it| name_in_struct(&it));
        Self { item, ..self.clone() }
    }

    /// As a function takes or returns it.
    pub(crate) fn passed(self) -> Self {
        match (self.shape, &self.portable) {
            (Shape::Value, Some(Portable::Number(Number::F16))) => {
                Self { item: "lf_f16_argument_t".into(), ..self }
            }
            _ => self,
        }
    }

    pub(crate) fn is_pointer(&self) -> bool {
        matches!(self.shape, Shape::Owned | Shape::Borrowed)
    }

    pub(crate) fn is_void(&self) -> bool {
        self.item.split_whitespace().filter(|&word| word != "const").eq(["void"])
    }

    pub(crate) fn declare(&self, name: &str) -> String {
        match self.shape {
            Shape::Value => format!("{} {name}", self.item),
            Shape::Array(length) => format!("{} {name}[{length}]", self.item),
            Shape::Owned | Shape::Borrowed => format!("{}* {name}", self.item),
        }
    }

    /// A spelling that can stand before a name, or a `*`.
    pub(crate) fn name(&self) -> String {
        match self.shape {
            Shape::Array(length) => format!("__typeof__({}[{length}])", self.item),
            _ => self.declare("").trim_end().into(),
        }
    }
}

/// The `T` of `T[]`, which is a pointer even where it is written as code.
fn item_of_open_array(text: &str) -> Option<&str> {
    text.trim_end().strip_suffix(']')?.trim_end().strip_suffix('[')
}

/// Replaces type parameters and, in a type that is known to be portable, the portable names.
fn resolve_words(view: &View, scope: &Class, text: &str, is_portable: bool) -> String {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:::)?[0-9A-Za-z_]+").expect("a valid pattern"));
    let replace = |found: &Captures| {
        let word = &found[0];
        let mut pairs = scope.reactor.type_parameters.iter().zip(&scope.type_arguments);
        match pairs.find(|(parameter, _)| parameter.name.text == word) {
            Some((_, it)) => CType::of(view, &view.classes[it.written_in], &it.ty).name(),
            None => match Portable::named(word) {
                Some(portable) if is_portable || portable == Portable::Time => name_of(&portable),
                _ => word.into(),
            },
        }
    };
    WORD.replace_all(text, replace).into_owned()
}

/// The C type of a portable one inside a struct or an array.
pub(crate) fn name_of(portable: &Portable) -> String {
    match portable {
        Portable::Bool => "bool".into(),
        Portable::Time => "interval_t".into(),
        Portable::Number(Number::F16) => "lf_f16_t".into(),
        Portable::Number(Number::F32) => "float".into(),
        Portable::Number(Number::F64) => "double".into(),
        Portable::Number(number) => {
            let sign = if number.is_unsigned() { "u" } else { "" };
            format!("{sign}int{}_t", number.size() * 8)
        }
        Portable::Struct(definition) => definition.name.clone(),
        Portable::Enum(definition) => definition.name.clone(),
        Portable::List(_) | Portable::Optional(_) | Portable::Tensor(_) => {
            format!("lf_{}_t", mangle(portable))
        }
        Portable::String | Portable::Array(..) => CType::portable(portable).name(),
    }
}

pub(crate) fn variant_name(definition: &Enum, index: usize) -> String {
    format!("{}_{}", definition.name, definition.variants[index])
}

/// The enums and the structs, each after those that it uses.
pub(crate) fn declared_types(view: &View) -> impl Iterator<Item = Portable> {
    let enums = view.enums.iter().cloned().map(Portable::Enum);
    enums.chain(view.structs.iter().cloned().map(Portable::Struct))
}

/// The declaration of a struct's field.
pub(crate) fn declare_field(portable: &Portable, name: &str) -> String {
    match portable {
        Portable::Array(item, length) => declare_field(item, &format!("{name}[{length}]")),
        _ => format!("{} {name}", name_in_struct(portable)),
    }
}

/// With the keyword, no field of C++ can hide a struct or an enum that has its name.
pub(crate) fn name_in_struct(portable: &Portable) -> String {
    let keyword = match portable {
        Portable::Struct(_) => "struct ",
        Portable::Enum(_) => "enum ",
        _ => "",
    };
    format!("{keyword}{}", name_of(portable))
}

/// Part of an identifier. Tensors of one item and rank have the same, as they have one C type.
pub(crate) fn mangle(portable: &Portable) -> String {
    match portable {
        Portable::Array(item, length) => format!("{}_array{length}", mangle(item)),
        Portable::List(item) => format!("{}_list", mangle(item)),
        Portable::Optional(item) => format!("{}_optional", mangle(item)),
        Portable::Tensor(it) => format!("{}_tensor{}", it.item.name(), it.dimensions.len()),
        _ => portable.to_string(),
    }
}

/// Adds the types that `portable` is made of, and then itself, unless they are there.
pub(crate) fn add_parts(parts: &mut Vec<Portable>, portable: &Portable) {
    if parts.contains(portable) {
        return;
    }
    match portable {
        Portable::Array(item, _) | Portable::List(item) | Portable::Optional(item) => {
            add_parts(parts, item);
        }
        Portable::Tensor(tensor) => add_parts(parts, &Portable::Number(tensor.item)),
        Portable::Struct(it) => it.fields.iter().for_each(|field| add_parts(parts, &field.ty)),
        _ => {}
    }
    parts.push(portable.clone());
}
