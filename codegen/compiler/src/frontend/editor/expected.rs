//! Finds the struct or enum that a value is of, from the syntax alone.

use lfc_model::FileId;

use super::names::Names;
use crate::frontend::syntax::Node;

impl<'a> Names<'a> {
    /// Its declaration, if the value at this node is itself one, and not a list of them.
    pub(crate) fn expected(&self, value: Node<'a>) -> Option<Node<'a>> {
        self.expected_in_lists(value).filter(|it| it.1 == 0).map(|it| it.0)
    }

    /// The struct, enum or constant that a name stands for where it is written.
    pub(crate) fn global(&self, name: Node) -> Option<Node<'a>> {
        let mut files = self.scopes.files.iter();
        let file = files.position(|it| it.root.span().source == name.span().source)?;
        self.scopes.global(FileId::new(file), name.text())
    }

    /// Also tells how many levels of lists are around the values of that type.
    fn expected_in_lists(&self, value: Node<'a>) -> Option<(Node<'a>, usize)> {
        let parent = value.parent()?;
        let declaration = match parent.kind() {
            "argument" => self.class_of(parent.parent()?)?.find(parent.name().text())?.2.node,
            "field_value" => {
                let mut fields = self.expected(parent.parent()?)?.all("field").into_iter();
                fields.find(|field| field.name().text() == parent.name().text())?
            }
            "curly_list" | "square_list" | "round_list" => match self.expected_in_lists(parent)? {
                (owner, 0) => {
                    let position = parent.items().iter().position(|it| it.span() == value.span());
                    *owner.all("field").get(position?)?
                }
                (item, levels) => return Some((item, levels - 1)),
            },
            _ => parent,
        };
        let ty = declaration.optional("type")?;
        Some((self.global(ty.optional("name")?)?, ty.items_of("array_suffix").len()))
    }
}
