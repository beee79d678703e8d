//! The definitions of portable types, and the layouts by which the support library reads them.

use lfc_model::{Type, View};
use lfc_program::Portable;

use super::code::Code;
use super::types::{add_parts, declare_field, has_part, mangle, name_in_struct, name_of};

/// Defines the view's structs, and the lists that are inside other types.
pub(crate) fn define_types(code: &mut Code, view: &View) {
    let mut parts = vec![];
    for definition in &view.structs {
        add_parts(&mut parts, &Portable::Struct(definition.clone()));
    }
    for portable in types_of(view).filter_map(|ty| ty.portable.as_ref()) {
        add_parts(&mut parts, portable);
    }
    for part in &parts {
        let name = name_of(part);
        let fields = match part {
            Portable::Struct(it) => it.fields.iter().map(|it| declare_field(&it.ty, &it.name)),
            Portable::List(item) => {
                let fields = format!("{}* value; size_t length;", name_in_struct(item));
                code.line(format!("\ntypedef struct {{ {fields} }} {name};"));
                continue;
            }
            _ => continue,
        };
        code.block(format!("\ntypedef struct {name} {{"), &format!("}} {name};"), |code| {
            fields.for_each(|field| code.line(field + ";"));
        });
    }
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

pub(crate) fn has_strings(portable: &Portable) -> bool {
    has_part(portable, |part| *part == Portable::String)
}

/// Whether it has a struct that points elsewhere, or a list inside an array or a list.
pub(crate) fn has_inner_pointers(portable: &Portable) -> bool {
    has_part(portable, |part| match part {
        Portable::Struct(_) => part.wire_size().is_none(),
        Portable::Array(item, _) | Portable::List(item) => matches!(**item, Portable::List(_)),
        _ => false,
    })
}

pub(crate) fn layout_name(portable: &Portable) -> String {
    match portable {
        // A struct may be called `Point_list`.
        Portable::Struct(definition) => format!("lf_struct_layout_of_{}", definition.name),
        _ => format!("lf_layout_of_{}", mangle(portable)),
    }
}

pub(crate) fn define_layouts<'a>(code: &mut Code, types: impl Iterator<Item = &'a Portable>) {
    let mut parts = vec![];
    types.for_each(|portable| add_parts(&mut parts, portable));
    for part in &parts {
        let (ty, mut count, mut item, mut fields) =
            (name_of(part), 0, "NULL".to_string(), "NULL".to_string());
        let kind = match part {
            Portable::Bool => "LF_BOOL",
            Portable::Number(_) | Portable::Time => "LF_NUMBER",
            Portable::String => "LF_STRING",
            Portable::Array(inner, length) => {
                (count, item) = (*length as usize, format!("&{}", layout_name(inner)));
                "LF_ARRAY"
            }
            Portable::List(inner) => {
                item = format!("&{}", layout_name(inner));
                "LF_LIST"
            }
            Portable::Struct(definition) => {
                (count, fields) = (definition.fields.len(), format!("lf_fields_of_{ty}"));
                code.block(format!("static const lf_field_t {fields}[] = {{"), "};", |code| {
                    for field in &definition.fields {
                        let layout = layout_name(&field.ty);
                        code.line(format!("{{offsetof({ty}, {}), &{layout}}},", field.name));
                    }
                });
                "LF_STRUCT"
            }
            _ => todo!(),
        };
        let (name, value) = (layout_name(part), format!("sizeof({ty}), {count}, {item}, {fields}"));
        code.line(format!("static const lf_layout_t {name} = {{{kind}, {value}}};"));
    }
}
