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
pub(crate) fn unsupported_types(view: &View) -> impl Iterator<Item = Diagnostic> {
    let members = view.classes.iter().flat_map(|class| &class.members);
    let has_tensors = |ty: &Option<Type>| {
        let ty = ty.as_ref().and_then(|ty| ty.portable.as_ref());
        matches!(ty, Some(ty @ (Portable::Tensor(_) | Portable::Struct(_))) if types::has_part(ty, &types::is_tensor))
    };
    let unsupported =
        members.filter(move |it| it.device && element(&it.ty).is_none() && !has_tensors(&it.ty));
    unsupported.filter_map(|member| member.ty.as_ref()).map(|ty| {
        Diagnostic::error("in Rust, a `@device` port carries a list of numbers, a tensor, or a struct with tensors")
            .at(ty.span)
            .help("use a type such as `f32[]` or `u8[_, _, 3]`")
    })
}

/// The statement in `new` that opens the device, once the parameters are known.
pub(crate) fn opening(class: &Class) -> Option<String> {
    let chooses = class.reactor.parameters.iter().any(|it| it.name.text == DEVICE_PARAMETER);
    let ordinal = if chooses { format!("Some({DEVICE_PARAMETER} as i64)") } else { "None".into() };
    (chooses || has_stream(class))
        .then(|| format!("__setup.open_device(::std::option::Option::{ordinal});"))
}
