//! Writes C, with `#line` directives around what the user wrote.

use std::fmt::Write;

use lfc_backend::{GeneratedFile, Writer};
use lfc_model::{Sources, Span, Text, ValueKind, View};

/// A generated file of C or C++.
pub struct Code<'a> {
    writer: Writer<'a>,
    path: String,
    maps_lines: bool,
    /// Whether the compiler takes the last line for one of the user's.
    in_source: bool,
    depth: usize,
}

impl<'a> Code<'a> {
    /// `path` is below the module's source folder.
    pub fn new(view: &View, sources: &'a Sources, path: String) -> Self {
        let mut setting = view.property("no-source-mapping");
        let maps_lines = setting.next().is_none_or(|it| it.value.kind != ValueKind::Bool(true));
        let writer = Writer::new(sources, &path, "");
        Self { writer, path, maps_lines, in_source: false, depth: 0 }
    }

    /// Writes one or more generated lines.
    pub fn line(&mut self, text: impl AsRef<str>) {
        if std::mem::take(&mut self.in_source) {
            let next = self.writer.next_line() + 1;
            self.writer.line(format!("#line {next} {}", quote(&self.path)));
        }
        for line in text.as_ref().split('\n') {
            let depth = if line.is_empty() || line.starts_with('#') { 0 } else { self.depth };
            self.writer.line("  ".repeat(depth) + line);
        }
    }

    /// Writes the text unless it is empty.
    pub fn lines(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.line(text.trim_end());
        }
    }

    /// Writes `open`, then `body` one level deeper, then `close`.
    pub fn block(&mut self, open: impl AsRef<str>, close: &str, body: impl FnOnce(&mut Self)) {
        self.line(open);
        self.nested(body);
        self.line(close);
    }

    /// Writes `body` one level deeper.
    pub fn nested(&mut self, body: impl FnOnce(&mut Self)) {
        self.depth += 1;
        body(self);
        self.depth -= 1;
    }

    /// Writes `body` so that only its first occurrence in a translation unit counts.
    pub fn guarded(&mut self, name: &str, body: impl FnOnce(&mut Self)) {
        self.line(format!("#ifndef LF_HAS_{name}\n#define LF_HAS_{name}"));
        body(self);
        self.line("#endif");
    }

    /// Writes an `#include` of one of the program's own files.
    pub fn include(&mut self, path: &str) {
        self.line(format!("#include \"{path}\""));
    }

    /// Writes text that compilers and debuggers are to find at the start of `span`.
    pub fn at(&mut self, span: Span, text: impl AsRef<str>) {
        let source = &self.writer.sources()[span.source];
        let start = source.position(span.start);
        if self.maps_lines {
            let path = quote(&source.absolute_path.to_string_lossy());
            self.writer.line(format!("#line {} {path}", start.line));
            self.in_source = true;
        }
        // The writer keeps columns in characters, but C compilers count bytes.
        let line_start = source.line(start.line).map_or(span.start, |(offset, _)| offset);
        let padding = " ".repeat(span.start - line_start - (start.column - 1));
        let text = padding + text.as_ref();
        self.writer.user_code(&Text { text: text.clone(), span });
        if text.trim_end().ends_with('\\') {
            self.writer.line("");
        }
    }

    /// Writes it at its own place.
    pub fn user_code(&mut self, code: &Text) {
        self.at(code.span, &code.text);
    }

    /// The file that was written.
    pub fn finish(self) -> GeneratedFile {
        self.writer.finish()
    }
}

/// A string literal.
pub fn quote(text: &str) -> String {
    let mut literal = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => literal.extend(['\\', character]),
            '\n' => literal.push_str("\\n"),
            // It may stand in a `{= =}`.
            '}' if literal.ends_with('=') => literal.push_str("\\175"),
            // Strict C reads `??/` as a backslash.
            '?' if literal.ends_with('?') => literal.push_str("\\?"),
            _ if character.is_ascii_control() => {
                write!(literal, "\\{:03o}", character as u32).expect("strings grow");
            }
            _ => literal.push(character),
        }
    }
    literal + "\""
}

/// The text with `_` in place of whatever cannot be in an identifier.
pub fn identifier(text: &str) -> String {
    text.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

#[cfg(test)]
mod tests {
    use super::quote;

    #[test]
    fn text_stays_text_in_a_literal() {
        assert_eq!(quote("a\"b\\c\n\u{1}1 é???/"), r#""a\"b\\c\n\0011 é?\?\?/""#);
    }
}
