//! Writes the enums, structs and constants of a module, which every reactor and preamble sees.

use lfc_backend::Writer;
use lfc_model::View;

use crate::code::{list, string_literal};
use crate::language::RESERVED_WORDS;
use crate::types::{Scope, codec};

pub(crate) fn write(out: &mut Writer, scope: Scope) {
    enums(out, scope);
    structs(out, scope);
    constants(out, scope);
}

/// Whether an enum or a constant has this name.
pub(crate) fn defines_value(view: &View, name: &str) -> bool {
    view.enums.iter().any(|it| it.name == name)
        || view.constants.iter().any(|it| it.name.text == name)
}

/// A file of another language may have chosen a reserved word, and a preamble keeps its own names.
fn is_free(scope: Scope, name: &str) -> bool {
    !RESERVED_WORDS.contains(&name) && !scope.type_names.is_declared(name)
}

fn enums(out: &mut Writer, scope: Scope) {
    for definition in &scope.view.enums {
        let name = &definition.name;
        let variants: Vec<_> = definition.variants.iter().map(|it| string_literal(it)).collect();
        let ty = scope.type_names.of_definition(name);
        out.line(format!("\ntype {ty} = {};", variants.join(" | ")));
        let variants = list(variants);
        out.line(format!("const __codec_{name} = __lf.enumeration(\"{name}\", [{variants}]);"));
        if is_free(scope, name) {
            out.line(format!("const {name} = __codec_{name}.variants;"));
        }
    }
}

fn structs(out: &mut Writer, scope: Scope) {
    for definition in &scope.view.structs {
        let fields = || definition.fields.iter().map(|field| (&field.name, (&field.ty).into()));
        out.block(
            format!("\ninterface {} {{", scope.type_names.of_definition(&definition.name)),
            "}",
            |out| {
                fields()
                    .for_each(|(name, ty)| out.line(format!("{name}: {};", scope.type_name(&ty))));
            },
        );
        let name = &definition.name;
        out.block(format!("const __codec_{name} = __lf.struct(\"{name}\", {{"), "});", |out| {
            fields().for_each(|(name, ty)| out.line(format!("{name}: {},", codec(&ty))));
        });
    }
}

fn constants(out: &mut Writer, scope: Scope) {
    for constant in scope.view.constants.iter().filter(|it| is_free(scope, &it.name.text)) {
        let (name, ty) = (scope.quotes.copy(&constant.name), Some(constant.ty.clone()));
        let (ty, value) = (scope.ty(&ty), scope.value(&constant.value, &ty));
        out.line(format!("\nconst {name} = __lf.constant<{ty}>({value});"));
    }
}
