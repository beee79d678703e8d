//! Makes a program that has every reactor of a file in it, so that an editor gets code for them all.

use std::collections::HashSet;

use lfc_model::{Child, DefinitionId, FileId, Model, Reactor, Span, Text};

/// Adds an instance of each reactor that the main file defines and nothing there creates. One with type
/// parameters has no code until it is given types.
pub fn showcase(model: &mut Model) {
    let own = || DefinitionId::all(&model.reactors).filter(|(_, it)| it.files[0] == FileId(0));
    let used: HashSet<_> = own().flat_map(|(_, it)| &it.children).map(|it| it.definition).collect();
    let unused = own().filter(|(id, it)| {
        Some(*id) != model.main && !used.contains(id) && it.type_parameters.is_empty()
    });
    let instance = |(id, it): (DefinitionId, &Reactor)| {
        Child::plain(Text { text: format!("a_{}", it.name), span: it.name.span }, id)
    };
    let children: Vec<_> = unused.map(instance).collect();
    let main = *model.main.get_or_insert_with(|| {
        let span = Span { source: model.files[0].source, start: 0, end: 0 };
        DefinitionId::push(
            &mut model.reactors,
            Reactor::empty(Text { text: "Library".into(), span }, FileId(0)),
        )
    });
    model.reactors[main].children.extend(children);
}
