//! The target properties that name files, for the languages whose modules are folders.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use lfc_model::{Diagnostic, Sources, Span, View};

use crate::files::{
    cannot, copy_if_changed, files_to_copy, fingerprint, remove_all, write_if_changed,
};
use crate::target::Job;
use crate::written::read_list;

/// The paths that a property names, and where. Each is relative to its `.lf` file, or else to the
/// package's root.
pub fn property_paths(
    view: &View,
    sources: &Sources,
    name: &str,
) -> Result<Vec<(PathBuf, Span)>, Diagnostic> {
    let mut paths: Vec<(PathBuf, Span)> = vec![];
    for (text, span) in property_texts(view, name) {
        let candidates = [sources[span.source].folder().join(text), view.package_root.join(text)];
        let found =
            candidates.iter().find_map(|path| path.canonicalize().ok()).ok_or_else(|| {
                let note = format!("there is nothing at {}", candidates[0].display());
                Diagnostic::error(format!("cannot find `{text}`")).at(span).note(note)
            })?;
        if paths.iter().all(|(known, _)| *known != found) {
            paths.push((found, span));
        }
    }
    Ok(paths)
}

/// The texts that a property has in any of the view's files, and where.
pub fn property_texts<'a>(view: &'a View, name: &'a str) -> impl Iterator<Item = (&'a str, Span)> {
    let items = view.property(name).flat_map(|property| property.value.items());
    items.filter_map(|item| Some((item.text()?, item.span)))
}

/// Copies what `files` names into each of these folders, and removes what it named before. `own_names`
/// are those that the build puts there itself. Returns a fingerprint of the copies.
pub fn copy_files(job: &Job, own_names: &[&str], folders: &[&Path]) -> Result<String, Diagnostic> {
    let (mut names, mut copies) = (vec![], BTreeMap::new());
    for (path, span) in property_paths(job.view, job.sources, "files")? {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let refuse = |why: &str| Diagnostic::error(format!("cannot copy `{name}`: {why}")).at(span);
        if own_names.contains(&name.as_str()) || names.contains(&name) {
            return Err(refuse("another file of the build has that name"));
        }
        if job.output_dir.starts_with(&path) {
            return Err(refuse("the output folder is inside it"));
        }
        let files = files_to_copy(&path, name.as_ref(), job.output_dir, job.secret)?;
        copies.extend(files.into_iter().map(|(from, to)| (to, from)));
        names.push(name);
    }

    let list = job.source_dir.join("copied.json");
    let places = |path: &PathBuf| Vec::from_iter(folders.iter().map(|folder| folder.join(path)));
    for stale in read_list(&list).iter().flatten().filter(|it| !copies.contains_key(*it)) {
        job.begin_change()?;
        places(stale).iter().try_for_each(|place| remove_all(place))?;
        // Only empty folders go.
        let above = stale.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
        above.flat_map(|it| places(&it.into())).for_each(|folder| drop(fs::remove_dir(folder)));
    }
    let mut parts: Vec<_> = copies.keys().map(|to| to.to_string_lossy().into_owned()).collect();
    write_if_changed(&list, serde_json::json!(parts).to_string().as_bytes())?;
    for (to, from) in &copies {
        let content = fs::read(from).map_err(cannot("read", from))?;
        for place in places(to) {
            if copy_if_changed(from, &place, &content)? {
                job.begin_change()?;
            }
        }
        parts.push(fingerprint([content]));
    }
    Ok(fingerprint(parts))
}
