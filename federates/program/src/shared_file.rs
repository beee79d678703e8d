//! A trace or a recording, to which all the processes of a run append whole pieces.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub struct SharedFile {
    file: File,
    path: PathBuf,
}

impl SharedFile {
    /// What the file holds stays until [`Self::begin`], so a run that cannot start destroys nothing.
    pub fn open(path: &Path) -> Result<Self, String> {
        let explain = |error| explain(path, error);
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(explain(io::Error::other("it is not a regular file")));
        }
        let file = File::options().read(true).append(true).create(true).open(path);
        // Reactions may change the working directory.
        Ok(Self { file: file.map_err(explain)?, path: std::path::absolute(path).map_err(explain)? })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Every process of a run gives the same `header`, and no other run has it. The first to come
    /// empties the file.
    pub fn begin(&self, header: &[u8]) -> Result<(), String> {
        let replace_other_run = || {
            let mut found = vec![0; header.len()];
            if self.file.read_exact_at(&mut found, 0).is_ok() && found == header {
                return Ok(());
            }
            self.file.set_len(0).and_then(|()| (&self.file).write_all(header))
        };
        let outcome = self.file.lock().and_then(|()| replace_other_run().and(self.file.unlock()));
        outcome.map_err(|error| explain(&self.path, error))
    }

    /// Linux does not let another append come between the bytes of one.
    pub fn append(&self, piece: &[u8]) -> Result<(), String> {
        (&self.file).write_all(piece).map_err(|error| explain(&self.path, error))
    }

    /// Call it when no other process writes any more.
    pub fn append_all(&self, pieces: &mut File) -> Result<(), String> {
        io::copy(pieces, &mut &self.file).map(drop).map_err(|error| explain(&self.path, error))
    }
}

fn explain(path: &Path, error: io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}
