//! Draws programs that are given as text, and reads the SVG back.

mod contents;
mod geometry;
mod sketches;

use std::num::NonZeroUsize;
use std::path::Path;

use lfc_compiler::frontend::Memory;
use lfc_compiler::split::Outline;
use lfc_model::{Diagnostic, LanguageRef, render};
use roxmltree::{Document, Node};

const LANGUAGES: &[LanguageRef] = &[
    &lfc_target_c::C,
    &lfc_target_cuda::Cuda,
    &lfc_target_rust::Rust,
    &lfc_target_typescript::TypeScript,
];

#[track_caller]
fn outline(file: &str, text: &str) -> Outline {
    let files = Memory::default().with(file, text);
    let (mut sources, mut report) = (vec![], vec![]);
    let model = lfc_compiler::frontend::load(
        Path::new(file),
        LANGUAGES,
        &[],
        &files,
        &mut sources,
        &mut report,
    );
    let outline =
        model.and_then(|model| lfc_compiler::split::outline(&model, &sources, &mut report));
    let Some(outline) = outline else {
        let shown: Vec<_> = report.iter().map(|it| render(it, &sources, false)).collect();
        panic!("the compiler refuses it:\n{}", shown.join("\n\n"));
    };
    outline
}

/// A `depth` of 0 is the default.
#[track_caller]
fn try_draw(file: &str, text: &str, depth: usize) -> Result<String, Diagnostic> {
    lfc_editor::diagram::draw(&outline(file, text), NonZeroUsize::new(depth))
}

#[track_caller]
fn draw(text: &str, depth: usize) -> String {
    try_draw("Main.lf", text, depth).unwrap_or_else(|error| panic!("{error:?} for\n{text}"))
}

fn is(node: &Node, class: &str) -> bool {
    node.attribute("class") == Some(class)
}

fn all<'a>(svg: &'a Document, class: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    svg.descendants().filter(move |node| is(node, class))
}

fn children<'a>(node: Node<'a, 'a>, tag: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.children().filter(move |child| child.has_tag_name(tag))
}

fn text<'a>(node: Node<'a, 'a>) -> &'a str {
    node.text().unwrap().trim()
}
