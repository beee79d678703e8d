//! Compiles the C or CUDA that a guest's compiler has written.

use std::path::Path;

use lfc_backend::standalone::{Console, Flag, Request};
use lfc_backend::{cannot, uses_gpu};
use lfc_model::Diagnostic;

pub use crate::standalone::{Form, NativeBuild};
use crate::toolkit::NVCC;

/// Chooses [`Form::KernelsOnCpu`].
pub const KERNELS_ON_CPU: Flag = Flag {
    excludes: Some("device"),
    ..Flag::switch(
        "kernels-on-cpu",
        "Build the CUDA form, and run its kernels on the CPU, which is slow",
    )
};

/// For [`NativeBuild::fast_math`].
pub const FAST_MATH: Flag =
    Flag::switch("use-fast-math", "Let the compilers trade accuracy for speed");

/// The form that the flags ask for. Under `--device auto` it says what it chose.
pub fn form(request: &Request, console: &mut dyn Console) -> Form {
    if request.flags.has(&KERNELS_ON_CPU) {
        return Form::KernelsOnCpu;
    }
    let (name, mut report) = (request.file.display().to_string(), vec![]);
    let uses_gpu = uses_gpu(request.device, &name, Some(&NVCC), &mut report);
    console.report(report);
    if uses_gpu { Form::Gpu } else { Form::Cpu }
}

/// The product is a new file, since a running program may be using the old one.
pub fn compile(build: NativeBuild) -> Result<(), Diagnostic> {
    if let Some(folder) = build.runtime_dir {
        build.machine.runtime.install_library(folder)?;
    }
    let folder = build.product.parent().unwrap_or(Path::new("."));
    let scratch = tempfile::tempdir_in(folder).map_err(cannot("write to", folder))?;
    let fresh = scratch.path().join("product");
    NativeBuild { product: &fresh, ..build }.build(scratch.path())?;
    std::fs::rename(fresh, build.product).map_err(cannot("write", build.product))
}
