//! Finds syntax errors and explains them.

use lfc_model::{Diagnostic, SourceId, Span};

use crate::report::Report;

pub fn report(text: &str, source: SourceId, report: &Report) {
    let tree = super::parser().parse(text, None).expect("nothing cancels the parser");
    let mut node = tree.root_node();
    while let Some(child) = node.children(&mut node.walk()).find(|child| child.has_error()) {
        node = child;
    }
    let span = Span { source, start: node.start_byte(), end: node.end_byte() };
    report.add(Diagnostic::error("syntax error").at(span));
}
