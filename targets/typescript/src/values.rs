//! Writes expressions. What a literal becomes depends on the type that is expected of it.

use lfc_model::{Expression, ExpressionKind, Parameter, Type};
use lfc_program::units::{FOREVER, NEVER};
use lfc_program::{Number, Tensor};

use crate::code::{braced, list, mentions, string_literal};
use crate::representation::{Representation, is_bigint};
use crate::types::{Scope, builtin, codec};

impl Scope<'_> {
    pub(crate) fn value(self, expression: &Expression, ty: &Option<Type>) -> String {
        self.value_as(expression, ty.as_ref().and_then(Representation::of).as_ref(), false)
    }

    /// An argument for a child, whose position is in `__bankIndex`.
    pub(crate) fn argument(self, expression: &Expression, ty: &Option<Type>) -> String {
        self.value_as(expression, ty.as_ref().and_then(Representation::of).as_ref(), true)
    }

    fn value_as(
        self,
        expression: &Expression,
        expected: Option<&Representation>,
        is_argument: bool,
    ) -> String {
        let expected = expected.map(Representation::required);
        let literal = match (&expression.kind, expected) {
            (ExpressionKind::Code(code), _) => {
                let value = self.quotes.inline(code);
                return match is_argument && mentions(&code.text, "bank_index") {
                    true => format!("((bank_index: number) => ({value}))(__bankIndex)"),
                    false => format!("({value})"),
                };
            }
            (ExpressionKind::List(_, items), _) => return self.list(items, expected, is_argument),
            (ExpressionKind::Integer(digits), Some(Representation::Time)) if digits == "0" => {
                time(0)
            }
            (ExpressionKind::Integer(digits), _) if expects_bigint(expected) => {
                number(digits) + "n"
            }
            (
                ExpressionKind::Integer(digits) | ExpressionKind::Float(digits),
                Some(Representation::Number(Number::F16)),
            ) => format!("__lf.half.round({})", number(digits)),
            (ExpressionKind::Integer(digits) | ExpressionKind::Float(digits), _) => number(digits),
            (ExpressionKind::Bool(value), _) => value.to_string(),
            (ExpressionKind::String(text), _) => string_literal(text),
            (ExpressionKind::Char(character), _) => string_literal(&character.to_string()),
            (ExpressionKind::Time(nanoseconds), _) => time(*nanoseconds),
            (ExpressionKind::Parameter(index), _) => {
                let parameter = &self.class.reactor.parameters[*index];
                let given = parameter.ty.as_ref().and_then(Representation::of);
                let (name, held) = (&parameter.name, given.as_ref().map(Representation::required));
                match held.zip(expected).and_then(|(from, to)| widened(&name.text, from, to)) {
                    Some(value) if held == given.as_ref() => value,
                    Some(value) => format!("{name} === null ? null : {value}"),
                    None => name.text.clone(),
                }
            }
            (ExpressionKind::Variant(definition, position), _) => {
                string_literal(&definition.variants[*position])
            }
            (ExpressionKind::None, _) => "null".into(),
        };
        self.quotes.standing_for(literal, expression.span)
    }

    fn list(
        self,
        items: &[Expression],
        expected: Option<&Representation>,
        is_argument: bool,
    ) -> String {
        let all_as = |item: Option<&Representation>| {
            list(items.iter().map(|each| self.value_as(each, item, is_argument)))
        };
        match expected {
            Some(Representation::Buffer) => format!("__lf.Buffer.from([{}])", all_as(None)),
            Some(&Representation::TypedArray(number, _)) => {
                self.typed_array(number, items.iter().collect(), is_argument)
            }
            Some(Representation::Tensor(tensor)) => {
                let (shape, items) = flattened(tensor, items);
                let data = self.typed_array(tensor.item, items, is_argument);
                format!("new __lf.Tensor({data}, [{}])", list(shape))
            }
            Some(Representation::Array(item, _)) => format!("[{}]", all_as(Some(item))),
            Some(Representation::Struct(definition)) if definition.fields.len() == items.len() => {
                braced(definition.fields.iter().zip(items).map(|(field, item)| {
                    let value = self.value_as(item, Some(&(&field.ty).into()), is_argument);
                    format!("{}: {value}", field.name)
                }))
            }
            _ => format!("[{}]", all_as(None)),
        }
    }

    fn typed_array(self, number: Number, items: Vec<&Expression>, is_argument: bool) -> String {
        let all_as = |number| {
            let expected = Representation::Number(number);
            list(items.iter().map(|item| self.value_as(item, Some(&expected), is_argument)))
        };
        match number {
            Number::F16 => format!("__lf.half.encode([{}])", all_as(Number::F64)),
            _ => format!("{}.of({})", builtin(number), all_as(number)),
        }
    }
}

/// A parameter as a value of a type that it connects to, unless it is one already.
fn widened(name: &str, from: &Representation, to: &Representation) -> Option<String> {
    use Representation::{Number as Scalar, Tensor, TypedArray};
    let items = |items: String, from: Number, to: Number| {
        let numbers =
            if from == Number::F16 { format!("__lf.half.decode({items})") } else { items.clone() };
        match to {
            _ if from == to => format!("{}.from({items})", builtin(to)),
            Number::F16 => format!("__lf.half.encode({numbers})"),
            _ if is_bigint(to) => {
                format!("{}.from({numbers}, (it) => __lf.BigInt(it))", builtin(to))
            }
            _ => format!("{}.from({numbers})", builtin(to)),
        }
    };
    Some(match (from, to) {
        (&Scalar(from), &Scalar(to)) if !from.is_float() && !is_bigint(from) && is_bigint(to) => {
            format!("__lf.BigInt({name})")
        }
        (Tensor(from), Tensor(to)) if from.item != to.item => {
            let data = items(format!("{name}.data"), from.item, to.item);
            format!("new __lf.Tensor({data}, {name}.shape)")
        }
        (&TypedArray(from, _), Tensor(to)) => {
            format!("new __lf.Tensor({}, [{name}.length])", items(name.into(), from, to.item))
        }
        (&TypedArray(from, _), &TypedArray(to, _)) if from != to && from.widens_to(to) => {
            items(name.into(), from, to)
        }
        (Tensor(from), &TypedArray(to, _)) => items(format!("{name}.data"), from.item, to),
        _ => return None,
    })
}

/// The shape and the elements of a tensor that is written as nested lists.
fn flattened<'a>(tensor: &Tensor, rows: &'a [Expression]) -> (Vec<usize>, Vec<&'a Expression>) {
    let inner = |row: &'a Expression| match &row.kind {
        ExpressionKind::List(_, items) => &items[..],
        _ => std::slice::from_ref(row),
    };
    let (mut shape, mut items) = (vec![rows.len()], Vec::from_iter(rows));
    for size in &tensor.dimensions[1..] {
        shape.push(items.first().map_or(size.unwrap_or(0) as usize, |row| inner(row).len()));
        items = items.into_iter().flat_map(inner).collect();
    }
    (shape, items)
}

fn expects_bigint(expected: Option<&Representation>) -> bool {
    matches!(expected, Some(Representation::Number(number)) if is_bigint(*number))
}

/// Without leading zeros, which a module does not allow.
fn number(written: &str) -> String {
    let digits = written.trim_start_matches(['-', '+']);
    let sign = if written.starts_with('-') { "-" } else { "" };
    match digits.trim_start_matches('0') {
        rest if rest.starts_with(|c: char| c.is_ascii_digit()) => format!("{sign}{rest}"),
        rest => format!("{sign}0{rest}"),
    }
}

fn time(nanoseconds: i64) -> String {
    let units = [("sec", 1_000_000_000), ("msec", 1_000_000), ("usec", 1_000)];
    let call = match (nanoseconds, units.iter().find(|(_, size)| nanoseconds % size == 0)) {
        (0, _) => "zero()".into(),
        (FOREVER, _) => "forever()".into(),
        (NEVER, _) => "never()".into(),
        (_, Some((unit, size))) if nanoseconds / size < 1 << 53 => {
            format!("{unit}({})", nanoseconds / size)
        }
        _ => format!("fromNanoseconds({nanoseconds}n)"),
    };
    format!("__lf.TimeValue.{call}")
}

/// How the support module reads a main parameter from the command line.
pub(crate) fn flag_reading(parameter: &Parameter) -> String {
    let default = parameter.default.as_ref().map(|default| &default.kind);
    match (parameter.ty.as_ref().map(Representation::of), default) {
        (Some(Some(representation)), _) => codec(&representation),
        (Some(None), _) => r#""json""#.into(),
        (None, Some(ExpressionKind::String(_))) => r#""text""#.into(),
        (None, Some(ExpressionKind::Code(_))) => r#""any""#.into(),
        (None, _) => r#""json""#.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_lose_their_leading_zeros() {
        let written = ["007", "-010", "0", "-0.0", "-.01e0", "00.5", "0e3", "100"];
        assert_eq!(written.map(number), ["7", "-10", "0", "-0.0", "-0.01e0", "0.5", "0e3", "100"]);
    }
}
