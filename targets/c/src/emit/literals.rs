//! Values of LF as C initialisers.

use lfc_model::{Brackets, Expression, ExpressionKind, Parameter};
use lfc_program::units::{FOREVER, NEVER};
use lfc_program::{Number, Portable, Tensor};

use super::code::quote;
use super::types::{name_of, variant_name};

/// Where the items go to which a value's inner lists and tensors point.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Storage {
    /// In the program's read-only data.
    Constant,
    /// In memory of the reactor's own.
    Reactor,
    /// Likewise, and in the same memory each time that the code runs.
    Reused,
}

/// Writes the value of one variable.
pub(super) struct Literal<'a> {
    pub is_cpp: bool,
    pub parameters: &'a [Parameter],
    pub storage: Storage,
    /// The variable's, which keeps apart what is declared for several.
    pub name: &'a str,
    /// Statements that must come before the initialiser.
    pub before: Vec<String>,
}

impl Literal<'_> {
    /// The items of a list, between commas. `ty` is that of the whole.
    pub(super) fn items(&mut self, items: &[Expression], ty: Option<&Portable>) -> String {
        let each = |(index, item)| self.value(item, ty.and_then(|ty| ty.item(index)).as_deref());
        items.iter().enumerate().map(each).collect::<Vec<_>>().join(", ")
    }

    /// Of a whole variable, where a list is only its items or a pointer to them.
    pub(super) fn whole(&mut self, value: &Expression, ty: Option<&Portable>) -> String {
        match (&value.kind, ty) {
            (ExpressionKind::List(_, items), Some(Portable::List(_))) => self.braces(items, ty),
            (&ExpressionKind::Parameter(index), Some(Portable::List(item))) => {
                match self.parameter(index) {
                    (name, Some(Portable::Tensor(_))) => self.converted_items(index, &name, item),
                    (name, Some(Portable::Array(from, _)))
                        if from != *item && from.connects_to(item) =>
                    {
                        self.converted_items(index, &name, item)
                    }
                    (name, _) => name,
                }
            }
            _ => self.value(value, ty),
        }
    }

    fn braces(&mut self, items: &[Expression], ty: Option<&Portable>) -> String {
        match items {
            [] if !self.is_cpp => "{0}".into(),
            _ => format!("{{{}}}", self.items(items, ty)),
        }
    }

    fn value(&mut self, value: &Expression, ty: Option<&Portable>) -> String {
        use ExpressionKind as Is;
        match (&value.kind, ty) {
            // A comment or a directive at its end must not swallow what follows.
            (Is::Code(code), _) if code.text.contains("//") || code.text.contains('#') => {
                format!("{}\n", code.text.trim_end())
            }
            (Is::Code(code), _) => code.text.trim_end().into(),
            (&Is::Parameter(index), _) => self.passed_on(index, ty),
            (Is::None, _) => self.braces(&[], None),
            (_, Some(Portable::Optional(item))) => {
                format!("{{true, {}}}", self.value(value, Some(item)))
            }
            (Is::List(..), Some(Portable::Tensor(tensor))) => self.tensor(value, tensor),
            // Curly brackets are C's own, around a pointer and a length.
            (Is::List(Brackets::Square, items), Some(Portable::List(item))) => {
                let text = self.items(items, ty);
                format!("{{{}, {}}}", self.stored(item, text), items.len())
            }
            (Is::List(_, items), _) => self.braces(items, ty),
            (Is::Integer(digits) | Is::Float(digits), Some(Portable::Number(Number::F16))) => {
                format!("(lf_f16_t){digits}")
            }
            (Is::Integer(digits), _) => integer(digits),
            (Is::Float(digits), _) => digits.clone(),
            (Is::Bool(value), _) => value.to_string(),
            (Is::String(text), _) => quote(text),
            (Is::Char(character), _) => character_literal(*character),
            (Is::Time(nanos), _) => time(*nanos),
            (Is::Variant(definition, index), _) => variant_name(definition, *index),
        }
    }

    fn tensor(&mut self, value: &Expression, tensor: &Tensor) -> String {
        let (mut level, mut shape) = (vec![value], vec![]);
        for fixed in &tensor.dimensions {
            let rows = level.iter().map(|row| match &row.kind {
                ExpressionKind::List(_, items) => &items[..],
                _ => &[],
            });
            // Below an empty list, only the type can tell a dimension.
            let size = rows.clone().next().map_or(fixed.unwrap_or(0) as usize, <[_]>::len);
            shape.push(size.to_string());
            level = rows.flatten().collect();
        }
        let item = Portable::Number(tensor.item);
        let elements: Vec<_> = level.iter().map(|it| self.value(it, Some(&item))).collect();
        format!("{{{}, {{{}}}}}", self.stored(&item, elements.join(", ")), shape.join(", "))
    }

    fn new_name(&self) -> String {
        format!("lf_items_{}_{}", self.before.len(), self.name)
    }

    /// A pointer to these items.
    fn stored(&mut self, item: &Portable, items: String) -> String {
        if items.is_empty() {
            return "NULL".into();
        }
        let (name, ty) = (self.new_name(), name_of(item));
        if self.storage == Storage::Constant {
            self.before.push(format!("static {ty} const {name}[] = {{{items}}};"));
            return format!("({ty}*){name}");
        }
        self.before.push(format!("{ty} {name}[] = {{{items}}};"));
        self.kept(&ty, &name, &format!("sizeof {name}"))
    }

    fn kept(&mut self, ty: &str, bytes: &str, size: &str) -> String {
        let mut key = "NULL".to_string();
        if self.storage == Storage::Reused {
            key = format!("&{}", self.new_name());
            self.before.push(format!("static char {};", &key[1..]));
        }
        format!("({ty}*)lf_keep(LF_BASE(self), {key}, {bytes}, {size})")
    }

    fn parameter(&self, index: usize) -> (String, Option<Portable>) {
        let Parameter { name, ty, .. } = &self.parameters[index];
        (format!("self->{name}"), ty.as_ref().and_then(|ty| ty.portable.clone()))
    }

    /// A parameter, as a value of a type that it widens to.
    fn passed_on(&mut self, index: usize, ty: Option<&Portable>) -> String {
        let (name, given) = self.parameter(index);
        match (given, ty) {
            (Some(Portable::Optional(from)), Some(Portable::Optional(to))) if from != *to => {
                let value = self.widened(index, &format!("{name}.value"), &from, to);
                format!("{{{name}.has_value, {value}}}")
            }
            (Some(from), Some(Portable::Optional(to))) if from == *from.without_optional() => {
                format!("{{true, {}}}", self.widened(index, &name, &from, to))
            }
            (Some(from), Some(to)) => self.widened(index, &name, &from, to),
            _ => name,
        }
    }

    fn widened(&mut self, index: usize, value: &str, from: &Portable, to: &Portable) -> String {
        match (from, to) {
            (Portable::Number(narrow), Portable::Number(wide)) if narrow != wide => {
                cast(value, *narrow, *wide)
            }
            (Portable::Tensor(_) | Portable::Array(..), Portable::Tensor(tensor)) => {
                let data = self.converted_items(index, value, &Portable::Number(tensor.item));
                let size = |axis| match from {
                    Portable::Array(_, length) => length.to_string(),
                    _ => format!("{value}.shape[{axis}]"),
                };
                let shape: Vec<_> = (0..tensor.dimensions.len()).map(size).collect();
                format!("{{{data}, {{{}}}}}", shape.join(", "))
            }
            (Portable::Tensor(_) | Portable::Array(..), Portable::List(item)) => {
                let length = match from {
                    Portable::Array(_, length) => length.to_string(),
                    _ => format!("lf_tensor_length({value})"),
                };
                format!("{{{}, {length}}}", self.converted_items(index, value, item))
            }
            (Portable::Array(..), Portable::Array(..)) => item_by_item(value, from),
            (Portable::List(_), Portable::List(_) | Portable::Tensor(_)) => {
                let message =
                    "C cannot tell the length of a parameter that is a list; make it `T[_]`";
                self.before.push(format!("LF_STATIC_ASSERT(0, {});", quote(message)));
                self.braces(&[], None)
            }
            _ => value.into(),
        }
    }

    /// A pointer to a copy of the numbers in a parameter, so that a change to one leaves the other.
    fn converted_items(&mut self, index: usize, value: &str, item: &Portable) -> String {
        let given = self.parameter(index).1.expect("it has a portable type");
        let (items, count, from) = match given.without_optional() {
            Portable::Array(from, length) => (value.into(), length.to_string(), (**from).clone()),
            Portable::Tensor(Tensor { item, .. }) => {
                let count = format!("lf_tensor_length({value})");
                (format!("{value}.data"), count, Portable::Number(*item))
            }
            _ => unreachable!("only these have a length"),
        };
        let (ty, mut element) = (name_of(item), format!("{items}[lf_i]"));
        if let (Portable::Number(from), Portable::Number(to)) = (from, item) {
            element = cast(&element, from, *to);
        }
        let memory = self.kept(&ty, "NULL", &format!("{count} * sizeof({ty})"));
        let name = self.new_name();
        self.before.push(format!("{ty}* {name} = {memory};"));
        self.before.push(format!(
            "for (size_t lf_i = 0; lf_i < {count}; lf_i++) {name}[lf_i] = {element};"
        ));
        name
    }
}

/// An array inside an initialiser, where its name would be a pointer.
fn item_by_item(value: &str, ty: &Portable) -> String {
    let Portable::Array(item, length) = ty else { return value.into() };
    let items: Vec<_> =
        (0..*length).map(|at| item_by_item(&format!("{value}[{at}]"), item)).collect();
    format!("{{{}}}", items.join(", "))
}

/// C++ takes no such conversion in braces without it, and CUDA's half converts only with `float`.
fn cast(value: &str, from: Number, to: Number) -> String {
    let step = if [from, to].contains(&Number::F16) { "(float)" } else { "" };
    match from.widens_to(to) && from != to {
        true => format!("({}){step}{value}", name_of(&Portable::Number(to))),
        false => value.into(),
    }
}

/// The two ends of the 64-bit range have no plain literal.
pub fn integer(digits: &str) -> String {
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
