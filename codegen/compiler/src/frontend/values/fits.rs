//! Checks a value against the type that it is given for.

use lfc_model::{Brackets, Diagnostic, Expression, ExpressionKind as Is, Parameter, Span};
use lfc_program::{Number, Portable, Struct};

use crate::frontend::literals;
use crate::frontend::report::Report;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rigour {
    /// The type is in a language's own spelling, and C converts freely between its own numbers.
    Native,
    /// The language's compiler has the last word, so only what is wrong in all of them is refused.
    Portable,
    /// The value means the same in every language, and is given the one form that says so.
    Exact,
}

#[derive(Clone, Copy)]
pub(super) struct Fit<'a> {
    pub report: &'a Report,
    /// Those that the value can name.
    pub parameters: &'a [Parameter],
    /// Whether it is written in a reactor with no language.
    pub is_structural: bool,
    pub rigour: Rigour,
    /// Where the whole type is written.
    pub declared: Span,
}

impl Fit<'_> {
    pub(super) fn check(self, value: &mut Expression, expected: &Portable) -> Option<()> {
        if value.kind.is_code() {
            return Some(());
        }
        if *expected == Portable::Time && self.rigour != Rigour::Native {
            return self.make_time(value);
        }
        let (span, is_exact) = (value.span, self.rigour == Rigour::Exact);
        let found = match (&mut value.kind, expected) {
            (Is::None, Portable::Optional(_)) => return Some(()),
            (&mut Is::Parameter(index), _) => return self.parameter(index, span, expected),
            (_, Portable::Optional(item)) => return self.check(value, item),
            (Is::List(..), Portable::Tensor(tensor)) => return self.tensor(value, tensor),
            (Is::List(_, items), Portable::Array(_, length))
                if !self.fills(items.len(), *length as usize) =>
            {
                format!("this has {}", count(items.len(), "item"))
            }
            (Is::List(_, items), Portable::Struct(it))
                if is_exact && items.len() != it.fields.len() =>
            {
                format!(
                    "this has {}, for {}",
                    count(items.len(), "value"),
                    count(it.fields.len(), "field")
                )
            }
            (Is::List(..), Portable::Struct(_)) if !is_exact => return Some(()),
            (
                Is::List(brackets, items),
                Portable::Array(..) | Portable::List(_) | Portable::Struct(_),
            ) => {
                if is_exact {
                    let is_struct = matches!(expected, Portable::Struct(_));
                    *brackets = if is_struct { Brackets::Curly } else { Brackets::Square };
                }
                let each = |(index, item)| self.check(item, &*expected.item(index)?);
                let failures = items.iter_mut().enumerate().map(each).filter(Option::is_none);
                return (failures.count() == 0).then_some(());
            }
            (kind @ (Is::Integer(_) | Is::Float(_)), Portable::Number(number)) => {
                let Err(problem) = self.number(kind, *number) else { return Some(()) };
                problem
            }
            (Is::Variant(own, _), Portable::Enum(definition)) if own == definition => {
                return Some(());
            }
            (Is::Bool(_), Portable::Bool) | (Is::String(_), Portable::String) => return Some(()),
            (kind, _) if is_exact || self.is_wrong_everywhere(kind, expected) => describe(kind),
            _ => return Some(()),
        };
        self.refuse(span, expected, found)
    }

    pub(super) fn refuse<T>(self, span: Span, expected: &Portable, found: String) -> Option<T> {
        self.report.fail(
            Diagnostic::error(format!("expected a value of type `{expected}`"))
                .label(span, found)
                .label(self.declared, "the type is declared here"),
        )
    }

    /// Whether so many items will do for an array. C makes zeros of the rest.
    fn fills(self, count: usize, length: usize) -> bool {
        match self.rigour {
            Rigour::Native => true,
            Rigour::Portable => count <= length,
            Rigour::Exact => count == length,
        }
    }

    /// Checks that it is a time, and gives a `0` that form.
    pub(super) fn make_time(self, value: &mut Expression) -> Option<()> {
        match &value.kind {
            Is::Integer(digits) if digits.parse() == Ok(0) => {
                value.kind = Is::Time(0);
                Some(())
            }
            Is::Integer(digits) => self.report.fail(literals::missing_unit(digits, value.span)),
            &Is::Parameter(index) => {
                self.expect_parameter(index, value.span, "a time", |ty| ty == Some(&Portable::Time))
            }
            Is::Time(_) | Is::Code(_) => Some(()),
            _ => {
                let error = Diagnostic::error("this is not a time");
                self.report.fail(error.label(value.span, "expected one such as `10 ms`"))
            }
        }
    }

    /// Checks the type of a parameter, if it has one. `fits` gets what that is in other languages.
    pub(super) fn expect_parameter(
        self,
        index: usize,
        used_at: Span,
        expected: &str,
        fits: impl Fn(Option<&Portable>) -> bool,
    ) -> Option<()> {
        // A hidden one has been made for its use.
        let Some(Parameter { name, ty, .. }) = self.parameters.get(index) else { return Some(()) };
        match ty {
            Some(ty) if !fits(ty.portable.as_ref()) => self.report.fail(
                Diagnostic::error(format!("the parameter `{name}` is not {expected}"))
                    .label(used_at, format!("{expected} is needed here"))
                    .label(ty.span, "it has this type"),
            ),
            _ => Some(()),
        }
    }

    fn parameter(self, index: usize, span: Span, expected: &Portable) -> Option<()> {
        let ty = self.parameters.get(index).and_then(|it| it.ty.as_ref());
        let Some(given) = ty.and_then(|ty| ty.portable.as_ref()) else { return Some(()) };
        let is_exact = self.rigour == Rigour::Exact || is_translated(given);
        // C keeps a list that is a parameter with no length, so it could not convert the items.
        let converts_items = match (given.without_optional(), expected.without_optional()) {
            (Portable::Array(from, _), Portable::List(to))
                if matches!((&**from, &**to), (Portable::Number(_), Portable::Number(_))) =>
            {
                false
            }
            (
                Portable::Array(from, _) | Portable::List(from),
                Portable::Array(to, _) | Portable::List(to),
            ) => from != to,
            (Portable::String, Portable::List(_)) | (Portable::List(_), Portable::String) => true,
            _ => false,
        };
        if (is_exact || self.is_structural) && !given.connects_to(expected) {
            return self.refuse(span, expected, format!("this is `{given}`"));
        }
        // It would read them as numbers of the other kind.
        let misreads = match (given, expected) {
            (Portable::Array(_, has), Portable::Array(_, needs)) if has < needs => {
                return self.refuse(span, expected, format!("this is `{given}`"));
            }
            (Portable::List(from), Portable::Array(to, _) | Portable::List(to))
            | (Portable::Array(from, _), Portable::Array(to, _)) => {
                matches!((&**from, &**to), (Portable::Number(from), Portable::Number(to))
                    if from.size() != to.size() || from.is_float() != to.is_float())
            }
            _ => false,
        };
        if (is_exact && converts_items) || (misreads && !self.is_structural) {
            return self.refuse(span, expected, format!("this is `{given}`, whose items differ"));
        }
        Some(())
    }

    /// An error says what the number is instead.
    fn number(self, kind: &mut Is, number: Number) -> Result<(), String> {
        *kind = match (&*kind, number.range(), self.rigour) {
            (_, _, Rigour::Native) | (_, None, Rigour::Portable) => return Ok(()),
            (Is::Integer(digits), Some(range), _) => match digits.parse() {
                Ok(it) if range.contains(&it) => return Ok(()),
                _ => {
                    return Err(format!(
                        "this is not between {} and {}",
                        range.start(),
                        range.end()
                    ));
                }
            },
            (Is::Integer(digits) | Is::Float(digits), None, _) => {
                number.parse_real(digits).map_err(|problem| format!("this is {problem}"))?;
                let point = if matches!(kind, Is::Integer(_)) { ".0" } else { "" };
                Is::Float(format!("{digits}{point}"))
            }
            _ => return Err("this is not a whole number".into()),
        };
        Ok(())
    }

    fn is_wrong_everywhere(self, kind: &Is, expected: &Portable) -> bool {
        use Portable::*;
        match (kind, expected) {
            (Is::Variant(..) | Is::None, _) => true,
            (Is::String(_), Bool | Number(_) | Time | Struct(_)) => true,
            // To C, 0 is also a null pointer.
            (Is::Integer(digits), _) if digits == "0" => false,
            (Is::Integer(_) | Is::Float(_), String | Struct(_)) => true,
            (Is::Time(_), Number(self::Number::I64 | self::Number::U64) | Time) => false,
            (Is::Time(_), _) => self.rigour != Rigour::Native,
            (Is::Bool(_), Number(_) | String) => self.is_structural,
            _ => false,
        }
    }
}

/// Whether it holds a type that the languages write in ways of their own, so that the targets must
/// translate its values and cannot leave them to their compilers.
pub(super) fn is_translated(ty: &Portable) -> bool {
    match ty {
        Portable::Enum(_) | Portable::Optional(_) | Portable::Tensor(_) => true,
        Portable::Number(number) => *number == Number::F16,
        Portable::Array(item, _) | Portable::List(item) => is_translated(item),
        Portable::Struct(it) => it.fields.iter().any(|field| is_translated(&field.ty)),
        Portable::Bool | Portable::Time | Portable::String => false,
    }
}

/// The struct that it is, or that its innermost items are.
pub(super) fn struct_in(ty: &Portable) -> Option<&Struct> {
    match ty {
        Portable::Array(item, _) | Portable::List(item) | Portable::Optional(item) => {
            struct_in(item)
        }
        Portable::Struct(definition) => Some(definition),
        _ => None,
    }
}

/// Writes each number as its own type holds it, so that it stays the same in a wider type.
pub(super) fn round(value: &mut Expression, ty: &Portable) {
    match (&mut value.kind, ty.without_optional()) {
        (Is::Float(digits), Portable::Number(number @ (Number::F16 | Number::F32))) => {
            *digits = format!("{:?}", number.parse_real(digits).expect("it fits its type"));
        }
        (Is::List(_, items), ty) => {
            for (index, item) in items.iter_mut().enumerate() {
                ty.item(index).inspect(|ty| round(item, ty));
            }
        }
        _ => {}
    }
}

pub(super) fn describe(kind: &Is) -> String {
    let what = match kind {
        Is::Integer(_) | Is::Float(_) => "a number",
        Is::Bool(_) => "a `bool`",
        Is::String(_) => "a string",
        Is::Char(_) => "a character",
        Is::Time(_) => "a time",
        Is::Variant(definition, _) => &format!("a variant of `{}`", definition.name),
        Is::None => "`none`",
        Is::Parameter(_) => "a parameter",
        Is::Code(_) => "target code",
        Is::List(..) => "a list",
    };
    format!("this is {what}")
}

pub(super) fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
