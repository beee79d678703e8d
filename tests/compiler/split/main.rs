//! Splits programs that are given as text.

mod diagnostics;
mod programs;
mod returns;
mod timing;
mod types;
mod widths;

use std::path::Path;

use lfc_compiler::frontend::Memory;
use lfc_model::{LanguageRef, View, render};
use lfc_program::Program;

const LANGUAGES: &[LanguageRef] = &[
    &lfc_target_c::C,
    &lfc_target_c::CCpp,
    &lfc_target_rust::Rust,
    &lfc_target_typescript::TypeScript,
    &lfc_target_python::Python,
];

/// The result, and the split's diagnostics as a user sees them. The front end must accept `text`.
#[track_caller]
fn split(text: &str) -> (Option<(Program, Vec<View>)>, String) {
    let files = Memory::default().with("Main.lf", text);
    let (mut sources, mut report) = (vec![], vec![]);
    let model = lfc_compiler::frontend::load(
        Path::new("Main.lf"),
        LANGUAGES,
        &[],
        &files,
        &mut sources,
        &mut report,
    );
    let shown = |report: &[_]| {
        report.iter().map(|it| render(it, &sources, false)).collect::<Vec<_>>().join("\n\n")
    };
    let Some(model) = model else { panic!("the front end refuses it:\n{}", shown(&report)) };
    let mut report = vec![];
    (lfc_compiler::split::split(&model, &sources, &mut report), shown(&report))
}
