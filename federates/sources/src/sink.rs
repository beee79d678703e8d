//! Writes a port's values as a CSV file, which a source can play again.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lfc_program::Portable;
use lfc_program::spreadsheet::inert;
use lfc_protocol::Tag;
use lfc_records::value::{Columns, TAG_COLUMNS, Value, column_name, write_cell};

/// Linux stamps a file with the time of its last tick.
const STAMP_GRAIN: Duration = Duration::from_millis(10);

pub(crate) struct Sink {
    path: PathBuf,
    file: File,
    ty: &'static Portable,
    columns: Columns,
    /// Whether what an earlier run or life left beyond this one's rows has been removed.
    is_cut: bool,
}

impl Sink {
    /// The file is not changed yet: a recovery says only after this how much of it stays.
    pub(crate) fn open(path: &Path, ty: &'static Portable) -> Result<Self, String> {
        let opened = File::options().write(true).create(true).truncate(false).open(path);
        let file = opened.map_err(|error| cannot_write(path, error))?;
        Ok(Self { path: path.into(), file, ty, columns: Columns::of(ty), is_cut: false })
    }

    pub(crate) fn length(&self) -> u64 {
        self.file.metadata().map_or(0, |it| it.len())
    }

    pub(crate) fn was_written_within(&self, time: Duration) -> bool {
        let written = self.file.metadata().and_then(|it| it.modified());
        written.is_ok_and(|it| it.elapsed().unwrap_or_default() <= time + STAMP_GRAIN)
    }

    /// Each row goes out at once, so none is lost with the process. `written` is where it goes.
    pub(crate) fn write(
        &mut self,
        event: Option<(Tag, &[u8])>,
        written: &mut u64,
    ) -> Result<(), String> {
        let mut put = || -> io::Result<()> {
            if !std::mem::replace(&mut self.is_cut, true) {
                // A run may be resumed where its file is not.
                *written = if self.length() < *written { 0 } else { *written };
                self.file.set_len(*written)?;
            }
            let text = self.rows(*written == 0, event)?;
            self.file.write_all_at(&text, *written)?;
            *written += text.len() as u64;
            Ok(())
        };
        put().map_err(|error| cannot_write(&self.path, error))
    }

    fn rows(&self, has_header: bool, event: Option<(Tag, &[u8])>) -> io::Result<Vec<u8>> {
        let mut out = ::csv::WriterBuilder::new().buffer_capacity(256).from_writer(vec![]);
        if has_header {
            let names = self
                .columns
                .list
                .iter()
                .map(|it| inert(&column_name(self.ty, &it.path)).into_owned());
            out.write_record(TAG_COLUMNS.map(String::from).into_iter().chain(names))?;
        }
        if let Some((tag, bytes)) = event {
            let mut row = vec![tag.time.to_string().into_bytes(), tag.microstep.to_string().into()];
            let value = Value::new(self.ty, bytes).ok_or(io::ErrorKind::InvalidData)?;
            self.columns.cells(value, &mut |value| {
                let mut cell = vec![];
                write_cell(
                    value,
                    self.columns.list[row.len() - TAG_COLUMNS.len()].is_optional,
                    &mut cell,
                );
                row.push(cell);
            });
            out.write_record(row)?;
        }
        out.into_inner().map_err(|it| it.into_error())
    }
}

fn cannot_write(path: &Path, error: io::Error) -> String {
    format!("cannot write `{}`: {error}", path.display())
}
