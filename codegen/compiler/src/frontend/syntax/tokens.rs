//! A rough split of a file into tokens. Unlike a syntax tree, it is not upset by errors, so it
//! serves to describe them and to find a place to go on from.

use std::sync::LazyLock;

use regex::Regex;

#[rustfmt::skip]
pub(crate) const MEMBER_KEYWORDS: [&str; 17] = [
    "input", "output", "state", "timer", "reaction", "logical", "physical", "action", "mutable",
    "method", "const", "watchdog", "mode", "initial", "reset", "preamble", "mutation",
];
pub(crate) const ITEM_KEYWORDS: [&str; 8] =
    ["reactor", "main", "federated", "import", "struct", "enum", "const", "target"];
/// Those that target code has too.
pub(crate) const GLOBAL_KEYWORDS: [&str; 3] = ["struct", "enum", "const"];

#[derive(Clone, Copy)]
pub(crate) struct Token<'a> {
    /// Empty at the end of the file.
    pub text: &'a str,
    pub start: usize,
    pub starts_line: bool,
    /// That of its line.
    pub indentation: usize,
    /// How many braces are open before it.
    pub depth: usize,
    /// The position among the tokens of the open brace that most likely lacks its `}`, if the
    /// braces should all be closed here.
    pub open_brace: Option<usize>,
    pub begins: Option<Declaration>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Declaration {
    OfFile,
    OfReactor,
}

impl Token<'_> {
    pub(crate) fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub(crate) fn is_word(&self) -> bool {
        self.text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
    }
}

/// Without comments, and with an empty token at the end. What lacks its end is still one token.
pub(crate) fn split(text: &str) -> Vec<Token<'_>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let comment = r"(//.*|#.*|(?s:/\*.*?\*/|'''.*?'''))";
        let code = r#"\{=(?s:"(?:\\.|[^"\\\n])*"|'\\?"|.)*?(?:=\}|\z)"#;
        let string = r#"(?s:""".*?""")|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'"#;
        let others = r"-?[0-9]*\.?[0-9]+|[A-Za-z0-9_]+|->|~>|=\}|(?s:/\*.*)|::|\S";
        Regex::new(&[comment, code, string, others].join("|")).expect("a valid pattern")
    });
    let found = TOKEN.captures_iter(text).filter(|found| found.get(1).is_none());
    let ranges = found.map(|found| found.get_match().range());
    let (mut tokens, mut indentation) = (Vec::<Token>::new(), 0);
    for range in ranges.chain(std::iter::once(text.len()..text.len())) {
        let gap = &text[tokens.last().map_or(0, Token::end)..range.start];
        let starts_line = tokens.is_empty() || gap.contains('\n');
        if starts_line {
            indentation = gap.rsplit('\n').next().unwrap_or_default().len();
        }
        let (start, text) = (range.start, &text[range]);
        let (depth, open_brace, begins) = (0, None, None);
        tokens.push(Token { text, start, starts_line, indentation, depth, open_brace, begins });
    }
    mark_structure(&mut tokens);
    tokens
}

fn mark_structure(tokens: &mut [Token]) {
    let (mut open, mut misaligned) = (Vec::<usize>::new(), None);
    for index in 0..tokens.len() {
        let begins = declaration(&tokens[index..]);
        let token = Token { depth: open.len(), begins, ..tokens[index] };
        let open_brace = open.last().map(|&innermost| misaligned.unwrap_or(innermost));
        tokens[index] = Token { open_brace, ..token };
        if begins == Some(Declaration::OfFile) {
            (open, misaligned) = (vec![], None);
        } else if token.text == "{" {
            open.push(index);
        } else if token.text == "}" {
            let is_misaligned = |&brace: &usize| tokens[brace].indentation > token.indentation;
            misaligned =
                misaligned.or(open.pop().filter(|_| token.starts_line).filter(is_misaligned));
        }
    }
}

/// The kind of declaration that these tokens surely begin.
fn declaration(tokens: &[Token]) -> Option<Declaration> {
    let text = |index: usize| tokens.get(index).map_or("", |token| token.text);
    let is_followed_by = |marks: &[&str]| {
        tokens.get(1).is_some_and(|next| next.is_word() || marks.contains(&next.text))
    };
    if !tokens[0].starts_line {
        None
    } else if ITEM_KEYWORDS.contains(&text(0))
        && is_followed_by(&[])
        && (text(0), text(1)) != ("const", "method")
    {
        // In a body that lacks its `{=`, an indented `struct` is C.
        (!GLOBAL_KEYWORDS.contains(&text(0)) || tokens[0].indentation == 0)
            .then_some(Declaration::OfFile)
    } else {
        let has_keyword = MEMBER_KEYWORDS.contains(&text(0)) && is_followed_by(&[])
            || matches!((text(0), text(1)), ("reaction", "(") | ("input" | "output", "["));
        let is_wiring = (text(1), text(2)) == ("=", "new") || (text(1), text(3)) == (".", "->");
        (has_keyword || is_wiring).then_some(Declaration::OfReactor)
    }
}
