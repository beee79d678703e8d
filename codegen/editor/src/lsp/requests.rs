//! Answers the editor's questions.

use std::path::{Path, PathBuf};

use lfc_backend::Languages;
use lfc_compiler::frontend::editor::{Completions, Cursor, Meaning, Sort};
use lfc_model::Source;
use lsp_server::ErrorCode;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::lsp::documents::{Document, Documents};
use crate::lsp::positions::{self, Position};

type Answer = Result<Value, (ErrorCode, String)>;

pub(crate) struct Requests<'a> {
    pub documents: &'a Documents,
    pub languages: &'a Languages,
    /// Its capabilities.
    pub client: &'a Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params {
    text_document: Document,
    position: Option<Position>,
}

impl Requests<'_> {
    pub(crate) fn answer(&self, method: &str, params: Value) -> Answer {
        let at_cursor: Option<fn(&Self, Cursor, &Source) -> Value> = match method {
            "textDocument/completion" => Some(Self::completion),
            "textDocument/definition" => Some(Self::definition),
            "textDocument/hover" => Some(Self::hover),
            "textDocument/formatting" => None,
            _ => return Err((ErrorCode::MethodNotFound, format!("`{method}` is not supported"))),
        };
        let invalid = |message| (ErrorCode::InvalidParams, message);
        let Params { text_document: Document { uri, .. }, position } =
            serde_json::from_value(params).map_err(|error| invalid(error.to_string()))?;
        let (path, document) =
            self.documents.find(&uri).ok_or_else(|| invalid(format!("`{uri}` is not open")))?;
        let Some(at_cursor) = at_cursor else { return formatting(path, &document.text) };
        let source = document.source();
        let offset =
            position.ok_or_else(|| invalid("`position` is missing".into()))?.offset(&source);
        let cursor = Cursor {
            path,
            offset,
            languages: &self.languages.of_reactors(),
            guests: &self.languages.importable(),
            files: self.documents,
        };
        Ok(at_cursor(self, cursor, &source))
    }

    fn definition(&self, cursor: Cursor, _: &Source) -> Value {
        cursor.meaning().map_or(Value::Null, |Meaning { source, name, .. }| {
            let uri = self.documents.uri_of(&source.absolute_path);
            json!({ "uri": uri, "range": positions::range(&source, name) })
        })
    }

    fn hover(&self, cursor: Cursor, source: &Source) -> Value {
        let Some(Meaning { word, summary, .. }) = cursor.meaning() else { return Value::Null };
        let formats = self.client["textDocument"]["hover"]["contentFormat"].as_array();
        let contents = if formats.is_some_and(|formats| formats.contains(&"markdown".into())) {
            // Nothing in a comment can close a fence that is longer than its backticks.
            let backticks = summary.split(|it| it != '`').map(str::len).max().unwrap_or_default();
            let fence = "`".repeat(backticks.max(2) + 1);
            json!({ "kind": "markdown", "value": format!("{fence}lf\n{summary}\n{fence}") })
        } else {
            json!({ "kind": "plaintext", "value": summary })
        };
        json!({ "contents": contents, "range": positions::range(source, word) })
    }

    fn completion(&self, cursor: Cursor, source: &Source) -> Value {
        let Completions { start, items } = cursor.completions();
        let items = items.into_iter().map(|item| {
            let range = positions::range(source, start..cursor.offset);
            let mut converted = json!({
                "label": item.name,
                "kind": completion_kind(item.sort),
                "textEdit": { "range": range, "newText": item.name },
            });
            if let Some(detail) = item.detail {
                converted["detail"] = detail.into();
            }
            converted
        });
        items.collect()
    }
}

/// The protocol's `CompletionItemKind`.
fn completion_kind(sort: Sort) -> u8 {
    match sort {
        Sort::Port | Sort::Field => 5,
        Sort::Instance => 6,
        Sort::Reactor => 7,
        Sort::Property => 10,
        Sort::Unit => 11,
        Sort::Keyword => 14,
        Sort::Mode | Sort::Variant => 20,
        Sort::Parameter | Sort::Constant => 21,
        Sort::Type => 22,
        Sort::Event => 23,
    }
}

/// One edit, from the first line that changes to the last, so that marks on the others stay.
fn formatting(path: &Path, old: &str) -> Answer {
    let (mut sources, mut report) = (vec![], vec![]);
    let Some(formatted) = crate::format::format(path, old.as_bytes(), &mut sources, &mut report)
    else {
        let error = &report[0];
        let line = error.labels.first().map(|it| sources[0].position(it.span.start).line);
        let place = line.map_or(String::new(), |line| format!("cannot format: line {line}: "));
        return Err((ErrorCode::RequestFailed, place + &error.message));
    };
    let new = String::from_utf8(formatted.bytes).expect("the encoding is kept");
    if new == old {
        return Ok(json!([]));
    }
    let start = shared_length(old.split_inclusive('\n'), new.split_inclusive('\n'));
    let [old_rest, new_rest] = [old, &new].map(|text| text[start..].split_inclusive('\n').rev());
    let kept = shared_length(old_rest, new_rest);
    let [from, to] = [start, old.len() - kept].map(|end| {
        let before =
            Source::new(PathBuf::new(), PathBuf::new(), &old[..end].replace('\u{feff}', " "));
        positions::position(&before, before.text.len())
    });
    Ok(json!([{ "range": { "start": from, "end": to }, "newText": &new[start..new.len() - kept] }]))
}

fn shared_length<'a>(
    one: impl Iterator<Item = &'a str>,
    other: impl Iterator<Item = &'a str>,
) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).map(|(line, _)| line.len()).sum()
}
