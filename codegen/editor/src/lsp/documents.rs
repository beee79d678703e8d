//! The editor's buffers, which take the place of their files.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use lfc_backend::{Disk, file_url};
use lfc_model::Files;
use lfc_model::Source;
use serde::Deserialize;
use serde_json::Value;

use crate::lsp::uri;

/// By canonical path.
#[derive(Clone, Default)]
pub(crate) struct Documents(BTreeMap<PathBuf, Document>);

#[derive(Clone, Deserialize)]
pub(crate) struct Document {
    /// As the editor spells it.
    pub uri: String,
    pub version: Option<i64>,
    #[serde(default)]
    pub text: String,
}

pub(crate) enum Change {
    Nothing,
    /// Of the buffer with this path.
    Text(PathBuf),
    /// Any file may have come, gone or changed.
    Files,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Notice {
    text_document: Document,
    #[serde(default)]
    content_changes: Vec<NewText>,
}

#[derive(Deserialize)]
struct NewText {
    text: String,
}

impl Document {
    /// A byte-order mark that the editor sends counts as a column, so a space stands for it.
    fn visible_text(&self) -> String {
        self.text
            .strip_prefix('\u{feff}')
            .map_or_else(|| self.text.clone(), |rest| format!(" {rest}"))
    }

    pub(crate) fn source(&self) -> Source {
        Source::new(PathBuf::new(), PathBuf::new(), &self.visible_text())
    }
}

impl Documents {
    pub(crate) fn handle(&mut self, method: &str, params: Value) -> serde_json::Result<Change> {
        match method {
            "textDocument/didOpen" | "textDocument/didChange" | "textDocument/didClose" => {}
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => return Ok(Change::Files),
            _ => return Ok(Change::Nothing),
        }
        let Notice { text_document: document, mut content_changes } =
            serde_json::from_value(params)?;
        let path = path_of(&document.uri);
        let text = match (method, content_changes.pop()) {
            ("textDocument/didChange", None) => return Ok(Change::Nothing),
            (_, newest) => newest.map_or(document.text, |it| it.text),
        };
        // A link may have changed since the buffer was opened.
        let was_open = self.0.contains_key(&path);
        self.0.retain(|_, it| it.uri != document.uri);
        if method == "textDocument/didClose" {
            return Ok(Change::Files);
        }
        self.0.insert(path.clone(), Document { text, ..document });
        Ok(if was_open { Change::Text(path) } else { Change::Files })
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.keys()
    }

    pub(crate) fn get(&self, path: &Path) -> Option<&Document> {
        self.0.get(path)
    }

    pub(crate) fn find(&self, uri: &str) -> Option<(&PathBuf, &Document)> {
        self.0.get_key_value(&path_of(uri))
    }

    /// The editor's own spelling, if it has the file open.
    pub(crate) fn uri_of(&self, path: &Path) -> String {
        self.get(path).map_or_else(|| file_url(path), |it| it.uri.clone())
    }
}

pub(crate) fn path_of(uri: &str) -> PathBuf {
    resolve(&uri::to_path(uri))
}

/// The canonical path, also of a file that has never been saved.
fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => resolve(folder).join(name),
        _ => path.into(),
    })
}

impl Files for Documents {
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let Some(document) = self.get(path) else { return Disk.read(path, limit) };
        let mut bytes = document.visible_text().into_bytes();
        bytes.truncate(limit as usize);
        Ok(bytes)
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        let unsaved = || Some(resolve(path)).filter(|path| self.0.contains_key(path));
        Disk.canonical(path).or_else(|error| unsaved().ok_or(error))
    }

    fn variable(&self, name: &str) -> Option<std::ffi::OsString> {
        Disk.variable(name)
    }
}
