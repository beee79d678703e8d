//! The target [`Rust`].
//!
//! It writes a view as a Cargo project, with a module for each reactor class. Reactions call
//! `reactor_rt`, whose source this crate carries and puts in the cache. It builds the project with
//! cargo, and leads rustc's messages back to the `.lf` file.

#![forbid(unsafe_code)]

mod cargo;
mod code;
mod connections;
mod constructor;
mod conversions;
mod declarations;
mod device;
mod expressions;
mod forms;
mod freshness;
mod glue;
mod items;
mod language;
mod links;
mod manifest;
mod mentions;
mod messages;
mod modules;
mod names;
mod project;
mod reactions;
mod saving;
mod types;
mod variables;

use std::path::Path;

use lfc_backend::{Device, GeneratedFile, Job, Link, Needs, Starter, Target, Toolset, starter};
use lfc_model::{Diagnostic, Language, NativeType, Shape, Sources, Traits, Type, TypeKind, View};
use lfc_program::{Encoding, Portable};

/// `target Rust`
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

    fn library_types(&self) -> &'static [&'static str] {
        language::LIBRARY_TYPES
    }

    fn hides_library_type(&self, preamble: &str, name: &str) -> bool {
        language::hides(preamble, name)
    }

    fn destructor_words(&self) -> &'static [&'static str] {
        &["Drop"]
    }

    fn keeps_alike(&self, one: &Type, other: &Type) -> bool {
        language::keeps_alike(one, other)
    }

    fn is_plain(&self, ty: &Portable) -> bool {
        language::is_plain(ty)
    }

    fn reads_flag(&self, ty: Option<&Type>) -> lfc_model::FlagReading {
        language::reads_flag(ty)
    }

    /// Its own types would need serde, which a program that is never recorded should not.
    fn stored_as(&self, ty: Option<&Type>) -> &'static [Encoding] {
        match ty {
            _ if ty.is_none_or(types::is_unit) => &[Encoding::Native],
            Some(Type { portable: Some(_), .. }) => &[Encoding::Portable],
            _ => &[],
        }
    }

    /// A program's own `Duration` or `String` has no encoding.
    fn saves(&self, ty: Option<&Type>, _has_hook: bool) -> bool {
        let is_own = |ty: &Type| matches!(&ty.kind, TypeKind::Native(it) if it.is_redefined);
        ty.is_some_and(|ty| ty.portable.is_some() && !is_own(ty))
    }

    fn counts_event_sources(&self) -> bool {
        true
    }

    fn defines_type(&self, preamble: &str, name: &str) -> bool {
        language::defines_type(preamble, name)
    }

    fn properties(&self) -> &'static [(&'static str, Shape)] {
        language::PROPERTIES
    }
}

impl Target for Rust {
    fn emit(
        &self,
        view: &View,
        sources: &Sources,
        report: &mut Vec<Diagnostic>,
    ) -> Vec<GeneratedFile> {
        // The manifest names the cache, so only `build` can write it. Its mistakes show here.
        manifest::Manifest::of(view, sources, report);
        report.extend(device::unsupported_types(view));
        let mut output = project::generate(view, sources);
        report.append(&mut output.report);
        output.files
    }

    fn build(&self, job: &Job, report: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        if !job.view.classes.iter().any(device::has_stream) {
            return cargo::build(job, false, report);
        }
        let uses_gpu = lfc_backend::uses_gpu(job.device, &job.view.file_name, None, report);
        cargo::build(job, uses_gpu, report).map_err(|error| match uses_gpu {
            true => error,
            false => error.note(device::NOT_ON_CPU),
        })
    }

    fn check_links(
        &self,
        links: &[Link],
        sources: &Sources,
        _: &Path,
    ) -> Result<Vec<Diagnostic>, Diagnostic> {
        Ok(links::check(links, sources))
    }

    fn needs(
        &self,
        view: &View,
        device: Device,
        _: &lfc_backend::Machine,
    ) -> Result<Needs, Diagnostic> {
        let has_stream = view.classes.iter().any(device::has_stream);
        Ok(Needs { gpu: has_stream && lfc_backend::used_gpu(device, None), ..Needs::default() })
    }

    fn analyse(&self, job: &Job) -> Result<lfc_backend::Analysis, Diagnostic> {
        cargo::analyse(job)
    }

    fn tools(&self) -> Toolset {
        Toolset {
            required: &[&lfc_backend::CARGO, &lfc_backend::CC],
            optional: &[&lfc_backend::PROTOC],
        }
    }

    fn starter(&self) -> Option<Starter> {
        Some(starter!())
    }
}
