//! Sorts target properties into those of the run, those of a language's build, and the rest.

mod docker;
mod settings;
mod unsupported;
mod values;

use std::collections::BTreeSet;

use lfc_model::{Container, Diagnostic, FileId, LanguageRef, Property, Shape};
use lfc_program::Settings;

use crate::frontend::globals::Globals;
use crate::frontend::loader::Parsed;
use crate::frontend::report::{Report, either, note};
use crate::frontend::scopes::{MAIN_FILE, Scopes};
use values::Reader;

#[derive(Default)]
pub(crate) struct Properties {
    pub settings: Settings,
    pub keepalive_is_explicit: bool,
    pub container: Option<Container>,
    /// For each file, those that concern building.
    pub of_files: Vec<Vec<Property>>,
}

pub(crate) fn read(
    scopes: &Scopes,
    parsed: &[Parsed],
    globals: &Globals,
    languages: &[LanguageRef],
    report: &Report,
) -> Properties {
    let mut properties = Properties::default();
    for file in (0..scopes.files.len()).map(FileId::new) {
        let reader = Reader { report, constant: &|name| globals.constant(file, name) };
        let target = scopes.file(file).root.items_of("target")[0];
        let mut written =
            target.optional("properties").map_or(vec![], |table| reader.properties(table));
        let own = match scopes.file(file).language {
            Some(_) => scopes.languages_in(file),
            None => languages.to_vec(),
        };
        add_of_manifest(&mut written, &parsed[file.index()].properties, &own, languages);
        for property in written.extract_if(.., |it| it.name.text == docker::NAME) {
            match docker::read(&property, reader) {
                container if file == MAIN_FILE => properties.container = container,
                Some(_) => reader.report.add(docker::overridden(&property)),
                None => {}
            }
        }
        let (of_run, others): (Vec<_>, Vec<_>) =
            written.into_iter().partition(|it| settings::NAMES.contains(&it.name.text.as_str()));
        if file == MAIN_FILE {
            properties.keepalive_is_explicit = of_run.iter().any(|it| it.name.text == "keepalive");
            properties.settings = settings::read(&of_run, reader);
        } else {
            of_run.iter().for_each(|it| note_if_overridden(it, &properties.settings, reader));
        }
        let of_build = others.into_iter().filter_map(|it| of_build(it, &own, languages, reader));
        properties.of_files.push(of_build.collect());
    }
    properties
}

/// A file's own setting beats its manifest's, and lists add up. A package may have files in several
/// languages, so each takes only what concerns it.
fn add_of_manifest(
    written: &mut Vec<Property>,
    given: &[Property],
    own: &[LanguageRef],
    all: &[LanguageRef],
) {
    for property in given {
        let name = property.name.text.as_str();
        let mut shapes = own.iter().flat_map(|it| it.properties()).filter(|it| it.0 == name);
        let adds_up = shapes.any(|it| matches!(it.1, Shape::Texts | Shape::Table));
        let is_for_others = !names(own).contains(name) && names(all).contains(name);
        if !is_for_others && (adds_up || written.iter().all(|it| it.name.text != name)) {
            written.push(property.clone());
        }
    }
}

/// Those that a file in these languages can set.
pub(crate) fn names(languages: &[LanguageRef]) -> BTreeSet<&'static str> {
    let declared = languages.iter().flat_map(|it| it.properties()).map(|&(name, _)| name);
    settings::NAMES.into_iter().chain([docker::NAME]).chain(declared).collect()
}

fn note_if_overridden(property: &Property, of_main_file: &Settings, reader: Reader) {
    let mut wished = of_main_file.clone();
    settings::apply(property, &mut wished, reader);
    if wished != *of_main_file {
        let Property { name, value } = property;
        reader.report.add(
            note(format!("the `{name}` of an imported file is overridden"))
                .label(value.span, "the main file decides this for the whole run"),
        );
    }
}

/// Checks a property of a file whose reactors may be in the languages `own`.
fn of_build(
    property: Property,
    own: &[LanguageRef],
    all: &[LanguageRef],
    reader: Reader,
) -> Option<Property> {
    let (name, span) = (property.name.text.as_str(), property.name.span);
    let shape = |language: &LanguageRef| -> Option<Shape> {
        language.properties().iter().find(|(known, _)| *known == name).map(|&(_, shape)| shape)
    };
    if let Some(shape) = own.iter().find_map(shape) {
        return reader.shaped(&property, shape);
    }
    let users: Vec<_> = all.iter().filter(|it| shape(it).is_some()).collect();
    if !users.is_empty() {
        let users = either(users.iter().map(|language| language.name().into()));
        let warning = Diagnostic::warning(format!("`{name}` has no effect in this file"));
        return reader.report.fail(warning.label(span, format!("it is for {users} reactors")));
    }
    if !unsupported::explain(&property, reader) {
        let declared = all.iter().flat_map(|it| it.properties()).map(|&(name, _)| name);
        let known = settings::NAMES.into_iter().chain([docker::NAME]);
        let known = known.chain(declared).chain(unsupported::names());
        let error = Diagnostic::error(format!("unknown target property `{name}`")).at(span);
        reader.report.add(unsupported::with_successor(error, name).suggest(name, known));
    }
    None
}
