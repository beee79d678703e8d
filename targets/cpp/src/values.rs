//! LF's values as C++ expressions.

use lfc_model::{Brackets, Expression, ExpressionKind as Is, Parameter};
use lfc_program::{Number, Portable, Tensor};
use lfc_target_c::{integer, quote};

use crate::types::name_of;

/// What follows a variable's name to give it this value, as in `(1, 2)` or `{}`.
pub(crate) fn initializer(
    value: Option<&Expression>,
    ty: Option<&Portable>,
    parameters: &[Parameter],
) -> String {
    let Some(value) = value else { return "{}".into() };
    match &value.kind {
        Is::List(..) if has_parts(ty) && !value.kind.is_code() => expression(value, ty, parameters),
        // `T x()` would declare a function.
        Is::List(Brackets::Arguments, items) if items.is_empty() => "{}".into(),
        Is::List(Brackets::Arguments | Brackets::Braced, _) => expression(value, None, parameters),
        _ => format!("({})", expression(value, ty, parameters)),
    }
}

/// With no portable type to go by, it is left to the compiler as it is written.
pub(crate) fn expression(
    value: &Expression,
    ty: Option<&Portable>,
    parameters: &[Parameter],
) -> String {
    match (&value.kind, ty) {
        // A directive needs its lines to itself.
        (Is::Code(code), _) if code.text.contains('#') => format!("\n{}\n", code.text.trim()),
        (Is::Code(code), _) if code.text.contains("//") => format!("{}\n", code.text.trim()),
        (Is::Code(code), _) => code.text.trim().into(),
        (&Is::Parameter(index), _) => parameter(&parameters[index], ty),
        (Is::None, _) => "std::nullopt".into(),
        // Bare braces would be the optional's own, and `{}` none.
        (Is::List(..), Some(Portable::Optional(item))) if has_parts(Some(item)) => {
            name_of(item) + &expression(value, Some(item), parameters)
        }
        (_, Some(Portable::Optional(item))) => expression(value, Some(item), parameters),
        (Is::List(..), Some(ty @ Portable::Tensor(tensor))) => {
            format!("{}::of({})", name_of(ty), shape_and_elements(value, tensor, parameters))
        }
        (Is::List(brackets, items), _) => {
            let item = |(index, it)| {
                expression(it, ty.and_then(|ty| ty.item(index)).as_deref(), parameters)
            };
            let items = items.iter().enumerate().map(item).collect::<Vec<_>>().join(", ");
            match (ty, brackets) {
                (Some(Portable::Array(..)), _) => format!("{{{{{items}}}}}"),
                _ if has_parts(ty) => format!("{{{items}}}"),
                (_, Brackets::Curly | Brackets::Square | Brackets::Braced) => {
                    format!("{{{items}}}")
                }
                (_, Brackets::Round | Brackets::Arguments) => format!("({items})"),
            }
        }
        (Is::Integer(digits), Some(Portable::Time)) => format!("reactor::Duration({digits})"),
        (Is::Integer(digits) | Is::Float(digits), Some(Portable::Number(Number::F16))) => {
            format!("lf_f16_t({digits})")
        }
        // By way of a double, it would be rounded twice.
        (Is::Float(digits), Some(Portable::Number(Number::F32))) => format!("{digits}f"),
        (Is::Float(digits), _) => digits.clone(),
        (Is::Integer(digits), _) => integer(digits),
        (Is::Bool(value), _) => value.to_string(),
        (Is::String(text), Some(Portable::String)) => {
            format!("std::string({}, {})", quote(text), text.len())
        }
        (Is::String(text), _) => quote(text),
        (Is::Char(it), _) if it.is_ascii_alphanumeric() => format!("'{it}'"),
        (Is::Char(it), _) if it.is_ascii() => format!("'\\x{:02x}'", *it as u32),
        (Is::Char(it), _) => format!("U'{it}'"),
        (Is::Time(nanos), Some(Portable::Number(_))) => integer(&nanos.to_string()),
        (Is::Time(nanos), _) => format!("reactor::Duration({})", integer(&nanos.to_string())),
        (Is::Variant(definition, index), _) => {
            format!("::{}::{}", definition.name, definition.variants[*index])
        }
    }
}

fn has_parts(ty: Option<&Portable>) -> bool {
    matches!(ty, Some(Portable::Array(..) | Portable::List(_) | Portable::Struct(_)))
}

fn parameter(parameter: &Parameter, wanted: Option<&Portable>) -> String {
    // In a child's arguments, a bare `bank_index` is the child's.
    let value = format!("this->{}", parameter.name);
    let own = parameter.ty.as_ref().and_then(|ty| ty.portable.as_ref());
    match own.zip(wanted) {
        Some((own, wanted)) if own != wanted => {
            format!("lf_support::widened<{}>({value})", name_of(wanted))
        }
        _ => value,
    }
}

fn shape_and_elements(value: &Expression, tensor: &Tensor, parameters: &[Parameter]) -> String {
    let (mut level, mut shape) = (vec![value], vec![]);
    for fixed in &tensor.dimensions {
        let size = level.first().map_or(fixed.unwrap_or(0) as usize, |it| items_of(it).len());
        shape.push(size.to_string());
        level = level.into_iter().flat_map(items_of).collect();
    }
    let element = |it| expression(it, Some(&Portable::Number(tensor.item)), parameters);
    let elements: Vec<_> = level.into_iter().map(element).collect();
    format!("{{{}}}, {{{}}}", shape.join(", "), elements.join(", "))
}

fn items_of(value: &Expression) -> &[Expression] {
    if let Is::List(_, items) = &value.kind { items } else { &[] }
}
