//! Numbers as each language writes them.

use lfc_model::{Arithmetic, LanguageRef};
use lfc_program::Number;

use super::values::Value;

pub(crate) fn number(text: &str, language: LanguageRef) -> Option<Value> {
    let arithmetic = language.traits().arithmetic;
    let text = text.to_ascii_lowercase().replace('_', "");
    let is_octal = text.starts_with('0') && !text.contains(['.', 'e']);
    let (radix, rest) = match text.split_at_checked(2) {
        Some(("0x", rest)) => (16, rest),
        Some(("0o", rest)) => (8, rest),
        Some(("0b", rest)) => (2, rest),
        _ if is_octal && arithmetic == Arithmetic::Promoting => (8, &*text),
        _ => (10, &*text),
    };
    let (digits, suffix) =
        rest.split_at(rest.find(|it: char| !it.is_digit(radix)).unwrap_or(rest.len()));
    if radix == 10 && suffix.starts_with(['.', 'e']) {
        return text.trim_end_matches("f64").parse().ok().map(Value::Real);
    }
    let value = Value::untyped(i128::from_str_radix(digits, radix).ok()?);
    match (arithmetic, suffix) {
        (Arithmetic::Promoting, _) => {
            promoting_types(suffix, radix)?.iter().find_map(|&ty| value.cast(ty).ok())
        }
        (Arithmetic::Inferring | Arithmetic::Flooring, "") | (Arithmetic::Floating, "n") => {
            Some(value)
        }
        (Arithmetic::Inferring, _) => value.cast(language.number_type(suffix)?).ok(),
        (Arithmetic::Floating, "") => value.cast(Number::F64).ok(),
        (Arithmetic::Floating | Arithmetic::Flooring, _) => None,
    }
}

/// In C, a literal has the first of these types that holds it.
fn promoting_types(suffix: &str, radix: u32) -> Option<&'static [Number]> {
    use Number::{I32, I64, U32, U64};
    Some(match (suffix, radix) {
        ("", 10) => &[I32, I64],
        ("", _) => &[I32, U32, I64, U64],
        ("u", _) => &[U32, U64],
        ("l" | "ll", _) => &[I64],
        ("ul" | "lu" | "ull" | "llu", _) => &[U64],
        _ => return None,
    })
}
