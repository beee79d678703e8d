//! What the compiler has to say about a program, as data.

use crate::{Sources, Span};

/// One message for the user. [`render`](crate::render) turns it into text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Only an error stops a build.
    pub severity: Severity,
    /// Lower case, with no full stop, and names in backticks.
    pub message: String,
    /// The first is where the problem is; the others explain it.
    pub labels: Vec<Label>,
    /// Further facts, shown after the source lines.
    pub notes: Vec<String>,
    /// What the user can do about it.
    pub help: Option<String>,
    /// That help as an edit, which an editor can offer.
    pub fix: Option<Box<Fix>>,
}

/// An edit within a diagnostic's first label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    /// The last such text in the label goes. With none, all of the label does.
    pub old: Option<String>,
    /// What takes its place.
    pub new: String,
}

/// How much a diagnostic matters, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Says what the compiler has chosen.
    Note,
    /// The program builds, but may not do what was meant.
    Warning,
    /// The program does not build.
    Error,
}

/// A place that a diagnostic points at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// What is underlined.
    pub span: Span,
    /// May be empty.
    pub message: String,
}

impl Diagnostic {
    /// One that points nowhere yet.
    pub fn new(severity: Severity, message: impl Into<String>) -> Self {
        Self {
            severity,
            message: message.into(),
            labels: vec![],
            notes: vec![],
            help: None,
            fix: None,
        }
    }

    /// A diagnostic that stops the build.
    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message)
    }

    /// A diagnostic that lets the build go on.
    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, message)
    }

    /// Points at a place, with words beside it.
    pub fn label(mut self, span: Span, message: impl Into<String>) -> Self {
        self.labels.push(Label { span, message: message.into() });
        self
    }

    /// Points at a place, with no words.
    pub fn at(self, span: Span) -> Self {
        self.label(span, "")
    }

    /// Adds a fact.
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Sets the advice, in place of any earlier one.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        (self.help, self.fix) = (Some(help.into()), None);
        self
    }

    /// Adds the edit that its help asks for. See [`Fix`].
    pub fn fix(mut self, old: Option<&str>, new: impl Into<String>) -> Self {
        self.fix = Some(Fix { old: old.map(String::from), new: new.into() }.into());
        self
    }

    /// Advises to write this in place of what the first label points at.
    pub fn write_instead(self, new: impl Into<String>) -> Self {
        let new = new.into();
        self.help(format!("write `{new}`")).fix(None, new)
    }

    /// Moves its labels to [`Span::original`].
    pub fn lead_to_originals(&mut self, sources: &Sources) {
        self.labels.iter_mut().for_each(|label| label.span = label.span.original(sources));
    }

    /// Whether it stops the build.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
