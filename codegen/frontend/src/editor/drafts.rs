//! Gives the loader mended files, and leads from their trees back to what the user wrote.

use std::cell::RefCell;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use lfc_model::{Source, SourceId, Span};

use crate::files::Files;
use crate::limits::{FILE_BYTES, READ_LIMIT};
use crate::loader;
use crate::report::Report;
use crate::syntax::{Mended, Node};

pub struct Drafts<'a> {
    files: &'a dyn Files,
    /// A canonical path, and the text to use for it.
    edited: Option<(&'a Path, &'a str)>,
    /// The loader makes one source of each file that it reads, so their ids index this.
    read: RefCell<Vec<(Source, Mended)>>,
}

pub fn read(files: &dyn Files, path: &Path) -> io::Result<Source> {
    let (bytes, mut sources) = (files.read(path, READ_LIMIT)?, vec![]);
    loader::decode(path, path, &bytes, &mut sources, &Report::default())
        .filter(|_| bytes.len() <= FILE_BYTES)
        .ok_or(io::ErrorKind::InvalidData)?;
    Ok(sources.remove(0))
}

impl<'a> Drafts<'a> {
    pub fn new(files: &'a dyn Files, edited: Option<(&'a Path, &'a str)>) -> Self {
        Self { files, edited, read: RefCell::default() }
    }

    /// The smallest node with this byte of the original.
    pub fn node_at<'b>(&self, root: Node<'b>, offset: usize) -> Node<'b> {
        root.at(self.read.borrow()[root.span().source.index()].1.offset(offset))
    }

    /// Where a span of the mended text is in the original.
    pub fn range(&self, Span { source, start, end }: Span) -> Range<usize> {
        let (_, mended) = &self.read.borrow()[source.index()];
        mended.original(start)..mended.original(end)
    }

    pub fn text(&self, span: Span) -> String {
        self.read.borrow()[span.source.index()].0.text[self.range(span)].into()
    }

    pub fn source(&self, id: SourceId) -> Source {
        self.read.borrow()[id.index()].0.clone()
    }
}

impl Files for Drafts<'_> {
    fn read(&self, path: &Path, _: u64) -> io::Result<Vec<u8>> {
        let source = match self.edited {
            Some((edited, text)) if edited == path => Source::new(path.into(), path.into(), text),
            _ => read(self.files, path)?,
        };
        let mended = Mended::new(&source.text);
        if mended.text.len() > FILE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let bytes = mended.text.clone().into();
        self.read.borrow_mut().push((source, mended));
        Ok(bytes)
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        self.files.canonical(path)
    }

    fn shared_packages(&self) -> Option<PathBuf> {
        self.files.shared_packages()
    }
}
