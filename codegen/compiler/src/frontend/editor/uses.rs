//! Where a name is used. Target code is not parsed, so there it is found by its word.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::names::Names;
use crate::frontend::classes::Kind;
use crate::frontend::syntax::Node;

/// A word of target code, and the word before its `.`, `->`, `::` or `__`.
struct Word<'a> {
    text: &'a str,
    range: Range<usize>,
    /// Empty if that is no plain word, as in `f().x`. For `bank[i].x` it is `bank`.
    owner: Option<&'a str>,
    is_called: bool,
}

/// It leaves out comments and strings, but for what `{ }` in a string may format.
fn words<'a>(code: Node<'a>) -> Vec<Word<'a>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let skipped = r#"//.*|(?s:/\*.*?\*/)|#[ \t].*|#[ \t]*include.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#;
        // In Rust, `child__port` is two names.
        let word = r"_?[A-Za-z](?:_?[A-Za-z0-9])*(?:_\b)?";
        Regex::new(&format!(r"(?-u:[0-9]\w*)|__|{skipped}|(?<word>{word})"))
            .expect("a valid pattern")
    });
    static FORMATTED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{[A-Za-z_][^{}]*\}").expect("a valid pattern"));
    let (text, base, mut found) = (code.text(), code.span().start, vec![]);
    let mut pending = Vec::from_iter(std::iter::once(0..text.len()));
    while let Some(part) = pending.pop() {
        for token in TOKEN.captures_iter(&text[part.clone()]) {
            let whole = token.get_match();
            let range = part.start + whole.start()..part.start + whole.end();
            if token.name("word").is_none() {
                let inner = FORMATTED
                    .find_iter(whole.as_str())
                    .filter(|_| whole.as_str().starts_with(['"', '\'']));
                pending.extend(inner.map(|it| range.start + it.start()..range.start + it.end()));
                continue;
            }
            let owner = owner(&text[..range.start]);
            let is_called = text[range.end..].starts_with('(');
            found.push(Word {
                text: whole.as_str(),
                range: base + range.start..base + range.end,
                owner,
                is_called,
            });
        }
    }
    found
}

fn owner(before: &str) -> Option<&str> {
    let before = [".", "->", "::", "__"].iter().find_map(|it| before.strip_suffix(it))?;
    let indexed = before.strip_suffix(']').and_then(|it| Some(it.rsplit_once('[')?.0));
    let word = indexed.unwrap_or(before).rsplit(|it| !super::is_in_word(it)).next();
    // Two dots make a range.
    word.filter(|_| !before.ends_with('.'))
}

impl<'a> Names<'a> {
    /// Each use in a piece of target code of something that the program declares as `name`.
    pub(crate) fn uses_in_code(&self, code: Node<'a>, name: &str) -> Vec<(Range<usize>, Node<'a>)> {
        let reactor = code.ancestors().find(|it| it.kind() == "reactor");
        let class = reactor.and_then(|it| self.class_of(it));
        let member = |name: &str| class?.find(name).map(|(kind, _, it)| (kind, it.node));
        // Where a reactor's variables are in `self`, a bare word is a local variable.
        let has_self =
            reactor.is_some_and(|it| ["self.", "self->"].iter().any(|own| it.text().contains(own)));
        let width = format!("{name}_width");
        let declaration = |word: &Word| match word.owner {
            None => match member(name) {
                Some((Kind::Method, node)) => Some(node),
                Some(_) if word.is_called => None,
                Some((Kind::State | Kind::Parameter, _)) if has_self => None,
                Some((_, node)) => Some(node),
                None => self.global_named(name),
            },
            Some("self" | "this" | "actions") => member(name).map(|it| it.1),
            Some(owner) => match (member(owner), self.global_named(owner)) {
                (Some((Kind::Child, child)), _) => {
                    self.class_of(child)?.find(name).map(|it| it.2.node)
                }
                (_, Some(global)) => {
                    global.all("variant").into_iter().find(|it| it.name().text() == name)
                }
                _ => None,
            },
        };
        let named = words(code).into_iter().filter(|it| it.text == name || it.text == width);
        let uses = named.filter_map(|word| {
            let found = declaration(&word).filter(|it| word.text == name || it.has("width"))?;
            Some((word.range.start..word.range.start + name.len(), found))
        });
        uses.collect()
    }

    /// The word of target code at an offset, and what declares it.
    pub(crate) fn use_in_code_at(
        &self,
        code: Node<'a>,
        offset: usize,
    ) -> Option<(Range<usize>, Node<'a>)> {
        let is_here = |range: &Range<usize>| (range.start..=range.end).contains(&offset);
        let word = words(code).into_iter().find(|it| is_here(&it.range))?;
        self.uses_in_code(code, word.text).into_iter().find(|it| is_here(&it.0))
    }
}
