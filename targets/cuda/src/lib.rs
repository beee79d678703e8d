//! The CUDA target: C++ with the C reaction API, plus kernels.

use lfc_backend::{GeneratedFile, Job, Target};
use lfc_model::{Diagnostic, Language, NativeType, Shape, Sources, Traits, View};
use lfc_program::Portable;
use lfc_target_c::{CCPP_TRAITS, Dialect};

pub struct Cuda;

const TRAITS: Traits =
    Traits { name: "CUDA", includes: &["C", "CCpp"], device_ports: true, ..CCPP_TRAITS };

impl Language for Cuda {
    fn traits(&self) -> &'static Traits {
        &TRAITS
    }

    fn portable(
        &self,
        native: &NativeType,
        named: &dyn Fn(&str) -> Option<Portable>,
    ) -> Option<Portable> {
        lfc_target_c::portable(native, named)
    }

    fn defines_type(&self, preamble: &str, name: &str) -> bool {
        lfc_target_c::defines_type(preamble, name)
    }

    fn properties(&self) -> &'static [(&'static str, Shape)] {
        lfc_target_c::PROPERTIES
    }
}

impl Dialect for Cuda {
    fn extension(&self) -> &'static str {
        "cu"
    }
}

impl Target for Cuda {
    fn emit(
        &self,
        view: &View,
        sources: &Sources,
        report: &mut Vec<Diagnostic>,
    ) -> Vec<GeneratedFile> {
        lfc_target_c::emit(self, view, sources, report)
    }

    fn build(&self, _job: &Job, _report: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        Err(Diagnostic::error("the CUDA target cannot build yet"))
    }
}
