//! Syntax trees that are free of errors, and their nodes.

mod errors;
mod explain;
mod habits;
mod mend;
mod tokens;

use lfc_model::{Diagnostic, SourceId, Span, Text};
use tree_sitter::{ParseOptions, Parser, Tree};

use crate::limits::{NESTING, PARAMETERS};
use crate::report::Report;
pub use mend::{BLANK, Mended};
pub use tokens::{ITEM_KEYWORDS, MEMBER_KEYWORDS};

/// Gives `None` after reporting syntax errors.
pub fn parse(text: &str, source: SourceId, report: &Report) -> Option<Tree> {
    let Some(tree) = parse_to_first_error(&mut parser(), text) else {
        errors::report(text, source, report);
        return None;
    };
    check_tokens(&tree, text, source, report)?;
    Some(tree)
}

fn parser() -> Parser {
    let mut parser = Parser::new();
    parser.set_language(&lfc_grammar::LANGUAGE.into()).expect("the grammar suits the library");
    parser
}

/// Stops soon after an error, since recovery can be slow and its result is not used.
fn parse_to_first_error(parser: &mut Parser, text: &str) -> Option<Tree> {
    use std::ops::ControlFlow::{Break, Continue};
    let mut progress =
        |state: &tree_sitter::ParseState| if state.has_error() { Break(()) } else { Continue(()) };
    let options = ParseOptions::new().progress_callback(&mut progress);
    let mut read = |offset, _| text.as_bytes().get(offset..).unwrap_or_default();
    let tree = parser.parse_with_options(&mut read, None, Some(options));
    tree.filter(|tree| !tree.root_node().has_error())
}

/// Finds what the grammar accepts but nobody means, and limits nesting, since later steps recurse.
fn check_tokens(tree: &Tree, text: &str, source: SourceId, report: &Report) -> Option<()> {
    let (mut cursor, mut depth) = (tree.walk(), 0);
    loop {
        let node = Node { inner: cursor.node(), text, source };
        match node.kind() {
            "(" | "[" | "{" | "<" => depth += 1,
            ")" | "]" | "}" | ">" => depth -= 1,
            "code" => check_closed(node, report)?,
            "reactor" | "method" => {
                for field in ["parameter", "type_parameter", "argument"] {
                    let list = node.all(field);
                    list.last().map_or(Some(()), |last| {
                        PARAMETERS.check(list.len(), last.span(), report)
                    })?;
                }
            }
            "comment" => warn_of_directive(node, report),
            _ => {}
        }
        NESTING.check(depth, node.span(), report)?;
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Some(());
                }
            }
        }
    }
}

/// Code that lacks its `=}` runs on to that of the next declaration.
fn check_closed(code: Node, report: &Report) -> Option<()> {
    let Span { source, start, .. } = code.span();
    let mut end = start;
    for line in code.text().split_inclusive('\n') {
        end += line.len();
        let Some((before, after)) = line.split_once("{=") else { continue };
        let word =
            before.trim_start().split(|it: char| !it.is_alphabetic()).next().unwrap_or_default();
        let has_code = ["reaction", "preamble", "method", "state", "watchdog", "deadline", "tardy"];
        if has_code.contains(&word) && !before.contains(['"', '\'', '`', '/']) {
            let opening = |start| Span { source, start, end: start + 2 };
            let error = unclosed_code(opening(start));
            return report
                .fail(error.label(opening(end - after.len() - 2), "the next code begins here"));
        }
    }
    Some(())
}

fn unclosed_code(opening: Span) -> Diagnostic {
    Diagnostic::error("this `{=` is never closed").at(opening).help("end the code with `=}`")
}

fn warn_of_directive(comment: Node, report: &Report) {
    if ["#include <", "#include \"", "#define "].iter().any(|it| comment.text().starts_with(it)) {
        report.add(
            Diagnostic::warning("this line is a comment")
                .label(comment.span(), "outside target code, `#` begins a comment")
                .help("put it in `preamble {= ... =}`"),
        );
    }
}

/// `codegen/grammar/grammar.js` names the kinds and the fields.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    inner: tree_sitter::Node<'a>,
    /// Of the whole file.
    text: &'a str,
    source: SourceId,
}

impl<'a> Node<'a> {
    pub fn root(tree: &'a Tree, text: &'a str, source: SourceId) -> Self {
        Self { inner: tree.root_node(), text, source }
    }

    pub fn kind(self) -> &'a str {
        self.inner.kind()
    }

    pub fn text(self) -> &'a str {
        &self.text[self.inner.byte_range()]
    }

    /// Its tokens, without the spaces and comments between them.
    pub fn spelling(self) -> String {
        let children = self.children();
        match children.is_empty() {
            true => self.text().into(),
            false => children.into_iter().map(Self::spelling).collect(),
        }
    }

    pub fn span(self) -> Span {
        Span { source: self.source, start: self.inner.start_byte(), end: self.inner.end_byte() }
    }

    /// From the start of this node to the end of `last`.
    pub fn span_to(self, last: Self) -> Span {
        Span { end: last.span().end, ..self.span() }
    }

    pub fn to_text(self) -> Text {
        Text { text: self.text().into(), span: self.span() }
    }

    /// What is between `{=` and `=}`.
    pub fn code(self) -> Text {
        self.field("text").to_text()
    }

    pub fn starts_on_a_line_after(self, earlier: Self) -> bool {
        self.inner.start_position().row > earlier.inner.end_position().row
    }

    pub fn optional(self, field: &str) -> Option<Self> {
        Some(Self { inner: self.inner.child_by_field_name(field)?, ..self })
    }

    /// A field that the grammar requires.
    pub fn field(self, field: &str) -> Self {
        self.optional(field).unwrap_or_else(|| panic!("a {} has a {field}", self.kind()))
    }

    pub fn name(self) -> Self {
        self.field("name")
    }

    pub fn has(self, field: &str) -> bool {
        self.optional(field).is_some()
    }

    /// Every child in a repeated field.
    pub fn all(self, field: &str) -> Vec<Self> {
        self.wrap(self.inner.children_by_field_name(field, &mut self.inner.walk()))
    }

    /// The smallest node below this one that has the byte, or else this one.
    pub fn at(self, offset: usize) -> Self {
        let inner = self.inner.descendant_for_byte_range(offset, offset + 1);
        Self { inner: inner.unwrap_or(self.inner), ..self }
    }

    pub fn parent(self) -> Option<Self> {
        Some(Self { inner: self.inner.parent()?, ..self })
    }

    /// From its parent to the root.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |it| it.parent())
    }

    /// The field of its parent that it is in. Empty if there is none.
    pub fn field_name(self) -> &'a str {
        let name = self.inner.parent().and_then(|parent| {
            let index = parent.children(&mut parent.walk()).position(|it| it == self.inner)?;
            parent.field_name_for_child(index as u32)
        });
        name.unwrap_or_default()
    }

    /// The children other than comments.
    pub fn children(self) -> Vec<Self> {
        self.wrap(self.inner.children(&mut self.inner.walk()))
    }

    /// The children other than punctuation, keywords and comments.
    pub fn items(self) -> Vec<Self> {
        self.wrap(self.inner.named_children(&mut self.inner.walk()))
    }

    pub fn items_of(self, kind: &str) -> Vec<Self> {
        self.items().into_iter().filter(|item| item.kind() == kind).collect()
    }

    /// The first keyword or punctuation, or else the node itself. It stands for a long declaration
    /// in messages.
    pub fn keyword(self) -> Self {
        let first = self.inner.children(&mut self.inner.walk()).find(|child| !child.is_named());
        Self { inner: first.unwrap_or(self.inner), ..self }
    }

    fn wrap(self, nodes: impl Iterator<Item = tree_sitter::Node<'a>>) -> Vec<Self> {
        nodes.filter(|node| !node.is_extra()).map(|inner| Self { inner, ..self }).collect()
    }
}
