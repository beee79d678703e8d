//! Types in the portable spelling.

use lfc_model::{Diagnostic, ExpressionKind, FileId, Span, Suffix};
use lfc_program::{Number, Portable, Tensor};

use super::{Global, Globals};
use crate::frontend::limits::{RANK, TYPE_DEPTH, VALUE_BYTES};
use crate::frontend::literals;
use crate::frontend::scopes::Symbol;
use crate::frontend::syntax::Node;

/// A dimension that each value chooses.
pub(super) const FREE: &str = "_";

impl Globals<'_> {
    /// The struct, enum or built-in type that `name` stands for in a file.
    pub(crate) fn named(&self, file: FileId, name: &str) -> Option<Portable> {
        match self.scopes.file(file).lookup(name) {
            Some(Symbol::Global(index)) => match self.get(index)? {
                Global::Type(ty) => Some(ty),
                Global::Constant(_) => Portable::named(name),
            },
            _ => Portable::named(name),
        }
    }

    /// A `type` node that has to be in the portable spelling. `why` explains that.
    pub(crate) fn portable(&self, file: FileId, ty: Node, why: &str) -> Option<Portable> {
        let plain = ty.optional("name").filter(|_| !ty.has("pointer") && !ty.has("type_argument"));
        let global = plain.and_then(|name| self.lookup(file, name));
        let item = match (global, plain.and_then(|name| Portable::named(name.text()))) {
            (Some(Some(Global::Type(declared))), _) => declared,
            (_, Some(built_in)) => built_in,
            (Some(None), _) => return None,
            _ if self.report.is_full() => return None,
            _ => return self.report.fail(self.not_portable(file, ty).note(why)),
        };
        self.with_suffixes(file, item, ty)
    }

    /// Applies the suffixes of a `type` node.
    pub(crate) fn with_suffixes(&self, file: FileId, item: Portable, ty: Node) -> Option<Portable> {
        let whole = with_suffixes(item, &self.suffixes(file, ty)?, ty.span());
        whole.map_err(|error| self.report.add(*error)).ok()
    }

    pub(crate) fn suffixes(&self, file: FileId, ty: Node) -> Option<Vec<Suffix>> {
        ty.all("suffix").into_iter().map(|suffix| self.suffix(file, suffix)).collect()
    }

    fn suffix(&self, file: FileId, suffix: Node) -> Option<Suffix> {
        let dimensions = suffix.all("dimension");
        if is_plain_array(suffix) {
            let Some(&length) = dimensions.first() else { return Some(Suffix::List) };
            return match self.count(file, length, "length")? {
                0 => self.report.fail(
                    Diagnostic::error("an array needs at least one item")
                        .at(length.span())
                        .help("write `[]` for an array of any length"),
                ),
                length => Some(Suffix::Array(length)),
            };
        }
        if dimensions.is_empty() {
            return Some(Suffix::Optional);
        }
        self.report.limit(RANK, dimensions.len(), suffix.span())?;
        let size = |node: Node| match node.text() {
            FREE => Some(None),
            "-1" | "None" => self
                .report
                .fail(Diagnostic::error("a free dimension is written `_`").at(node.span())),
            _ => match self.count(file, node, "dimension")? {
                0 => self.report.fail(
                    Diagnostic::error("a fixed dimension is at least 1")
                        .at(node.span())
                        .help("write `_` for one of any size"),
                ),
                size => Some(Some(size)),
            },
        };
        dimensions.into_iter().map(size).collect::<Option<_>>().map(Suffix::Tensor)
    }

    /// A number, or the name of a constant, that gives a width, a length or the like.
    pub(crate) fn count(&self, file: FileId, node: Node, what: &str) -> Option<u32> {
        if node.kind() == "integer" {
            return literals::count(node, what, self.report);
        }
        let Some(constant) = self.constant(file, node) else {
            let note = format!("a {what} is a number or a constant");
            return self.report.fail(self.unknown_constant(file, node).note(&note));
        };
        let constant = constant?;
        let problem = match &constant.value.kind {
            ExpressionKind::Integer(digits) => match literals::parse_count(digits) {
                Ok(count) => return Some(count),
                Err(problem) => problem,
            },
            _ => "is not a whole number",
        };
        let error = Diagnostic::error(format!("this {what} {problem}")).at(node.span());
        self.report.fail(error.label(constant.value.span, "it has this value"))
    }

    pub(crate) fn unknown_constant(&self, file: FileId, name: Node) -> Diagnostic {
        let error = Diagnostic::error(format!("cannot find the constant `{}`", name.text()));
        let known = if self.report.is_full() { vec![] } else { self.names(file, &["constant"]) };
        error
            .at(name.span())
            .help("define it in this file, or import it")
            .suggest(name.text(), known)
    }

    fn not_portable(&self, file: FileId, ty: Node) -> Diagnostic {
        const HABITS: [(&str, &[&str]); 11] = [
            ("u8", &["uint8_t", "uint8", "byte"]),
            ("u16", &["uint16_t", "uint16"]),
            ("f16", &["half", "float16", "_Float16", "__half"]),
            ("string", &["String", "str"]),
            ("i32", &["int", "int32_t"]),
            ("i64", &["long", "int64_t", "bigint"]),
            ("u32", &["unsigned", "uint32_t"]),
            ("u64", &["size_t", "usize", "uint64_t"]),
            ("f32", &["float", "float32"]),
            ("f64", &["double", "number", "float64"]),
            ("bool", &["boolean"]),
        ];
        let name = ty.optional("name").map_or("", Node::text);
        let written = ty.text().split_whitespace().collect::<Vec<_>>().join(" ");
        let error = Diagnostic::error(format!("`{written}` is not a portable type")).at(ty.span());
        let suffix = match name {
            "Option" | "Optional" | "std::optional" => Some("?"),
            "Vec" | "Array" | "std::vector" => Some("[]"),
            "Tensor" => Some("[_, _]"),
            _ => None,
        };
        if let Some((item, suffix)) = ty.optional("type_argument").zip(suffix) {
            return error.help(format!("write `{}{suffix}`", item.text()));
        }
        let known = built_in_names().chain(self.names(file, &["struct", "enum"]));
        match HABITS.iter().find(|(_, habits)| habits.contains(&name)) {
            Some((portable, _)) => error.help(format!("write `{portable}` for `{name}`")).fix(Some(name), *portable),
            None => error
                .help("use `bool`, `i8` to `u64`, `f16` to `f64`, `time`, `string`, `bytes`, a struct or an enum")
                .suggest(name, known),
        }
    }
}

/// Applies them from left to right. `span` is where the whole type is written.
pub(crate) fn with_suffixes(
    mut ty: Portable,
    suffixes: &[Suffix],
    span: Span,
) -> Result<Portable, Box<Diagnostic>> {
    TYPE_DEPTH.excess(depth(&ty) + suffixes.len(), span).map_or(Ok(()), Err)?;
    for suffix in suffixes {
        ty = match (suffix, ty) {
            (Suffix::Optional, item @ Portable::Optional(_)) => {
                let error = Diagnostic::error(format!("`{item}` is already optional")).at(span);
                return Err(error.help("for two kinds of absence, put it in a struct").into());
            }
            (Suffix::Optional, item) => Portable::Optional(item.into()),
            (Suffix::Array(length), item) => Portable::Array(item.into(), *length),
            (Suffix::List, item) => Portable::List(item.into()),
            (Suffix::Tensor(dimensions), Portable::Number(item)) => {
                Portable::Tensor(Tensor { item, dimensions: dimensions.clone() })
            }
            (Suffix::Tensor(_), item) => return Err(not_a_number(&item).at(span).into()),
        };
        VALUE_BYTES.excess(least_size(&ty), span).map_or(Ok(()), Err)?;
    }
    Ok(ty)
}

fn not_a_number(item: &Portable) -> Diagnostic {
    let error = Diagnostic::error(format!("a tensor holds numbers, and `{item}` is not one"));
    error.help(match item {
        Portable::Bool => "use `u8`".into(),
        Portable::Array(..) | Portable::List(_) | Portable::Tensor(_) => {
            "write all dimensions in one pair of brackets, as in `u8[_, _, 3]`".into()
        }
        _ => format!("for a list of them, write `{item}[]`"),
    })
}

/// Whether a suffix is `[]` or `[n]`, which a language's own types can have too.
pub(crate) fn is_plain_array(suffix: Node) -> bool {
    suffix.kind() == "array_suffix"
        && !suffix.children().iter().any(|it| [",", FREE].contains(&it.text()))
}

pub(super) fn depth(ty: &Portable) -> usize {
    match ty {
        Portable::Array(item, _) | Portable::List(item) | Portable::Optional(item) => {
            1 + depth(item)
        }
        Portable::Struct(it) => 1 + it.fields.iter().map(|it| depth(&it.ty)).max().unwrap_or(0),
        _ => 0,
    }
}

pub(super) fn field_count(ty: &Portable) -> usize {
    match ty {
        Portable::Array(item, _) | Portable::List(item) | Portable::Optional(item) => {
            field_count(item)
        }
        Portable::Struct(it) => it.fields.iter().map(|it| 1 + field_count(&it.ty)).sum(),
        _ => 0,
    }
}

/// The bytes of the smallest value whose optionals and tensors are not empty.
pub(super) fn least_size(ty: &Portable) -> usize {
    match ty {
        Portable::Array(item, length) => least_size(item).saturating_mul(*length as usize),
        Portable::Struct(it) => it.fields.iter().map(|it| least_size(&it.ty)).sum(),
        Portable::Optional(item) => 1 + least_size(item),
        Portable::Tensor(tensor) => {
            let sizes = tensor.dimensions.iter().map(|size| size.unwrap_or(1) as usize);
            sizes.fold(tensor.item.size(), usize::saturating_mul)
        }
        _ => ty.wire_size().unwrap_or(size_of::<u64>()),
    }
}

pub(crate) fn built_in_names<'a>() -> impl Iterator<Item = &'a str> {
    ["bool", "time", "string", "bytes"].into_iter().chain(Number::ALL.map(Number::name))
}
