//! Gives the loader mended files, and leads from their trees back to what the user wrote.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use lfc_model::{Files, Source, SourceId, Sources, Span};

use crate::frontend::limits::{FILE_BYTES, READ_LIMIT};
use crate::frontend::reading;
use crate::frontend::report::Report;
use crate::frontend::syntax::{Mended, Node};

pub(crate) struct Drafts<'a> {
    files: &'a dyn Files,
    /// A canonical path, and the text to use for it.
    edited: Option<(&'a Path, &'a str)>,
    /// By canonical path.
    read: RefCell<HashMap<PathBuf, (Source, Mended)>>,
    /// Those of the loader.
    sources: OnceCell<Sources>,
}

pub(crate) fn read(files: &dyn Files, path: &Path) -> io::Result<Source> {
    let (bytes, mut sources) = (files.read(path, READ_LIMIT)?, vec![]);
    reading::decode(path, path, &bytes, &mut sources, &Report::default())
        .filter(|_| bytes.len() <= FILE_BYTES)
        .ok_or(io::ErrorKind::InvalidData)?;
    Ok(sources.remove(0))
}

impl<'a> Drafts<'a> {
    pub(crate) fn new(files: &'a dyn Files, edited: Option<(&'a Path, &'a str)>) -> Self {
        Self { files, edited, read: RefCell::default(), sources: OnceCell::new() }
    }

    /// Keeps what the loader made of these files.
    pub(crate) fn keep(&self, sources: Sources) -> &Sources {
        self.sources.get_or_init(|| sources)
    }

    /// The smallest node with this byte of the original.
    pub(crate) fn node_at<'b>(&self, root: Node<'b>, offset: usize) -> Node<'b> {
        root.at(self.with(root.span().source, |_, it| it.map_or(offset, |it| it.offset(offset))))
    }

    /// Where a span of the mended text is in the original.
    pub(crate) fn range(&self, Span { source, start, end }: Span) -> Range<usize> {
        self.with(source, |_, it| it.map_or(start..end, |it| it.original(start)..it.original(end)))
    }

    pub(crate) fn text(&self, span: Span) -> String {
        self.with(span.source, |source, _| source.text[self.range(span)].into())
    }

    pub(crate) fn source(&self, id: SourceId) -> Source {
        self.with(id, |source, _| source.clone())
    }

    /// See [`Span::original`].
    pub(crate) fn original(&self, span: Span) -> Span {
        span.original(self.loaded())
    }

    fn loaded(&self) -> &Sources {
        self.sources.get().expect("spans come from the loader")
    }

    /// A guest's file, and what was written for it, is not mended.
    fn with<T>(&self, id: SourceId, ask: impl FnOnce(&Source, Option<&Mended>) -> T) -> T {
        let loaded = &self.loaded()[id];
        match self.read.borrow().get(&loaded.absolute_path) {
            Some((source, mended)) => ask(source, Some(mended)),
            None => ask(loaded, None),
        }
    }
}

impl Files for Drafts<'_> {
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let is_imported = !self.read.borrow().is_empty();
        if is_imported && path.extension().is_some_and(|extension| extension != "lf") {
            return self.files.read(path, limit);
        }
        let source = match self.edited {
            Some((edited, text)) if edited == path => Source::new(path.into(), path.into(), text),
            _ => read(self.files, path)?,
        };
        let mended = Mended::new(&source.text);
        if mended.text.len() > FILE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let bytes = mended.text.clone().into();
        self.read.borrow_mut().insert(path.into(), (source, mended));
        Ok(bytes)
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        self.files.canonical(path)
    }

    fn variable(&self, name: &str) -> Option<std::ffi::OsString> {
        self.files.variable(name)
    }
}
