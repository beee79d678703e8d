//! Reads the values of target properties, and checks their shapes.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use lfc_model::{
    Brackets, Constant, Diagnostic, Expression, ExpressionKind, Property, Shape, Text, Value,
    ValueKind,
};
use lfc_program::units::NEVER;

use crate::frontend::literals;
use crate::frontend::report::{Report, one_of, repeated};
use crate::frontend::syntax::Node;

/// The properties whose tables hold options, and not names of the user's such as macros or crates.
const WITH_OPTIONS: [&str; 6] =
    ["clock-sync-options", "coordination-options", "docker", "platform", "realtime", "tracing"];

#[derive(Clone, Copy, PartialEq)]
enum Keys {
    /// Words of the language, whose letter case does not matter.
    Known,
    Chosen,
}

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub report: &'a Report,
    /// As [`Globals::constant`](crate::frontend::globals::Globals::constant), for the file.
    pub constant: &'a dyn Fn(Node) -> Option<Option<Rc<Constant>>>,
}

impl Reader<'_> {
    /// The properties of a `target`, with their names and those of their options in lower case.
    pub(crate) fn properties(self, table: Node) -> Vec<Property> {
        self.table(table, Keys::Known)
    }

    fn table(self, table: Node, keys: Keys) -> Vec<Property> {
        let mut names = HashMap::new();
        let read = |property: Node| {
            let mut name = Text { text: self.text(property.name()), span: property.name().span() };
            if keys == Keys::Known {
                name.text.make_ascii_lowercase();
            }
            if let Some(first) = names.insert(name.text.clone(), name.span) {
                return self.report.fail(repeated(
                    format!("`{name}` is set twice"),
                    first,
                    name.span,
                ));
            }
            let has_options = keys == Keys::Known && WITH_OPTIONS.contains(&name.text.as_str());
            let inner = if has_options { Keys::Known } else { Keys::Chosen };
            Some(Property { name, value: self.value(property.field("value"), inner)? })
        };
        table.items().into_iter().filter_map(read).collect()
    }

    fn value(self, node: Node, keys: Keys) -> Option<Value> {
        let kind = match (node.kind(), node.text()) {
            ("table", _) => ValueKind::Table(self.table(node, keys)),
            ("array", _) => ValueKind::List(
                node.items().into_iter().filter_map(|it| self.value(it, keys)).collect(),
            ),
            ("time", _) => ValueKind::Time(literals::time(node, self.report)?),
            (_, "true" | "True") => ValueKind::Bool(true),
            (_, "false" | "False") => ValueKind::Bool(false),
            _ => match (self.constant)(node) {
                Some(constant) => return self.constant(&constant?.value.moved_to(node.span())),
                None => ValueKind::Text(self.text(node)),
            },
        };
        Some(Value { kind, span: node.span() })
    }

    fn constant(self, Expression { kind, span }: &Expression) -> Option<Value> {
        use ExpressionKind as Is;
        let kind = match kind {
            Is::Integer(text) | Is::Float(text) | Is::String(text) => ValueKind::Text(text.clone()),
            Is::Bool(value) => ValueKind::Bool(*value),
            Is::Time(NEVER) => ValueKind::Text("never".into()),
            Is::Time(nanos) => ValueKind::Time(*nanos),
            Is::List(Brackets::Square, items) => ValueKind::List(
                items.iter().map(|item| self.constant(item)).collect::<Option<_>>()?,
            ),
            _ => {
                let error =
                    Diagnostic::error("a target property cannot have this constant's value");
                return self.report.fail(error.at(*span));
            }
        };
        Some(Value { kind, span: *span })
    }

    fn text(self, node: Node) -> String {
        match node.kind() {
            "string" | "char" => literals::string(node, self.report),
            _ => node.text().into(),
        }
    }

    /// The property with its value in the form that a target expects.
    pub(crate) fn shaped(self, property: &Property, shape: Shape) -> Option<Property> {
        let value = &property.value;
        let kind = match shape {
            Shape::Bool => ValueKind::Bool(self.boolean(property)?),
            Shape::Choice(words) => ValueKind::Text(words[self.choice(property, words)?].into()),
            Shape::Table => ValueKind::Table(self.entries(property)?.to_vec()),
            Shape::Text if value.text().is_none() => return self.wrong(property, "a string"),
            Shape::Texts if value.items().iter().any(|item| item.text().is_none()) => {
                return self.wrong(property, "a string or a list of strings");
            }
            Shape::Text | Shape::Texts => value.kind.clone(),
        };
        Some(Property { name: property.name.clone(), value: Value { kind, span: value.span } })
    }

    pub(crate) fn boolean(self, property: &Property) -> Option<bool> {
        match &property.value.kind {
            ValueKind::Bool(value) => Some(*value),
            _ => Some(self.choice(property, &["true", "false"])? == 0),
        }
    }

    /// The position of the value among `words`, whatever its letter case.
    pub(crate) fn choice(self, property: &Property, words: &[&str]) -> Option<usize> {
        let text = property.value.text().unwrap_or_default();
        words.iter().position(|word| word.eq_ignore_ascii_case(text)).or_else(|| {
            let error = mismatch(property, &one_of(words.iter().copied()));
            self.report.fail(error.suggest(text, words.iter().copied()))
        })
    }

    pub(crate) fn count(self, property: &Property, range: RangeInclusive<u32>) -> Option<u32> {
        let count = property.value.text().and_then(|text| text.parse().ok());
        count.filter(|count| range.contains(count)).or_else(|| {
            self.wrong(property, &format!("a number from {} to {}", range.start(), range.end()))
        })
    }

    pub(crate) fn time(self, property: &Property) -> Option<i64> {
        let Value { kind, span } = &property.value;
        match kind {
            ValueKind::Time(nanos @ 0..) => Some(*nanos),
            ValueKind::Time(_) => self.wrong(property, "a time that is not negative"),
            ValueKind::Text(text) if text == "0" => Some(0),
            ValueKind::Text(text) if text.parse::<u64>().is_ok() => {
                self.report.fail(literals::missing_unit(text, *span))
            }
            _ => (property.value.text().and_then(literals::time_limit))
                .or_else(|| self.wrong(property, "a time such as `10 s`, with no quotes")),
        }
    }

    pub(crate) fn entries(self, property: &Property) -> Option<&[Property]> {
        match &property.value.kind {
            ValueKind::Table(entries) => Some(entries),
            _ => self.wrong(property, "a table such as `{ name: value }`"),
        }
    }

    fn wrong<T>(self, property: &Property, expected: &str) -> Option<T> {
        self.report.fail(mismatch(property, expected))
    }
}

fn mismatch(Property { name, value }: &Property, expected: &str) -> Diagnostic {
    let error = Diagnostic::error(format!("`{name}` cannot have this value"));
    error.label(value.span, format!("expected {expected}"))
}
