//! Syntax trees that are free of errors.

mod errors;
mod explain;
mod fragment;
mod habits;
mod mend;
mod tokens;

pub(crate) use lfc_model::syntax::Node;
use lfc_model::syntax::parse_to_first_error;
use lfc_model::{Diagnostic, SourceId, Span};
use tree_sitter::{Parser, Tree};

use crate::frontend::limits::{NESTING, OPERATIONS, PARAMETERS};
use crate::frontend::report::Report;
pub(crate) use mend::{BLANK, Mended};
pub(crate) use tokens::{ITEM_KEYWORDS, MEMBER_KEYWORDS};

/// Gives `None` after reporting syntax errors.
pub(crate) fn parse(text: &str, source: SourceId, report: &Report) -> Option<Tree> {
    let Some(tree) = parse_to_first_error(&mut parser(), text) else {
        errors::report(text, source, report);
        return None;
    };
    check_tokens(&tree, text, source, report)?;
    Some(tree)
}

fn parser() -> Parser {
    lfc_model::syntax::parser(lfc_grammar::LANGUAGE)
}

/// Finds what the grammar accepts but nobody means, and limits nesting, since later steps recurse.
fn check_tokens(tree: &Tree, text: &str, source: SourceId, report: &Report) -> Option<()> {
    let (mut depth, mut chain) = (0, vec![]);
    for (node, _) in Node::root(tree, text, source).descendants() {
        match node.kind() {
            "(" | "[" | "{" | "<" => depth += 1,
            ")" | "]" | "}" | ">" => depth -= 1,
            "code" => check_closed(node, report)?,
            "reactor" | "method" => {
                for field in ["parameter", "type_parameter", "argument"] {
                    let list = node.all(field);
                    list.last().map_or(Some(()), |last| {
                        report.limit(PARAMETERS, list.len(), last.span())
                    })?;
                }
            }
            "operation" | "negation" | "indexing" => {
                // Each of a chain is inside the next.
                chain.retain(|&end| end >= node.span().end);
                chain.push(node.span().end);
                report.limit(OPERATIONS, chain.len(), node.span())?;
            }
            "comment" => warn_of_directive(node, report),
            _ => {}
        }
        report.limit(NESTING, depth, node.span())?;
    }
    Some(())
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
