//! Parses and checks Lingua Franca files into a model.

mod files;

use std::path::Path;

use lfc_model::{Diagnostic, LanguageRef, Model, Sources};

pub use files::{Disk, Files, Memory};

/// Reads a file and all that it imports. Gives `None` if it adds an error to `report`.
pub fn load(
    path: &Path,
    _languages: &[LanguageRef],
    _files: &dyn Files,
    _sources: &mut Sources,
    report: &mut Vec<Diagnostic>,
) -> Option<Model> {
    report.push(Diagnostic::error(format!("cannot read `{}`: no parser yet", path.display())));
    None
}
