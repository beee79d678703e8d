//! Replaces the file so that it holds a whole checkpoint at every moment, whatever fails.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::format::{Checkpoint, MAGIC};

/// What `--checkpoint` names.
#[derive(Clone)]
pub(super) struct Destination {
    pub path: PathBuf,
    /// Where the next is written. The name is fixed, so that one which a kill has left is used again.
    partial: PathBuf,
}

impl Destination {
    /// Fails now where a write would later. It changes no checkpoint.
    pub(super) fn open(given: &Path) -> Result<Self, String> {
        let open = || {
            // Reactions may change the working directory, and a link must stay one.
            let path = fs::canonicalize(given).or_else(|_| std::path::absolute(given))?;
            check_replaceable(&path)?;
            let destination = Self { partial: path.with_added_extension("partial"), path };
            let _locked = destination.lock_partial()?;
            fs::remove_file(&destination.partial).map(|()| destination)
        };
        open().map_err(|error| explain(given, error))
    }

    pub(super) fn replace(&self, checkpoint: &Checkpoint) -> Result<(), String> {
        let replace = || {
            let file = self.lock_partial()?;
            let written =
                self.fill(&file, checkpoint).and_then(|()| fs::rename(&self.partial, &self.path));
            written.inspect_err(|_| _ = fs::remove_file(&self.partial))?;
            // Only then does the new name outlast a loss of power.
            self.path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
        };
        replace().map_err(|error| explain(&self.path, error))
    }

    fn fill(&self, file: &File, checkpoint: &Checkpoint) -> io::Result<()> {
        file.set_len(0)?;
        // A file that its owner has opened to others stays so.
        if let Ok(old) = self.path.metadata() {
            file.set_permissions(old.permissions())?;
        }
        let mut writer = BufWriter::new(file);
        checkpoint.write(&mut writer)?;
        writer.flush()?;
        file.sync_all()
    }

    /// Two runs that name one file take turns.
    fn lock_partial(&self) -> io::Result<File> {
        loop {
            if self.partial.symlink_metadata().is_ok_and(|it| !it.is_file()) {
                return Err(io::Error::other(format!("{} is in the way", self.partial.display())));
            }
            // It may hold secrets, and whoever has opened it once can go on reading.
            let mut options = File::options();
            let file = options.write(true).create(true).mode(0o600).open(&self.partial)?;
            file.lock()?;
            let own = file.metadata()?.ino();
            // If not, the other run has renamed it meanwhile.
            if self.partial.symlink_metadata().is_ok_and(|it| it.ino() == own) {
                return Ok(file);
            }
        }
    }
}

fn check_replaceable(path: &Path) -> io::Result<()> {
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        Ok(metadata) if !metadata.is_file() => {
            return Err(io::Error::other("it is not a regular file"));
        }
        other => _ = other?,
    }
    let mut start = vec![];
    File::open(path)?.take(MAGIC.len() as u64).read_to_end(&mut start)?;
    match MAGIC.starts_with(&start) {
        true => Ok(()),
        false => Err(io::Error::other(
            "it is in the way, and is not a checkpoint of lfc-multi's; move it, or name another file",
        )),
    }
}

fn explain(path: &Path, error: io::Error) -> String {
    format!("cannot write the checkpoint {}: {error}", path.display())
}
