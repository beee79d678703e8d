//! The user's files that go into the image: the pre-run script, and those of the `files` property.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lfc_backend::cannot;
use lfc_model::{Diagnostic, Sources, Span};
use walkdir::WalkDir;

use super::files::File;
use crate::compile::Compiled;

/// These two are in the output folder.
pub const SCRIPT: &str = "image/pre-run.sh";
pub const WORK_DIR: &str = "image/work";

/// A path that is written at `span`, and so is relative to that file.
pub fn resolve(path: &str, span: Span, sources: &Sources) -> PathBuf {
    sources[span.source].absolute_path.with_file_name(path)
}

pub fn for_image(
    compiled: &Compiled,
    sources: &Sources,
    root: &Path,
) -> Result<Vec<File>, Diagnostic> {
    let mut copies = working_files(compiled, sources, root)?;
    let container = compiled.container.clone().unwrap_or_default();
    // It is a secret, also where `files` names the folder that it is in.
    if let Some(file) = &container.env_file {
        let secret = resolve(&file.text, file.span, sources).canonicalize().ok();
        copies.retain(|_, from| from.canonicalize().ok() != secret);
    }
    if let Some(script) = &container.pre_run_script {
        let path = resolve(&script.text, script.span, sources);
        if !path.is_file() {
            return Err(Diagnostic::error(format!("cannot find `{script}`")).at(script.span));
        }
        copies.insert(SCRIPT.into(), path);
    }
    Ok(copies.into_iter().map(|(to, from)| File::copy(to, from)).collect())
}

/// Where each goes, and where it comes from. As upstream, a program finds them in its working folder.
fn working_files(
    compiled: &Compiled,
    sources: &Sources,
    root: &Path,
) -> Result<BTreeMap<PathBuf, PathBuf>, Diagnostic> {
    let properties = compiled.executables.iter().flat_map(|(view, _)| view.property("files"));
    let mut copies = BTreeMap::new();
    for value in properties.flat_map(|property| property.value.items()) {
        let written = resolve(value.text().unwrap_or_default(), value.span, sources);
        // What the build found elsewhere is a library's source, and is compiled in.
        let Ok(top) = written.canonicalize() else { continue };
        let name = written.file_name().or(top.file_name()).unwrap_or_default();
        // The output folder has the credentials.
        let is_output = |path: &Path| path.canonicalize().is_ok_and(|it| it.starts_with(root));
        let walk = WalkDir::new(&top).follow_links(true).into_iter();
        for entry in walk.filter_entry(|it| !it.file_type().is_dir() || !is_output(it.path())) {
            let from = entry.map_err(|it| cannot("read", &top)(it.into()).at(value.span))?;
            if !from.file_type().is_file() {
                continue;
            }
            let below = from.path().strip_prefix(&top).expect("the walk stays below its top");
            let to: PathBuf = Path::new(WORK_DIR).join(name).iter().chain(below).collect();
            if let Some(other) = copies.insert(to, from.path().to_owned())
                && other != from.path()
            {
                let [one, other] = [from.path(), &other].map(Path::display);
                let message = format!("{one} and {other} would be one file in the image");
                return Err(Diagnostic::error(message).at(value.span).help("rename one of them"));
            }
        }
    }
    Ok(copies)
}
