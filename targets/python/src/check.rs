//! Has Python compile the user's code, and leads its messages back to the `.lf` file.

use std::fs;

use lfc_backend::{Job, fingerprint, run, write_if_changed};
use lfc_model::{Diagnostic, Severity, SourceId, Sources, Span};
use serde_json::Value;

use crate::PYTHON;

/// `interpreter` tells one from another.
pub(crate) fn syntax(job: &Job, interpreter: &str) -> Result<Vec<Diagnostic>, Diagnostic> {
    let key = fingerprint(job.files.iter().map(|file| &*file.text).chain([interpreter]));
    let stamp = job.source_dir.join("checked");
    if fs::read_to_string(&stamp).is_ok_and(|old| old == key) {
        return Ok(vec![]);
    }
    let script = job.source_dir.join("lingua_franca/tools/check.py");
    let printed =
        run(PYTHON.command()?.args(["-I", "-S", "-B"]).arg(script).arg(job.source_dir))?.stdout;
    let found: Option<Vec<_>> = serde_json::from_slice::<Vec<Value>>(&printed)
        .ok()
        .and_then(|found| found.iter().map(|it| diagnostic(it, job.sources)).collect());
    let found =
        found.ok_or_else(|| Diagnostic::error("cannot read what Python says of the code"))?;
    if found.is_empty() {
        write_if_changed(&stamp, key.as_bytes())?;
    }
    Ok(found)
}

fn diagnostic(found: &Value, sources: &Sources) -> Option<Diagnostic> {
    let number = |value: &Value| value.as_u64().map(|it| it as usize);
    let [source, start, end] = [0, 1, 2].map(|index| number(&found["place"][index]));
    let (source, start, end) = (SourceId::new(source?), start?, end?);
    let (text, line, column) =
        (&sources[source].text, number(&found["line"])?, number(&found["column"])?);

    let line_start: usize =
        text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    let written = text[line_start..].lines().next().unwrap_or_default();
    let offset = match column.checked_sub(1) {
        Some(column) => written.char_indices().nth(column).map_or(written.len(), |it| it.0),
        None => written.len() - written.trim_start().len(),
    };
    let start = (line_start + offset).clamp(start, end);
    let end = text[start..end].chars().next().map_or(start, |it| start + it.len_utf8());
    let severity = if found["is_error"].as_bool()? { Severity::Error } else { Severity::Warning };
    Some(Diagnostic::new(severity, found["message"].as_str()?).at(Span { source, start, end }))
}
