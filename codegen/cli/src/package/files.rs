//! Puts a package's files in the output folder. That may hold the user's files too, so it keeps a
//! list of its own, and only those are ever replaced or removed.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};

use lfc_backend::{cannot, write_if_changed};
use lfc_model::Diagnostic;

const LIST: &str = "lib/packaged.json";

pub struct File {
    /// Below the output folder.
    pub path: PathBuf,
    content: Content,
}

enum Content {
    Bytes { bytes: Vec<u8>, mode: u32 },
    CopyOf(PathBuf),
}

impl File {
    pub fn public(path: &str, text: String) -> Self {
        Self { path: path.into(), content: Content::Bytes { bytes: text.into(), mode: 0o666 } }
    }

    pub fn secret(path: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), content: Content::Bytes { bytes: bytes.into(), mode: 0o600 } }
    }

    pub fn copy(path: PathBuf, from: PathBuf) -> Self {
        Self { path, content: Content::CopyOf(from) }
    }

    fn create(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path.parent().expect("it is in the output folder"))?;
        match &self.content {
            Content::Bytes { bytes, mode } => OpenOptions::new()
                .write(true)
                .create_new(true)
                .mode(*mode)
                .open(path)?
                .write_all(bytes),
            Content::CopyOf(from) => fs::copy(from, path).map(drop),
        }
    }
}

/// Replaces the previous package, if there is one.
pub fn replace(root: &Path, files: &[File]) -> Result<(), Diagnostic> {
    let list = fs::read(root.join(LIST)).unwrap_or_default();
    let mut previous: Vec<PathBuf> = serde_json::from_slice(&list).unwrap_or_default();
    previous.retain(|path| path.components().all(|it| matches!(it, Component::Normal(_))));
    previous.sort();

    let new = files.iter().filter(|file| previous.binary_search(&file.path).is_err());
    if let Some(path) = new.map(|it| root.join(&it.path)).find(|it| it.symlink_metadata().is_ok()) {
        let message = format!("{} is in the way, and lfc-multi did not write it", path.display());
        return Err(Diagnostic::error(message).help("move it, or choose another folder with `-o`"));
    }
    let list = serde_json::to_vec(&files.iter().map(|file| &file.path).collect::<Vec<_>>());
    let list = list.map_err(|it| Diagnostic::error(format!("cannot package a file: {it}")))?;

    for path in &previous {
        lfc_backend::remove(&root.join(path), fs::remove_file)?;
        // Only empty folders go.
        let folders = path.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
        folders.for_each(|folder| drop(fs::remove_dir(root.join(folder))));
    }
    write_if_changed(&root.join(LIST), &list)?;
    files.iter().try_for_each(|file| {
        let path = root.join(&file.path);
        file.create(&path).map_err(cannot("write", &path))
    })
}
