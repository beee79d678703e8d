//! Generated code that knows which of its parts the user wrote. A type or an expression stands
//! within a generated line, so whole lines are not fine enough.

use std::cell::RefCell;
use std::collections::HashSet;

use lfc_backend::{Mark, Writer};
use lfc_model::{Span, Text};

/// Hands out placeholders for the user's text, which can be formatted into any generated line.
#[derive(Default)]
pub(crate) struct Quotes(RefCell<Vec<(Text, bool)>>);

pub(crate) struct Code {
    pub text: String,
    /// In order.
    pub marks: Vec<Mark>,
}

impl Quotes {
    /// A name or code, exactly as it is written.
    pub(crate) fn copy(&self, text: &Text) -> String {
        self.add(text.clone(), true)
    }

    /// Generated text, free of placeholders, that stands for something that the user wrote.
    pub(crate) fn standing_for(&self, text: impl Into<String>, span: Span) -> String {
        self.add(Text { text: text.into(), span }, false)
    }

    /// Code that continues the generated line, without the space around it.
    pub(crate) fn inline(&self, code: &Text) -> String {
        let start = code.span.start + code.text.len() - code.text.trim_start().len();
        let text = code.text.trim().to_owned();
        let line_end = ends_in_comment(&text);
        let span = Span { start, end: start + text.len(), ..code.span };
        self.add(Text { text, span }, true) + line_end
    }

    /// Writes the user's statements at the current depth, unless that could change a string.
    pub(crate) fn statements(&self, out: &mut Writer, code: &Text) {
        let breaks_string = |line: &str| {
            line.replace("\\\\", "").replace("\\`", "").matches('`').count() % 2 == 1
                || line.ends_with('\\')
        };
        if code.text.lines().any(breaks_string) {
            return out.line(self.inline(code).trim_end());
        }
        let indentation = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
        let filled = code.text.lines().filter(|line| !line.trim().is_empty());
        let common = filled.map(indentation).min().unwrap_or(0);
        let (mut start, mut has_begun) = (code.span.start + common, false);
        for line in code.text.trim_end().split('\n') {
            let text = line.trim_end().get(common..).unwrap_or_default().to_owned();
            let span = Span { start, end: start + text.len(), ..code.span };
            has_begun |= !text.is_empty();
            match text.is_empty() {
                true if has_begun => out.line(""),
                true => {}
                false => out.line(self.copy(&Text { text, span })),
            }
            start += line.len() + 1;
        }
    }

    fn add(&self, text: Text, is_copy: bool) -> String {
        let mut quotes = self.0.borrow_mut();
        quotes.push((text, is_copy));
        format!("\0{}\0", quotes.len() - 1)
    }

    /// Replaces the placeholders.
    pub(crate) fn expand(&self, outline: &str) -> Code {
        let quotes = self.0.borrow();
        let mut code = Code { text: String::new(), marks: vec![] };
        for (position, part) in outline.split('\0').enumerate() {
            if position % 2 == 0 {
                code.text += part;
                continue;
            }
            let (text, is_copy) = &quotes[part.parse::<usize>().expect("a placeholder")];
            let start = code.text.len();
            code.text += &text.text;
            let range = start..code.text.len();
            code.marks.push(Mark { range, span: text.span, is_copy: *is_copy });
        }
        code
    }
}

/// A line end, if the text may end in a comment that would swallow what follows.
pub(crate) fn ends_in_comment(text: &str) -> &'static str {
    if text.rsplit('\n').next().is_some_and(|line| line.contains("//")) { "\n" } else { "" }
}

impl Code {
    pub(crate) fn user_words(&self) -> HashSet<&str> {
        let texts = self.marks.iter().map(|mark| &self.text[mark.range.clone()]);
        texts.flat_map(words).collect()
    }

    /// What the user wrote at this offset, or else next on the same line.
    pub(crate) fn origin(&self, offset: usize) -> Option<Span> {
        let next = self.marks.partition_point(|mark| mark.range.end <= offset);
        let line_end = self.text[offset..].find('\n').map_or(self.text.len(), |end| offset + end);
        let mark = self.marks.get(next).filter(|mark| mark.range.start <= line_end)?;
        let Some(skipped) = offset.checked_sub(mark.range.start).filter(|_| mark.is_copy) else {
            return Some(mark.span);
        };
        let rest = &self.text[offset..mark.range.end];
        let word = rest.find(|c| !is_word_character(c)).unwrap_or(rest.len());
        let length = if word > 0 { word } else { rest.chars().next().map_or(0, char::len_utf8) };
        let start = mark.span.start + skipped;
        Some(Span { start, end: start + length, ..mark.span })
    }

    /// Where the user's code before this offset ends.
    pub(crate) fn last_origin_before(&self, offset: usize) -> Option<Span> {
        let mark = self.marks.iter().rfind(|mark| mark.range.end <= offset && mark.is_copy)?;
        Some(Span { start: mark.span.end, ..mark.span })
    }
}

pub(crate) fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

pub(crate) fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c| !is_word_character(c))
}

pub(crate) fn mentions(code: &str, name: &str) -> bool {
    words(code).any(|word| word == name)
}

pub(crate) fn string_literal(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub(crate) fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `{ a, b }`
pub(crate) fn braced(items: impl IntoIterator<Item = impl ToString>) -> String {
    match list(items) {
        items if items.is_empty() => "{}".into(),
        items => format!("{{ {items} }}"),
    }
}
