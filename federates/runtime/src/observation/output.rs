//! The file of a trace or a recording. A robot must not stop because of what watches it, so a
//! failure ends only the writing, and shows in the exit status.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use lfc_records::recording::{Manifest, Trimmer};
use lfc_records::{FileFormat, SharedFile};

use crate::process::Process;

pub(crate) struct Output {
    process: &'static Process,
    file: SharedFile,
    is_open: AtomicBool,
}

impl Output {
    pub(crate) fn open(
        process: &'static Process,
        path: &Path,
        format: FileFormat,
    ) -> Result<Self, String> {
        Ok(Self { process, file: SharedFile::open(path, format)?, is_open: false.into() })
    }

    pub(crate) fn expect_replacements(&mut self) {
        self.file.expect_replacements();
    }

    /// Returns once the trimmer is stopped.
    pub(crate) fn trim(&self, trimmer: &Trimmer, manifest: &Manifest) {
        trimmer.run(&self.file, manifest, |error| self.process.report(error));
    }

    pub(crate) fn path(&self) -> &Path {
        self.file.path()
    }

    pub(crate) fn begin(&self, header: &[u8]) -> Result<(), String> {
        self.file.begin(header).inspect(|()| self.is_open.store(true, SeqCst))
    }

    pub(crate) fn append(&self, piece: &[u8]) {
        self.write(|file| file.append(piece));
    }

    pub(crate) fn write(&self, write: impl FnOnce(&SharedFile) -> Result<(), String>) {
        if self.is_open.load(SeqCst)
            && let Err(error) = write(&self.file)
            && self.is_open.swap(false, SeqCst)
        {
            self.process.report(format!("{error}; the run goes on, and the file is incomplete"));
        }
    }
}
