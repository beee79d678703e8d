//! File operations of a build, with errors that name the file.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use lfc_model::Diagnostic;
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

use crate::Job;

/// For `map_err`: "cannot `verb` `path`: the cause".
pub fn cannot<'a>(verb: &'a str, path: &'a Path) -> impl Fn(io::Error) -> Diagnostic + 'a {
    move |error| Diagnostic::error(format!("cannot {verb} {}: {error}", path.display()))
}

/// Writes a file and the folders above it, unless it already has this content. Returns whether it
/// wrote.
pub fn write_if_changed(path: &Path, content: &[u8]) -> Result<bool, Diagnostic> {
    if fs::read(path).is_ok_and(|old| old == content) {
        return Ok(false);
    }
    path.parent().map_or(Ok(()), create_folder)?;
    fs::write(path, content).map_err(cannot("write", path))?;
    Ok(true)
}

pub fn create_folder(folder: &Path) -> Result<(), Diagnostic> {
    fs::create_dir_all(folder).map_err(cannot("create", folder))
}

/// Removes something, if it is there.
pub fn remove<'a>(path: &'a Path, how: fn(&'a Path) -> io::Result<()>) -> Result<(), Diagnostic> {
    match how(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(cannot("remove", path)(error)),
        _ => Ok(()),
    }
}

/// Does the work, unless `stamp` says that it was done to its end for the same `key`.
pub fn unless_stamped(
    stamp: &Path,
    key: &str,
    work: impl FnOnce() -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    if fs::read_to_string(stamp).is_ok_and(|old| old == key) {
        return Ok(());
    }
    remove(stamp, fs::remove_file)?;
    work()?;
    write_if_changed(stamp, key.as_bytes()).map(drop)
}

/// Copies an executable, unless it is there already.
pub fn install(built: &Path, executable: &Path) -> Result<(), Diagnostic> {
    let content = fs::read(built).map_err(cannot("read", built))?;
    let can_run = fs::metadata(executable).is_ok_and(|old| old.permissions().mode() & 0o100 != 0);
    if can_run && fs::read(executable).is_ok_and(|old| old == content) {
        return Ok(());
    }
    // A program that is running keeps the old file, which could not be written to.
    let fresh = executable.with_added_extension("new");
    fs::copy(built, &fresh).map_err(cannot("write", &fresh))?;
    fs::rename(&fresh, executable).map_err(cannot("write", executable))
}

/// The files of a folder, or one file, each with its path in a copy that is called `name`. It leaves
/// out the output folder, which has the copies and perhaps credentials.
pub fn files_to_copy(
    top: &Path,
    name: &Path,
    output_dir: &Path,
) -> Result<Vec<(PathBuf, PathBuf)>, Diagnostic> {
    let root = top.canonicalize().map_err(cannot("read", top))?;
    let is_output = |entry: &DirEntry| {
        entry.file_type().is_dir()
            && entry.path().canonicalize().is_ok_and(|it| it.starts_with(output_dir))
    };
    let walk = WalkDir::new(&root).follow_links(true).into_iter().filter_entry(|it| !is_output(it));
    let entries =
        walk.collect::<Result<Vec<_>, _>>().map_err(|it| cannot("read", top)(it.into()))?;
    let with_copy = |from: PathBuf| {
        let below = from.strip_prefix(&root).expect("the walk stays below its root");
        let to = name.iter().chain(below).collect();
        (from, to)
    };
    Ok(entries
        .into_iter()
        .filter(|it| it.file_type().is_file())
        .map(|it| with_copy(it.into_path()))
        .collect())
}

/// Removes what the last build copied into the source folder and this one has not, so that a file
/// which is no longer named cannot be used.
pub fn remove_stale_copies<V>(job: &Job, copied: &BTreeMap<PathBuf, V>) -> Result<(), Diagnostic> {
    let manifest = job.source_dir.join(".inputs");
    let old = fs::read(&manifest).unwrap_or_default();
    for name in old.split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        let path = Path::new(std::ffi::OsStr::from_bytes(name));
        if !copied.contains_key(path) && job.files.iter().all(|it| it.path != path) {
            remove(&job.source_dir.join(path), fs::remove_file)?;
        }
    }
    let names: Vec<_> = copied.keys().map(|path| path.as_os_str().as_bytes()).collect();
    write_if_changed(&manifest, &names.join(&0)).map(drop)
}

/// Waits until no other build holds `directory`, and holds it until the result is dropped.
pub fn lock(directory: &Path) -> Result<File, Diagnostic> {
    create_folder(directory)?;
    let path = directory.join(".lock");
    let file = File::create(&path).map_err(cannot("create", &path))?;
    file.lock().map_err(cannot("lock", &path))?;
    Ok(file)
}

/// A short name for some content, to key a cache by.
pub fn fingerprint(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update(part.as_ref().len().to_le_bytes());
        hash.update(part);
    }
    format!("{:.24x}", hash.finalize())
}
