//! What `@device` ports add to a Python module.

use std::path::PathBuf;

use lfc_backend::{DEVICE_PARAMETER, Job, uses_gpu};
use lfc_model::{Class, Diagnostic, Item, View};
use lfc_program::Portable;

/// Where `support/lingua_franca/program.py` reads what the build has chosen.
const CHOICE: &str = "lingua_franca/device.txt";

pub(crate) fn has_stream(class: &Class) -> bool {
    class.members.iter().any(|member| member.device)
        || class.reactor.parameters.iter().any(|it| it.name.text == DEVICE_PARAMETER)
}

pub(crate) fn is_used(view: &View) -> bool {
    view.classes.iter().any(has_stream)
}

/// The file that says whether the module runs on a GPU, and its content.
pub(crate) fn choice(job: &Job, report: &mut Vec<Diagnostic>) -> Option<(PathBuf, Vec<u8>)> {
    let is_on_gpu =
        is_used(job.view).then(|| uses_gpu(job.device, &job.view.file_name, None, report));
    is_on_gpu.map(|is_on_gpu| (CHOICE.into(), if is_on_gpu { "gpu" } else { "cpu" }.into()))
}

/// DLPack describes only numbers, and other items have no layout that Python could know.
pub(crate) fn check(view: &View, report: &mut Vec<Diagnostic>) {
    fn is_numbers(ty: &Portable) -> bool {
        match ty {
            Portable::Array(item, _) => is_numbers(item),
            _ => matches!(ty, Portable::Number(_)),
        }
    }
    for class in view.classes.iter() {
        for member in class.members.iter().filter(|member| member.device) {
            let is_supported = match member.ty.as_ref().and_then(|ty| ty.portable.as_ref()) {
                Some(Portable::List(item) | Portable::Array(item, _)) => is_numbers(item),
                other => other.is_some(),
            };
            let place = match member.item {
                Item::Port(port) => Some(class.reactor.ports[port].name.span),
                _ => None,
            };
            if let Some(place) =
                member.ty.as_ref().map(|ty| ty.span).or(place).filter(|_| !is_supported)
            {
                let error = "in Python, a `@device` port carries an array of numbers, or tensors";
                let help = "use a type such as `f32[]`, `u8[_, _, 3]`, or a struct with a tensor";
                report.push(Diagnostic::error(error).at(place).help(help));
            }
        }
    }
}
