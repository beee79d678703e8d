//! A trace or a recording, to which all the processes of a run append whole pieces.
//!
//! Whoever reads or writes one holds a shared lock on it, and only the holder of the exclusive lock
//! empties it. So no run destroys the file of another that is still going.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// What may be overwritten.
#[derive(Clone, Copy)]
pub struct FileFormat {
    /// Such as "a recording".
    pub name: &'static str,
    /// Whether a file that is not empty has this format.
    pub recognizes: fn(&File) -> bool,
}

/// A file to which all the processes of one run append, and no other run.
pub struct SharedFile {
    path: PathBuf,
    format: FileFormat,
    /// Set, and locked, once the run has begun.
    file: OnceLock<File>,
}

const IN_USE: &str = "another run is using it";

impl SharedFile {
    /// What the file holds stays until [`Self::begin`], so a run that cannot start destroys nothing.
    pub fn open(path: &Path, format: FileFormat) -> Result<Self, String> {
        let explain = |error| explain(path, error);
        check_format(&open(path).map_err(explain)?, format).map_err(explain)?;
        // Reactions may change the working directory.
        Ok(Self {
            path: std::path::absolute(path).map_err(explain)?,
            format,
            file: OnceLock::new(),
        })
    }

    /// As it was given, for messages.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// For a launcher, so that it starts no federate in vain.
    pub fn check_unused(&self) -> Result<(), String> {
        let outcome = open(&self.path).and_then(|file| match lock_alone(&file)? {
            true => Ok(()),
            false => Err(io::Error::other(IN_USE)),
        });
        outcome.map_err(|error| explain(&self.path, error))
    }

    /// Every process of a run gives the same `header`, and no other run has it. The first to come
    /// empties the file.
    pub fn begin(&self, header: &[u8]) -> Result<(), String> {
        let file = self.claim(header).map_err(|error| explain(&self.path, error))?;
        self.file.set(file).map_err(|_| format!("{} was begun twice", self.path.display()))
    }

    fn claim(&self, header: &[u8]) -> io::Result<File> {
        let has_header = |file: &File| {
            let mut found = vec![0; header.len()];
            file.read_exact_at(&mut found, 0).is_ok() && found == header
        };
        loop {
            let file = open(&self.path)?;
            let is_alone = lock_alone(&file)?;
            // A run that ends puts a new file in the place of its recording.
            if !self
                .path
                .metadata()
                .is_ok_and(|it| file.metadata().is_ok_and(|own| own.ino() == it.ino()))
            {
                continue;
            }
            if is_alone && !has_header(&file) {
                check_format(&file, self.format)?;
                file.set_len(0)?;
                // Half a header would be nobody's file.
                (&file).write_all(header).inspect_err(|_| _ = file.set_len(0))?;
            }
            file.lock_shared()?;
            return if has_header(&file) { Ok(file) } else { Err(io::Error::other(IN_USE)) };
        }
    }

    /// Linux does not let another append come between the bytes of one.
    pub fn append(&self, piece: &[u8]) -> Result<(), String> {
        self.begun().write_all(piece).map_err(|error| explain(&self.path, error))
    }

    /// How many bytes it has by now.
    pub(crate) fn size(&self) -> Result<u64, String> {
        self.begun().metadata().map(|it| it.len()).map_err(|error| explain(&self.path, error))
    }

    /// Returns how many bytes it has read.
    pub(crate) fn read_at(&self, bytes: &mut [u8], offset: u64) -> Result<usize, String> {
        self.begun().read_at(bytes, offset).map_err(|error| explain(&self.path, error))
    }

    /// Call it when no other process writes any more.
    pub fn append_all(&self, pieces: &mut File) -> Result<(), String> {
        io::copy(pieces, &mut self.begun()).map(drop).map_err(|error| explain(&self.path, error))
    }

    fn begun(&self) -> &File {
        self.file.get().expect("nothing is appended before the header")
    }
}

fn open(path: &Path) -> io::Result<File> {
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    File::options().read(true).append(true).create(true).open(path)
}

/// Returns whether it got the exclusive lock.
fn lock_alone(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn check_format(file: &File, FileFormat { name, recognizes }: FileFormat) -> io::Result<()> {
    match file.metadata()?.len() == 0 || recognizes(file) {
        true => Ok(()),
        false => Err(io::Error::other(format!(
            "it is in the way, and is not {name} of lfc-multi's; move it, or name another file"
        ))),
    }
}

fn explain(path: &Path, error: io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}
