//! The languages that this compiler knows. No other crate of `codegen` depends on a target.

use lfc_backend::{Languages, Tool};

pub(crate) const LANGUAGES: Languages = Languages {
    targets: &[
        &lfc_target_c::C,
        &lfc_target_c::CCpp,
        &lfc_target_cpp::Cpp,
        &lfc_target_cuda::Cuda,
        &lfc_target_python::Python,
        &lfc_target_rust::Rust,
        &lfc_target_typescript::TypeScript,
    ],
    guests: &[&lfc_trellis::Trellis, &lfc_mlang::MLang, &lfc_minijava::MiniJava],
    bridges: &[&lfc_fmi::Fmi],
};

/// Those of a new project, unless the user chooses.
pub(crate) const USUAL_CHAIN: &str = "C,Rust";

/// The tool whose version the GPU's driver has to support.
pub(crate) const GPU_COMPILER: &Tool = &lfc_target_cuda::NVCC;
