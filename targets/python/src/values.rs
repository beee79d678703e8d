//! Code, values and types, as `support/lingua_franca/description.py` reads them.

use lfc_model::{Expression, ExpressionKind, Reactor, Sources, Text, Type};
use lfc_program::Portable;
use serde_json::{Value, json};

pub(crate) fn snippet(code: &Text, sources: &Sources) -> Value {
    let (span, source) = (code.span, &sources[code.span.source]);
    let start = source.position(span.start);
    json!({
        "file": source.absolute_path.to_string_lossy(),
        "line": start.line,
        "column": start.column,
        "text": code.text,
        "place": [span.source.0, span.start, span.end],
    })
}

/// `reactor` is the one in which it is written, if any.
pub(crate) fn value(
    expression: &Expression,
    reactor: Option<&Reactor>,
    sources: &Sources,
) -> Value {
    match &expression.kind {
        ExpressionKind::Integer(digits) => json!({ "integer": digits }),
        ExpressionKind::Float(digits) => json!({ "float": digits }),
        ExpressionKind::Bool(value) => json!(value),
        ExpressionKind::String(text) => json!(text),
        ExpressionKind::Char(character) => json!(character),
        ExpressionKind::Time(nanoseconds) => json!(nanoseconds),
        ExpressionKind::Variant(of, index) => json!({ "variant": [of.name, of.variants[*index]] }),
        ExpressionKind::None => Value::Null,
        ExpressionKind::Parameter(index) => {
            json!({ "parameter": reactor.expect("a constant has none").parameters[*index].name.text })
        }
        ExpressionKind::Code(code) => json!({ "code": snippet(code, sources) }),
        ExpressionKind::List(_, items) => {
            items.iter().map(|it| value(it, reactor, sources)).collect()
        }
    }
}

/// `None` if it is not portable. `bytes` and `u8[]` are one type, with a form each.
pub(crate) fn spelling(ty: Option<&Type>, sources: &Sources) -> Option<String> {
    let (span, portable) = (ty?.span, ty?.portable.as_ref()?);
    let is_bytes = *portable == Portable::bytes()
        && sources[span.source].text.get(span.start..span.end) == Some("bytes");
    Some(if is_bytes { "bytes".into() } else { portable.to_string() })
}
