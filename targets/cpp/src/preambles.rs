//! Sorts preambles into the public ones, which all code sees, and the private ones.

use std::collections::HashSet;

use lfc_model::{ChildClass, Class, ClassId, File, Text, View};

fn is_private(view: &View, code: &Text) -> bool {
    view.files.values().any(|file| file.private_preambles.contains(&code.span))
}

pub(crate) fn private_of_class<'a>(view: &View, class: &'a Class) -> Vec<&'a Text> {
    class.reactor.preambles.iter().filter(|code| is_private(view, code)).collect()
}

pub(crate) fn private_of_file<'a>(view: &View, file: &'a File) -> Vec<&'a Text> {
    file.preambles.iter().map(|(_, code)| code).filter(|code| is_private(view, code)).collect()
}

/// Each file's come after those of its imports. Within one, those outside reactors come first, and a
/// reactor's after its children's.
pub(crate) fn public(view: &View) -> Vec<&Text> {
    let files = view.imports_first(view.files.keys().copied());
    let (mut seen, mut of_reactors) = (HashSet::new(), vec![]);
    add_class(view, ClassId::new(0), &mut seen, &mut of_reactors);
    // What a file declares does not depend on which of its reactors this federate has.
    of_reactors.extend(&view.other_preambles);

    let in_files = files.iter().map(|id| &view.files[id]).flat_map(|file| {
        let inner = of_reactors.iter().copied().filter(|code| code.span.source == file.source);
        file.preambles.iter().map(|(_, code)| code).chain(inner)
    });
    let mut written = HashSet::new();
    in_files.filter(|code| !is_private(view, code) && written.insert(code.span)).collect()
}

fn add_class<'a>(
    view: &'a View,
    id: ClassId,
    seen: &mut HashSet<ClassId>,
    all: &mut Vec<&'a Text>,
) {
    if !seen.insert(id) {
        return;
    }
    for child in &view.classes[id].children {
        if let ChildClass::Local(child) = child {
            add_class(view, *child, seen, all);
        }
    }
    all.extend(&view.classes[id].reactor.preambles);
}
