//! The declarations of a file, as an outline.

use std::ops::Range;

use super::drafts::Drafts;
use super::{Sort, excerpt};
use crate::frontend::syntax::{BLANK, Node};

/// A declaration, with those inside it.
pub struct Symbol {
    /// For a reaction with none, its first line.
    pub name: String,
    /// What it declares.
    pub sort: Sort,
    /// The bytes of all of it.
    pub whole: Range<usize>,
    /// Those of its name, or else of its keyword.
    pub selected: Range<usize>,
    /// In the order of the file.
    pub children: Vec<Symbol>,
}

pub(crate) fn inside(owner: Node, drafts: &Drafts) -> Vec<Symbol> {
    let symbol = |node: Node| {
        let sort = match node.kind() {
            "reactor" => Sort::Reactor,
            "struct" | "enum" => Sort::Type,
            "constant" => Sort::Constant,
            "variant" => Sort::Variant,
            "field" | "state" => Sort::Field,
            "parameter" => Sort::Parameter,
            "port" => Sort::Port,
            "timer" | "action" | "watchdog" => Sort::Event,
            "mode" => Sort::Mode,
            "instantiation" => Sort::Instance,
            "reaction" | "method" => Sort::Function,
            _ => return None,
        };
        let named = node.optional("name").filter(|it| it.text() != BLANK);
        let unnamed = || match sort {
            Sort::Reactor => "main".into(),
            _ => excerpt::header(node, drafts).split_whitespace().collect::<Vec<_>>().join(" "),
        };
        Some(Symbol {
            name: named.map_or_else(unnamed, |it| it.text().into()),
            sort,
            whole: drafts.range(node.span()),
            selected: drafts.range(named.unwrap_or(node.keyword()).span()),
            children: inside(node, drafts),
        })
    };
    owner.items().into_iter().filter_map(symbol).filter(|it| !it.name.is_empty()).collect()
}
