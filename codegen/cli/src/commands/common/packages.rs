//! What commands take from the manifest: the programs to work on, and the packages that they need.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use lfc_backend::{Disk, cannot};
use lfc_compiler::frontend::manifest::{self, FETCHED, MANIFEST, Manifest};
use lfc_model::Diagnostic;
use lfc_packages::Mode;

use crate::console::Console;

/// That of the working folder, by a path from there.
pub(crate) fn nearest_manifest() -> Result<PathBuf, Diagnostic> {
    let here = std::env::current_dir().map_err(cannot("find", Path::new(".")))?;
    let Some(found) = manifest::find(&here, &Disk) else {
        let error =
            Diagnostic::error(format!("there is no `{MANIFEST}` in this folder or above it"));
        return Err(error.help("name a `.lf` file, or start a project with `lfc-multi new`"));
    };
    let up = here.iter().count() + 1 - found.iter().count();
    Ok(std::iter::repeat_n("..", up).chain([MANIFEST]).collect())
}

/// Manifests are not among the program's sources, so their messages have a console of their own.
fn with_manifest<T>(
    path: &Path,
    console: &mut Console,
    work: impl FnOnce(Manifest, &mut Console, &mut Vec<Diagnostic>) -> Option<T>,
) -> Option<T> {
    let (own, mut report) = (&mut Console::new(console.format()), vec![]);
    let manifest = Manifest::read(path, &Disk, &mut own.sources, &mut report);
    let outcome = manifest.and_then(|it| work(it, own, &mut report));
    own.show(report);
    console.count_errors_of(own);
    outcome
}

pub(crate) fn fetch(manifest: &Path, mode: Mode, console: &mut Console) -> Option<()> {
    with_manifest(manifest, console, |it, own, report| {
        lfc_packages::fetch(&it, mode, &mut own.sources, report)
    })
}

/// Fetches what is missing for a program, if it has a manifest.
pub(crate) fn fetch_for(file: &Path, console: &mut Console) -> Option<()> {
    fetch_for_all([file], console)
}

pub(crate) fn fetch_for_all<'a>(
    files: impl IntoIterator<Item = &'a Path>,
    console: &mut Console,
) -> Option<()> {
    let manifest_of = |file: &Path| manifest::find(file.canonicalize().ok()?.parent()?, &Disk);
    let mut manifests = BTreeSet::from_iter(files.into_iter().filter_map(manifest_of));
    // Anything added to a fetched package would change its checksum.
    manifests.retain(|it| !it.ancestors().any(|folder| folder.ends_with(FETCHED)));
    manifests.iter().try_for_each(|it| fetch(it, Mode::Usual, console))
}

/// The files that a command's argument stands for: itself, a manifest's apps, or the app of that name.
pub(crate) fn programs(given: &Path, console: &mut Console) -> Option<Vec<PathBuf>> {
    let is_name = given.iter().count() == 1 && given.extension().is_none() && !given.exists();
    let path = match nearest_manifest() {
        _ if given.ends_with(MANIFEST) && given.exists() => given.into(),
        nearest if given == Path::new(MANIFEST) => nearest.map_err(|it| console.show([it])).ok()?,
        Ok(nearest) if is_name => nearest,
        _ => return Some(vec![given.into()]),
    };
    with_manifest(&path, console, |manifest, _, report| {
        // The fetch before each build shows the warnings.
        report.clear();
        let chosen = manifest.apps.iter().filter(|it| !is_name || given == Path::new(&it.name));
        let files: Vec<_> = chosen.map(|it| path.with_file_name("").join(&it.main)).collect();
        if files.is_empty() {
            let name = given.to_string_lossy();
            report.push(match is_name {
                true => Diagnostic::error(format!("there is no file or app called `{name}`"))
                    .suggest(&name, manifest.apps.iter().map(|it| &*it.name)),
                false => Diagnostic::error(format!("`{}` has no `[[app]]`", path.display()))
                    .help("name a `.lf` file"),
            });
        }
        (!files.is_empty()).then_some(files)
    })
}

/// The same, for a command that takes one program.
pub(crate) fn program(given: &Path, console: &mut Console) -> Option<PathBuf> {
    match &programs(given, console)?[..] {
        [only] => Some(only.clone()),
        several => {
            let files: Vec<_> = several.iter().map(|it| format!("`{}`", it.display())).collect();
            let error = Diagnostic::error("the manifest has several apps");
            console.show([
                error.help(format!("give the name of one, or its file: {}", files.join(", ")))
            ]);
            None
        }
    }
}
