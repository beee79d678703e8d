//! Parses and checks Lingua Franca files into a model. Each step has a module, and [`load`] shows
//! their order. A step that reports an error leaves the faulty item out and marks its name, so that
//! later steps find other errors without repeating that one.

mod attributes;
mod classes;
pub mod editor;
mod files;
mod globals;
mod interfaces;
mod limits;
mod literals;
mod loader;
pub mod manifest;
mod properties;
mod reactor;
mod reading;
mod report;
mod scopes;
mod syntax;
mod values;

use std::path::Path;

use lfc_model::{
    DefinitionId, Diagnostic, File, Files, GuestRef, LanguageRef, Model, SourceId, Sources,
};
use tree_sitter::Tree;

pub use files::Memory;
pub(crate) use globals::with_suffixes;
pub use limits::READ_LIMIT;
pub use loader::{INTERFACES, package_root};
pub(crate) use values::check_generic;

use crate::frontend::globals::Globals;
use crate::frontend::reading::{Reader, Wanted};
use crate::frontend::report::Report;
use crate::frontend::scopes::Scopes;

/// Reads a file and all that it imports. Gives `None` if it adds an error to `report`.
pub fn load(
    path: &Path,
    languages: &[LanguageRef],
    guests: &[GuestRef],
    files: &dyn Files,
    sources: &mut Sources,
    report: &mut Vec<Diagnostic>,
) -> Option<Model> {
    let found = Report::default();
    let parsed = loader::load(path, languages, guests, files, sources, &found);
    let model = parsed.map(|parsed| check(&parsed, languages, sources, &found));
    let succeeded = !found.has_errors();
    report.extend(found.finish());
    report.iter_mut().for_each(|diagnostic| diagnostic.lead_to_originals(sources));
    model.filter(|_| succeeded)
}

/// Adds the text of a file in any language to the sources.
pub fn read(path: &Path, files: &dyn Files, sources: &mut Sources) -> Result<SourceId, Diagnostic> {
    let found = Report::default();
    let mut reader = Reader { files, sources, report: &found };
    let wanted = Wanted { path, shown: path, at: None };
    let source = reader.locate(wanted).and_then(|absolute| reader.read(&absolute, wanted));
    source.ok_or_else(|| found.finish().remove(0))
}

/// Reads the syntax of one file, and nothing of its meaning. Gives `None` if it adds an error to
/// `report`.
pub fn parse(
    path: &Path,
    bytes: &[u8],
    sources: &mut Sources,
    report: &mut Vec<Diagnostic>,
) -> Option<(SourceId, Tree)> {
    if bytes.len() > limits::FILE_BYTES {
        let message = format!("cannot read `{}`: {}", path.display(), reading::too_large());
        report.push(Diagnostic::error(message));
        return None;
    }
    let found = Report::default();
    let parsed = reading::decode(path, path, bytes, sources, &found)
        .and_then(|source| Some((source, syntax::parse(&sources[source].text, source, &found)?)));
    report.extend(found.finish().into_iter().filter(Diagnostic::is_error));
    parsed
}

fn check(
    parsed: &[loader::Parsed],
    languages: &[LanguageRef],
    sources: &Sources,
    report: &Report,
) -> Model {
    let scopes = Scopes::new(parsed, languages, sources, report);
    let globals = Globals::new(&scopes, report);
    let properties = properties::read(&scopes, parsed, &globals, languages, report);
    let classes = classes::flatten(&scopes, report);
    let reactors = reactor::check_all(&scopes, &globals, &classes, report);
    scopes.warn_of_unused_imports(report);

    let files = scopes.files.iter().zip(properties.of_files).zip(parsed);
    let files = files.map(|((file, properties), parsed)| {
        let seen = globals.seen_by(file);
        File {
            attachments: parsed.attachments.clone(),
            source: file.root.span().source,
            language: file.language,
            imports: file.imports.clone(),
            preambles: file.preambles.clone(),
            private_preambles: scopes::private_preambles(file.root),
            structs: seen.structs,
            enums: seen.enums,
            constants: seen.constants,
            properties,
        }
    });
    let main = scopes.definitions.iter().position(|definition| definition.is_main());
    Model {
        files: files.collect(),
        reactors,
        main: main.map(DefinitionId::new),
        federated: scopes.definitions.iter().any(|definition| definition.is_federated()),
        settings: properties.settings,
        keepalive_is_explicit: properties.keepalive_is_explicit,
        package_root: loader::package_root(&sources[parsed[0].source].absolute_path).into(),
        container: properties.container,
    }
}
