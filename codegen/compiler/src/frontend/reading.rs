//! From a path to a source's text.

use std::io;
use std::path::{Path, PathBuf};

use lfc_model::{ArchiveFormat, Diagnostic, Files, Source, SourceId, Sources, Span};

use crate::frontend::limits::{FILE_BYTES, READ_LIMIT};
use crate::frontend::report::Report;

#[derive(Clone, Copy)]
pub(crate) struct Wanted<'a> {
    pub path: &'a Path,
    /// The path for messages.
    pub shown: &'a Path,
    /// The import that asks for it.
    pub at: Option<Span>,
}

pub(crate) struct Reader<'a> {
    pub files: &'a dyn Files,
    pub sources: &'a mut Sources,
    pub report: &'a Report,
}

impl Reader<'_> {
    /// The file's canonical path.
    pub(crate) fn locate(&self, wanted: Wanted) -> Option<PathBuf> {
        self.files.canonical(wanted.path).map_or_else(|it| self.fail(wanted, cause(&it)), Some)
    }

    pub(crate) fn read(&mut self, absolute: &Path, wanted: Wanted) -> Option<SourceId> {
        match self.files.read(absolute, READ_LIMIT) {
            Err(error) => self.fail(wanted, cause(&error)),
            Ok(bytes) if bytes.len() > FILE_BYTES => self.fail(wanted, too_large()),
            Ok(bytes) => decode(wanted.shown, absolute, &bytes, self.sources, self.report),
        }
    }

    pub(crate) fn unpack(
        &mut self,
        absolute: &Path,
        wanted: Wanted,
        format: ArchiveFormat,
    ) -> Option<SourceId> {
        let ArchiveFormat { most_bytes, entry, unpack } = format;
        let files = match self.files.read(absolute, most_bytes + 1) {
            Err(error) => Err(cause(&error)),
            Ok(bytes) if bytes.len() as u64 > most_bytes => {
                Err(format!("it is larger than {} MiB", most_bytes >> 20))
            }
            Ok(bytes) => unpack(&bytes),
        };
        let mut files = files.map_or_else(|cause| self.fail(wanted, cause), Some)?;
        let Some(at) = files.iter().position(|file| file.path == Path::new(entry)) else {
            return self.fail(wanted, format!("it has no `{entry}`"));
        };
        let text = files.remove(at).content;
        let mut source = Source::new(
            wanted.shown.join(entry),
            absolute.into(),
            &encoding_rs::UTF_8.decode(&text).0,
        );
        source.archive = files;
        Some(SourceId::push(self.sources, source))
    }

    fn fail<T>(&self, Wanted { shown, at, .. }: Wanted, cause: String) -> Option<T> {
        let error = Diagnostic::error(format!("cannot read `{}`: {cause}", shown.display()));
        self.report.fail(at.into_iter().fold(error, Diagnostic::at))
    }
}

/// Adds a file's text to the sources.
pub(crate) fn decode(
    shown: &Path,
    absolute: &Path,
    bytes: &[u8],
    sources: &mut Sources,
    report: &Report,
) -> Option<SourceId> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let source = SourceId::push(sources, Source::new(shown.into(), absolute.into(), &text));
    let text = &sources[source].text;
    let is_unreadable = |it| it == '\0' || (is_malformed && it == char::REPLACEMENT_CHARACTER);
    if let Some((start, found)) = text.match_indices(is_unreadable).next() {
        return report.fail(
            Diagnostic::error("this file is not UTF-8 text")
                .label(Span { source, start, end: start + found.len() }, "this is no character")
                .help("save the file with the UTF-8 encoding"),
        );
    }
    Some(source)
}

pub(crate) fn too_large() -> String {
    format!("a file can have at most {} MiB", FILE_BYTES >> 20)
}

fn cause(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "there is no such file".into(),
        io::ErrorKind::IsADirectory => "it is a folder".into(),
        kind => kind.to_string(),
    }
}
