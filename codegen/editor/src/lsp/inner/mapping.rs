//! Between places in a `.lf` file and in its shadow, and the answers that have such places in them.

use std::ops::Range;
use std::path::{Path, PathBuf};

use lfc_backend::{Mark, Shadow, cache_dir, file_url};
use lfc_model::Source;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::lsp::positions::{self, Position};
use crate::lsp::uri;

pub(super) struct Mapped {
    source: Source,
    /// Only those of the file that is being edited.
    marks: Vec<Mark>,
}

impl Mapped {
    /// `None` if it has none of that file's code.
    pub(super) fn new(Shadow { path, text, mut marks }: Shadow) -> Option<Self> {
        marks.retain(|it| it.span.source.index() == 0);
        let source = Source::new(path, PathBuf::new(), &text);
        marks.iter().any(|it| it.is_copy).then_some(Self { source, marks })
    }

    pub(super) fn path(&self) -> &Path {
        &self.source.path
    }

    pub(super) fn text(&self) -> &str {
        &self.source.text
    }

    /// In the shadow, of an offset in the `.lf` file's text. The space at either end of a line is
    /// not in the shadow, so a cursor there counts as at the nearest code.
    pub(super) fn position_of(&self, offset: usize, text: &str) -> Option<Value> {
        let nearest = |it: &Mark| offset.clamp(it.span.start, it.span.end);
        let copies = self.marks.iter().filter(|it| it.is_copy);
        let mark = copies.min_by_key(|it| nearest(it).abs_diff(offset))?;
        let place = nearest(mark);
        let between = text.get(place.min(offset)..place.max(offset))?;
        let within = mark.range.start + place - mark.span.start;
        between.trim().is_empty().then(|| positions::position(&self.source, within))
    }

    /// The bytes of the `.lf` file for a range of the protocol's, and whether they are the same text.
    fn bytes_of(&self, range: &Value) -> Option<(Range<usize>, bool)> {
        let offset = |end| Some(Position::deserialize(&range[end]).ok()?.offset(&self.source));
        let (start, end) = (offset("start")?, offset("end")?);
        let mark = self.marks.iter().find(|it| (it.range.start..=it.range.end).contains(&start))?;
        let place = |offset: usize| {
            mark.span.start + offset.clamp(start, mark.range.end) - mark.range.start
        };
        Some(if mark.is_copy {
            (place(start)..place(end), true)
        } else {
            (mark.span.start..mark.span.end, false)
        })
    }

    fn range_of(&self, range: &Value, source: &Source) -> Option<Value> {
        let (bytes, _) = self.bytes_of(range).filter(|it| it.1)?;
        Some(positions::range(source, bytes))
    }
}

/// Generated code is at fault only through the user's, so only its errors count, and only if they
/// lead back to a line. A hint or a note is left out.
pub(super) fn diagnostic(found: &Value, mapped: &Mapped) -> Option<(Range<usize>, Value)> {
    let (bytes, is_copy) = mapped.bytes_of(&found["range"])?;
    let severity = found["severity"].as_u64().unwrap_or(1);
    let message = found["message"]
        .as_str()?
        .replace(" (fix available)", "")
        .replace(" (fixes available)", "");
    // clangd adds its notes, with places in generated files, after an empty line.
    let message = message.split("\n\n").next();
    let kept = json!({ "severity": severity, "message": message, "source": found["source"], "code": found["code"] });
    (severity == 1 || (severity == 2 && is_copy)).then_some((bytes, kept))
}

pub(super) fn completions(mut result: Value, mapped: &Mapped, source: &Source) -> Option<Value> {
    let is_incomplete = result["isIncomplete"] == true;
    let Value::Array(items) =
        (if result.is_array() { result } else { result.get_mut("items")?.take() })
    else {
        return None;
    };
    let convert = |item: Value| {
        let label = item["label"].as_str()?.trim();
        // Such names are the generator's own, or a library's.
        let is_hidden = label.starts_with('_')
            || ["lfrt_", "lf_reactor_", "lf_type_of_", "lf_child_"]
                .iter()
                .any(|it| label.starts_with(it));
        let mut kept = json!({ "label": label });
        for key in ["kind", "detail", "documentation", "filterText", "sortText", "insertText"] {
            item.get(key).inspect(|it| kept[key] = (*it).clone());
        }
        if let Some(range) = mapped.range_of(&item["textEdit"]["range"], source) {
            kept["textEdit"] = json!({ "range": range, "newText": item["textEdit"]["newText"] });
        }
        // One that needs an import would put that in the shadow.
        (!is_hidden && item["additionalTextEdits"].as_array().is_none_or(Vec::is_empty))
            .then_some(kept)
    };
    Some(
        json!({ "isIncomplete": is_incomplete, "items": Value::from_iter(items.into_iter().filter_map(convert)) }),
    )
}

/// A port's or a variable's declaration, and then what its language makes of it.
pub(super) fn hover(mut result: Value, own: &Value) -> Option<Value> {
    let mut contents = result.get_mut("contents")?.take();
    if let (Some(declaration), Some(text)) =
        (own["contents"]["value"].as_str(), contents["value"].as_str())
    {
        contents["value"] = format!("{declaration}\n\n---\n{text}").into();
    }
    Some(json!({ "contents": contents }))
}

/// A place in a shadow is one in the `.lf` file. If it is generated, the declaration that it was
/// generated from is the answer.
pub(super) fn definition<'a>(
    result: Value,
    own: &Value,
    (path, source): (&Path, &Source),
    shadow_at: impl Fn(&Path) -> Option<&'a Mapped>,
) -> Option<Value> {
    let first = result.as_array().map_or(Some(&result), |it| it.first())?;
    let file = uri::to_path(first["uri"].as_str()?);
    let found = shadow_at(&file).and_then(|it| it.bytes_of(&first["range"]));
    // A line that the generator has rewritten still leads to itself, where LF knows no better.
    let found = found.filter(|(_, is_copy)| *is_copy || own.is_null());
    match found.map(|(bytes, _)| positions::range(source, bytes)) {
        Some(range) if own.is_null() || range["start"] != own["range"]["start"] => {
            Some(json!({ "uri": file_url(path), "range": range }))
        }
        _ if !own.is_null() && cache_dir().is_ok_and(|it| file.starts_with(it)) => None,
        _ => Some(first.clone()),
    }
}
