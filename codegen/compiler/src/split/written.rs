//! Quotes values, for `--help` and for what a recording remembers of a program.

use lfc_model::{Brackets, Expression, ExpressionKind, Sources, Span};
use lfc_program::units;

pub(crate) fn text(sources: &Sources, span: Span) -> &str {
    &sources[span.source].text[span.start..span.end]
}

/// As it is written, but with the value of each constant in the place of its name.
pub(crate) fn value(sources: &Sources, value: &Expression) -> String {
    let written = text(sources, value.span);
    match &value.kind {
        ExpressionKind::Parameter(_) | ExpressionKind::Code(_) => written.into(),
        ExpressionKind::Bool(_) if matches!(written, "True" | "False") => written.into(),
        _ if written.starts_with(|first: char| first.is_alphabetic() || first == '_') => {
            literal(value)
        }
        // It is an item of another, in which any parameter stays.
        ExpressionKind::List(_, items) if items.iter().any(|it| it.span == value.span) => {
            written.into()
        }
        ExpressionKind::List(_, items) => {
            // Named fields are written in any order.
            let mut items: Vec<_> = items.iter().collect();
            items.sort_by_key(|item| item.span.start);
            let (mut whole, mut rest) = (String::new(), value.span);
            for item in items {
                whole += text(sources, Span { end: item.span.start, ..rest });
                whole += &self::value(sources, item);
                rest.start = item.span.end;
            }
            whole + text(sources, rest)
        }
        _ => written.into(),
    }
}

/// The value of a constant, as a flag would give it.
pub(crate) fn literal(value: &Expression) -> String {
    match &value.kind {
        ExpressionKind::Integer(digits) | ExpressionKind::Float(digits) => digits.clone(),
        ExpressionKind::Bool(value) => value.to_string(),
        ExpressionKind::String(text) => format!("{text:?}"),
        ExpressionKind::Time(nanos) => units::format(*nanos),
        ExpressionKind::Variant(definition, index) => definition.variants[*index].clone(),
        ExpressionKind::None => "none".into(),
        ExpressionKind::List(brackets, items) => {
            let items = items.iter().map(literal).collect::<Vec<_>>().join(", ");
            if *brackets == Brackets::Curly { format!("{{{items}}}") } else { format!("[{items}]") }
        }
        ExpressionKind::Char(_) | ExpressionKind::Parameter(_) | ExpressionKind::Code(_) => {
            unreachable!("no constant has one")
        }
    }
}
