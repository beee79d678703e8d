//! Finds every use of a name, in the open files and in the others of its package.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use lfc_compiler::frontend::editor::{Cursor, Meaning};
use lfc_compiler::frontend::manifest::{self, FETCHED};
use lfc_compiler::frontend::{READ_LIMIT, package_root};
use lfc_model::{Files, Source};
use walkdir::{DirEntry, WalkDir};

use crate::lsp::documents::Documents;

/// A file may lie alone in a home folder, whose search must not hold the editor up.
const MOST_ENTRIES: usize = 50_000;

/// In each file that has any, the bytes of each. The declaration is among them.
pub(crate) fn uses(
    cursor: Cursor,
    word: &str,
    meaning: &Meaning,
    documents: &Documents,
) -> Vec<(Source, Vec<Range<usize>>)> {
    let declared = &meaning.source.absolute_path;
    // What `as` has given another name has that in one file only.
    let paths = match meaning.source.text[meaning.name.clone()] == *word {
        true => (neighbours(cursor.path, documents).chain(documents.paths().cloned()))
            .chain([declared.clone()])
            .collect(),
        false => BTreeSet::from([cursor.path.to_owned()]),
    };
    let mentions = |path: &&PathBuf| {
        documents
            .read(path, READ_LIMIT)
            .is_ok_and(|it| encoding_rs::UTF_8.decode(&it).0.contains(word))
    };
    let found = paths
        .iter()
        .filter(mentions)
        .filter_map(|path| Cursor { path, ..cursor }.uses(word, meaning));
    found.filter(|(_, ranges)| !ranges.is_empty()).collect()
}

fn neighbours(file: &Path, documents: &Documents) -> impl Iterator<Item = PathBuf> {
    let manifest = file.parent().and_then(|it| manifest::find(it, documents));
    let root = manifest.as_deref().and_then(Path::parent).unwrap_or(package_root(file));
    let is_own =
        |entry: &DirEntry| entry.depth() == 0 || lfc_backend::is_searched(entry.file_name());
    let entries = WalkDir::new(root).into_iter().filter_entry(is_own).flatten().take(MOST_ENTRIES);
    let files = entries.filter(|it| it.path().extension().is_some_and(|it| it == "lf"));
    files.filter_map(|it| it.path().canonicalize().ok())
}

/// Why a name cannot be changed, if it cannot.
pub(crate) fn obstacle(word: &str, meaning: &Meaning) -> Option<String> {
    let path = &meaning.source.absolute_path;
    let is_alias = meaning.source.text[meaning.name.clone()] != *word;
    let is_foreign = path.starts_with(Source::BUILT_IN)
        || path.extension().is_none_or(|it| it != "lf")
        || path.ancestors().any(|it| it.ends_with(FETCHED));
    match () {
        _ if !meaning.is_name => Some("there is no name here to change".into()),
        _ if is_foreign && !is_alias => Some(format!(
            "`{word}` is declared in `{}`, which is not yours to edit",
            path.display()
        )),
        _ => None,
    }
}
