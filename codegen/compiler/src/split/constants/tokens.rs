//! The tokens of target code, as far as the languages agree on them.

use lfc_model::Arithmetic;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub text: &'a str,
    /// Whether a line end with no `\` before it comes first.
    pub starts_line: bool,
    /// Whether it follows the token before with no gap.
    pub is_attached: bool,
}

impl Token<'_> {
    pub(crate) fn is_word(&self) -> bool {
        self.text.starts_with(|first: char| is_in_word(first) && !first.is_ascii_digit())
    }
}

/// Those of several characters, the longest first.
const SYMBOLS: [&str; 17] = [
    "===", "!==", ">>>", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "->", "::", "**", "++",
    "--", "//",
];

/// Leaves out comments. A string is one token.
pub(crate) fn tokens(code: &str, arithmetic: Arithmetic) -> Vec<Token<'_>> {
    let (mut tokens, mut rest) = (vec![], code);
    let (mut starts_line, mut is_attached) = (true, false);
    while let Some(first) = rest.chars().next() {
        let gap = gap_length(rest, first, arithmetic);
        let (text, after) = rest.split_at(gap.unwrap_or_else(|| token_length(rest, first)));
        if gap.is_none() {
            tokens.push(Token { text, starts_line, is_attached });
        }
        starts_line = gap.is_some() && (starts_line || first == '\n');
        (is_attached, rest) = (gap.is_none(), after);
    }
    tokens
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

fn gap_length(text: &str, first: char, arithmetic: Arithmetic) -> Option<usize> {
    if text.starts_with(if arithmetic == Arithmetic::Flooring { "#" } else { "//" }) {
        Some(text.find('\n').unwrap_or(text.len()))
    } else if let Some(comment) = text.strip_prefix("/*") {
        Some(comment.find("*/").map_or(text.len(), |end| end + 4))
    } else if text.starts_with("\\\n") {
        Some(2)
    } else {
        first.is_whitespace().then(|| first.len_utf8())
    }
}

fn token_length(text: &str, first: char) -> usize {
    let word_end =
        |start: usize| text[start..].find(|it| !is_in_word(it)).map_or(text.len(), |at| start + at);
    match first {
        '0'..='9' => {
            let end = word_end(0);
            let mut after = text[end..].chars();
            // The dot in `2.pow(n)` is not a decimal point.
            let has_point =
                after.next() == Some('.') && !after.next().is_some_and(char::is_alphabetic);
            if has_point { word_end(end + 1) } else { end }
        }
        // With no closing quote it is something else, such as a lifetime.
        '"' | '\'' | '`' => quoted_length(text, first).unwrap_or(1),
        _ if is_in_word(first) => word_end(0),
        _ => {
            SYMBOLS.iter().find(|it| text.starts_with(**it)).map_or(first.len_utf8(), |it| it.len())
        }
    }
}

fn quoted_length(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (offset, character) if character == quote => return Some(offset + 1),
            (_, '\n') if quote == '\'' => return None,
            (_, '\\') => _ = characters.next(),
            _ => {}
        }
    }
}
