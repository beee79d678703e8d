//! The folder that a program is built into. It may hold the user's files too, so it keeps a list of
//! its executables, and only those are ever removed.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use lfc_backend::{cannot, create_folder, lock, remove, write_if_changed};
use lfc_model::Diagnostic;
use lfc_program::PROGRAM_FILE;

const EXECUTABLES_FILE: &str = "lib/executables.json";

pub struct Output {
    /// Absolute.
    pub root: PathBuf,
    _lock: File,
}

impl Output {
    /// Creates the folder, and waits until no other build is using it.
    pub fn open(root: &Path) -> Result<Self, Diagnostic> {
        create_folder(&root.join("bin"))?;
        let _lock = lock(&root.join("lib"))?;
        Ok(Self { root: root.canonicalize().map_err(cannot("open", root))?, _lock })
    }

    pub fn executable(&self, name: &str) -> PathBuf {
        self.root.join("bin").join(name)
    }

    pub fn source_dir(&self, name: &str) -> PathBuf {
        self.root.join("src-gen").join(name)
    }

    /// Removes what earlier builds made for executables other than these.
    pub fn reserve(&self, names: &[&str]) -> Result<(), Diagnostic> {
        for old in self.executables().iter().filter(|old| !names.contains(&old.as_str())) {
            remove(&self.executable(old), fs::remove_file)?;
            remove(&self.root.join("lib").join(old), fs::remove_dir_all)?;
            remove(&self.source_dir(old), fs::remove_dir_all)?;
        }
        let list = serde_json::Value::from(names).to_string();
        write_if_changed(&self.root.join(EXECUTABLES_FILE), list.as_bytes()).map(drop)
    }

    /// Makes the program unable to run, but keeps the intermediate files for the next build.
    pub fn withdraw(&self) -> Result<(), Diagnostic> {
        remove(&self.root.join(PROGRAM_FILE), fs::remove_file)?;
        self.executables().iter().try_for_each(|it| remove(&self.executable(it), fs::remove_file))
    }

    fn executables(&self) -> Vec<String> {
        let list = fs::read(self.root.join(EXECUTABLES_FILE)).unwrap_or_default();
        let names: Vec<String> = serde_json::from_slice(&list).unwrap_or_default();
        names.into_iter().filter(|name| is_file_name(name)).collect()
    }
}

/// Whether joining `name` to a folder names something directly in that folder.
pub fn is_file_name(name: &str) -> bool {
    Path::new(name).file_name().is_some_and(|last| last == name)
}

/// After an error in the source, what was built from its earlier version must not run.
pub fn withdraw_earlier(root: &Path) -> Result<(), Diagnostic> {
    if root.join(EXECUTABLES_FILE).exists() { Output::open(root)?.withdraw() } else { Ok(()) }
}
