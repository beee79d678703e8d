//! Answers the editor's questions.

use std::path::{Path, PathBuf};

use lfc_backend::Languages;
use lfc_compiler::frontend::editor::{Completions, Cursor, Meaning, Sort, Symbol};
use lfc_model::{Diagnostic, Source};
use lsp_server::{ErrorCode, RequestId};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::lsp::documents::{Document, Documents};
use crate::lsp::inner::Question;
use crate::lsp::positions::{self, Position};
use crate::lsp::renaming;

type Outcome<T = Value> = Result<T, (ErrorCode, String)>;

/// The methods, each after `textDocument/`. The last is our own.
const METHODS: &str = "codeAction completion definition documentSymbol formatting hover prepareRename references rename lfDiagram";

pub(crate) enum Answer {
    Own(Value),
    /// The server of the code's language is to be asked.
    InCode(PathBuf, Question),
}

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
    #[serde(default)]
    new_name: String,
    #[serde(default)]
    context: Value,
    depth: Option<std::num::NonZeroUsize>,
}

fn refusal(message: impl Into<String>) -> (ErrorCode, String) {
    (ErrorCode::RequestFailed, message.into())
}

impl Requests<'_> {
    pub(crate) fn answer(&self, id: &RequestId, method: &str, params: Value) -> Outcome<Answer> {
        let known = method
            .strip_prefix("textDocument/")
            .filter(|what| METHODS.split(' ').any(|it| it == *what));
        let what = known
            .ok_or_else(|| (ErrorCode::MethodNotFound, format!("`{method}` is not supported")))?;
        let invalid = |message| (ErrorCode::InvalidParams, message);
        let params: Params =
            serde_json::from_value(params).map_err(|error| invalid(error.to_string()))?;
        let uri = &params.text_document.uri;
        let (path, document) =
            self.documents.find(uri).ok_or_else(|| invalid(format!("`{uri}` is not open")))?;
        let source = &document.source();
        let cursor = Cursor {
            path,
            offset: params.position.as_ref().map_or(0, |it| it.offset(source)),
            languages: &self.languages.of_reactors(),
            guests: &self.languages.importable(),
            files: self.documents,
        };
        let own_answer = match what {
            "codeAction" => fixes(uri, &params.context),
            "documentSymbol" => symbols(&cursor.symbols(), source),
            "formatting" => formatting(path, &document.text)?,
            "lfDiagram" => self.diagram(path, params.depth)?,
            _ if params.position.is_none() => return Err(invalid("`position` is missing".into())),
            "references" => {
                self.references(cursor, source, params.context["includeDeclaration"] != false)
            }
            "prepareRename" => positions::range(source, renamable(cursor, source)?.word),
            "rename" => self.rename(cursor, source, &params.new_name)?,
            "completion" => self.completion(cursor, source, &params.context),
            "definition" => self.definition(cursor),
            _ => self.hover(cursor, source),
        };
        Ok(match matches!(what, "completion" | "definition" | "hover") && cursor.is_in_code() {
            true => {
                let question = Question {
                    id: id.clone(),
                    method: method.into(),
                    offset: cursor.offset,
                    own_answer,
                };
                Answer::InCode(path.clone(), question)
            }
            false => Answer::Own(own_answer),
        })
    }

    /// `places` has the location for each `data-source` in the picture.
    fn diagram(&self, path: &Path, depth: Option<std::num::NonZeroUsize>) -> Outcome {
        let (mut sources, mut report) = (vec![], vec![]);
        let model =
            lfc_compiler::load(path, self.languages, self.documents, &mut sources, &mut report);
        let outline = model.and_then(|mut model| {
            model.main.is_none().then(|| lfc_compiler::showcase(&mut model));
            lfc_compiler::split::outline(&model, &sources, &mut report)
        });
        let error = report.into_iter().find(Diagnostic::is_error);
        let outline = outline.ok_or_else(|| {
            refusal(error.map_or("there is nothing to draw".into(), |it| it.message))
        })?;
        let svg = crate::diagram::draw_linked(&outline, depth).map_err(|it| refusal(it.message))?;
        let keys = svg.split("data-source=\"").skip(1).filter_map(|it| it.split('"').next());
        let place = |key: &str| {
            let [file, start, end] =
                key.split(' ').flat_map(str::parse).collect::<Vec<usize>>()[..]
            else {
                return None;
            };
            let span = lfc_model::Span { source: lfc_model::SourceId::new(file), start, end }
                .original(&sources);
            Some((key.to_owned(), self.location(&sources[span.source], span.start..span.end)))
        };
        Ok(json!({ "places": Map::from_iter(keys.filter_map(place)), "svg": svg }))
    }

    fn location(&self, source: &Source, bytes: std::ops::Range<usize>) -> Value {
        json!({ "uri": self.documents.uri_of(&source.absolute_path), "range": positions::range(source, bytes) })
    }

    fn references(&self, cursor: Cursor, source: &Source, with_declaration: bool) -> Value {
        let Some(meaning) = cursor.meaning().filter(|it| it.is_name) else { return Value::Null };
        let mut locations = vec![];
        for (file, mut ranges) in
            renaming::uses(cursor, &source.text[meaning.word.clone()], &meaning, self.documents)
        {
            let is_declaring = file.absolute_path == meaning.source.absolute_path;
            ranges.retain(|it| with_declaration || !is_declaring || *it != meaning.name);
            locations.extend(ranges.into_iter().map(|it| self.location(&file, it)));
        }
        locations.into()
    }

    fn rename(&self, cursor: Cursor, source: &Source, name: &str) -> Outcome {
        let is_word = name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        if !is_word || !name.starts_with(|it: char| !it.is_ascii_digit()) {
            return Err(refusal(
                "a name has letters, digits and `_`, and does not start with a digit",
            ));
        }
        let meaning = renamable(cursor, source)?;
        let uses =
            renaming::uses(cursor, &source.text[meaning.word.clone()], &meaning, self.documents);
        let changes = uses.into_iter().map(|(file, ranges)| {
            let edit = |bytes| json!({ "range": positions::range(&file, bytes), "newText": name });
            (self.documents.uri_of(&file.absolute_path), ranges.into_iter().map(edit).collect())
        });
        Ok(json!({ "changes": Map::from_iter(changes) }))
    }

    fn definition(&self, cursor: Cursor) -> Value {
        cursor.meaning().map_or(Value::Null, |it| self.location(&it.source, it.name))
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

    fn completion(&self, cursor: Cursor, source: &Source, context: &Value) -> Value {
        // These are for the `->` and `::` of target code.
        if context["triggerCharacter"] == ">" || context["triggerCharacter"] == ":" {
            return json!([]);
        }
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

fn renamable(cursor: Cursor, source: &Source) -> Outcome<Meaning> {
    let meaning = cursor.meaning().ok_or_else(|| refusal("there is no name here to change"))?;
    renaming::obstacle(&source.text[meaning.word.clone()], &meaning)
        .map_or(Ok(meaning), |it| Err(refusal(it)))
}

fn fixes(uri: &str, context: &Value) -> Value {
    let diagnostics = context["diagnostics"].as_array().into_iter().flatten();
    let fix = |diagnostic: &Value| {
        let edit = diagnostic.get("data").filter(|_| diagnostic["source"] == "lfc-multi")?;
        let title = format!("Write `{}`", edit["newText"].as_str()?.trim());
        let edit = json!({ "changes": { uri: [edit] } });
        Some(
            json!({ "title": title, "kind": "quickfix", "isPreferred": true, "diagnostics": [diagnostic], "edit": edit }),
        )
    };
    diagnostics.filter_map(fix).collect()
}

fn symbols(all: &[Symbol], source: &Source) -> Value {
    let convert = |it: &Symbol| {
        // The protocol's `SymbolKind`.
        let kind = match it.sort {
            Sort::Reactor => 5,
            Sort::Function => 6,
            Sort::Port => 11,
            Sort::Field => 8,
            Sort::Instance => 19,
            Sort::Mode | Sort::Variant => 22,
            Sort::Type => 23,
            Sort::Event => 24,
            _ => 14,
        };
        let [range, selected] =
            [&it.whole, &it.selected].map(|it| positions::range(source, it.clone()));
        json!({ "name": it.name, "kind": kind, "range": range, "selectionRange": selected, "children": symbols(&it.children, source) })
    };
    all.iter().map(convert).collect()
}

/// The protocol's `CompletionItemKind`.
fn completion_kind(sort: Sort) -> u8 {
    match sort {
        Sort::Function => 2,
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
fn formatting(path: &Path, old: &str) -> Outcome {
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
