//! What goes between two neighbours in a node, and how the lists in brackets wrap.

use lfc_program::units;
use tree_sitter::Node;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gap {
    Tight,
    Space,
    /// A line break if the list around it is too long, or else nothing.
    TightOrBreak,
    /// The same, or else a space.
    SpaceOrBreak,
    /// A line break if what follows does not fit, or else a space.
    Fill,
    /// A line break, and no empty line.
    Break,
    /// A line break, and an empty line if there was one.
    Line,
    EmptyLine,
}

/// The gaps of a list in brackets.
pub(crate) struct List {
    pub first: Gap,
    pub after_comma: Gap,
    pub last: Gap,
}

/// `None` if the list that `open` begins is too short by nature to have a layout of its own.
pub(crate) fn list(parent: Node, open: Node, items: &[Node]) -> Option<List> {
    use Gap::*;
    let is_number = |it: &Node| matches!(it.kind(), "integer" | "float" | "time" | ",");
    let was_wrapped =
        items.first().is_some_and(|first| first.start_position().row > open.end_position().row);
    let (first, after_comma, last) = match (parent.kind(), open.kind()) {
        ("reactor" | "mode", "{") => (Break, Line, Break),
        ("table" | "struct" | "enum", "{") if was_wrapped => (Break, Line, Break),
        ("table" | "struct" | "enum", "{") => (SpaceOrBreak, SpaceOrBreak, SpaceOrBreak),
        ("array" | "curly_list" | "square_list" | "round_list", _) => {
            let after_comma = if items.iter().all(is_number) { Fill } else { SpaceOrBreak };
            (TightOrBreak, after_comma, TightOrBreak)
        }
        ("reactor" | "method" | "instantiation" | "triggers" | "attribute", "(") => {
            (TightOrBreak, SpaceOrBreak, Tight)
        }
        _ => return None,
    };
    Some(List { first, after_comma, last: if items.is_empty() { Tight } else { last } })
}

pub(crate) fn between(parent: Node, left: Node, right: Node, text: &str) -> Gap {
    use Gap::*;
    match (parent.kind(), left.kind(), right.kind()) {
        ("operation", ..) => Space,
        ("negation" | "indexing", ..) => Tight,
        (_, _, "," | ";" | ":" | "." | "::" | ")" | "]" | ">" | "*" | "?") => Tight,
        ("file", "import", "import")
        | ("file", "struct" | "enum" | "constant", "struct" | "enum" | "constant") => Line,
        ("field_value", ":", _) => Space,
        ("file", ..) => EmptyLine,
        ("parameter" | "field", "attribute", _) => Space,
        ("port", "attribute", _) if stays_before_port(left, text) => Space,
        (_, "attribute", _) => Break,
        (_, "(" | "[" | "<" | "." | "::" | "@", _) => Tight,
        ("reaction" | "watchdog" | "connection" | "import" | "reactor", ",", _) => Fill,
        (_, _, "->" | "~>" | "extends" | "from" | "after") => Fill,
        ("import", _, "<") => Space,
        (_, _, "(" | "<" | "triggers" | "width" | "array_suffix") | ("connection", _, "+") => Tight,
        ("argument" | "attribute_argument", "=", _)
        | ("argument" | "attribute_argument", _, "=") => {
            let value = parent.child_by_field_name("value");
            let is_one_token = value.is_some_and(|it| it.child_count() == 0)
                || value.is_some_and(|it| matches!(it.kind(), "boolean" | "time_limit"));
            if is_one_token && parent.kind() == "argument" { Tight } else { Space }
        }
        (_, _, "curly_list" | "round_list") if left.kind() != "=" && left.kind() != "after" => {
            if left.kind() == "," {
                Space
            } else {
                Tight
            }
        }
        // `0x1F` is a mistake, which the front end recognises by its being one word.
        ("time", ..) if left.end_byte() == right.start_byte() => {
            units::nanoseconds(&text[right.byte_range()]).map_or(Tight, |_| Space)
        }
        _ => Space,
    }
}

/// Whether an attribute is as short, and as much a part of the port, as its type.
fn stays_before_port(attribute: Node, text: &str) -> bool {
    let name = attribute.child_by_field_name("name").map(|it| &text[it.byte_range()]);
    attribute.child_by_field_name("argument").is_none() || matches!(name, Some("unit" | "hold"))
}
