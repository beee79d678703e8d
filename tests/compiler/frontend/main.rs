//! Tests of the front end with the real target languages.

mod diagnostics;
mod editor;
mod queries;
mod robustness;

use std::path::Path;

use lfc_backend::Target;
use lfc_compiler::frontend::Memory;
use lfc_model::{Diagnostic, Files, LanguageRef, Model, Sources, render};
use tree_sitter::{Node, Tree};

const TARGETS: [&dyn Target; 7] = [
    &lfc_target_c::C,
    &lfc_target_c::CCpp,
    &lfc_target_cuda::Cuda,
    &lfc_target_rust::Rust,
    &lfc_target_typescript::TypeScript,
    &lfc_target_python::Python,
    &lfc_target_cpp::Cpp,
];

const MAIN: &str = "src/Main.lf";

struct Loaded {
    model: Option<Model>,
    sources: Sources,
    report: Vec<Diagnostic>,
}

impl Loaded {
    fn new(path: impl AsRef<Path>, files: &dyn Files) -> Self {
        let languages = TARGETS.map(|target| target as LanguageRef);
        let (mut sources, mut report) = (vec![], vec![]);
        let model = lfc_compiler::frontend::load(
            path.as_ref(),
            &languages,
            &[],
            files,
            &mut sources,
            &mut report,
        );
        assert_eq!(model.is_none(), report.iter().any(Diagnostic::is_error));
        Self { model, sources, report }
    }

    fn from_text(text: &str) -> Self {
        Self::new(MAIN, &files(text))
    }

    fn messages(&self) -> String {
        self.report.iter().map(|it| render(it, &self.sources, false) + "\n").collect()
    }
}

/// `text` is the main file. In it, a line `--- PATH` begins another file.
fn files(text: &str) -> Memory {
    let mut parts = text.split("\n--- ");
    let main = Memory::default().with(MAIN, parts.next().unwrap());
    parts.fold(main, |files, part| {
        let (path, text) = part.split_once('\n').unwrap();
        files.with(path, text)
    })
}

/// Each before its children.
fn nodes(tree: &Tree) -> Vec<Node<'_>> {
    let (mut pending, mut nodes) = (vec![tree.root_node()], vec![]);
    while let Some(node) = pending.pop() {
        pending.extend(node.children(&mut node.walk()).collect::<Vec<_>>().into_iter().rev());
        nodes.push(node);
    }
    nodes
}

fn parse(text: &str) -> Tree {
    lfc_compiler::frontend::parse(Path::new(MAIN), text.as_bytes(), &mut vec![], &mut vec![])
        .unwrap()
        .1
}
