//! Reads one struct, enum or constant.

use std::collections::HashMap;

use lfc_model::{Constant, Diagnostic, FileId, Type};
use lfc_program::{Enum, Field, Number, Portable, Struct};

use super::types::{FREE, depth, field_count, least_size};
use super::{Global, Globals};
use crate::frontend::attributes::Attributes;
use crate::frontend::limits::{FIELDS, TYPE_DEPTH, VALUE_BYTES, VARIANTS};
use crate::frontend::literals;
use crate::frontend::report::{Report, repeated};
use crate::frontend::syntax::Node;
use crate::frontend::values::{NONE, Values};

/// The names that no constant can have, since they mean something else where one is used.
const MEANINGFUL: [&str; 9] =
    [FREE, NONE, "true", "True", "false", "False", "forever", "never", "bank_index"];

impl Globals<'_> {
    pub(super) fn read(&self, file: FileId, node: Node) -> Option<Global> {
        let (name, span) = (node.name().text(), node.name().span());
        // `f16` is not a reserved name, so a file's own hides the built-in one.
        if Portable::named(name).is_some_and(|it| it != Portable::Number(Number::F16)) {
            let error = Diagnostic::error(format!("`{name}` is a built-in type"));
            return self.report.fail(error.at(span));
        }
        Some(match node.kind() {
            "struct" => Global::Type(Portable::Struct(self.read_struct(file, node)?.into())),
            "enum" => Global::Type(Portable::Enum(self.read_enum(node)?.into())),
            _ => Global::Constant(self.read_constant(file, node)?.into()),
        })
    }

    fn read_struct(&self, file: FileId, node: Node) -> Option<Struct> {
        let (name, span) = (node.name().text(), node.name().span());
        let fields = self.members(node, "field", "a struct")?.into_iter().map(|field| {
            let ty = self.portable(file, field.field("type"), "every language can use a struct")?;
            let unit = Attributes::of(field, self.report).unit(self.report).map(|it| it.text);
            Some(Field { name: field.name().text().into(), ty, unit })
        });
        let fields: Vec<_> = fields.collect::<Vec<_>>().into_iter().collect::<Option<_>>()?;
        let (mut count, mut size) = (0, 0);
        for Field { ty, .. } in &fields {
            (count, size) = (count + 1 + field_count(ty), size + least_size(ty));
            self.report.limit(FIELDS, count, span)?;
            self.report.limit(TYPE_DEPTH, 1 + depth(ty), span)?;
            self.report.limit(VALUE_BYTES, size, span)?;
        }
        // Its attributes have been checked.
        let ros = Attributes::of(node, &Report::default())
            .value("ros_message")
            .filter(|it| it.kind() == "string");
        Some(Struct {
            name: name.into(),
            fields,
            ros: ros.map(|it| literals::string(it, self.report)),
        })
    }

    fn read_enum(&self, node: Node) -> Option<Enum> {
        let variants = self.members(node, "variant", "an enum")?;
        self.report.limit(VARIANTS, variants.len(), node.name().span())?;
        if let Some(value) = variants.iter().find_map(|variant| variant.optional("value")) {
            let error = Diagnostic::error("a variant cannot be given a number").at(value.span());
            return self.report.fail(error.note("its number is its position, from 0"));
        }
        let variants = variants.into_iter().map(|it| it.name().text().into()).collect();
        Some(Enum { name: node.name().text().into(), variants })
    }

    /// The fields or the variants. Reports those that repeat a name.
    fn members<'n>(&self, node: Node<'n>, kind: &str, owner: &str) -> Option<Vec<Node<'n>>> {
        let (members, mut names) = (node.all(kind), HashMap::new());
        for name in members.iter().map(|member| member.name()) {
            if let Some(first) = names.insert(name.text(), name.span()) {
                let message = format!("`{}` is declared twice", name.text());
                self.report.add(repeated(message, first, name.span()));
            }
        }
        if members.is_empty() {
            let error = Diagnostic::error(format!("{owner} needs at least one {kind}"));
            return self.report.fail(error.at(node.name().span()));
        }
        Some(members)
    }

    fn read_constant(&self, file: FileId, node: Node) -> Option<Constant> {
        let name = node.name().to_text();
        if MEANINGFUL.contains(&&*name.text) {
            let error = Diagnostic::error(format!("a constant cannot be called `{name}`"));
            return self.report.fail(error.label(name.span, "this word has a meaning of its own"));
        }
        let Some(written) = node.optional("type") else {
            let error = Diagnostic::error(format!("`{name}` needs a type")).at(name.span);
            return self.report.fail(error.help(format!("write it after a colon: `{name}: i32`")));
        };
        let portable = self.portable(file, written, "every language can use a constant")?;
        let ty = Type::portable(portable, written.span());
        let values = Values { globals: self, file, reactor: None, is_generic: false };
        Some(Constant { name, value: values.typed(node.field("value"), Some(&ty))?, ty })
    }
}
