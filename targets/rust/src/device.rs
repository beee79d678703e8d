//! What `@device` ports add to a Rust reactor.

use lfc_backend::DEVICE_PARAMETER;
use lfc_model::{Class, Diagnostic, Type, View};
use lfc_program::Portable;

use crate::types;

pub(crate) const NOT_ON_CPU: &str = "a build for the CPU cannot run cudarc, `ctx.stream`, \
    or the methods of `ctx` that start with `device_`; `--device gpu` has them";

pub(crate) fn has_stream(class: &Class) -> bool {
    class.members.iter().any(|member| member.device)
}

/// The `T` of a port's `DeviceArray<T>`, if Rust has one for its type.
pub(crate) fn element(ty: &Option<Type>) -> Option<&'static str> {
    match ty.as_ref()?.portable.as_ref()? {
        Portable::List(item) if let Portable::Number(number) = **item => {
            Some(types::number(number))
        }
        _ => None,
    }
}

/// Rust promises no layout for the items of other lists, so kernels could not read them.
fn is_supported(ty: &Option<Type>) -> bool {
    match ty.as_ref().and_then(|ty| ty.portable.as_ref()) {
        Some(whole @ (Portable::Tensor(_) | Portable::Struct(_))) => {
            whole.has_part(&types::is_tensor)
        }
        _ => element(ty).is_some(),
    }
}

pub(crate) fn unsupported_types(view: &View) -> impl Iterator<Item = Diagnostic> {
    let members = view.classes.iter().flat_map(|class| &class.members);
    let unsupported = members.filter(|member| member.device && !is_supported(&member.ty));
    unsupported.filter_map(|member| member.ty.as_ref()).map(|ty| {
        Diagnostic::error("in Rust, a `@device` port carries a list of numbers, or tensors")
            .at(ty.span)
            .help("use a type such as `f32[]`, `u8[_, _, 3]`, or a struct with a tensor")
    })
}

/// The statement in `new` that opens the device, once the parameters are known.
pub(crate) fn opening(class: &Class) -> Option<String> {
    let chooses = class.reactor.parameters.iter().any(|it| it.name.text == DEVICE_PARAMETER);
    let ordinal = if chooses { format!("Some({DEVICE_PARAMETER} as i64)") } else { "None".into() };
    (chooses || has_stream(class))
        .then(|| format!("__setup.open_device(::std::option::Option::{ordinal});"))
}
