//! Reads a TOML file, with errors that point into it.

use std::ops::Range;

use lfc_model::{Diagnostic, SourceId, Span};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub(crate) trait TomlSource {
    fn source(&self) -> SourceId;

    fn span(&self, Range { start, end }: Range<usize>) -> Span {
        Span { source: self.source(), start, end }
    }

    fn error(&self, message: impl Into<String>, at: Range<usize>) -> Diagnostic {
        Diagnostic::error(message).at(self.span(at))
    }

    fn document<'t>(&self, text: &'t str) -> Result<Spanned<DeTable<'t>>, Diagnostic> {
        DeTable::parse(text).map_err(|it| self.error(it.message(), it.span().unwrap_or(0..0)))
    }

    fn table<'v>(
        &self,
        value: &'v Spanned<DeValue>,
        example: &str,
    ) -> Result<&'v DeTable<'v>, Diagnostic> {
        let wrong = || self.error(format!("expected a table, as in `{example}`"), value.span());
        value.get_ref().as_table().ok_or_else(wrong)
    }
}
