//! Keeps the names of a module's types from hiding one another.

use std::cell::RefCell;
use std::collections::HashSet;

use lfc_backend::Writer;
use lfc_model::{Span, Text, View};

use crate::code::{Quotes, ends_in_comment, words};
use crate::language::RESERVED_WORDS;
use crate::preambles::declarations;

/// These can name a variable, but no type of the user's.
#[rustfmt::skip]
pub(crate) const TYPE_KEYWORDS: &[&str] = &[
    "any", "as", "bigint", "boolean", "infer", "intrinsic", "keyof", "never", "number", "object",
    "readonly", "satisfies", "string", "symbol", "unique", "unknown",
];

pub(crate) struct TypeNames<'a> {
    /// The types and functions of the preambles.
    declared: HashSet<&'a str>,
    /// The type parameters of all classes.
    parameters: HashSet<&'a str>,
    aliases: RefCell<Vec<Text>>,
}

impl<'a> TypeNames<'a> {
    pub(crate) fn new(view: &'a View, preambles: &[&'a Text]) -> Self {
        let declared = preambles.iter().flat_map(|code| declarations(&code.text));
        let parameters = view.classes.iter().flat_map(|class| &class.reactor.type_parameters);
        let parameters = parameters.map(|parameter| parameter.name.text.as_str());
        Self {
            declared: declared.map(|(_, name)| name).collect(),
            parameters: parameters.filter(|name| !TYPE_KEYWORDS.contains(name)).collect(),
            aliases: RefCell::default(),
        }
    }

    pub(crate) fn is_declared(&self, name: &str) -> bool {
        self.declared.contains(name)
    }

    /// The type of a struct or an enum. A keyword or a type of the user's own keeps the name.
    pub(crate) fn of_definition(&self, name: &str) -> String {
        match self.is_declared(name) || [TYPE_KEYWORDS, RESERVED_WORDS].concat().contains(&name) {
            true => format!("__type_{name}"),
            false => name.into(),
        }
    }

    /// A type of the module's top level, or an alias of it if a type parameter could hide a part.
    pub(crate) fn unhidden(&self, text: String, span: Span) -> String {
        if !words(&text).any(|word| self.parameters.contains(word)) {
            return text;
        }
        let mut aliases = self.aliases.borrow_mut();
        let index = aliases.iter().position(|alias| alias.text == text).unwrap_or_else(|| {
            aliases.push(Text { text, span });
            aliases.len() - 1
        });
        format!("__type{index}")
    }

    pub(crate) fn write_aliases(&self, out: &mut Writer, quotes: &Quotes) {
        for (index, Text { text, span }) in self.aliases.borrow().iter().enumerate() {
            let ty = quotes.standing_for(text, *span) + ends_in_comment(text);
            out.line(format!("type __type{index} = {ty};"));
        }
    }
}
