//! Finds the modules whose code can tell a value that passed by pointer from a copy.

use lfc_model::{Sources, View};
use lfc_program::Program;

use crate::mentions::{Searched, has_any};

/// Between processes, each end destroys a value of its own. So where code may give a type a
/// destructor, its values are copied in every placement.
pub fn forbid_sharing<'a>(
    program: &mut Program,
    views: impl IntoIterator<Item = &'a View>,
    sources: &Sources,
) {
    if !program.connections.iter().flat_map(|it| &it.wire).any(|wire| wire.can_share) {
        return;
    }
    let mut searched = Searched::default();
    let has_destructor = |view: &View| {
        let words = view.language.destructor_words();
        let mut texts = view.files.values().map(|file| sources[file.source].text.as_bytes());
        !words.is_empty()
            && (texts.any(|text| has_any(text, words)) || searched.files_have(view, sources, words))
    };
    let of_modules: Vec<_> = views.into_iter().map(has_destructor).collect();
    for connection in &mut program.connections {
        let ends = [connection.from, connection.to].map(|port| program.ports[port].reactor);
        let mut modules = ends.iter().filter_map(|&reactor| program.reactors[reactor].module);
        if let Some(wire) = &mut connection.wire {
            wire.can_share &= !modules.any(|module| of_modules[module.index()]);
        }
    }
}
