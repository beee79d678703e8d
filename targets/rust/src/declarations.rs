//! The structs, enums and constants of a program's LF files, as Rust items.

use lfc_model::{Constant, Diagnostic, ExpressionKind, View};
use lfc_program::{Enum, Portable, Struct};

use crate::code::Code;
use crate::expressions::{self, Expected, leaves};
use crate::names::identifier;
use crate::{manifest, types};

const SERDE_TRAITS: [&str; 2] = ["::serde::Serialize", "::serde::Deserialize"];

pub(crate) fn type_names(view: &View) -> impl Iterator<Item = &str> {
    let structs = view.structs.iter().map(|definition| definition.name.as_str());
    structs.chain(view.enums.iter().map(|definition| definition.name.as_str()))
}

pub(crate) fn write_types(code: &mut Code, view: &View) {
    let uses_serde = manifest::uses_serde(view);
    for definition in &view.enums {
        let mut derives = vec![
            "Clone",
            "Copy",
            "Debug",
            "Default",
            "PartialEq",
            "Eq",
            "PartialOrd",
            "Ord",
            "Hash",
        ];
        derives.extend(SERDE_TRAITS.iter().filter(|_| uses_serde));
        code.line("");
        code.line(format!("#[derive({})]", derives.join(", ")));
        code.line("#[repr(u32)]");
        write_enum(code, definition);
    }
    for definition in &view.structs {
        let whole = Portable::Struct(definition.clone());
        let mut derives = vec!["Clone", "Debug", "PartialEq"];
        derives.extend(types::is_copy(&whole).then_some("Copy"));
        derives.extend(SERDE_TRAITS.iter().filter(|_| uses_serde && serde_can_derive(&whole)));
        code.line("");
        code.line(format!("#[derive({})]", derives.join(", ")));
        code.line("#[repr(C)]");
        write_struct(code, definition);
    }
}

fn serde_can_derive(ty: &Portable) -> bool {
    const LONGEST_ARRAY: u32 = 32;
    !ty.has_part(&|part| matches!(part, &Portable::Array(_, length) if length > LONGEST_ARRAY))
}

fn write_enum(code: &mut Code, definition: &Enum) {
    let name = identifier(&definition.name);
    let variants: Vec<_> = definition.variants.iter().map(|variant| identifier(variant)).collect();
    code.block(format!("pub enum {name} {{"), "}", |code| {
        code.line("#[default]");
        for variant in &variants {
            code.line(format!("{variant},"));
        }
    });
    code.line("");
    code.line(format!("::reactor_rt::portable_enum!({name} {{ {} }});", variants.join(", ")));
}

fn write_struct(code: &mut Code, definition: &Struct) {
    let name = identifier(&definition.name);
    let fields = |value: fn(&Portable) -> String| -> Vec<String> {
        let fields = definition.fields.iter();
        fields.map(|field| format!("{}: {}", identifier(&field.name), value(&field.ty))).collect()
    };
    code.block(format!("pub struct {name} {{"), "}", |code| {
        for declaration in fields(types::portable) {
            code.line(format!("pub {declaration},"));
        }
    });
    code.line("");
    code.block(format!("impl ::std::default::Default for {name} {{"), "}", |code| {
        code.block("fn default() -> Self {", "}", |code| {
            code.line(format!("Self {{ {} }}", fields(types::default_value).join(", ")));
        });
    });
    let shaped = fields(|ty| match types::dimensions(ty) {
        Some(dimensions) => format!("{} = {dimensions}", types::portable(ty)),
        None => types::portable(ty),
    });
    code.line("");
    code.line(format!("::reactor_rt::portable_struct!({name} {{ {} }});", shaped.join(", ")));
}

pub(crate) fn write_constants(code: &mut Code, view: &View) {
    for Constant { name, ty, value } in &view.constants {
        code.blame(name.span);
        if name.text == "ctx" {
            let error = Diagnostic::error(format!("in Rust, `{name}` is a reaction's context"));
            code.report(error.at(name.span).help("rename the constant"));
        }
        // It may be meant for the runtime or for another language, which have `never`.
        if leaves(value).iter().any(|leaf| matches!(leaf.kind, ExpressionKind::Time(..0))) {
            continue;
        }
        let (name, ty) = (identifier(&name.text), ty.portable.as_ref().expect("a portable type"));
        if let (Portable::String, ExpressionKind::String(text)) = (ty, &value.kind) {
            code.line(format!("pub const {name}: &::std::primitive::str = {text:?};"));
            continue;
        }
        let no_parameters: expressions::Parameters = &|_, _, _| unreachable!("a constant has none");
        let value = expressions::spell(code, &name, value, Expected::portable(ty), no_parameters);
        let (spelling, lazy) = (types::portable(ty), "::std::sync::LazyLock");
        code.line(match types::is_copy(ty) {
            true => format!("pub const {name}: {spelling} = {value};"),
            false => format!("pub static {name}: {lazy}<{spelling}> = {lazy}::new(|| {value});"),
        });
    }
}
