//! Text in a cell of a CSV file, which a spreadsheet must not take for a formula.

use std::borrow::Cow;

/// Puts an apostrophe before text that a spreadsheet would compute. It does so too before an
/// apostrophe, so that [`original`] can undo it.
pub fn inert(text: &str) -> Cow<'_, str> {
    if is_active(text) { format!("'{text}").into() } else { text.into() }
}

/// The text that a cell stands for. A lone apostrophe is empty text, where an empty cell is `none`.
pub fn original(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| text.is_empty() || is_active(text)).unwrap_or(cell)
}

fn is_active(text: &str) -> bool {
    let start = text.trim_start_matches(|it: char| it.is_whitespace() || it.is_control());
    text.starts_with(['\t', '\r', '\n'])
        || start.starts_with(['=', '+', '-', '@', '\'', '＝', '＋', '－', '＠'])
}
