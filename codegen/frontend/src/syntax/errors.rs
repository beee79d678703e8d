//! Finds syntax errors. tree-sitter's recovery blurs where an error is and can cause more, so each
//! is found as the first error of a parse, and the next parse starts at the next declaration.

use std::sync::mpsc;

use lfc_model::SourceId;
use tree_sitter::LogType;

use super::explain::Mistake;
use super::tokens::{self, Declaration, Token};
use crate::limits::{NESTING, SYNTAX_ERRORS};
use crate::report::Report;

pub fn report(text: &str, source: SourceId, report: &Report) {
    let tokens = &tokens::split(text);
    let mut first = 0;
    for count in 0..SYNTAX_ERRORS {
        let fragment = Fragment::new(text, tokens, first);
        let Some(offset) = fragment.first_error() else { return };
        let found = tokens.partition_point(|it| it.end() <= offset).min(tokens.len() - 1);
        // Earlier declarations do not matter to this one, and would slow down its probes.
        let near = (first..found).rfind(|&it| tokens[it].begins.is_some()).unwrap_or(first);
        let fragment = Fragment::new(text, tokens, near);
        // After an error, the count of braces may be off.
        if count == 0 || !["}", ""].contains(&tokens[found].text) {
            report.add(Mistake { text, source, tokens, found, fragment }.explain());
        }
        let from = found.max(first + 1).min(tokens.len());
        match tokens[from..].iter().position(|token| token.begins.is_some()) {
            Some(distance) => first = from + distance,
            None => return,
        }
    }
}

/// The part of a file from some declaration on, as the parser would meet it.
pub struct Fragment<'a> {
    text: &'a str,
    start: usize,
    /// Stands in for the reactor and the modes that are open at the start.
    opening: String,
}

impl<'a> Fragment<'a> {
    fn new(text: &'a str, tokens: &[Token], first: usize) -> Self {
        let Token { start, depth, begins, .. } = tokens[first];
        let opening = match begins {
            Some(Declaration::OfReactor) if first > 0 && depth > 0 => {
                format!("reactor {{{}", " mode {".repeat(depth.min(NESTING.most) - 1))
            }
            _ => String::new(),
        };
        Self { text, start: if first == 0 { 0 } else { start }, opening }
    }

    fn first_error(&self) -> Option<usize> {
        let offset = first_error(&format!("{}{}", self.opening, &self.text[self.start..]))?;
        Some(self.start + offset.saturating_sub(self.opening.len()))
    }

    /// Whether `next` could follow the text before the offset `end`.
    pub fn allows(&self, end: usize, next: &str) -> bool {
        let probe = format!("{}{} {next}", self.opening, &self.text[self.start.min(end)..end]);
        first_error(&probe).is_none_or(|offset| offset == probe.len())
    }
}

/// The end of the last token that the parser can accept. Only its log tells this.
pub fn first_error(text: &str) -> Option<usize> {
    let ((log, points), mut is_stuck) = (mpsc::channel(), false);
    let mut parser = super::parser();
    parser.set_logger(Some(Box::new(move |kind, line| {
        // The parser resumes an alternative, to recover, once all of them have failed.
        is_stuck |= line.starts_with("resume version");
        if kind == LogType::Parse
            && !is_stuck
            && let Some(point) = processed_point(line)
        {
            log.send(point).ok();
        }
    })));
    if super::parse_to_first_error(&mut parser, text).is_some() {
        return None;
    }
    let (row, column) = points.try_iter().max().unwrap_or_default();
    Some(text.split_inclusive('\n').take(row).map(str::len).sum::<usize>() + column)
}

/// Reads `process version:0, version_count:1, state:1, row:0, col:0`.
fn processed_point(line: &str) -> Option<(usize, usize)> {
    let (_, point) = line.strip_prefix("process version:")?.split_once("row:")?;
    let (row, column) = point.split_once(", col:")?;
    Some((row.parse().ok()?, column.parse().ok()?))
}
