//! What there is to test below some paths: programs, and reactors with their tables.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use lfc_backend::Disk;
use lfc_model::{DefinitionId, Diagnostic, FileId, Model};

use crate::commands::common::search;
use crate::languages::LANGUAGES;

const TABLE_ENDING: &str = ".test.csv";
const LIST_ENDING: &str = ".test.toml";

/// What one build serves.
pub(super) enum Suite {
    /// It may turn out to be a library. With no lists of runs, it runs once.
    Program {
        file: PathBuf,
        lists: Vec<PathBuf>,
    },
    Reactor {
        file: PathBuf,
        name: String,
        tables: Vec<PathBuf>,
    },
    /// A table or a list whose subject cannot be found, and why.
    Stray(PathBuf, String),
}

/// `None` if it has errors. Its build finds them again, and prints them.
pub(super) fn load(file: &Path) -> Option<Model> {
    lfc_compiler::load(file, &LANGUAGES, &Disk, &mut vec![], &mut vec![])
}

/// The name of the reactor or program that the file tests, if it has this ending.
fn subject_of<'a>(file: &'a Path, ending: &str) -> Option<&'a str> {
    file.file_name()?.to_str()?.strip_suffix(ending)?.split('.').next()
}

pub(super) fn suites(paths: &[PathBuf]) -> Result<Vec<Suite>, Diagnostic> {
    let mut folders = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
    let mut suites = vec![];
    for (_, file) in search::files(paths, &[".lf", TABLE_ENDING, LIST_ENDING])? {
        folders.entry(file.with_file_name("")).or_default().push(file);
    }
    for (folder, found) in folders {
        let entries = fs::read_dir(folder.join(".")).into_iter().flatten().flatten();
        let mut beside = Vec::from_iter(entries.map(|it| folder.join(it.file_name())));
        beside.sort();
        add_programs(&found, &beside, &mut suites);
        add_tables(&folder, &found, &beside, &mut suites);
    }
    Ok(suites)
}

/// Those that were `found`, with all their lists, and those of the lists that were.
fn add_programs(found: &[PathBuf], beside: &[PathBuf], suites: &mut Vec<Suite>) {
    let is_source =
        |it: &&PathBuf| subject_of(it, TABLE_ENDING).or(subject_of(it, LIST_ENDING)).is_none();
    let sources = BTreeSet::from_iter(found.iter().filter(is_source));
    let mut programs = BTreeMap::from_iter(sources.iter().map(|&it| (it.clone(), vec![])));
    for list in beside {
        let Some(name) = subject_of(list, LIST_ENDING) else { continue };
        let file = list.with_file_name(format!("{name}.lf"));
        if !sources.contains(&file) && !found.contains(list) {
            continue;
        }
        match file.exists() {
            true => programs.entry(file).or_default().push(list.clone()),
            false => {
                suites.push(Suite::Stray(list.clone(), format!("there is no {name}.lf beside it")));
            }
        }
    }
    suites.extend(programs.into_iter().map(|(file, lists)| Suite::Program { file, lists }));
}

/// Those that were `found`, and those for the reactors of files that were.
fn add_tables(folder: &Path, found: &[PathBuf], beside: &[PathBuf], suites: &mut Vec<Suite>) {
    let mut tables = BTreeMap::<_, Vec<_>>::new();
    for file in beside {
        let name = subject_of(file, TABLE_ENDING).filter(|name| !name.is_empty());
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
