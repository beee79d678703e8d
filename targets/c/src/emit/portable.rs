//! The definitions of portable types and of constants.

use std::collections::HashSet;

use lfc_model::{Constant, ExpressionKind, Type, View};
use lfc_program::{Enum, Number, Portable};

use super::code::Code;
use super::literals::{Literal, Storage};
use super::types::{
    CType, add_parts, declare_field, declared_types, name_in_struct, name_of, variant_name,
};
use super::values::write_value;

/// Every portable type that the view has a use for, each after those that it is made of.
pub(crate) fn all_types(view: &View) -> Vec<Portable> {
    let mut parts = vec![];
    declared_types(view).for_each(|declared| add_parts(&mut parts, &declared));
    let used = types_of(view).chain(view.constants.iter().map(|constant| &constant.ty));
    used.flat_map(|ty| &ty.portable).for_each(|portable| add_parts(&mut parts, portable));
    parts
}

/// Defines those that C does not have.
pub(crate) fn define_types(code: &mut Code, types: &[Portable]) {
    let mut defined = HashSet::new();
    for part in types.iter().filter(|part| defined.insert(name_of(part))) {
        let name = name_of(part);
        let fields = match part {
            Portable::List(item) => format!("{}* value; size_t length;", name_in_struct(item)),
            Portable::Optional(item) => {
                format!("bool has_value; {};", declare_field(item, "value"))
            }
            Portable::Tensor(tensor) => {
                let item = name_of(&Portable::Number(tensor.item));
                format!("{item}* data; size_t shape[{}];", tensor.dimensions.len())
            }
            Portable::Struct(definition) => {
                let fields = definition.fields.iter().map(|it| declare_field(&it.ty, &it.name));
                code.block(format!("\ntypedef struct {name} {{"), &format!("}} {name};"), |code| {
                    fields.for_each(|field| code.line(field + ";"));
                });
                continue;
            }
            Portable::Enum(definition) => {
                define_enum(code, definition);
                continue;
            }
            _ => continue,
        };
        code.line(format!("\ntypedef struct {{ {fields} }} {name};"));
    }
}

fn define_enum(code: &mut Code, definition: &Enum) {
    let name = &definition.name;
    code.block(format!("\ntypedef enum {name} LF_ENUM_BASE {{"), &format!("}} {name};"), |code| {
        (0..definition.variants.len()).for_each(|it| code.line(variant_name(definition, it) + ","));
    });
}

pub(crate) fn define_constant(code: &mut Code, constant: &Constant, is_cpp: bool) {
    let Constant { name: lfc_model::Text { text: name, .. }, ty, value } = constant;
    let portable = ty.portable.as_ref().expect("a constant's type is portable");
    let mut literal =
        Literal { is_cpp, parameters: &[], storage: Storage::Constant, name, before: vec![] };
    let (ty, text) = (CType::portable(portable), literal.whole(value, Some(portable)));
    code.line("");
    let (declarator, text) = match (portable, &value.kind) {
        // Only this form can be the size of an array or a `case` in C.
        (Portable::Number(Number::I32), _) if !is_cpp => {
            return code.at(value.span, format!("enum {{ {name} = {text} }};"));
        }
        (Portable::List(_), ExpressionKind::List(_, items)) => {
            let text = if items.is_empty() { "{}".into() } else { text };
            (format!("{} const {name}[{}]", ty.item, items.len()), text)
        }
        _ => (ty.declare(&format!("const {name}")), text),
    };
    write_value(code, &format!("static LF_UNUSED {declarator}"), value, literal, text);
}

fn types_of(view: &View) -> impl Iterator<Item = &Type> {
    view.classes.iter().flat_map(|class| {
        let reactor = &class.reactor;
        let of_methods = reactor
            .methods
            .iter()
            .flat_map(|method| method.arguments.iter().map(|(_, ty)| ty).chain([&method.result]));
        let declared = (class.members.iter().map(|member| &member.ty))
            .chain(reactor.parameters.iter().map(|parameter| &parameter.ty))
            .chain(reactor.states.iter().map(|state| &state.ty))
            .chain(of_methods);
        declared.flatten().chain(class.type_arguments.iter().map(|argument| &argument.ty))
    })
}
