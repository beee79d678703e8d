//! Diagnostics as text, for people and for tools.

use std::borrow::Cow;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde_json::json;

use crate::{Diagnostic, Label, Severity, SourceId, Sources};

/// The diagnostic with the source lines that it points at. There is no final line end.
pub fn render(diagnostic: &Diagnostic, sources: &Sources, colour: bool) -> String {
    let level = match diagnostic.severity {
        Severity::Note => Level::NOTE,
        Severity::Warning => Level::WARNING,
        Severity::Error => Level::ERROR,
    };
    let mut files: Vec<SourceId> = vec![];
    for label in &diagnostic.labels {
        if !files.contains(&label.span.source) {
            files.push(label.span.source);
        }
    }
    let group = Group::with_title(level.primary_title(&diagnostic.message))
        .elements(files.into_iter().map(|file| snippet(&diagnostic.labels, file, sources)))
        .elements(diagnostic.notes.iter().map(|note| Level::NOTE.message(note)))
        .elements(diagnostic.help.iter().map(|help| Level::HELP.message(help)));
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    renderer.render(&[group])
}

/// The lines of one file that `labels` point at.
fn snippet<'a>(
    labels: &'a [Label],
    file: SourceId,
    sources: &'a Sources,
) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
    let source = &sources[file];
    let here = labels.iter().enumerate().filter(|(_, label)| label.span.source == file);
    let annotations = here.map(|(index, label)| {
        let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        let message = Some(label.message.as_str()).filter(|message| !message.is_empty());
        kind.span(label.span.start..label.span.end).label(message)
    });
    let path: Cow<str> = source.path.to_string_lossy();
    Snippet::source(&source.text).path(path).annotations(annotations)
}

/// The diagnostic as one line of JSON. Lines and columns count from 1, and ends are exclusive.
pub fn render_json(diagnostic: &Diagnostic, sources: &Sources) -> String {
    let labels = diagnostic.labels.iter().map(|Label { span, message }| {
        let source = &sources[span.source];
        let (start, end) = (source.position(span.start), source.position(span.end));
        json!({
            "file": source.path.to_string_lossy(),
            "line": start.line,
            "column": start.column,
            "end_line": end.line,
            "end_column": end.column,
            "message": message,
        })
    });
    let severity = match diagnostic.severity {
        Severity::Note => "note",
        Severity::Warning => "warning",
        Severity::Error => "error",
    };
    json!({
        "severity": severity,
        "message": diagnostic.message,
        "labels": labels.collect::<Vec<_>>(),
        "notes": diagnostic.notes,
        "help": diagnostic.help,
        "rendered": render(diagnostic, sources, false),
    })
    .to_string()
}

/// The candidate that `name` is most likely a misspelling of, if any is close.
pub fn did_you_mean<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let lower = name.to_lowercase();
    // As in rustc: one edit in three characters. A shorter name has to match but for case.
    let limit = name.chars().count() / 3;
    let near = candidates.into_iter().filter(|candidate| {
        *candidate != name && candidate.chars().count().abs_diff(name.chars().count()) <= limit
    });
    near.map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= limit)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

impl Diagnostic {
    /// Sets the help to "did you mean ...?" if one of the candidates is close to `name`.
    pub fn suggest<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match did_you_mean(name, candidates) {
            Some(candidate) => {
                self.help(format!("did you mean `{candidate}`?")).fix(Some(name), candidate)
            }
            None => self,
        }
    }
}
