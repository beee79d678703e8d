//! The names that preambles declare.

use std::sync::LazyLock;

use lfc_model::{Class, View};
use regex::{Captures, Regex};

use crate::names::words;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Type,
    /// A module or a trait.
    Namespace,
    Constant,
    /// An import in lower case, which may be a module, a function or a macro.
    Unknown,
}

/// The preambles whose items a class's code may be able to name.
pub(crate) fn visible_preambles<'a>(
    view: &'a View,
    class: &'a Class,
) -> impl Iterator<Item = &'a str> {
    let of_files = view.files.values().flat_map(|file| &file.preambles).map(|(_, text)| text);
    of_files.chain(&class.reactor.preambles).map(|preamble| preamble.text.as_str())
}

/// Those of all its files and classes.
pub(crate) fn all_preambles(view: &View) -> impl Iterator<Item = &str> {
    let of_files = view.files.values().flat_map(|file| &file.preambles).map(|(_, text)| text);
    let of_classes = view.classes.iter().flat_map(|class| &class.reactor.preambles);
    of_files.chain(of_classes).map(|preamble| preamble.text.as_str())
}

/// What a preamble defines or imports, at any depth.
pub(crate) fn of(preamble: &str) -> impl Iterator<Item = (Kind, &str)> {
    matches(preamble).flat_map(|item| declared_by(&item))
}

/// What follows each `use`.
pub(crate) fn imports(preamble: &str) -> impl Iterator<Item = &str> {
    matches(preamble).filter_map(|item| Some(item.name("tree")?.as_str()))
}

fn matches(preamble: &str) -> impl Iterator<Item = Captures<'_>> {
    // Comments and strings match as well, so that what they hold is passed over.
    static ITEM: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r#"//.*|(?s:/\*.*?\*/)|'\\?"'|"(?s:\\.|[^"\\])*"|'static\b"#,
            r"\b(?<keyword>struct|enum|union|type|mod|trait|const|static)\s+(?:mut\s+|r#)*(?<name>\w+)",
            r"\buse\s(?<tree>[^;]*);",
        ];
        Regex::new(&forms.join("|")).expect("a valid pattern")
    });
    ITEM.captures_iter(preamble)
}

fn declared_by<'a>(item: &Captures<'a>) -> Vec<(Kind, &'a str)> {
    let part = |name| item.name(name).map(|found| found.as_str());
    if let Some((keyword, name)) = part("keyword").zip(part("name")) {
        return match keyword {
            "mod" | "trait" => vec![(Kind::Namespace, name)],
            "const" | "static" => vec![(Kind::Constant, name)],
            _ => vec![(Kind::Type, name)],
        };
    }
    // `use std::time;` and `use std::f64;` name modules, and types start with a capital.
    let kind =
        |name: &str| if name.starts_with(char::is_uppercase) { Kind::Type } else { Kind::Unknown };
    let paths = part("tree").into_iter().flat_map(|tree| tree.split([',', '}']));
    paths.filter_map(|path| words(path).last()).map(|name| (kind(name), name)).collect()
}
