//! From source files to generated ones, still in memory.

use std::path::Path;

use lfc_backend::GeneratedFile;
use lfc_frontend::{Disk, Files};
use lfc_model::{Container, Diagnostic, Model, Sources, View};
use lfc_program::Program;

use crate::console::Console;
use crate::targets::{GUESTS, languages, target_of};

pub struct Compiled {
    pub program: Program,
    pub executables: Vec<(View, Vec<GeneratedFile>)>,
    pub container: Option<Container>,
}

pub fn load(file: &Path, sources: &mut Sources, report: &mut Vec<Diagnostic>) -> Option<Model> {
    lfc_frontend::load(file, &languages(), GUESTS, &Disk, sources, report)
}

/// Returns `None` for a library, and after showing an error.
pub fn compile(file: &Path, console: &mut Console) -> Option<Compiled> {
    let mut report = vec![];
    let compiled = generate(file, &Disk, &mut console.sources, &mut report);
    console.show(report);
    compiled.filter(|_| console.errors() == 0)
}

pub fn generate(
    file: &Path,
    files: &dyn Files,
    sources: &mut Sources,
    report: &mut Vec<Diagnostic>,
) -> Option<Compiled> {
    let model = lfc_frontend::load(file, &languages(), GUESTS, files, sources, report)?;
    let parts = lfc_split::split(&model, sources, report);
    report.iter_mut().for_each(|diagnostic| diagnostic.lead_to_originals(sources));
    let (program, views) = parts?;
    let emit = |view: View| {
        let files = target_of(view.language).emit(&view, sources, report);
        (view, files)
    };
    let executables = views.into_iter().map(emit).collect();
    Some(Compiled { program, executables, container: model.container })
}
