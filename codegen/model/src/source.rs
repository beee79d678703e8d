//! The text of the files being compiled, and places in it.

use std::path::{Path, PathBuf};

lfc_program::index_types! {
    /// A position in [`Sources`].
    SourceId => Source;
}

/// Every file that was read, whether or not it compiled.
pub type Sources = Vec<Source>;

/// The text of one file.
#[derive(Clone, Debug)]
pub struct Source {
    /// As it is shown to the user.
    pub path: PathBuf,
    /// Absolute, for generated code and for the tools that compile it.
    pub absolute_path: PathBuf,
    /// Without a byte-order mark, and with `\n` for line ends.
    pub text: String,
    /// If the compiler wrote this text for a [`Guest`](crate::Guest), what each line stands for.
    pub made_from: Vec<Span>,
    /// If it is from an archive, the other files of that.
    pub archive: Vec<crate::Attachment>,
    line_starts: Vec<usize>,
}

/// A range of bytes in a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The file.
    pub source: SourceId,
    /// The offset of its first byte.
    pub start: usize,
    /// The offset after its last byte.
    pub end: usize,
}

/// Both count from 1; the column counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The first line is 1.
    pub line: usize,
    /// A tab is one character.
    pub column: usize,
}

/// Text with the place where it is written: a name, or target code without its `{=` and `=}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text {
    /// The characters themselves.
    pub text: String,
    /// Where they are.
    pub span: Span,
}

impl Source {
    /// The folder that the files which are part of the command seem to be in.
    pub const BUILT_IN: &str = "/lfc-multi";

    /// Drops a byte-order mark, and makes every line end a `\n`.
    pub fn new(path: PathBuf, absolute_path: PathBuf, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let breaks = text.match_indices('\n').map(|(offset, _)| offset + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        Self { path, absolute_path, text, made_from: vec![], archive: vec![], line_starts }
    }

    /// Absolute. The paths that the file names start from here.
    pub fn folder(&self) -> &Path {
        self.absolute_path.parent().expect("a file is in a folder")
    }

    /// The line and column of an offset in the text.
    pub fn position(&self, offset: usize) -> Position {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        Position { line, column: self.text[self.line_starts[line - 1]..offset].chars().count() + 1 }
    }

    /// The offset at which a line starts, and its text without the line end.
    pub fn line(&self, line: usize) -> Option<(usize, &str)> {
        let start = *self.line_starts.get(line.checked_sub(1)?)?;
        Some((start, self.text[start..].split('\n').next()?))
    }
}

impl Span {
    /// The place in a file that the user wrote.
    pub fn original(self, sources: &Sources) -> Self {
        let source = &sources[self.source];
        source.made_from.get(source.position(self.start).line - 1).copied().unwrap_or(self)
    }
}

impl std::fmt::Display for Text {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}
