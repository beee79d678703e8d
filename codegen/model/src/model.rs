//! A checked program: the main file and all that it imports.

use std::path::PathBuf;
use std::sync::Arc;

use lfc_program::{Enum, Settings, Struct};

use crate::{Attachment, Constant, LanguageRef, Reactor, SourceId, Span, Text};

lfc_program::index_types! {
    /// A position in [`Model::files`].
    FileId => File;
    /// A position in [`Model::reactors`].
    DefinitionId => Reactor;
}

/// A program or a library that the front end has found no error in.
#[derive(Debug)]
pub struct Model {
    /// The main file first.
    pub files: Vec<File>,
    /// No reactor contains itself.
    pub reactors: Vec<Reactor>,
    /// `None` for a library.
    pub main: Option<DefinitionId>,
    /// Whether the main reactor is a `federated reactor`.
    pub federated: bool,
    /// The main file's properties that concern running.
    pub settings: Settings,
    /// Whether the main file sets `keepalive`, which physical actions otherwise may imply.
    pub keepalive_is_explicit: bool,
    /// The parent of the nearest `src` folder above the main file, or else that file's folder.
    pub package_root: PathBuf,
    /// `Some` if the main file's `docker` property asks for a package.
    pub container: Option<Container>,
}

impl Model {
    /// Gives a property that concerns building this value in every file.
    pub fn override_property(&mut self, name: &str, value: &str) {
        for file in &mut self.files {
            let span = Span { source: file.source, start: 0, end: 0 };
            let value = Value { kind: ValueKind::Text(value.into()), span };
            file.properties.retain(|it| it.name.text != name);
            file.properties.push(Property { name: Text { text: name.into(), span }, value });
        }
    }
}

/// The options of the `docker` property. Paths are relative to the main file.
#[derive(Clone, Debug, Default)]
pub struct Container {
    /// The image to build on, in place of the default.
    pub base_image: Option<Text>,
    /// A shell script that is sourced before the program starts.
    pub pre_run_script: Option<Text>,
    /// A file of environment variables. It is a secret, and never enters the image.
    pub env_file: Option<Text>,
}

/// What a file has outside its reactors.
#[derive(Clone, Debug)]
pub struct File {
    /// Its text.
    pub source: SourceId,
    /// `None` for `target Polyglot`.
    pub language: Option<LanguageRef>,
    /// The files that it imports directly.
    pub imports: Vec<FileId>,
    /// Those outside any reactor, each with its language.
    pub preambles: Vec<(LanguageRef, Text)>,
    /// Where the code of each `private preamble` is, those in its reactors too.
    pub private_preambles: Vec<Span>,
    /// Those that it defines or imports, and those that their fields use, each after the ones that
    /// it uses. In one program, structs of one name are equal.
    pub structs: Vec<Arc<Struct>>,
    /// Likewise, with those that its structs and constants use.
    pub enums: Vec<Arc<Enum>>,
    /// Those that it defines or imports. In one program, constants of one name are equal.
    pub constants: Vec<Constant>,
    /// Those that some language declares in [`Language::properties`](crate::Language::properties),
    /// in the declared shape. Paths in them are relative to this file.
    pub properties: Vec<Property>,
    /// What the reactors of a [`Guest`](crate::Guest) are built with.
    pub attachments: Vec<Attachment>,
}

/// An entry of the table after `target`, or of a table within that.
#[derive(Clone, Debug, PartialEq)]
pub struct Property {
    /// Before the colon.
    pub name: Text,
    /// After the colon.
    pub value: Value,
}

/// The value of a property.
#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    /// What was written.
    pub kind: ValueKind,
    /// Where it was written.
    pub span: Span,
}

/// The forms of a property's value.
#[derive(Clone, Debug, PartialEq)]
pub enum ValueKind {
    /// A string without its quotes, or a word, path or number as written.
    Text(String),
    /// `true` or `false`.
    Bool(bool),
    /// In nanoseconds.
    Time(i64),
    /// `[a, b]`
    List(Vec<Value>),
    /// `{ name: value }`
    Table(Vec<Property>),
}

impl Value {
    /// `None` if it is not a [`ValueKind::Text`].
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
