//! Makes variables of names that Rust would take for something else.
//!
//! `let Ok = mode` declares nothing: it matches the variant. The same goes for a preamble's
//! constants. A function hides such a name and can itself be hidden, so one is declared first.

use std::collections::HashSet;

use lfc_model::{Class, Diagnostic, Text, View};

use crate::code::Code;
use crate::items::{self, Kind};
use crate::modules::Unit;
use crate::names::{identifier, surroundings, words};

/// Those of the preludes that are followed by `(`, which tells them from a variable.
const TUPLE_VARIANTS: [&str; 4] = ["After", "Err", "Ok", "Some"];
const UNIT_VARIANTS: [&str; 2] = ["Asap", "None"];

/// The names that may be constants or variants in a class's module. A glob import can bring in any.
pub(crate) fn pattern_names(view: &View, class: &Class) -> HashSet<String> {
    let mut names: HashSet<&str> = TUPLE_VARIANTS.into_iter().chain(UNIT_VARIANTS).collect();
    names.extend(view.constants.iter().map(|constant| constant.name.text.as_str()));
    for preamble in items::visible_preambles(view, class) {
        names.extend(words(preamble).filter(|word| word.starts_with(char::is_uppercase)));
        let items = items::of(preamble).filter(|(kind, _)| *kind != Kind::Namespace);
        names.extend(items.map(|(_, name)| name));
    }
    names.into_iter().map(String::from).collect()
}

impl Unit<'_> {
    pub(crate) fn is_pattern(self, name: &str) -> bool {
        self.names.patterns.contains(name)
    }

    /// A variable that generated code can declare anywhere. The user's code may not see it.
    pub(crate) fn safe_variable(self, name: &str) -> String {
        if self.is_pattern(name) { format!("__named_{name}") } else { identifier(name) }
    }
}

/// What one of the [`pattern_names`] means where code has it.
#[derive(PartialEq)]
enum Meaning {
    /// It can be a variable.
    Value,
    /// It is the constant or variant, which a variable would hide.
    Pattern,
}

fn meanings<'a>(code: &'a str, name: &'a str) -> impl Iterator<Item = Meaning> {
    surroundings(code, name).filter_map(move |(before, after)| {
        let is_field = before.ends_with('.') && !before.ends_with("..");
        let is_arm = before.ends_with(['{', '}', ',', '|']) && after.starts_with("=>");
        let is_call = after.starts_with('(') || after.starts_with("::<");
        match is_arm || is_call && TUPLE_VARIANTS.contains(&name) {
            _ if is_field || before.ends_with("::") => None,
            true => Some(Meaning::Pattern),
            false => (!after.starts_with("::")).then_some(Meaning::Value),
        }
    })
}

/// Whether the code may read a variable that has one of the [`pattern_names`].
pub(crate) fn is_read(code: &str, name: &str) -> bool {
    meanings(code, name).any(|meaning| meaning == Meaning::Value)
}

/// Lets the block declare a variable with one of the [`pattern_names`], for `readers` to read.
pub(crate) fn make_room<'a>(
    code: &mut Code,
    name: &Text,
    readers: impl IntoIterator<Item = &'a Text>,
) {
    // A pattern would then match anything, with no error from rustc. `None` is in too many to find.
    let is_ambiguous = |reader: &&Text| {
        name.text == "None" || meanings(&reader.text, &name.text).any(|it| it == Meaning::Pattern)
    };
    if let Some(user) = readers.into_iter().find(is_ambiguous) {
        let error = Diagnostic::error(format!("`{name}` has another meaning in this Rust code"));
        let error = error.at(name.span).label(user.span, format!("this uses `{name}`"));
        code.report(error.help("choose another name"));
    }
    code.line(format!(
        "fn {}() {{}} // So that a variable can have this name.",
        identifier(&name.text)
    ));
}

/// Writes the body of a function whose arguments are [`Unit::safe_variable`]s.
pub(crate) fn write_body<'a>(
    code: &mut Code,
    unit: Unit,
    arguments: impl Iterator<Item = &'a Text>,
    (what, body): (&str, &Text),
) {
    for name in arguments.filter(|it| unit.is_pattern(&it.text) && is_read(&body.text, &it.text)) {
        make_room(code, name, [body]);
        let (variable, argument) = (identifier(&name.text), unit.safe_variable(&name.text));
        code.line(format!("#[allow(unused_variables)] let {variable} = {argument};"));
    }
    code.user_body(what, body);
}
