//! The target properties that name files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use lfc_model::{Diagnostic, Sources, Span, View};

use crate::files::{
    cannot, copy_if_changed, files_to_copy, fingerprint, remove_all, write_if_changed,
};
use crate::target::Job;
use crate::written::read_list;

/// Finds what a property names at `span`: beside that file, in a class path, or at the package's
/// root. The result keeps the name that was written, also if that is a link's.
pub fn find_path(view: &View, sources: &Sources, text: &str, span: Span) -> Option<PathBuf> {
    let lists = ["LF_CLASSPATH", "CLASSPATH"].map(|it| env::var_os(it).unwrap_or_default());
    let listed = lists.iter().filter(|it| !it.is_empty()).flat_map(env::split_paths);
    let folders = [sources[span.source].folder().into()].into_iter().chain(listed);
    let mut places = folders.chain([view.package_root.clone()]).map(|it| it.join(text));
    let found = places.find(|it| it.exists())?;
    match found.parent().zip(found.file_name()) {
        Some((folder, name)) => Some(folder.join(".").canonicalize().ok()?.join(name)),
        None => found.canonicalize().ok(),
    }
}

/// The paths that a property names, each once, and where.
pub fn property_paths(
    view: &View,
    sources: &Sources,
    name: &str,
) -> Result<Vec<(PathBuf, Span)>, Diagnostic> {
    let mut paths: Vec<(PathBuf, Span)> = vec![];
    for (text, span) in property_texts(view, name) {
        let found = find_path(view, sources, text, span).ok_or_else(|| {
            let first = sources[span.source].folder().join(text);
            let note = format!("there is nothing at {}", first.display());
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
        let path = path.canonicalize().map_err(cannot("read", &path))?;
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
