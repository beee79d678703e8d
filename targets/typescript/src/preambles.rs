//! Chooses and orders the preambles of a module. As upstream, all are at its top level, where every
//! reactor sees what they declare.

use std::collections::HashSet;
use std::sync::LazyLock;

use lfc_model::{Text, View};
use regex::Regex;

use crate::code::words;

#[derive(PartialEq)]
pub(crate) enum Kind {
    /// Anything that is imported may be one.
    Type,
    Class,
    Function,
}

/// The types and functions that some code declares or imports.
pub(crate) fn declarations(code: &str) -> impl Iterator<Item = (Kind, &str)> {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r#"//.*|(?s:/\*.*?\*/)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#,
            r"\b(?:type|interface|enum)\s+(?<type>[\w$]+)",
            r"\bclass\s+(?<class>[\w$]+)",
            r"\bfunction[\s*]+(?<function>[\w$]+)",
            r#"\bimport\b(?<imports>[^;"'(]*?)\bfrom\b"#,
        ];
        Regex::new(&forms.join("|")).expect("a valid pattern")
    });
    DECLARATION.captures_iter(code).flat_map(|found| {
        let group = |name| found.name(name).map_or("", |it| it.as_str());
        // Of `a as b`, the last word is the one that is bound.
        let types = group("imports").split([',', '{', '}']).chain([group("type")]);
        let types = types.filter_map(|part| Some((Kind::Type, part.split_whitespace().last()?)));
        let named = |kind, group| found.name(group).map(|name| (kind, name.as_str()));
        types.chain(named(Kind::Class, "class")).chain(named(Kind::Function, "function"))
    })
}

fn declares(preambles: &[&Text], name: &str) -> bool {
    preambles.iter().flat_map(|code| declarations(&code.text)).any(|(_, other)| other == name)
}

pub(crate) fn declares_class(view: &View, name: &str) -> bool {
    let mut codes = own(view).into_iter().chain(&view.other_preambles).map(|code| &code.text);
    codes.any(|code| declarations(code).any(|(kind, other)| kind == Kind::Class && other == name))
}

/// As a variable, a function, a class or an import.
pub(crate) fn declares_value(view: &View, name: &str) -> bool {
    let preambles = own(view);
    declares(&preambles, name) || preambles.iter().any(|code| declares_variable(&code.text, name))
}

pub(crate) fn declares_variable(code: &str, name: &str) -> bool {
    let words: Vec<_> = words(code).collect();
    words.windows(2).any(|pair| ["const", "let", "var"].contains(&pair[0]) && pair[1] == name)
}

/// Those of the view's own files and classes.
pub(crate) fn own(view: &View) -> Vec<&Text> {
    let of_files = view.files.values().flat_map(|file| &file.preambles).map(|(_, code)| code);
    of_files.chain(view.classes.iter().flat_map(|class| &class.reactor.preambles)).collect()
}

/// The preamble of a reactor that is not here, if it has a name that is used and that the `chosen`
/// ones lack. The others stay out, since what they do is meant for another federate.
pub(crate) fn missing<'a>(
    view: &'a View,
    chosen: &[&Text],
    used: &HashSet<&str>,
) -> Option<&'a Text> {
    view.other_preambles.iter().find(|code| {
        declarations(&code.text).any(|(_, name)| used.contains(name) && !declares(chosen, name))
    })
}

/// Puts each file's after those of the files that it imports. Several classes may have one
/// preamble, and several preambles one import, but a module can have neither twice.
pub(crate) fn arrange(view: &View, preambles: &[&Text]) -> Vec<Text> {
    let order = view.imports_first(view.files.keys().copied());
    let order = Vec::from_iter(order.iter().map(|id| view.files[id].source));
    let mut preambles = preambles.to_vec();
    preambles.sort_by_key(|code| (order.iter().position(|&it| it == code.span.source), code.span));

    let (mut codes, mut imports) = (HashSet::new(), HashSet::new());
    preambles.retain(|code| codes.insert(code.text.trim()));
    let mut is_repeated_import = |line: &str| {
        let statement = line.trim().trim_end_matches(';').replace('\'', "\"");
        statement.starts_with("import ") && statement.ends_with('"') && !imports.insert(statement)
    };
    let without_repeats = |code: &Text| {
        // Spaces keep the offsets of what follows.
        let lines = code.text.split('\n').map(|line| match is_repeated_import(line) {
            true => " ".repeat(line.len()),
            false => line.to_owned(),
        });
        Text { text: lines.collect::<Vec<_>>().join("\n"), span: code.span }
    };
    preambles.into_iter().map(without_repeats).collect()
}
