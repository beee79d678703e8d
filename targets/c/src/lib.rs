//! The C and CCpp targets. A language built on them implements [`Dialect`], and calls [`emit`] and
//! [`build`].

mod dialect;
mod language;

pub use dialect::{Dialect, Toolchain};
pub use language::{C_TRAITS, CCPP_TRAITS, PROPERTIES, defines_type, portable};
use lfc_backend::{GeneratedFile, Job, Target};
use lfc_model::{Diagnostic, Language, NativeType, Shape, Sources, Traits, View};
use lfc_program::Portable;

pub struct C;

/// C++ with the C reaction API.
pub struct CCpp;

pub fn emit(
    _dialect: &dyn Dialect,
    _view: &View,
    _sources: &Sources,
    _report: &mut Vec<Diagnostic>,
) -> Vec<GeneratedFile> {
    vec![]
}

/// With no `toolchain`, C++ goes to the host's compiler.
pub fn build(
    _dialect: &dyn Dialect,
    _toolchain: Option<Toolchain>,
    _job: &Job,
    _report: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    Err(Diagnostic::error("the C target cannot build yet"))
}

macro_rules! target {
    ($name:ident, $traits:ident, $extension:literal) => {
        impl Dialect for $name {
            fn extension(&self) -> &'static str {
                $extension
            }
        }

        impl Language for $name {
            fn traits(&self) -> &'static Traits {
                &$traits
            }

            fn portable(
                &self,
                native: &NativeType,
                named: &dyn Fn(&str) -> Option<Portable>,
            ) -> Option<Portable> {
                portable(native, named)
            }

            fn defines_type(&self, preamble: &str, name: &str) -> bool {
                defines_type(preamble, name)
            }

            fn properties(&self) -> &'static [(&'static str, Shape)] {
                PROPERTIES
            }
        }

        impl Target for $name {
            fn emit(
                &self,
                view: &View,
                sources: &Sources,
                report: &mut Vec<Diagnostic>,
            ) -> Vec<GeneratedFile> {
                emit(self, view, sources, report)
            }

            fn build(&self, job: &Job, report: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
                build(self, None, job, report)
            }
        }
    };
}

target!(C, C_TRAITS, "c");
target!(CCpp, CCPP_TRAITS, "cpp");
