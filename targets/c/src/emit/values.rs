//! The values of parameters and state variables.

use lfc_model::{Brackets, Expression, ExpressionKind};
use lfc_program::units::{FOREVER, NEVER};

use super::code::{Code, quote};
use super::types::{CType, Shape};
use super::unit::Unit;

impl Unit<'_> {
    /// Gives `place`, a variable of type `ty`, a value. `memory_key` is the key by which
    /// `lf_keep` finds the memory of an array again.
    pub(crate) fn assign(
        &self,
        code: &mut Code,
        (place, ty): (&str, &CType),
        value: &Expression,
        memory_key: &str,
    ) {
        let (is_array, is_list) = (matches!(ty.shape, Shape::Array(_)), is_list(value, ty));
        if let (true, ExpressionKind::Parameter(_)) = (is_array, &value.kind) {
            let copy =
                format!("__builtin_memcpy({place}, {}, sizeof {place});", self.expression(value));
            return code.at(value.span, copy);
        }
        let is_empty = matches!(&value.kind, ExpressionKind::List(_, items) if items.is_empty());
        if is_array {
            code.line(format!("lf_clear({place});"));
        }
        if is_empty && ty.shape != Shape::Value {
            return code.lines(&if is_array { String::new() } else { format!("{place} = NULL;") });
        }
        code.block("{", "}", |code| {
            if !(is_array || is_list && ty.is_pointer()) {
                self.declare_value(code, ty, "lf_value", value);
                return code.line(format!("lf_assign({place}, lf_value);"));
            }
            // With no length, a large array that is mostly zeros takes little of the stack.
            code.line(format!("{} lf_items[] =", ty.item));
            self.write_value(code, value, self.items(value));
            if is_array {
                let fits = format!("sizeof lf_items <= sizeof {place}");
                let message = "\"the array is too short for this value\"";
                code.at(value.span, format!("LF_STATIC_ASSERT({fits}, {message});"));
            } else {
                let memory = format!("lf_keep(LF_BASE(self), {memory_key}, NULL, sizeof lf_items)");
                code.line(format!("{place} = ({}){memory};", ty.name()));
            }
            code.line(format!("lf_copy_items({place}, lf_items);"));
        });
    }

    /// Declares a variable that is not an array.
    pub(crate) fn declare_value(
        &self,
        code: &mut Code,
        ty: &CType,
        name: &str,
        value: &Expression,
    ) {
        let constructs = self.emitter.is_cpp() && ty.shape == Shape::Value;
        let text = match &value.kind {
            ExpressionKind::List(Brackets::Round, items) if constructs => {
                format!("lf_make<{}>({})", ty.name(), self.list(items))
            }
            ExpressionKind::List(Brackets::Round, items) if items.len() == 1 => self.list(items),
            _ => self.expression(value),
        };
        code.line(ty.declare(name) + " =");
        self.write_value(code, value, text);
    }

    /// Ends a declaration with its initial value, at the value's place in the source.
    fn write_value(&self, code: &mut Code, value: &Expression, text: String) {
        let span = match &value.kind {
            ExpressionKind::Code(text) => text.span,
            _ => value.span,
        };
        code.at(span, text + ";");
    }

    fn items(&self, value: &Expression) -> String {
        match &value.kind {
            ExpressionKind::List(..) | ExpressionKind::Code(_) | ExpressionKind::String(_) => {
                self.expression(value)
            }
            _ => format!("{{{}}}", self.expression(value)),
        }
    }

    fn list(&self, items: &[Expression]) -> String {
        items.iter().map(|item| self.expression(item)).collect::<Vec<_>>().join(", ")
    }

    fn expression(&self, value: &Expression) -> String {
        match &value.kind {
            ExpressionKind::Integer(digits) => integer(digits),
            ExpressionKind::Float(digits) => digits.clone(),
            ExpressionKind::Bool(value) => value.to_string(),
            ExpressionKind::String(text) => quote(text),
            ExpressionKind::Char(character) => character_literal(*character),
            ExpressionKind::Time(nanos) => time(*nanos),
            ExpressionKind::Parameter(index) => {
                format!("self->{}", self.reactor.parameters[*index].name)
            }
            // A comment or a directive at its end must not swallow what follows.
            ExpressionKind::Code(code) if code.text.contains("//") || code.text.contains('#') => {
                format!("{}\n", code.text.trim_end())
            }
            ExpressionKind::Code(code) => code.text.trim_end().into(),
            ExpressionKind::List(_, items) if items.is_empty() && !self.emitter.is_cpp() => {
                "{0}".into()
            }
            ExpressionKind::List(_, items) => format!("{{{}}}", self.list(items)),
            _ => todo!(),
        }
    }
}

/// Whether the value gives the items of an array, and not a pointer to them.
fn is_list(value: &Expression, ty: &CType) -> bool {
    match &value.kind {
        // `state p: int*(NULL)` is an old way to write `=`.
        ExpressionKind::List(Brackets::Round, items) if items.len() == 1 => {
            ty.shape == Shape::Owned && !ty.is_void() && is_number(&items[0])
        }
        ExpressionKind::List(..) => true,
        ExpressionKind::Code(code) => code.text.trim_start().starts_with('{'),
        _ => false,
    }
}

fn is_number(value: &Expression) -> bool {
    use ExpressionKind::{Float, Integer, Time};
    matches!(value.kind, Integer(_) | Float(_) | Time(_))
}

/// The two ends of the 64-bit range have no plain literal.
fn integer(digits: &str) -> String {
    match digits.parse::<i128>() {
        Ok(value) if value == i64::MIN.into() => "INT64_MIN".into(),
        Ok(value) if value > i64::MAX.into() => format!("{digits}u"),
        _ => digits.into(),
    }
}

fn character_literal(character: char) -> String {
    match character {
        '\'' | '\\' => format!("'\\{character}'"),
        ' '..='~' => format!("'{character}'"),
        _ => (character as u32).to_string(),
    }
}

fn time(nanos: i64) -> String {
    let units = [("SEC", 1_000_000_000), ("MSEC", 1_000_000), ("USEC", 1_000)];
    match nanos {
        0 => "0".into(),
        FOREVER => "FOREVER".into(),
        NEVER => "NEVER".into(),
        _ => {
            let (unit, size) =
                units.into_iter().find(|it| nanos % it.1 == 0).unwrap_or(("NSEC", 1));
            format!("{unit}({})", nanos / size)
        }
    }
}
