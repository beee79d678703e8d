//! From source files to generated ones, still in memory.

use std::path::Path;

use lfc_backend::GeneratedFile;
use lfc_frontend::{Disk, Files};
use lfc_model::{Container, Diagnostic, Model, Sources, View};
use lfc_program::Program;

use crate::console::Console;
use crate::targets::{languages, target_of};

pub struct Compiled {
    pub program: Program,
    pub executables: Vec<(View, Vec<GeneratedFile>)>,
    pub container: Option<Container>,
}

pub fn load(file: &Path, sources: &mut Sources, report: &mut Vec<Diagnostic>) -> Option<Model> {
    lfc_frontend::load(file, &languages(), &Disk, sources, report)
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
    let model = lfc_frontend::load(file, &languages(), files, sources, report)?;
    let (program, views) = lfc_split::split(&model, sources, report)?;
    let emit = |view: View| {
        let files = target_of(view.language).emit(&view, sources, report);
        (view, files)
    };
    let executables = views.into_iter().map(emit).collect();
    Some(Compiled { program, executables, container: model.container })
}
