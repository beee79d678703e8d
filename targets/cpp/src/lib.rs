//! The target [`Cpp`]: upstream's C++ API, as headers in `support/` over the one runtime. It has an
//! emitter of its own, and is compiled by the C target's build.

#![forbid(unsafe_code)]

mod class;
mod creation;
mod language;
mod members;
mod preambles;
mod program;
mod reactions;
mod support;
mod types;
mod values;

use std::path::Path;

use lfc_backend::{Analysis, GeneratedFile, Job, Link, Starter, Target, Toolset, starter};
use lfc_model::{Diagnostic, Sources, View};
use lfc_target_c::{Compiled, Protobufs, Toolchain};

/// `target Cpp`
pub struct Cpp;

impl Compiled for Cpp {
    fn extension(&self) -> &'static str {
        "cc"
    }

    /// As upstream's programs expect.
    fn reads_in_place(&self) -> bool {
        true
    }

    fn protobufs(&self) -> Protobufs {
        Protobufs { flag: "--cpp_out", extensions: ["pb.cc", "pb.h"], library: "protobuf" }
    }
}

impl Target for Cpp {
    fn emit(&self, view: &View, sources: &Sources, _: &mut Vec<Diagnostic>) -> Vec<GeneratedFile> {
        [support::files(), program::Program::new(view, sources).files()].concat()
    }

    fn build(&self, job: &Job, report: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        lfc_target_c::build(self, &Toolchain::default(), job, report)
    }

    /// The C++ compiler has compared the ends of the links within one module.
    fn check_links(
        &self,
        links: &[Link],
        _: &Sources,
        _: &Path,
    ) -> Result<Vec<Diagnostic>, Diagnostic> {
        let is_between = |it: &&Link| it.from.built.view.index != it.to.built.view.index;
        lfc_target_c::check_links(&Vec::from_iter(links.iter().filter(is_between).copied()))
    }

    fn analyse(&self, job: &Job) -> Result<Analysis, Diagnostic> {
        lfc_target_c::analyse(self, &Toolchain::default(), job)
    }

    fn tools(&self) -> Toolset {
        lfc_target_c::CCpp.tools()
    }

    fn starter(&self) -> Option<Starter> {
        Some(starter!())
    }
}
