//! Upstream builds a federation into `fed-gen/<Name>` in its package, and its programs start their
//! transient federates from there. For such a program, that path is made to lead to ours.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io};

use lfc_compiler::Compiled;
use lfc_model::{Diagnostic, Sources};

const FOLDER: &str = "fed-gen";

/// Returns a warning if the link is needed, and cannot be made.
pub(crate) fn link(compiled: &Compiled, sources: &Sources, output: &Path) -> Option<Diagnostic> {
    let Compiled { program, modules, .. } = compiled;
    let mut files = modules.iter().flat_map(|(view, _)| view.files.values());
    let is_needed = program.has_rti
        && program.federates.iter().any(|federate| federate.is_transient)
        && files.any(|file| sources[file.source].text.contains(FOLDER));
    let folder = modules.first().filter(|_| is_needed)?.0.package_root.join(FOLDER);
    let path = folder.join(&program.name);
    if path.canonicalize().is_ok_and(|goal| goal == output) {
        return None;
    }
    let make = || -> io::Result<()> {
        fs::create_dir_all(&folder)?;
        if path.is_symlink() {
            fs::remove_file(&path)?;
        }
        symlink(output, &path)
    };
    let error = make().err()?;
    let message = format!("cannot make {} lead to the output folder: {error}", path.display());
    Some(
        Diagnostic::warning(message).note("the program names it, so it may start a federate there"),
    )
}
