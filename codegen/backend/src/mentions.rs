//! Searches the code that a view's properties bring along.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use lfc_model::{Sources, View};
use walkdir::{DirEntry, WalkDir};

/// A larger file is data, and to search it would slow each build.
const LARGEST_CODE_FILE: u64 = 16 << 20;

pub(crate) type Words = &'static [&'static str];

/// Whether a file or folder has one of some words. Many modules may name it.
#[derive(Default)]
pub(crate) struct Searched(HashMap<(PathBuf, Words), bool>);

impl Searched {
    pub(crate) fn files_have(&mut self, view: &View, sources: &Sources, words: Words) -> bool {
        let search = |(path, _): &(PathBuf, _)| code_in(path).any(|code| has_any(&code, words));
        named_paths(view, sources)
            .any(|path| *self.0.entry((path, words)).or_insert_with_key(search))
    }
}

pub(crate) fn has_any(code: &[u8], words: Words) -> bool {
    words.iter().any(|word| memchr::memmem::find(code, word.as_bytes()).is_some())
}

/// Whatever a property names, such as `files` or `rust-include`.
fn named_paths(view: &View, sources: &Sources) -> impl Iterator<Item = PathBuf> {
    let properties = view.files.values().flat_map(|file| &file.properties);
    properties.flat_map(|property| property.value.items()).filter_map(|value| {
        let name = value.text().filter(|name| !name.is_empty())?;
        crate::find_path(view, sources, name, value.span)
    })
}

fn code_in(path: &Path) -> impl Iterator<Item = Vec<u8>> + use<> {
    let is_source = |entry: &DirEntry| {
        let is_built =
            ["src-gen", "node_modules", "build"].iter().any(|it| entry.file_name() == *it);
        entry.depth() == 0 || !is_built
    };
    let is_code = |entry: &DirEntry| {
        entry.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_CODE_FILE)
    };
    let entries = WalkDir::new(path).follow_links(true).into_iter().filter_entry(is_source);
    entries.flatten().filter(is_code).filter_map(|entry| fs::read(entry.path()).ok())
}
