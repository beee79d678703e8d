//! Files in memory, and paths that need no file system.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use lfc_model::{Files, normalize};

/// Files in memory. Relative paths start at `/`, and shared packages are in `/packages`.
#[derive(Default)]
pub struct Memory(BTreeMap<PathBuf, Vec<u8>>);

impl Memory {
    /// Adds a file.
    pub fn with(mut self, path: impl AsRef<Path>, content: impl Into<Vec<u8>>) -> Self {
        self.0.insert(normalize(&Path::new("/").join(path)), content.into());
        self
    }
}

impl Files for Memory {
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![];
        let content = self.0.get(&self.canonical(path)?).ok_or(io::ErrorKind::IsADirectory)?;
        content.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        let path = normalize(&Path::new("/").join(path));
        let exists = self.0.keys().any(|file| file.starts_with(&path));
        if exists { Ok(path) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    fn variable(&self, name: &str) -> Option<std::ffi::OsString> {
        (name == "LF_PACKAGES").then(|| "/packages".into())
    }
}
