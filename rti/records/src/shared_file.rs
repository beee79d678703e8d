//! A trace or a recording, to which all the processes of a run append whole pieces.
//!
//! Whoever reads or writes one holds a shared lock on it, and only the holder of the exclusive lock
//! empties it. So no run destroys the file of another that is still going.
//!
//! With `--record-last`, one of them now and then puts a shorter copy in the file's place. No writer
//! takes a lock for that. After each append it looks whether the copy may have missed it, and then
//! appends it to the new file too.

use std::fs::{File, Metadata, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use crate::roles::Role;

/// How often a writer looks whether the file's replacement is over.
const LOOK_EVERY: Duration = Duration::from_micros(100);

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
    may_be_replaced: bool,
    begun: OnceLock<Begun>,
}

struct Begun {
    header: Vec<u8>,
    /// The last is the one to append to. To close an earlier one frees its space, which takes long,
    /// so a writer leaves that to [`SharedFile::follow`].
    generations: Mutex<Vec<Arc<Generation>>>,
}

/// One of the files that the path has had. It is locked.
pub(crate) struct Generation {
    pub file: File,
    /// How many this writer has had before it.
    pub number: u64,
    identity: (u64, u64),
}

impl Generation {
    fn new(file: File, number: u64) -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self { identity: identity(&file.metadata()?), file, number }))
    }
}

const IN_USE: &str = "another run is using it";

impl SharedFile {
    /// What the file holds stays until [`Self::begin`], so a run that cannot start destroys nothing.
    pub fn open(path: &Path, format: FileFormat) -> Result<Self, String> {
        let explain = |error| explain(path, error);
        check_format(&open(path).map_err(explain)?, format).map_err(explain)?;
        // Reactions may change the working directory.
        let path = std::path::absolute(path).map_err(explain)?;
        Ok(Self { path, format, may_be_replaced: false, begun: OnceLock::new() })
    }

    /// For a recording on which a [`Trimmer`](crate::recording::Trimmer) may work.
    pub fn expect_replacements(&mut self) {
        self.may_be_replaced = true;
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
        let first = self.claim(header).and_then(|file| Generation::new(file, 0));
        let generations = Mutex::new(vec![first.map_err(|error| self.explain(error))?]);
        let begun = Begun { header: header.into(), generations };
        self.begun.set(begun).map_err(|_| format!("{} was begun twice", self.path.display()))
    }

    fn claim(&self, header: &[u8]) -> io::Result<File> {
        let has_header = |file: &File| starts_with(file, header);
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
        let append = || loop {
            let current = self.current();
            (&current.file).write_all(piece)?;
            if !self.may_be_replaced {
                return Ok(());
            }
            while Role::Finisher.is_taken(&current.file)? {
                std::thread::sleep(LOOK_EVERY);
            }
            if !self.move_on_from(&current)? {
                return Ok(());
            }
        };
        append().map_err(|error| self.explain(error))
    }

    /// Call it when no other process writes any more.
    pub fn append_all(&self, pieces: &mut File) -> Result<(), String> {
        let copied = self.follow().and_then(|_| io::copy(pieces, &mut &self.current().file));
        copied.map(drop).map_err(|error| self.explain(error))
    }

    /// Lets go of files that have been replaced, and returns the identity of the current one.
    pub(crate) fn follow(&self) -> io::Result<(u64, u64)> {
        self.move_on_from(&self.current())?;
        let mut generations = self.generations();
        let earlier = generations.len() - 1;
        let closed: Vec<_> =
            generations.extract_if(..earlier, |it| Arc::strong_count(it) == 1).collect();
        drop(generations);
        drop(closed);
        Ok(self.current().identity)
    }

    /// Returns whether another file of this run has taken its place.
    fn move_on_from(&self, old: &Generation) -> io::Result<bool> {
        if self.path.metadata().is_ok_and(|it| it.is_file() && identity(&it) != old.identity) {
            let file = File::options().read(true).append(true).open(&self.path)?;
            if starts_with(&file, &self.begun().header) {
                file.lock_shared()?;
                let new = Generation::new(file, old.number + 1)?;
                let mut generations = self.generations();
                if generations.last().is_some_and(|last| last.number == old.number) {
                    generations.push(new);
                }
            }
        }
        Ok(self.current().number != old.number)
    }

    pub(crate) fn current(&self) -> Arc<Generation> {
        self.generations().last().expect("the last is never closed").clone()
    }

    fn generations(&self) -> MutexGuard<'_, Vec<Arc<Generation>>> {
        self.begun().generations.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn begun(&self) -> &Begun {
        self.begun.get().expect("nothing is appended before the header")
    }

    pub(crate) fn explain(&self, error: io::Error) -> String {
        explain(&self.path, error)
    }
}

/// A file's device and inode.
pub(crate) fn identity(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

fn starts_with(file: &File, header: &[u8]) -> bool {
    let mut found = vec![0; header.len()];
    file.read_exact_at(&mut found, 0).is_ok() && found == header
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
