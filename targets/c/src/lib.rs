//! The targets [`C`] and [`CCpp`].
//!
//! [`emit`] writes a view as C, whose reactions call the library in `support/`. [`build`] compiles
//! that, directly or with CMake, and leads the compiler's messages back to the `.lf` file. A
//! language built on C implements [`Dialect`], and calls the same two functions. One with an emitter
//! of its own implements only [`Compiled`].

#![forbid(unsafe_code)]

mod compile;
mod dialect;
mod emit;
mod language;
mod names;
mod support;

use std::path::Path;

pub use compile::{CMAKE, NUMERIC_FLAGS, analyse, build, check_links, listed_files, llvm_compiler};
pub use dialect::{Compiled, DeviceSupport, Dialect, Launcher, Protobufs, Toolchain, tool_name};
pub use emit::{
    Code, LINK_MARK, NATIVE_MARK, check_names, emit, identifier, integer, mask_file, quote,
};
pub use language::{C_TRAITS, CCPP_TRAITS, PROPERTIES, defines_type, is_plain, portable};
use lfc_backend::{
    Analysis, CC, GeneratedFile, Job, Link, PROTOC, Starter, Target, Toolset, starter,
};
use lfc_backend::{CLANG, CXX};
use lfc_model::{Diagnostic, Language, NativeType, Shape, Sources, Traits, Type, View};
use lfc_program::{Encoding, Portable};
pub use support::{HEADER_DIR, SOURCE_DIR, common_files};

/// `target C`
pub struct C;

/// C++ with the C reaction API.
pub struct CCpp;

macro_rules! target {
    ($name:ident, $traits:ident, $extension:literal, $compilers:expr) => {
        impl Dialect for $name {}

        impl Compiled for $name {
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

            /// Every spelling of a portable type has one layout in C.
            fn keeps_alike(&self, _: &Type, _: &Type) -> bool {
                true
            }

            fn is_plain(&self, ty: &Portable) -> bool {
                is_plain(ty)
            }

            fn stored_as(&self, ty: Option<&Type>) -> &'static [Encoding] {
                language::stored_as(ty)
            }

            fn saves(&self, ty: Option<&Type>, has_hook: bool) -> bool {
                language::saves(ty, has_hook)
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
                self.check(view, sources, report);
                emit(self, view, sources)
            }

            fn check(&self, view: &View, sources: &Sources, report: &mut Vec<Diagnostic>) {
                check_names(self, view, sources, report);
            }

            fn build(&self, job: &Job, report: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
                build(self, &Toolchain::default(), job, report)
            }

            fn check_links(
                &self,
                links: &[Link],
                _: &Sources,
                _: &Path,
            ) -> Result<Vec<Diagnostic>, Diagnostic> {
                check_links(links)
            }

            fn analyse(&self, job: &Job) -> Result<Analysis, Diagnostic> {
                analyse(self, &Toolchain::default(), job)
            }

            fn tools(&self) -> Toolset {
                Toolset { required: $compilers, optional: &[&CMAKE, &PROTOC, &CLANG] }
            }

            fn starter(&self) -> Option<Starter> {
                Some(starter!())
            }
        }
    };
}

target!(C, C_TRAITS, "c", &[&CC]);
target!(CCpp, CCPP_TRAITS, "cpp", &[&CC, &CXX]);
