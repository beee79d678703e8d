//! The most that a program can have of something.

use lfc_model::{Diagnostic, Span};

pub(crate) struct Limit {
    pub most: usize,
    pub of: &'static str,
}

impl Limit {
    /// The error, if `count` is too many.
    pub(crate) fn excess(&self, count: usize, span: Span) -> Option<Diagnostic> {
        (count > self.most).then(|| {
            let message = format!("there can be at most {} {}", self.most, self.of);
            Diagnostic::error(message).label(span, "this goes over the limit")
        })
    }
}
