//! Values as Rust spells them.

use lfc_model::{ArraySuffix, Brackets, Diagnostic, Expression, ExpressionKind, Type, TypeKind};
use lfc_program::{Number, Portable, Tensor};

use crate::code::Code;
use crate::names::identifier;
use crate::types::{self, TENSOR, declared_path};

/// What is known of the type that a value is to have.
#[derive(Clone, Copy, Default)]
pub(crate) struct Expected<'a> {
    pub portable: Option<&'a Portable>,
    is_vector: bool,
}

impl<'a> Expected<'a> {
    pub(crate) fn of(ty: &'a Option<Type>) -> Self {
        let Some(ty) = ty else { return Self::default() };
        let is_vector = matches!(&ty.kind, TypeKind::Native(native) if match native.array {
            Some(suffix) => suffix == ArraySuffix::Variable,
            None => native.base.starts_with("Vec<"),
        });
        Self { portable: ty.portable.as_ref(), is_vector }
    }

    pub(crate) fn portable(portable: &'a Portable) -> Self {
        Self { portable: Some(portable), is_vector: false }
    }
}

/// Spells the use of a parameter, given its position.
pub(crate) type Parameters<'p> = &'p dyn Fn(&Expression, usize, Expected) -> String;

/// `what` names the value, for the file that code in it goes to.
pub(crate) fn spell(
    code: &mut Code,
    what: &str,
    expression: &Expression,
    expected: Expected,
    parameters: Parameters,
) -> String {
    if let Some(Portable::Optional(item)) = expected.portable
        && !matches!(
            expression.kind,
            ExpressionKind::None | ExpressionKind::Parameter(_) | ExpressionKind::Code(_)
        )
    {
        let value = spell(code, what, expression, Expected::portable(item), parameters);
        return format!("::std::option::Option::Some({value})");
    }
    match &expression.kind {
        ExpressionKind::Integer(digits) | ExpressionKind::Float(digits)
            if expected.portable == Some(&Portable::Number(Number::F16)) =>
        {
            // Rounded here, so that it is the same in every language.
            let value =
                Number::F16.parse_real(digits).map_or(float(digits), |it| format!("{it:?}"));
            format!("{}::from_f64_const({value})", types::number(Number::F16))
        }
        ExpressionKind::Integer(digits) => match expected.portable {
            Some(Portable::Number(number)) if number.is_float() => format!("{digits}.0"),
            _ => digits.clone(),
        },
        ExpressionKind::Float(digits) => float(digits),
        ExpressionKind::Bool(value) => value.to_string(),
        ExpressionKind::String(text) => format!("{text:?}.into()"),
        ExpressionKind::Char(letter) if expected.portable == Some(&Portable::String) => {
            format!("{letter:?}.into()")
        }
        ExpressionKind::Char(letter) => format!("{letter:?}"),
        ExpressionKind::Time(nanos) => {
            if *nanos < 0 {
                let error = Diagnostic::error("a time in Rust cannot be negative or `never`");
                code.report(error.label(expression.span, "a `Duration` cannot hold this"));
            }
            time(*nanos)
        }
        ExpressionKind::Parameter(index) => parameters(expression, *index, expected),
        ExpressionKind::Code(text) => code.user_expression(what, text),
        ExpressionKind::List(..) if let Some(Portable::Tensor(tensor)) = expected.portable => {
            let item = Portable::Number(tensor.item);
            let elements = leaves(expression).into_iter();
            let elements =
                elements.map(|it| spell(code, what, it, Expected::portable(&item), parameters));
            let elements = elements.collect::<Vec<_>>().join(", ");
            format!("{TENSOR}::new({:?}, [{elements}])", shape(expression, tensor))
        }
        ExpressionKind::List(brackets, items) => {
            let mut item = |item, expected| spell(code, what, item, expected, parameters);
            list(*brackets, items, expected, &mut item)
        }
        ExpressionKind::Variant(definition, index) => {
            format!(
                "{}::{}",
                declared_path(&definition.name),
                identifier(&definition.variants[*index])
            )
        }
        ExpressionKind::None => "::std::option::Option::None".into(),
    }
}

fn list<'e, 't>(
    brackets: Brackets,
    items: &'e [Expression],
    expected: Expected<'t>,
    spell: &mut dyn FnMut(&'e Expression, Expected<'t>) -> String,
) -> String {
    let of_items = match expected.portable {
        Some(Portable::Array(item, _) | Portable::List(item)) => Expected::portable(item),
        Some(Portable::Struct(definition)) if definition.fields.len() == items.len() => {
            let fields = definition.fields.iter().zip(items).map(|(field, item)| {
                format!(
                    "{}: {}",
                    identifier(&field.name),
                    spell(item, Expected::portable(&field.ty))
                )
            });
            let fields = fields.collect::<Vec<_>>().join(", ");
            return format!("{} {{ {fields} }}", declared_path(&definition.name));
        }
        _ => Expected::default(),
    };
    let items = items.iter().map(|item| spell(item, of_items)).collect::<Vec<_>>().join(", ");
    match (expected.portable, brackets) {
        _ if expected.is_vector => format!("::std::vec![{items}]"),
        (Some(Portable::List(_)), _) => format!("::std::vec![{items}]"),
        (Some(Portable::Array(..)), _) => format!("[{items}]"),
        (_, Brackets::Round) => format!("({items})"),
        // Arrays, maps, sets and queues can all be made from an array.
        _ => format!("[{items}].into()"),
    }
}

/// That of nested lists. Inside an empty one, a free dimension is 0.
fn shape(lists: &Expression, tensor: &Tensor) -> Vec<usize> {
    let mut first = Some(lists);
    let size = |fixed: &Option<u32>| match first.map(|it| &it.kind) {
        Some(ExpressionKind::List(_, items)) => {
            first = items.first();
            items.len()
        }
        _ => fixed.unwrap_or(0) as usize,
    };
    tensor.dimensions.iter().map(size).collect()
}

/// Rust wants a digit on each side of the point.
fn float(digits: &str) -> String {
    let Some((whole, rest)) = digits.split_once('.') else { return digits.into() };
    let pad = |has_digit: bool| if has_digit { "" } else { "0" };
    let is_digit = |letter: char| letter.is_ascii_digit();
    format!("{whole}{}.{}{rest}", pad(whole.ends_with(is_digit)), pad(rest.starts_with(is_digit)))
}

fn time(nanos: i64) -> String {
    if nanos == lfc_program::units::FOREVER {
        return "::reactor_rt::FOREVER".into();
    }
    let units = [("secs", 1_000_000_000), ("millis", 1_000_000), ("micros", 1_000)];
    let (unit, size) =
        units.into_iter().find(|(_, size)| nanos % size == 0).unwrap_or(("nanos", 1));
    format!("::std::time::Duration::from_{unit}({})", nanos / size)
}

/// The parts of an expression that are not lists, in order.
pub(crate) fn leaves(expression: &Expression) -> Vec<&Expression> {
    match &expression.kind {
        ExpressionKind::List(_, items) => items.iter().flat_map(leaves).collect(),
        _ => vec![expression],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_get_their_missing_digits() {
        let spelled = ["-.01e0", "5.", "5.e3", "1e9", "2.5"].map(float);
        assert_eq!(spelled, ["-0.01e0", "5.0", "5.0e3", "1e9", "2.5"]);
    }
}
