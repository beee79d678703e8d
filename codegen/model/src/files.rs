//! All that the compiler asks of the outside world.

use std::io;
use std::path::{Component, Path, PathBuf};

/// A way to read source files: the disk, an editor's buffers, or a test's texts.
pub trait Files {
    /// The start of a file, up to `limit` bytes.
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>>;

    /// The absolute path that every path to this file or folder shares. It fails if there is none.
    fn canonical(&self, path: &Path) -> io::Result<PathBuf>;

    /// One of the environment, that says where packages are.
    fn variable(&self, name: &str) -> Option<std::ffi::OsString>;
}

/// The path without `.`, and without `..` after a folder's name or the root. It follows no link.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.has_root() || normal.file_name().is_some() => {
                normal.pop();
            }
            _ => normal.push(component),
        }
    }
    normal
}
