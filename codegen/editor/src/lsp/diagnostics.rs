//! Checks each open file as a program, and tells the editor what changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use lfc_backend::Languages;
use lfc_model::{Diagnostic, Severity, Source, Sources, Span};
use serde_json::{Value, json};

use crate::lsp::documents::{Change, Documents};
use crate::lsp::inner::Found;
use crate::lsp::{BUG, positions, survive};

/// For each file that was read, what is wrong in it.
type Findings = BTreeMap<PathBuf, Vec<Value>>;

#[derive(Default)]
pub(crate) struct Diagnostics {
    /// Of the latest check of each open file.
    found: BTreeMap<PathBuf, Findings>,
    stale: BTreeSet<PathBuf>,
    /// Of other languages' servers, for each open file.
    in_code: BTreeMap<PathBuf, Found>,
    /// What the editor shows, by URI.
    shown: BTreeMap<String, Vec<Value>>,
}

impl Diagnostics {
    pub(crate) fn invalidate(&mut self, change: Change, documents: &Documents) {
        match change {
            Change::Nothing => {}
            Change::Text(path) => {
                let readers = self.found.iter().filter(|(_, read)| read.contains_key(&path));
                self.stale.extend(readers.map(|(reader, _)| reader.clone()));
                self.stale.insert(path);
            }
            Change::Files => self.stale.extend(documents.paths().chain(self.found.keys()).cloned()),
        }
    }

    pub(crate) fn are_stale(&self) -> bool {
        !self.stale.is_empty()
    }

    /// Checks one file. After the last, it returns what to publish, so that nothing is out of date.
    pub(crate) fn check_next(
        &mut self,
        documents: &Documents,
        languages: &Languages,
    ) -> Vec<Value> {
        if let Some(path) = self.stale.pop_first() {
            self.found.remove(&path);
            if documents.get(&path).is_some() {
                self.found.insert(path.clone(), check(&path, documents, languages));
            }
        }
        if self.are_stale() { vec![] } else { self.publish(documents) }
    }

    /// Returns what to publish.
    pub(crate) fn set_in_code(
        &mut self,
        path: PathBuf,
        found: Found,
        documents: &Documents,
    ) -> Vec<Value> {
        let has_any = !found.all.is_empty();
        let had_any = self.in_code.insert(path, found).is_some_and(|it| !it.all.is_empty());
        if self.are_stale() || !(has_any || had_any) { vec![] } else { self.publish(documents) }
    }

    /// Open files are always published, since an editor moves or drops messages as the text changes.
    fn publish(&mut self, documents: &Documents) -> Vec<Value> {
        let mut new: BTreeMap<_, Vec<Value>> =
            self.shown.keys().map(|uri| (uri.clone(), vec![])).collect();
        let mut versions = BTreeMap::new();
        self.in_code.retain(|path, _| documents.get(path).is_some());
        let in_code = self.in_code.iter().filter(|(_, found)| !found.all.is_empty());
        let in_code = in_code.filter_map(|(path, it)| {
            Some((path.clone(), moved(it, &documents.get(path)?.source())))
        });
        let in_code: Findings = in_code.collect();
        for (path, found) in self.found.values().flatten().chain(&in_code) {
            let uri = documents.uri_of(path);
            versions.extend(documents.get(path).map(|it| (uri.clone(), it.version)));
            let all = new.entry(uri).or_default();
            // Programs that share a file also share its mistakes.
            for diagnostic in found {
                let is_same =
                    |it: &Value| ["range", "message"].iter().all(|&key| it[key] == diagnostic[key]);
                if !all.iter().any(is_same) {
                    all.push(diagnostic.clone());
                }
            }
        }
        let published = new.iter().filter_map(|(uri, all)| match versions.get(uri) {
            Some(version) => Some(json!({ "uri": uri, "version": version, "diagnostics": all })),
            None if self.shown.get(uri).map_or(all.is_empty(), |old| old == all) => None,
            None => Some(json!({ "uri": uri, "diagnostics": all })),
        });
        let published = published.collect();
        new.retain(|_, all| !all.is_empty());
        self.shown = new;
        published
    }
}

/// To where they are after the edits since. Those in the part that has changed go.
fn moved(Found { text, all }: &Found, now: &Source) -> Vec<Value> {
    let (old, new) = (text.as_bytes(), now.text.as_bytes());
    let before = old.iter().zip(new).take_while(|(one, other)| one == other).count();
    let ends = old[before..].iter().rev().zip(new[before..].iter().rev());
    let after = ends.take_while(|(one, other)| one == other).count();
    let place = |(bytes, diagnostic): &(std::ops::Range<usize>, Value)| {
        let bytes = match bytes.clone() {
            bytes if bytes.end <= before => bytes,
            bytes if bytes.start >= old.len() - after => {
                bytes.start + new.len() - old.len()..bytes.end + new.len() - old.len()
            }
            _ => return None,
        };
        let mut diagnostic = diagnostic.clone();
        diagnostic["range"] = positions::range(now, bytes);
        Some(diagnostic)
    };
    all.iter().filter_map(place).collect()
}

fn check(path: &Path, documents: &Documents, languages: &Languages) -> Findings {
    let (mut sources, mut report) = (vec![], vec![]);
    if survive(|| lfc_compiler::check(path, languages, documents, &mut sources, &mut report))
        .is_none()
    {
        report.push(Diagnostic::error(BUG));
    }
    if sources.is_empty() {
        sources.push(Source::new(path.into(), path.into(), ""));
    }
    report.extend(errors_elsewhere(&report, &sources));
    let mut findings: Findings =
        sources.iter().map(|it| (it.absolute_path.clone(), vec![])).collect();
    for diagnostic in &report {
        let span = diagnostic.labels.first().map_or(in_main(0..0), |label| label.span);
        let found = findings.entry(sources[span.source].absolute_path.clone()).or_default();
        found.push(convert(diagnostic, span, &sources, documents));
    }
    findings
}

fn in_main(bytes: std::ops::Range<usize>) -> Span {
    Span { source: lfc_model::SourceId::new(0), start: bytes.start, end: bytes.end }
}

/// An error in an imported file holds back later checks, so the importer must not look fine. Each
/// is shown where the main file first names the other, or else at its start.
fn errors_elsewhere(report: &[Diagnostic], sources: &Sources) -> Vec<Diagnostic> {
    let errors = report.iter().filter(|it| it.is_error());
    let places = errors.filter_map(|it| Some((it.labels.first()?.span, &it.message))).rev();
    let firsts: BTreeMap<_, _> =
        places.map(|(span, message)| (span.source, (span, message))).collect();
    let imported = firsts.into_values().filter(|(span, _)| span.source.index() > 0);
    let pointers = imported.map(|(span, message)| {
        let name = sources[span.source].path.file_name().unwrap_or_default().to_string_lossy();
        let mut mentions = sources[0].text.match_indices(&*name).map(|(at, _)| at..at + name.len());
        let import = mentions.find(|it| sources[0].text[it.end..].starts_with(['"', '>']));
        let error = Diagnostic::error(format!("the imported file `{name}` has errors"));
        error.at(in_main(import.unwrap_or(0..0))).label(span, message)
    });
    pointers.collect()
}

fn convert(diagnostic: &Diagnostic, span: Span, sources: &Sources, documents: &Documents) -> Value {
    let range = |span: Span| positions::range(&sources[span.source], span.start..span.end);
    let label = diagnostic.labels.first().map(|it| it.message.clone()).filter(|it| !it.is_empty());
    let lines = std::iter::once(diagnostic.message.clone())
        .chain(label)
        .chain(diagnostic.notes.iter().map(|note| format!("note: {note}")))
        .chain(diagnostic.help.iter().map(|help| format!("help: {help}")));
    let related = diagnostic.labels.iter().skip(1).map(|label| {
        let uri = documents.uri_of(&sources[label.span.source].absolute_path);
        let message = if label.message.is_empty() { "and here" } else { &label.message };
        json!({ "location": { "uri": uri, "range": range(label.span) }, "message": message })
    });
    let severity = match diagnostic.severity {
        Severity::Error => 1,
        Severity::Warning => 2,
        Severity::Note => 3,
    };
    let fix = diagnostic.fix.as_ref().and_then(|fix| {
        let text = &sources[span.source].text[span.start..span.end];
        let old = fix.old.as_deref().unwrap_or(text);
        let start = span.start + text.rfind(old)?;
        Some(json!({ "range": range(Span { start, end: start + old.len(), ..span }), "newText": fix.new }))
    });
    json!({
        // An editor gives it back when it asks for the fixes at a place.
        "data": fix,
        "range": range(span),
        "severity": severity,
        "source": "lfc-multi",
        "message": lines.collect::<Vec<_>>().join("\n"),
        "relatedInformation": related.collect::<Vec<_>>(),
    })
}
