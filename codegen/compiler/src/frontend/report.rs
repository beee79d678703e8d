//! Gathers the diagnostics of one run.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use lfc_model::{Diagnostic, Severity, Span};

use crate::limit::Limit;

/// The most that are shown, of each severity.
const DIAGNOSTICS: usize = 100;

#[derive(Default)]
pub(crate) struct Report {
    /// Inherited members are checked again in each subclass, so the key drops repeats.
    found: RefCell<BTreeMap<(Option<Span>, String), Diagnostic>>,
    errors: Cell<usize>,
}

impl Report {
    pub(crate) fn add(&self, diagnostic: Diagnostic) {
        self.errors.set(self.errors.get() + usize::from(diagnostic.is_error()));
        let place = diagnostic.labels.first().map(|label| label.span);
        self.found.borrow_mut().entry((place, diagnostic.message.clone())).or_insert(diagnostic);
    }

    pub(crate) fn fail<T>(&self, error: Diagnostic) -> Option<T> {
        self.add(error);
        None
    }

    pub(crate) fn limit(&self, limit: Limit, count: usize, span: Span) -> Option<()> {
        limit.excess(count, span).map_or(Some(()), |error| self.fail(error))
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.errors.get() > 0
    }

    /// Whether there are so many errors that it is not worth seeking suggestions for more.
    pub(crate) fn is_full(&self) -> bool {
        self.errors.get() > 2 * DIAGNOSTICS
    }

    /// In the order of the text. A note that holds in many places is given for the first.
    pub(crate) fn finish(self) -> Vec<Diagnostic> {
        let (mut shown, mut counts) = (Vec::<Diagnostic>::new(), [0; 3]);
        for diagnostic in self.found.into_inner().into_values() {
            let is_repeated = |earlier: &Diagnostic| earlier.message == diagnostic.message;
            if diagnostic.severity == Severity::Note && shown.iter().any(is_repeated) {
                continue;
            }
            let count = &mut counts[diagnostic.severity as usize];
            *count += 1;
            shown.extend((*count <= DIAGNOSTICS).then_some(diagnostic));
        }
        let is_cut = counts.iter().any(|&count| count > DIAGNOSTICS);
        shown.extend(is_cut.then(|| note("further messages are not shown")));
        shown
    }
}

pub(crate) fn note(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Severity::Note, message)
}

/// An error for something that may be written once.
pub(crate) fn repeated(message: String, first: Span, again: Span) -> Diagnostic {
    Diagnostic::error(message).label(again, "again here").label(first, "first here")
}

/// `a, b or c`
pub(crate) fn either(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<_> = items.into_iter().collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} or {last}", items.join(", ")) }
}

/// As [`either`], with each word in backticks.
pub(crate) fn one_of<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    either(words.into_iter().map(|word| format!("`{word}`")))
}

/// Suggests the candidate that is close to `name`, or else lists them if they are few.
pub(crate) fn offer<'a>(
    error: Diagnostic,
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Diagnostic {
    let candidates: Vec<_> = candidates.into_iter().collect();
    let error = error.suggest(name, candidates.iter().copied());
    match (&error.help, candidates.len()) {
        (None, 1..=8) => error.help(format!("use {}", one_of(candidates))),
        _ => error,
    }
}
