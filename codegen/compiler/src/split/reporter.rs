//! Collects diagnostics, each once: the instances of a class repeat its mistakes.

use std::collections::HashSet;

use lfc_model::{Diagnostic, Span};

use crate::limit::Limit;
use crate::split::limits::PARTS;

pub(crate) struct Reporter<'a> {
    report: &'a mut Vec<Diagnostic>,
    seen: HashSet<(String, Vec<Span>)>,
    failed: bool,
    parts: usize,
}

impl<'a> Reporter<'a> {
    pub(crate) fn new(report: &'a mut Vec<Diagnostic>) -> Self {
        Self { report, seen: HashSet::new(), failed: false, parts: 0 }
    }

    pub(crate) fn add(&mut self, diagnostic: Diagnostic) {
        self.failed |= diagnostic.is_error();
        let spans = diagnostic.labels.iter().map(|label| label.span).collect();
        if self.seen.insert((diagnostic.message.clone(), spans)) {
            self.report.push(diagnostic);
        }
    }

    /// Reports an error that the current step cannot go on after.
    pub(crate) fn fail<T>(&mut self, error: Diagnostic) -> Option<T> {
        self.add(error);
        None
    }

    pub(crate) fn limit(&mut self, limit: Limit, count: usize, span: Span) -> Option<()> {
        limit.excess(count, span).map_or(Some(()), |error| self.fail(error))
    }

    pub(crate) fn succeeded(&self) -> Option<()> {
        (!self.failed).then_some(())
    }

    /// Counts work against [`PARTS`], which bounds the time and memory that any program takes.
    pub(crate) fn spend(&mut self, parts: usize, span: Span) -> Option<()> {
        self.parts += parts;
        self.limit(PARTS, self.parts, span)
    }
}
