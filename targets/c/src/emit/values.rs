//! The values of parameters and state variables.

use lfc_model::{Brackets, Expression, ExpressionKind};

use super::code::Code;
use super::literals::{Literal, Storage};
use super::types::{CType, Shape};
use super::unit::Unit;

impl Unit<'_> {
    /// Gives `place`, a variable of type `ty`, a value.
    pub(super) fn assign(
        &self,
        code: &mut Code,
        (place, ty): (&str, &CType),
        value: &Expression,
        storage: Storage,
    ) {
        let (is_array, is_list) = (matches!(ty.shape, Shape::Array(_)), is_list(value, ty));
        if let (true, &ExpressionKind::Parameter(index)) = (is_array, &value.kind) {
            let name = &self.reactor.parameters[index].name;
            let copy = format!("__builtin_memcpy({place}, self->{name}, sizeof {place});");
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
                self.declare_value(code, (ty, "lf_value"), value, storage);
                return code.line(format!("lf_assign({place}, lf_value);"));
            }
            // With no length, a large array that is mostly zeros takes little of the stack.
            let mut literal = self.literal("lf_items", storage);
            let items = match literal.whole(value, ty.portable.as_ref()) {
                text if is_initialiser(value) => text,
                item => format!("{{{item}}}"),
            };
            write_value(code, &format!("{} lf_items[]", ty.item), value, literal, items);
            if is_array {
                let fits = format!("sizeof lf_items <= sizeof {place}");
                let message = "\"the array is too short for this value\"";
                code.at(value.span, format!("LF_STATIC_ASSERT({fits}, {message});"));
            } else {
                let key = if storage == Storage::Reused { &format!("&{place}") } else { "NULL" };
                let memory = format!("lf_keep(LF_BASE(self), {key}, NULL, sizeof lf_items)");
                code.line(format!("{place} = ({}){memory};", ty.name()));
            }
            code.line(format!("lf_copy_items({place}, lf_items);"));
        });
    }

    /// Declares a variable that is not an array.
    pub(super) fn declare_value(
        &self,
        code: &mut Code,
        (ty, name): (&CType, &str),
        value: &Expression,
        storage: Storage,
    ) {
        let constructs = self.emitter.is_cpp() && ty.shape == Shape::Value;
        let (mut literal, portable) = (self.literal(name, storage), ty.portable.as_ref());
        let text = match &value.kind {
            ExpressionKind::List(Brackets::Round, items) if constructs => {
                format!("lf_make<{}>({})", ty.name(), literal.items(items, portable))
            }
            ExpressionKind::List(Brackets::Round, items) if items.len() == 1 => {
                literal.items(items, None)
            }
            _ => literal.whole(value, portable),
        };
        write_value(code, &ty.declare(name), value, literal, text);
    }

    fn literal<'n>(&'n self, name: &'n str, storage: Storage) -> Literal<'n> {
        let (is_cpp, parameters) = (self.emitter.is_cpp(), &self.reactor.parameters);
        Literal { is_cpp, parameters, storage, name, before: vec![] }
    }
}

/// Writes a declaration with its initial value, at the value's place in the source.
pub(super) fn write_value(
    code: &mut Code,
    declaration: &str,
    value: &Expression,
    literal: Literal,
    text: String,
) {
    let span = match &value.kind {
        ExpressionKind::Code(text) => text.span,
        _ => value.span,
    };
    literal.before.iter().for_each(|statement| code.at(span, statement));
    code.line(format!("{declaration} ="));
    code.at(span, text + ";");
}

/// Whether it can initialise an array as it is.
fn is_initialiser(value: &Expression) -> bool {
    use ExpressionKind::{Code, List, String};
    matches!(value.kind, List(..) | Code(_) | String(_))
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
