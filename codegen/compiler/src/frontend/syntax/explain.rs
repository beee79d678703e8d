//! Words a syntax error: as a known mistake if it is one, or else as what was expected.

use lfc_model::{Diagnostic, SourceId, Span, did_you_mean};

use super::fragment::Fragment;
use super::habits;
use super::tokens::{Declaration, GLOBAL_KEYWORDS, ITEM_KEYWORDS, MEMBER_KEYWORDS, Token};
use crate::frontend::report::either;

pub(crate) struct Mistake<'a> {
    pub text: &'a str,
    pub source: SourceId,
    pub tokens: &'a [Token<'a>],
    /// The first token that cannot be where it is.
    pub found: usize,
    pub fragment: Fragment<'a>,
}

impl Mistake<'_> {
    pub(crate) fn explain(&self) -> Diagnostic {
        // A line that breaks off is noticed only at the next token.
        let is_cut_short = self.found > 0
            && (self.tokens[self.found].starts_line || self.tokens[self.found].text.is_empty())
            && self.declarations_before(self.found).is_none();
        let last = self.found - usize::from(is_cut_short);
        let first = self.line_start(last);
        (self.bad_token())
            .or_else(|| self.misplaced_declaration(is_cut_short))
            .or_else(|| self.habit(first))
            .or_else(|| self.unknown_declaration(first, last))
            .unwrap_or_else(|| self.unexpected(is_cut_short))
    }

    fn line_start(&self, token: usize) -> usize {
        self.tokens[..=token].iter().rposition(|token| token.starts_line).unwrap_or(0)
    }

    /// Of a token, or of only the opening of code or a comment.
    fn span(&self, token: usize) -> Span {
        let Token { text, start, .. } = self.tokens[token];
        let length = if text.starts_with("{=") || text.starts_with("/*") { 2 } else { text.len() };
        Span { source: self.source, start, end: start + length }
    }

    fn allows_before(&self, token: usize, next: &str) -> bool {
        self.fragment.allows(token.checked_sub(1).map_or(0, |it| self.tokens[it].end()), next)
    }

    /// The kind of declaration that could begin at a token.
    fn declarations_before(&self, token: usize) -> Option<Declaration> {
        let probes =
            [("timer x(0)", Declaration::OfReactor), ("import x from \"\"", Declaration::OfFile)];
        probes.into_iter().find(|(probe, _)| self.allows_before(token, probe)).map(|(_, kind)| kind)
    }

    fn bad_token(&self) -> Option<Diagnostic> {
        let text = self.tokens[self.found].text;
        let error = |message: &str| Diagnostic::error(message).at(self.span(self.found));
        let is_open_code = |&it: &usize| {
            self.tokens[it].text.strip_prefix("{=").is_some_and(|rest| !rest.ends_with("=}"))
        };
        if let Some(code) = (self.found.saturating_sub(1)..=self.found).find(is_open_code) {
            return Some(super::unclosed_code(self.span(code)));
        }
        Some(match text {
            _ if text.starts_with("/*") => {
                error("this comment is never closed").help("end it with `*/`")
            }
            _ if text.starts_with('"') && (text.len() == 1 || !text.ends_with('"')) => {
                error("this string is not closed on its line")
                    .help("end it with `\"`; a string of several lines goes between `\"\"\"`")
            }
            "=}" => error("this `=}` closes nothing").help("target code begins with `{=`"),
            "“" | "”" | "„" | "‘" | "’" => {
                error("this is a typographic quote").write_instead("\"")
            }
            "→" => error("this is not the arrow of Lingua Franca").write_instead("->"),
            _ if text.starts_with('\'')
                && text.len() > 1
                && self.allows_before(self.found, "\"\"") =>
            {
                error("a string goes between double quotes")
            }
            _ if text.starts_with(|first: char| !first.is_ascii()) => {
                let code = text.chars().next()? as u32;
                error(&format!("unexpected character `{text}` (U+{code:04X})"))
                    .note("outside strings, comments and target code, only ASCII is allowed")
            }
            _ => return None,
        })
    }

    /// A declaration on the wrong side of a brace.
    fn misplaced_declaration(&self, is_cut_short: bool) -> Option<Diagnostic> {
        let is_end = self.tokens[self.found].text.is_empty();
        let index = if is_end { self.found } else { self.line_start(self.found) };
        let Token { text, begins, open_brace, indentation, .. } = self.tokens[index];
        let is_global = GLOBAL_KEYWORDS.contains(&text)
            && self.found == index + 1
            && self.tokens[self.found].is_word()
            && self.tokens.get(index + 2).is_some_and(|it| [":", "=", "{"].contains(&it.text));
        match (begins.or(is_global.then_some(Declaration::OfFile)), open_brace) {
            (Some(Declaration::OfReactor), None) if !is_cut_short && index == self.found => {
                let error =
                    Diagnostic::error("this has to be inside a reactor").at(self.span(index));
                let closing = self.tokens[..index].iter().rposition(|it| it.text == "}");
                let is_recent = |&brace: &usize| brace + 1 == index && indentation > 0;
                Some(closing.into_iter().filter(is_recent).fold(error, |error, brace| {
                    error.label(self.span(brace), "this closes the one before")
                }))
            }
            (Some(Declaration::OfFile), Some(brace))
                if indentation > self.tokens[brace].indentation =>
            {
                let error = Diagnostic::error(format!("`{text}` cannot be inside braces"));
                Some(error.at(self.span(index)).help("move it to the top level of the file"))
            }
            (_, Some(brace)) if is_end || begins == Some(Declaration::OfFile) => {
                let error = Diagnostic::error("this `{` is never closed").at(self.span(brace));
                Some(match is_end {
                    true => error.help("add a `}`"),
                    false => error.label(self.span(index), "a `}` is missing before this"),
                })
            }
            _ => None,
        }
    }

    fn habit(&self, first: usize) -> Option<Diagnostic> {
        let rest = self.tokens[first + 1..].iter().take_while(|token| !token.starts_line);
        let (start, end) =
            (self.tokens[first].start, rest.last().unwrap_or(&self.tokens[first]).end());
        let end = self.text[start..end].find("{=").map_or(end, |code| start + code + 2);
        habits::recognize(&self.text[start..end], Span { source: self.source, start, end })
    }

    /// Any word could begin a connection, so a wrong keyword is noticed only after it.
    fn unknown_declaration(&self, first: usize, last: usize) -> Option<Diagnostic> {
        let word = self.tokens[first].text;
        let keywords = MEMBER_KEYWORDS.into_iter().chain(ITEM_KEYWORDS);
        if !self.tokens[first].is_word()
            || last > first + 1
            || keywords.clone().any(|it| it == word)
        {
            return None;
        }
        let kind = self.declarations_before(first)?;
        let meant = did_you_mean(word, keywords.chain(["deadline", "tardy"]));
        let next = self.tokens[first + 1];
        let could_be_port = next.text.starts_with(['-', '~', '.', '=']);
        (meant.is_some() || !could_be_port).then(|| {
            let error = Diagnostic::error(format!("expected a declaration, found `{word}`"));
            let help =
                meant.map_or(declarations(kind).into(), |it| format!("did you mean `{it}`?"));
            error.at(self.span(first)).help(help)
        })
    }

    fn unexpected(&self, is_cut_short: bool) -> Diagnostic {
        let (text, span) = (self.tokens[self.found].text, self.span(self.found));
        let found = match text {
            "" => "the end of the file".into(),
            _ if text.starts_with("{=") => "target code".into(),
            _ if text.starts_with('"') => "a string".into(),
            _ => format!("`{text}`"),
        };
        let is_operator =
            text.starts_with(['+', '-', '*', '/', '%', '|', '&', '!', '?', '^']) && text != "->";
        let as_code = "an expression or a type of the target language goes in `{= =}`";
        if let Some(kind) = self.declarations_before(self.found) {
            let error = Diagnostic::error(format!("unexpected {found}")).at(span);
            return match text {
                "}" => error.help("no `{` is open here"),
                _ if is_operator || ["(", ".", "::"].contains(&text) => error.help(as_code),
                _ if self.tokens[self.found].starts_line => error.help(declarations(kind)),
                _ => {
                    error.label(self.span(self.found - 1), "the declaration is complete after this")
                }
            };
        }
        let expected = self.expected();
        let error = Diagnostic::error(format!("expected {expected}, found {found}"));
        if is_cut_short {
            let end = self.tokens[self.found - 1].end();
            let error =
                error.label(Span { start: end, end, ..span }, format!("expected {expected} here"));
            return if text.is_empty() { error } else { error.at(span) };
        }
        if is_operator || expected == "a type" {
            error.at(span).help(as_code)
        } else {
            error.at(span)
        }
    }

    /// Asks the parser what it would accept, leaving out what is seldom meant.
    fn expected(&self) -> String {
        let allows = |next: &&str| self.allows_before(self.found, next);
        let [name, number, string, code] = ["x", "1", "\"\"", "{= =}"].map(|next| allows(&next));
        let after_number = self.tokens[self.found.saturating_sub(1)].text.parse::<f64>().is_ok();
        let mut expected = vec![];
        let mut marks = vec!["(", "{", ":", "=", "->", ",", ")", "]", ">", "}"];
        if number && string {
            expected.push("a value".into());
            marks.drain(..2);
        } else if number {
            expected.push("a number".into());
        } else if name && code {
            expected.push("a type".into());
        } else if name {
            expected.push(if after_number { "a time unit" } else { "a name" }.into());
        } else if string {
            expected.push("a string".into());
        } else {
            let keywords = ["new", "from", "reactor", "action", "input", "state", "method", "mode"];
            marks.splice(..0, keywords.into_iter().chain(code.then_some("{=")));
        }
        expected.extend(marks.into_iter().filter(allows).map(|mark| format!("`{mark}`")));
        if expected.is_empty() { "the rest of the declaration".into() } else { either(expected) }
    }
}

fn declarations(kind: Declaration) -> &'static str {
    match kind {
        Declaration::OfFile => {
            "a file has `target`, `import`, `preamble`, `struct`, `enum`, `const` and `reactor`"
        }
        Declaration::OfReactor => {
            "a reactor has declarations such as `input`, `state` and `reaction`, instantiations and connections"
        }
    }
}
