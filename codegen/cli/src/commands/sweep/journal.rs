//! The runs that are done, in a file from which an interrupted sweep goes on.
//!
//! Its first line names the sweep, and each other is a run's number and outcome, in JSON.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use lfc_backend::{cannot, fingerprint, ownership};
use lfc_model::Diagnostic;
use walkdir::{DirEntry, WalkDir};

use super::running::Outcome;

const MARK: &str = "lfc-multi sweep ";

pub(super) struct Journal {
    file: File,
    path: PathBuf,
}

impl Journal {
    /// That of this table, with what it has. `identity` stands for all that decides the results.
    pub(super) fn open(
        table: &Path,
        identity: &str,
    ) -> Result<(Self, BTreeMap<usize, Outcome>), Diagnostic> {
        let path = table.with_added_extension("partial");
        let file = File::options().read(true).append(true).create(true).open(&path);
        let mut file = file.map_err(cannot("write", table))?;
        // A cluster's file system may have no locks.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            let message = format!("another sweep is writing {}", table.display());
            return Err(Diagnostic::error(message).help("give each shard a table of its own"));
        }
        let mut bytes = vec![];
        file.read_to_end(&mut bytes).map_err(cannot("read", &path))?;
        if !bytes.is_empty() && !bytes.starts_with(MARK.as_bytes()) {
            return Err(ownership::in_the_way(&path));
        }
        let (head, mut done) = (format!("{MARK}{identity}\n"), BTreeMap::new());
        let mut lines = bytes.split_inclusive(|&it| it == b'\n');
        let mut sound = lines.next().map_or(0, <[u8]>::len);
        // A crash may have cut the last line short.
        for line in lines.take_while(|line| line.ends_with(b"\n")) {
            let Ok((run, outcome)) = serde_json::from_slice(line) else { break };
            done.insert(run, outcome);
            sound += line.len();
        }
        if !done.is_empty() && !bytes.starts_with(head.as_bytes()) {
            let message = format!(
                "{} has the runs of an unfinished sweep with another program, values or flags",
                path.display()
            );
            return Err(Diagnostic::error(message).help("delete it to start afresh"));
        }
        let (kept, added) = if done.is_empty() { (0, &*head) } else { (sound, "") };
        let started = file.set_len(kept as u64).and_then(|()| file.write_all(added.as_bytes()));
        started.map_err(cannot("write", &path))?;
        Ok((Self { file, path }, done))
    }

    pub(super) fn add(&mut self, run: usize, outcome: &Outcome) -> Result<(), Diagnostic> {
        let line = serde_json::to_string(&(run, outcome)).expect("it is plain data") + "\n";
        self.file.write_all(line.as_bytes()).map_err(cannot("write", &self.path))
    }

    pub(super) fn remove(self) -> Result<(), Diagnostic> {
        fs::remove_file(&self.path).map_err(cannot("remove", &self.path))
    }
}

/// Changes when a build changes the program, which a build with nothing to do does not.
pub(super) fn identify_build(root: &Path) -> String {
    // Python writes these as it runs.
    let counts = |it: &DirEntry| {
        it.file_name() != "__pycache__" && !it.file_name().as_bytes().starts_with(b".")
    };
    let walk = |folder| {
        WalkDir::new(root.join(folder)).sort_by_file_name().into_iter().filter_entry(counts)
    };
    let describe = |entry: DirEntry| {
        let file = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        let name = entry.path().strip_prefix(root).ok()?;
        Some(format!("{name:?} {} {} {}", file.len(), file.mtime(), file.mtime_nsec()))
    };
    fingerprint(["bin", "lib"].into_iter().flat_map(walk).flatten().filter_map(describe))
}
