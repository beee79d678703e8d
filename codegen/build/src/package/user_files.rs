//! The user's files that go into the image: the pre-run script, and its data.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lfc_backend::files_to_copy;
use lfc_compiler::Compiled;
use lfc_model::{Diagnostic, Sources, Span};

use super::data::Data;
use super::deployment::{PROGRAM_DIR, WORKING_DIR};
use super::files::File;

/// These are in the output folder.
pub(crate) const SCRIPT: &str = "image/pre-run.sh";
pub(crate) const WORK_DIR: &str = "image/work";
pub(crate) const DATA_DIR: &str = "image/data";

/// A path that is written at `span`, and so is relative to that file.
pub(crate) fn resolve(path: &str, span: Span, sources: &Sources) -> PathBuf {
    sources[span.source].absolute_path.with_file_name(path)
}

/// The canonical path of the `env-file`. It is a secret, also where `files` names it or its folder.
pub(crate) fn secret_file(compiled: &Compiled, sources: &Sources) -> Option<PathBuf> {
    let file = compiled.container.as_ref()?.env_file.as_ref()?;
    resolve(&file.text, file.span, sources).canonicalize().ok()
}

pub(crate) fn pre_run_script(
    compiled: &Compiled,
    sources: &Sources,
) -> Result<Option<PathBuf>, Diagnostic> {
    let Some(script) = compiled.container.as_ref().and_then(|it| it.pre_run_script.as_ref()) else {
        return Ok(None);
    };
    let path = Some(resolve(&script.text, script.span, sources)).filter(|it| it.is_file());
    path.map(Some)
        .ok_or_else(|| Diagnostic::error(format!("cannot find `{script}`")).at(script.span))
}

/// A name by which the program looks for something in the image, and where that is.
pub(crate) type Link = (PathBuf, PathBuf);

pub(crate) fn for_image(
    compiled: &Compiled,
    sources: &Sources,
    root: &Path,
    data: &Data,
) -> Result<(Vec<File>, Vec<Link>), Diagnostic> {
    let mut copies = working_files(compiled, sources, root, WORK_DIR.as_ref())?;
    copies.extend(pre_run_script(compiled, sources)?.map(|path| (SCRIPT.into(), path)));
    let (mut links, mut numbers, secret) =
        (vec![], BTreeMap::new(), secret_file(compiled, sources));
    for named in &data.named {
        let (path, work) = (data.path(named), Path::new(WORKING_DIR));
        let place = match named.name.file_name() {
            Some(name) if named.is_listed => work.join(name),
            None if named.is_listed => continue,
            _ => {
                let next = numbers.len().to_string();
                let number = numbers.entry(path.clone()).or_insert(next);
                let files = files_to_copy(
                    &path,
                    &Path::new(DATA_DIR).join(&number),
                    root,
                    secret.as_deref(),
                )?;
                copies.extend(files.into_iter().map(|(from, to)| (to, from)));
                Path::new(PROGRAM_DIR).join("data").join(number)
            }
        };
        links.push((named.base.as_deref().unwrap_or(work).join(&named.name), place));
    }
    Ok((copies.into_iter().map(|(to, from)| File::copy(to, from)).collect(), links))
}

/// Where each goes, and where it comes from. As upstream, a program finds them in its working folder.
pub(crate) fn working_files(
    compiled: &Compiled,
    sources: &Sources,
    root: &Path,
    folder: &Path,
) -> Result<BTreeMap<PathBuf, PathBuf>, Diagnostic> {
    let views = compiled.modules.iter().map(|(view, _)| view);
    let values = views.flat_map(|view| {
        view.property("files").flat_map(|it| it.value.items()).map(move |it| (view, it))
    });
    let (mut copies, secret) = (BTreeMap::new(), secret_file(compiled, sources));
    for (view, value) in values {
        let text = value.text().unwrap_or_default();
        // What is nowhere is one of the target's own utilities, and is compiled in.
        let Some(found) = lfc_backend::find_path(view, sources, text, value.span) else { continue };
        let name = folder.join(found.file_name().unwrap_or_default());
        let top = found.canonicalize().map_err(lfc_backend::cannot("read", &found))?;
        let files = files_to_copy(&top, &name, root, secret.as_deref());
        for (from, to) in files.map_err(|it| it.at(value.span))? {
            if let Some(other) = copies.insert(to, from.clone())
                && other != from
            {
                let [one, other] = [&from, &other].map(|it| it.display());
                let message = format!("{one} and {other} would be one file in the package");
                return Err(Diagnostic::error(message).at(value.span).help("rename one of them"));
            }
        }
    }
    Ok(copies)
}
