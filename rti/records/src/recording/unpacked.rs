//! Entries borrow their bytes from the recording, so compressed ones need a place for as long as it is
//! open. That is a temporary file, since they may be more than the memory holds.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use memmap2::Mmap;

/// The plain bodies of a recording's compressed chunks, placed as if they followed its own bytes.
pub(crate) struct Unpacked<'a> {
    /// The recording's own, whose disk is likelier to have room than that of `/tmp`.
    folder: Option<&'a Path>,
    file: Option<File>,
    end: usize,
}

impl<'a> Unpacked<'a> {
    /// `start` is the recording's size.
    pub(crate) fn new(folder: Option<&'a Path>, start: usize) -> Self {
        Self { folder, file: None, end: start }
    }

    pub(crate) fn add(&mut self, body: &[u8]) -> Result<Range<usize>, String> {
        let file = match &mut self.file {
            Some(file) => file,
            none => {
                let beside = self.folder.and_then(|folder| tempfile::tempfile_in(folder).ok());
                none.insert(beside.map_or_else(tempfile::tempfile, Ok).map_err(explain)?)
            }
        };
        file.write_all(body).map_err(explain)?;
        self.end += body.len();
        Ok(self.end - body.len()..self.end)
    }

    /// `None` if nothing was compressed.
    pub(crate) fn map(self) -> Result<Option<Mmap>, String> {
        #[allow(unsafe_code)]
        // SAFETY: the file has no name, and this is the last use of its one descriptor.
        self.file.map(|file| unsafe { Mmap::map(&file) }).transpose().map_err(explain)
    }
}

fn explain(error: io::Error) -> String {
    format!("cannot unpack it into a temporary file: {error}")
}
