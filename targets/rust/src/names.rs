//! Rust names for the things that a program names.

use std::collections::{HashMap, HashSet};

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "do", "dyn",
    "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let",
    "loop", "macro", "match", "mod", "move", "mut", "override", "priv", "pub", "ref", "return",
    "static", "struct", "trait", "true", "try", "type", "typeof", "unsafe", "unsized", "use",
    "virtual", "where", "while", "yield",
];

/// A name as Rust code spells it: `r#in` for `in`. A file's name may need more than that.
pub(crate) fn identifier(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    match name.as_str() {
        keyword if is_keyword(keyword) => format!("r#{name}"),
        "" | "_" | "self" | "Self" | "super" | "crate" => format!("{name}__"),
        _ if name.starts_with(|c: char| c.is_ascii_digit()) => format!("_{name}"),
        _ => name,
    }
}

pub(crate) fn is_keyword(name: &str) -> bool {
    KEYWORDS.contains(&name)
}

/// `HTTPServer2` becomes `http_server2`.
pub(crate) fn snake_case(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let mut snake = String::new();
    for (index, &letter) in letters.iter().enumerate() {
        let before = index.checked_sub(1).map(|before| letters[before]);
        let starts_word = before.is_some_and(|before| {
            let ends_acronym = letters.get(index + 1).is_some_and(char::is_ascii_lowercase);
            before.is_ascii_alphanumeric() && (!before.is_ascii_uppercase() || ends_acronym)
        });
        if letter.is_ascii_uppercase() && starts_word {
            snake.push('_');
        }
        snake.push(if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { '_' });
    }
    snake
}

/// The runs of letters, digits and underscores in some code.
pub(crate) fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Whether the code may use a variable or type of this name. A format string can, so strings count.
pub(crate) fn mentions(code: &str, name: &str) -> bool {
    occurrences(code, name).any(|before| !before.ends_with('.') || before.ends_with(".."))
}

/// Whether the code has `self.<name>`.
pub(crate) fn mentions_field(code: &str, name: &str) -> bool {
    occurrences(code, name).any(|before| {
        let receiver = before.trim_end_matches("r#").trim_end().strip_suffix('.');
        receiver.is_some_and(|receiver| receiver.trim_end().ends_with("self"))
    })
}

/// The code before each place where `name` is a whole word.
fn occurrences<'a>(code: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    let matching = words(code).filter(move |&word| word == name);
    let befores = matching.map(|word| &code[..word.as_ptr().addr() - code.as_ptr().addr()]);
    // The `r` of `r#in` is no name.
    befores.filter(|before| !code[before.len()..].starts_with("r#"))
}

/// The code before and after each such place, up to the nearest other token.
pub(crate) fn surroundings<'a>(
    code: &'a str,
    name: &'a str,
) -> impl Iterator<Item = (&'a str, &'a str)> {
    occurrences(code, name).map(|before| {
        let after = &code[before.len() + name.len()..];
        (before.trim_end_matches("r#").trim_end(), after.trim_start())
    })
}

/// Hands out names that differ from each other.
#[derive(Default)]
pub(crate) struct Unique {
    taken: HashSet<String>,
    /// For each name that was wanted, the last number that was tried after it.
    numbers: HashMap<String, usize>,
}

impl Unique {
    pub(crate) fn avoiding(taken: impl IntoIterator<Item = String>) -> Self {
        Self { taken: taken.into_iter().collect(), ..Self::default() }
    }

    pub(crate) fn take(&mut self, wanted: &str) -> String {
        let (mut name, number) =
            (wanted.to_string(), self.numbers.entry(wanted.into()).or_insert(1));
        while !self.taken.insert(name.clone()) {
            *number += 1;
            name = format!("{wanted}_{number}");
        }
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_gives_a_module_name() {
        for (name, module) in [
            ("SomethingWithAPreamble", "something_with_a_preamble"),
            ("HTTPServer2", "http_server2"),
            ("Cycled_SelfLoop", "cycled_self_loop"),
            ("Box", "r#box"),
            ("Crate", "crate__"),
            ("3d scan-v2", "_3d_scan_v2"),
        ] {
            assert_eq!(identifier(&snake_case(name)), module);
        }
    }

    #[test]
    fn fields_are_not_variables() {
        assert!(mentions("0..n", "n") && mentions("format!(\"{n}\")", "n"));
        assert!(!mentions("pose.n + nn", "n"));
        assert!(mentions("r#in", "in") && !mentions("r#in", "r"));
        assert!(mentions_field("self\n  .r#type + 1", "type"));
        assert!(!mentions_field("other.gain + self.gains", "gain"));
    }
}
