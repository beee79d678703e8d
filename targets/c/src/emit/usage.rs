//! Which costly parts of the API an executable may use. One that cannot is spared their cost.

use lfc_model::{Sources, View};

pub struct Usage {
    pub tokens: bool,
    pub writable_copies: bool,
}

impl Usage {
    pub fn of(view: &View, sources: &Sources) -> Self {
        let has_unseen_code = ["files", "cmake-include", "build"]
            .iter()
            .any(|name| view.property(name).next().is_some());
        let may_use = |word| has_unseen_code || own_code(view, sources).any(|it| it.contains(word));
        let writable_copies = may_use("lf_writable_copy");
        Self { tokens: writable_copies || may_use("token"), writable_copies }
    }
}

/// Not the whole of its files, or an edit to another federate would rebuild this one.
fn own_code<'a>(view: &'a View, sources: &'a Sources) -> impl Iterator<Item = &'a str> {
    let of_files = view.files.values().flat_map(|file| &file.preambles).map(|(_, it)| it);
    let reactors = view.classes.iter().map(|class| &class.reactor);
    let of_classes = reactors.flat_map(|it| it.preambles.iter().chain(it.bodies()));
    let macros = view.property("compile-definitions").map(|it| it.value.span);
    let macros = macros.map(|span| &sources[span.source].text[span.start..span.end]);
    of_files.chain(of_classes).map(|code| code.text.as_str()).chain(macros)
}
