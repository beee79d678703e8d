//! A checked program: the main file and all that it imports.

use std::path::PathBuf;
use std::sync::Arc;

use lfc_program::{Settings, Struct};

use crate::{Attachment, LanguageRef, Reactor, SourceId, Span, Text};

lfc_program::index_types! {
    FileId => File;
    DefinitionId => Reactor;
}

#[derive(Debug)]
pub struct Model {
    /// The main file first.
    pub files: Vec<File>,
    /// No reactor contains itself.
    pub reactors: Vec<Reactor>,
    /// `None` for a library.
    pub main: Option<DefinitionId>,
    pub federated: bool,
    pub settings: Settings,
    /// Whether the main file sets `keepalive`, which physical actions otherwise may imply.
    pub keepalive_is_explicit: bool,
    /// The parent of the nearest `src` folder above the main file, or else that file's folder.
    pub package_root: PathBuf,
    /// `Some` if the main file's `docker` property asks for a package.
    pub container: Option<Container>,
}

/// The options of the `docker` property. Paths are relative to the main file.
#[derive(Clone, Debug, Default)]
pub struct Container {
    pub base_image: Option<Text>,
    pub pre_run_script: Option<Text>,
    pub env_file: Option<Text>,
}

#[derive(Clone, Debug)]
pub struct File {
    pub source: SourceId,
    /// `None` for `target Polyglot`.
    pub language: Option<LanguageRef>,
    pub imports: Vec<FileId>,
    pub preambles: Vec<(LanguageRef, Text)>,
    /// Those that it defines or imports, and those that their fields use, each after the ones that
    /// it uses. In one program, structs of one name are equal.
    pub structs: Vec<Arc<Struct>>,
    /// Those that some language declares in [`Language::properties`](crate::Language::properties),
    /// in the declared shape. Paths in them are relative to this file.
    pub properties: Vec<Property>,
    /// What the reactors of a [`Guest`](crate::Guest) are built with.
    pub attachments: Vec<Attachment>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Property {
    pub name: Text,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub kind: ValueKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ValueKind {
    /// A string without its quotes, or a word, path or number as written.
    Text(String),
    Bool(bool),
    Time(i64),
    List(Vec<Value>),
    Table(Vec<Property>),
}

impl Value {
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            ValueKind::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The items of a list, or else the value itself.
    pub fn items(&self) -> &[Value] {
        match &self.kind {
            ValueKind::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }
}
