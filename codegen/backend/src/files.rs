//! File operations of a build, with errors that name the file.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use lfc_model::Diagnostic;
use sha2::{Digest, Sha256};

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
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent).map_err(cannot("create", parent))?;
    }
    fs::write(path, content).map_err(cannot("write", path))?;
    Ok(true)
}

/// Waits until no other build holds `directory`, and holds it until the result is dropped.
pub fn lock(directory: &Path) -> Result<File, Diagnostic> {
    fs::create_dir_all(directory).map_err(cannot("create", directory))?;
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
