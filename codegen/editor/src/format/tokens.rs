//! Which parts of a syntax tree are printed.

use tree_sitter::{Node, Tree};

/// The children of a node, without comments, final commas and needless semicolons.
pub(crate) fn parts<'a>(node: Node<'a>, text: &str) -> Vec<Node<'a>> {
    let all: Vec<_> = node.children(&mut node.walk()).filter(|it| !it.is_extra()).collect();
    let is_needed = |&index: &usize| match (all[index].kind(), all.get(index + 1)) {
        // It tells the tensor `f32[3,]` from an array.
        (",", _) if node.kind() == "array_suffix" && all.len() == 4 => {
            &text[all[1].byte_range()] != "_"
        }
        (",", Some(next)) => !matches!(next.kind(), ")" | "]" | "}"),
        (";", next) => next.is_some_and(|&next| could_continue(all[index - 1], next, text)),
        _ => true,
    };
    (0..all.len()).filter(is_needed).map(|index| all[index]).collect()
}

/// Whether the start of `next` might be read as more of `declaration`.
fn could_continue(declaration: Node, next: Node, text: &str) -> bool {
    let mut first = next;
    while let Some(child) = first.child(0) {
        first = child;
    }
    let is_keyword = || first.language().id_for_node_kind(&text[first.byte_range()], false) != 0;
    // Names after a reaction's triggers are its sources.
    let takes_names =
        declaration.kind() == "reaction" && !text[declaration.byte_range()].ends_with("=}");
    first.kind() == "("
        || matches!(first.kind(), "identifier" | "interleaved") && (takes_names || is_keyword())
}

/// Every node, each before its children.
pub(crate) fn descendants(root: Node) -> impl Iterator<Item = Node> {
    let mut cursor = root.walk();
    std::iter::successors(Some(root), move |_| {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                cursor.goto_parent().then_some(())?;
            }
        }
        Some(cursor.node())
    })
}

/// What formatting must not change: the kinds of the nodes, and the words of the tokens and comments.
pub(crate) fn essence<'a>(tree: &'a Tree, text: &'a str) -> [Vec<&'a str>; 2] {
    let (mut program, mut comments) = (vec![], vec![]);
    for node in descendants(tree.root_node()).filter(|it| !matches!(it.kind(), "," | ";")) {
        let list = if node.is_extra() { &mut comments } else { &mut program };
        list.push(node.kind());
        if node.child_count() == 0 {
            list.extend(text[node.byte_range()].split_whitespace());
        }
    }
    [program, comments]
}
