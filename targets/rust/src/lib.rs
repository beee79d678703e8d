//! The Rust target. It writes a Cargo project whose reactions call `reactor_rt`, and builds it.

mod language;
pub mod names;

use lfc_backend::{GeneratedFile, Job, Target};
use lfc_model::{Diagnostic, Language, NativeType, Shape, Sources, Traits, Type, View};
use lfc_program::Portable;

pub struct Rust;

impl Language for Rust {
    fn traits(&self) -> &'static Traits {
        &language::TRAITS
    }

    fn portable(
        &self,
        native: &NativeType,
        named: &dyn Fn(&str) -> Option<Portable>,
    ) -> Option<Portable> {
        language::portable(native, named)
    }

    fn keeps_alike(&self, one: &Type, other: &Type) -> bool {
        language::keeps_alike(one, other)
    }

    fn defines_type(&self, preamble: &str, name: &str) -> bool {
        language::defines_type(preamble, name)
    }

    fn properties(&self) -> &'static [(&'static str, Shape)] {
        language::PROPERTIES
    }
}

impl Target for Rust {
    fn emit(&self, _: &View, _: &Sources, _: &mut Vec<Diagnostic>) -> Vec<GeneratedFile> {
        vec![]
    }

    fn build(&self, _: &Job, _: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        Err(Diagnostic::error("the Rust target cannot build yet"))
    }
}
