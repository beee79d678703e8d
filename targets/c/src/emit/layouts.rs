//! The layouts by which the support library reads portable types.

use std::collections::HashSet;

use lfc_program::{Portable, Tensor};

use super::code::Code;
use super::types::{mangle, name_of};

/// A type, with the name of the `lf_device_t` that has its tensors unless the host does.
#[derive(Clone, Copy)]
pub(crate) struct Layout<'a> {
    ty: &'a Portable,
    device: Option<&'static str>,
}

impl<'a> Layout<'a> {
    pub(crate) fn on_host(ty: &'a Portable) -> Self {
        Self { ty, device: None }
    }

    pub(crate) fn on(device: Option<&'static str>, ty: &'a Portable) -> Self {
        Self { ty, device: device.filter(|_| has_device_tensors(ty)) }
    }

    pub(crate) fn name(self) -> String {
        let place = if self.device.is_some() { "device_" } else { "" };
        match self.ty {
            // One of these may be called `Point_list`.
            Portable::Struct(_) | Portable::Enum(_) => {
                format!("lf_{place}struct_layout_of_{}", self.ty)
            }
            _ => format!("lf_{place}layout_of_{}{}", mangle(self.ty), shape_of(self.ty)),
        }
    }

    /// Defines it after those that it needs, unless it is among `defined`.
    pub(crate) fn define(self, code: &mut Code, defined: &mut HashSet<String>) {
        let (name, ty) = (self.name(), name_of(self.ty));
        if !defined.insert(name.clone()) {
            return;
        }
        let mut address_of = |code: &mut Code, layout: Layout| {
            layout.define(code, defined);
            format!("&{}", layout.name())
        };
        let [mut item, mut fields, mut spelling, mut dimensions, mut device] =
            ["NULL"; 5].map(String::from);
        let mut count = 0;
        let kind = match self.ty {
            Portable::Bool => "LF_BOOL",
            Portable::Number(_) | Portable::Time => "LF_NUMBER",
            Portable::String => "LF_STRING",
            Portable::Enum(definition) => {
                (count, spelling) = (definition.variants.len(), format!("\"{}\"", self.ty));
                "LF_ENUM"
            }
            Portable::Array(inner, length) => {
                (count, item) = (*length as usize, address_of(code, Layout::on_host(inner)));
                "LF_ARRAY"
            }
            Portable::List(inner) => {
                item = address_of(code, Layout::on_host(inner));
                "LF_LIST"
            }
            Portable::Optional(inner) => {
                item = address_of(code, Layout::on_host(inner));
                "LF_OPTIONAL"
            }
            Portable::Tensor(tensor) => {
                item = address_of(code, Layout::on_host(&Portable::Number(tensor.item)));
                (count, spelling) = (tensor.dimensions.len(), format!("\"{}\"", self.ty));
                dimensions = format!("{name}_dimensions");
                device = self.device.map_or(device, |it| format!("&{it}"));
                let sizes = sizes_of(tensor, "LF_FREE_DIMENSION").join(", ");
                code.line(format!("static const size_t {dimensions}[] = {{{sizes}}};"));
                "LF_TENSOR"
            }
            Portable::Struct(definition) => {
                (count, fields) =
                    (definition.fields.len(), name.replacen("struct_layout", "fields", 1));
                let mut lines = vec![];
                for field in &definition.fields {
                    let layout = address_of(code, Layout::on(self.device, &field.ty));
                    lines.push(format!("{{offsetof({ty}, {}), {layout}}},", field.name));
                }
                code.block(format!("static const lf_field_t {fields}[] = {{"), "};", |code| {
                    lines.iter().for_each(|line| code.line(line));
                });
                "LF_STRUCT"
            }
        };
        let traits = traits_of(self.ty);
        code.line(format!(
            "static const lf_layout_t {name} = {{\n  {kind}, {traits}, sizeof({ty}), {count}, \
             {item}, {fields}, {spelling}, {dimensions}, {device}}};"
        ));
    }
}

/// Whether a `@device` port of this type has tensors on the device, and so is not an array there.
pub(crate) fn has_device_tensors(ty: &Portable) -> bool {
    match ty {
        Portable::Struct(it) => it.fields.iter().any(|field| has_device_tensors(&field.ty)),
        _ => matches!(ty, Portable::Tensor(_)),
    }
}

pub(crate) fn has_tensors(ty: &Portable) -> bool {
    ty.has_part(&|part| matches!(part, Portable::Tensor(_)))
}

pub(crate) fn has_enums(ty: &Portable) -> bool {
    ty.has_part(&|part| matches!(part, Portable::Enum(_)))
}

pub(crate) fn has_lists(ty: &Portable) -> bool {
    ty.has_part(&|part| matches!(part, Portable::List(_) | Portable::Tensor(_)))
}

pub(crate) fn has_pointers(ty: &Portable) -> bool {
    has_lists(ty) || ty.has_part(&|part| *part == Portable::String)
}

fn traits_of(ty: &Portable) -> String {
    let is_packed = ty.c_layout().is_some_and(|layout| Some(layout.size()) == ty.wire_size());
    let traits = [
        (ty.has_part(&|part| *part == Portable::Bool), "LF_WITH_BOOLS"),
        (has_enums(ty), "LF_WITH_ENUMS"),
        (has_tensors(ty), "LF_WITH_TENSORS"),
        (has_pointers(ty), "LF_WITH_POINTERS"),
        (is_packed, "LF_PACKED"),
    ];
    let names: Vec<_> = traits.into_iter().filter_map(|(has, name)| has.then_some(name)).collect();
    if names.is_empty() { "0".into() } else { names.join(" | ") }
}

fn sizes_of(tensor: &Tensor, free: &str) -> Vec<String> {
    tensor.dimensions.iter().map(|size| size.map_or(free.into(), |it| it.to_string())).collect()
}

/// What tells apart the layouts of tensors that have one C type.
fn shape_of(ty: &Portable) -> String {
    match ty {
        Portable::Array(item, _) | Portable::List(item) | Portable::Optional(item) => {
            shape_of(item)
        }
        Portable::Tensor(tensor) => format!("_{}", sizes_of(tensor, "N").join("x")),
        _ => String::new(),
    }
}
