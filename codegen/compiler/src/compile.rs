//! From source files to generated ones, still in memory.

use std::path::Path;

use lfc_backend::{GeneratedFile, Languages};
use lfc_model::{Container, Diagnostic, Files, Model, Sources, View};
use lfc_program::Program;

use crate::{frontend, split};

/// A program whose code is generated, but not yet written or built.
pub struct Compiled {
    /// What the runtime reads.
    pub program: Program,
    /// The view of each, and the files that its target made of that.
    pub modules: Vec<(View, Vec<GeneratedFile>)>,
    /// `Some` if the main file's `docker` property asks for a package.
    pub container: Option<Container>,
}

/// Reads a file and all that it imports. Gives `None` if it adds an error to `report`.
pub fn load(
    file: &Path,
    languages: &Languages,
    files: &dyn Files,
    sources: &mut Sources,
    report: &mut Vec<Diagnostic>,
) -> Option<Model> {
    frontend::load(file, &languages.of_reactors(), &languages.importable(), files, sources, report)
}

/// Reports what [`load`] and [`compile_model`] would, with less work.
pub fn check(
    file: &Path,
    languages: &Languages,
    files: &dyn Files,
    sources: &mut Sources,
    report: &mut Vec<Diagnostic>,
) {
    let model = load(file, languages, files, sources, report);
    for view in model.and_then(|it| parts(&it, sources, report)).into_iter().flat_map(|it| it.1) {
        languages.target_of(view.language).check(&view, sources, report);
    }
}

fn parts(
    model: &Model,
    sources: &Sources,
    report: &mut Vec<Diagnostic>,
) -> Option<(Program, Vec<View>)> {
    let parts = split::split(model, sources, report);
    report.iter_mut().for_each(|diagnostic| diagnostic.lead_to_originals(sources));
    parts
}

/// What follows [`load`]. Gives `None` for a library, and if `report` then has an error.
pub fn compile_model(
    model: Model,
    languages: &Languages,
    sources: &Sources,
    report: &mut Vec<Diagnostic>,
) -> Option<Compiled> {
    let (program, views) = parts(&model, sources, report)?;
    let emit = |view: View| {
        let files = languages.target_of(view.language).emit(&view, sources, report);
        (view, files)
    };
    let modules = views.into_iter().map(emit).collect();
    let compiled = Compiled { program, modules, container: model.container };
    (!report.iter().any(Diagnostic::is_error)).then_some(compiled)
}
