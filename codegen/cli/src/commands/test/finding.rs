//! What there is to test below some paths: programs, and reactors with their tables.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use lfc_backend::Disk;
use lfc_model::{DefinitionId, Diagnostic, FileId, Model};

use crate::commands::common::search;
use crate::languages::LANGUAGES;

const TABLE_ENDING: &str = ".test.csv";

/// What one build serves.
pub(super) enum Suite {
    /// It may turn out to be a library.
    Program(PathBuf),
    Reactor {
        file: PathBuf,
        name: String,
        tables: Vec<PathBuf>,
    },
    /// A table whose reactor cannot be found, and why.
    Stray(PathBuf, String),
}

/// `None` if it has errors. Its build finds them again, and prints them.
pub(super) fn load(file: &Path) -> Option<Model> {
    lfc_compiler::load(file, &LANGUAGES, &Disk, &mut vec![], &mut vec![])
}

/// That of the reactor which the file is a table for.
fn reactor_of(file: &Path) -> Option<&str> {
    file.file_name()?.to_str()?.strip_suffix(TABLE_ENDING)?.split('.').next()
}

pub(super) fn suites(paths: &[PathBuf]) -> Result<Vec<Suite>, Diagnostic> {
    let mut folders = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
    let mut suites = vec![];
    for (_, file) in search::files(paths, &[".lf", TABLE_ENDING])? {
        suites.extend(reactor_of(&file).is_none().then(|| Suite::Program(file.clone())));
        folders.entry(file.with_file_name("")).or_default().push(file);
    }
    for (folder, found) in folders {
        add_tables(&folder, &found, &mut suites);
    }
    Ok(suites)
}

/// Those that were `found`, and those for the reactors of files that were.
fn add_tables(folder: &Path, found: &[PathBuf], suites: &mut Vec<Suite>) {
    let entries = fs::read_dir(folder.join(".")).into_iter().flatten().flatten();
    let mut beside = Vec::from_iter(entries.map(|it| folder.join(it.file_name())));
    beside.sort();
    let mut tables = BTreeMap::<_, Vec<_>>::new();
    for file in &beside {
        let name = reactor_of(file).filter(|name| !name.is_empty());
        name.into_iter().for_each(|name| tables.entry(name).or_default().push(file.clone()));
    }
    let is_source =
        |it: &&PathBuf| !tables.is_empty() && it.extension().is_some_and(|it| it == "lf");
    let sources = Vec::from_iter(beside.iter().filter(is_source).map(|it| (it, defined_in(it))));
    for (name, mut tables) in tables {
        let files = sources.iter().filter(|(_, defined)| defined.iter().any(|it| it == name));
        let mut files = Vec::from_iter(files.map(|it| it.0));
        let namesake = folder.join(format!("{name}.lf"));
        if files.contains(&&namesake) {
            files = vec![&namesake];
        }
        tables.retain(|it| found.contains(it) || files.iter().any(|file| found.contains(file)));
        let cause = match files[..] {
            _ if tables.is_empty() => continue,
            [file] => {
                suites.push(Suite::Reactor { file: file.clone(), name: name.into(), tables });
                continue;
            }
            [] => format!("no sound file beside it defines a reactor `{name}`"),
            [one, other, ..] => {
                format!("both {} and {} define `{name}`", one.display(), other.display())
            }
        };
        suites.extend(tables.into_iter().map(|table| Suite::Stray(table, cause.clone())));
    }
}

/// A file with errors is taken to define the reactor that it is named after.
fn defined_in(file: &Path) -> Vec<String> {
    let Some(model) = load(file) else {
        return Vec::from_iter(file.file_stem().map(|it| it.to_string_lossy().into()));
    };
    let own = DefinitionId::all(&model.reactors)
        .filter(|&(id, it)| it.files[0] == FileId(0) && Some(id) != model.main);
    own.map(|(_, it)| it.name.text.clone()).collect()
}
