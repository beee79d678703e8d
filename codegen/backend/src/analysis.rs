//! A module as its language's own server reads it, so that an editor can help inside target code.

use std::ops::Range;
use std::path::PathBuf;
use std::process::Command;

use lfc_model::{Sources, Span};

use crate::GeneratedFile;

/// What [`Target::analyse`](crate::Target::analyse) has prepared in a job's `source_dir`.
pub struct Analysis {
    /// Starts a server that speaks the Language Server Protocol on its standard streams.
    pub server: Command,
    /// Whether that serves only the project in this folder. If not, one serves every module.
    pub needs_root: bool,
    /// The protocol's name for the language.
    pub language_id: &'static str,
    /// The files that have users' code in them.
    pub shadows: Vec<Shadow>,
}

/// A generated file, with the places in `.lf` files that its parts come from.
#[derive(Clone, Default)]
pub struct Shadow {
    /// Below the `source_dir`.
    pub path: PathBuf,
    /// As the server is to read it.
    pub text: String,
    /// In order.
    pub marks: Vec<Mark>,
}

/// A part of a generated text that stands for something in a source.
#[derive(Clone)]
pub struct Mark {
    /// In the generated text.
    pub range: Range<usize>,
    /// What it stands for.
    pub span: Span,
    /// Whether the two texts are the same, byte for byte.
    pub is_copy: bool,
}

impl Shadow {
    /// From a file that a [`Writer`](crate::Writer) made.
    pub fn of(file: &GeneratedFile, sources: &Sources) -> Self {
        let mut shadow = Self { path: file.path.clone(), text: String::new(), marks: vec![] };
        for (index, line) in file.text.split_inclusive('\n').enumerate() {
            let origin = file
                .origin(index + 1)
                .and_then(|it| Some((it.source, sources[it.source].line(it.line)?)));
            if let Some((source, (start, original))) = origin {
                let (code, at) =
                    (line.trim(), shadow.text.len() + line.len() - line.trim_start().len());
                // The columns are the same, in bytes or in characters.
                let column = line.len() - line.trim_start().len();
                let in_characters = original.char_indices().nth(column).map_or(column, |it| it.0);
                let has_it =
                    |&it: &usize| original.get(it..).is_some_and(|rest| rest.starts_with(code));
                shadow.marks.push(match [column, in_characters].into_iter().find(has_it) {
                    _ if code.is_empty() => {
                        let (range, end) =
                            (shadow.text.len()..shadow.text.len(), start + original.len());
                        Mark { range, span: Span { source, start: end, end }, is_copy: true }
                    }
                    Some(column) => {
                        let span = Span {
                            source,
                            start: start + column,
                            end: start + column + code.len(),
                        };
                        Mark { range: at..at + code.len(), span, is_copy: true }
                    }
                    None => {
                        let first = start + original.len() - original.trim_start().len();
                        let span = Span { source, start: first, end: start + original.len() };
                        Mark { range: at..at + code.len(), span, is_copy: false }
                    }
                });
            }
            shadow.text += line;
        }
        shadow
    }

    /// Adds a line of generated code.
    pub fn line(&mut self, text: impl AsRef<str>) {
        self.text += text.as_ref();
        self.text.push('\n');
    }

    /// Adds one of the user's lines, or the part of it at `span`.
    pub fn copy(&mut self, indentation: &str, text: &str, span: Span) {
        self.text += indentation;
        self.marks.push(Mark {
            range: self.text.len()..self.text.len() + text.len(),
            span,
            is_copy: true,
        });
        self.line(text);
    }
}
