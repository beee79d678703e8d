//! Finds the source files that a command's paths stand for.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use lfc_backend::{cannot, is_searched};
use lfc_model::Diagnostic;

/// Each file once, however often it is reached: its canonical path, and the one to show.
/// In folders it takes the names with these endings.
pub(crate) fn files(
    paths: &[PathBuf],
    endings: &[&str],
) -> Result<Vec<(PathBuf, PathBuf)>, Diagnostic> {
    let mut files = BTreeMap::new();
    paths.iter().try_for_each(|path| find(path, endings, &mut files))?;
    Ok(files.into_iter().collect())
}

/// Adds the file, or those below the folder. It follows no links to folders, which can form loops.
fn find(
    path: &Path,
    endings: &[&str],
    files: &mut BTreeMap<PathBuf, PathBuf>,
) -> Result<(), Diagnostic> {
    if !path.is_dir() {
        files.insert(path.canonicalize().map_err(cannot("read", path))?, path.into());
        return Ok(());
    }
    for entry in fs::read_dir(path).map_err(cannot("read", path))? {
        let entry = entry.map_err(cannot("read", path))?;
        let (name, path) = (entry.file_name(), entry.path());
        let is_folder = entry.file_type().map_err(cannot("read", &path))?.is_dir();
        let has_ending = endings.iter().any(|it| name.as_bytes().ends_with(it.as_bytes()));
        if is_searched(&name) && (is_folder || (has_ending && !path.is_dir())) {
            find(&path, endings, files)?;
        }
    }
    Ok(())
}
