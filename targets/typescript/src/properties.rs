//! Reads the target properties that concern building.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lfc_backend::property_texts;
use lfc_model::{Diagnostic, Property, Sources, Span, Value, ValueKind, View};

/// The name through which code reaches the messages of a `.proto` file.
pub(crate) fn protobuf_name(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let prefix = if stem.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    prefix.to_owned() + &stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

pub(crate) fn protobuf_names(view: &View) -> Vec<String> {
    let mut names: Vec<_> =
        property_texts(view, "protobufs").map(|(it, _)| protobuf_name(it.as_ref())).collect();
    names.sort();
    names.dedup();
    names
}

/// What to ask npm for, by the package's name.
pub(crate) type Dependencies = BTreeMap<String, String>;

pub(crate) fn npm_dependencies(view: &View, sources: &Sources) -> Result<Dependencies, Diagnostic> {
    let mut found: BTreeMap<&str, (String, Span)> = BTreeMap::new();
    for table in view.property("npm-dependencies") {
        let ValueKind::Table(entries) = &table.value.kind else { continue };
        for Property { name, value: value @ Value { span, .. } } in entries {
            let version = value.text().ok_or_else(|| {
                Diagnostic::error(format!("expected the version of `{name}`"))
                    .at(*span)
                    .help(r#"write what `package.json` would, such as "^1.2.0" or "file:./lib""#)
            })?;
            let version = anchored(version, sources[span.source].folder());
            let (first, first_span) = found.entry(&name.text).or_insert((version.clone(), *span));
            if *first != version {
                return Err(Diagnostic::error(format!(
                    "one federate needs two versions of `{name}`"
                ))
                .label(*span, "this one")
                .label(*first_span, "and this one"));
            }
        }
    }
    Ok(found.into_iter().map(|(name, (version, _))| (name.to_owned(), version)).collect())
}

/// Makes the path of a local package absolute.
pub(crate) fn anchored(version: &str, folder: &Path) -> String {
    let is_path = ["./", "../", "/"].iter().any(|start| version.starts_with(start));
    match version.strip_prefix("file:").or(is_path.then_some(version)) {
        Some(path) => {
            format!("file:{}", folder.join(path).components().collect::<PathBuf>().display())
        }
        None => version.into(),
    }
}
