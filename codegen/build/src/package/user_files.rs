//! The user's files that go into the image: the pre-run script, and those of the `files` property.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lfc_backend::files_to_copy;
use lfc_compiler::Compiled;
use lfc_model::{Diagnostic, Sources, Span};

use super::files::File;

/// These two are in the output folder.
pub(crate) const SCRIPT: &str = "image/pre-run.sh";
pub(crate) const WORK_DIR: &str = "image/work";

/// A path that is written at `span`, and so is relative to that file.
pub(crate) fn resolve(path: &str, span: Span, sources: &Sources) -> PathBuf {
    sources[span.source].absolute_path.with_file_name(path)
}

/// The canonical path of the `env-file`. It is a secret, also where `files` names it or its folder.
pub(crate) fn secret_file(compiled: &Compiled, sources: &Sources) -> Option<PathBuf> {
    let file = compiled.container.as_ref()?.env_file.as_ref()?;
    resolve(&file.text, file.span, sources).canonicalize().ok()
}

pub(crate) fn for_image(
    compiled: &Compiled,
    sources: &Sources,
    root: &Path,
) -> Result<Vec<File>, Diagnostic> {
    let mut copies = working_files(compiled, sources, root)?;
    let container = compiled.container.clone().unwrap_or_default();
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
    let views = compiled.modules.iter().map(|(view, _)| view);
    let values = views.flat_map(|view| {
        view.property("files").flat_map(|it| it.value.items()).map(move |it| (view, it))
    });
    let (mut copies, secret) = (BTreeMap::new(), secret_file(compiled, sources));
    for (view, value) in values {
        let text = value.text().unwrap_or_default();
        let places = [resolve(text, value.span, sources), view.package_root.join(text)];
        // What the build found elsewhere is a library's source, and is compiled in.
        let Some((top, written)) = places.iter().find_map(|it| Some((it.canonicalize().ok()?, it)))
        else {
            continue;
        };
        let name =
            Path::new(WORK_DIR).join(written.file_name().or(top.file_name()).unwrap_or_default());
        let files = files_to_copy(&top, &name, root, secret.as_deref());
        for (from, to) in files.map_err(|it| it.at(value.span))? {
            if let Some(other) = copies.insert(to, from.clone())
                && other != from
            {
                let [one, other] = [&from, &other].map(|it| it.display());
                let message = format!("{one} and {other} would be one file in the image");
                return Err(Diagnostic::error(message).at(value.span).help("rename one of them"));
            }
        }
    }
    Ok(copies)
}
