//! All that goes into the image.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use lfc_backend::written::{EXECUTABLES_LIST, built_paths, read_list};
use lfc_backend::{cannot, fingerprint, read_text};
use lfc_model::Diagnostic;
use walkdir::WalkDir;

use super::files::File;

/// A shorter text may be in any executable by chance.
const SHORTEST_EMBEDDED_SECRET: usize = 16;

pub(crate) struct Content {
    /// The files and folders in `bin` and `lib` that are the program's, below the output folder.
    pub built: BTreeSet<PathBuf>,
    pub fingerprint: String,
}

/// `extras` are the package's files for the image. It is an error if `secret` would be in it: a
/// build never copies that file, but the user may have, and so may npm or a compiler.
pub(crate) fn survey(
    root: &Path,
    extras: &[File],
    secret: Option<&Path>,
) -> Result<Content, Diagnostic> {
    let executables = read_list(&root.join(EXECUTABLES_LIST)).unwrap_or_default();
    let built = built_paths("".as_ref(), &executables).into_iter();
    let built: BTreeSet<_> =
        built.filter(|it| !it.starts_with("src-gen") && root.join(it).exists()).collect();
    let mut files: Vec<(PathBuf, PathBuf)> = vec![];
    for entry in built.iter().flat_map(|it| WalkDir::new(root.join(it)).sort_by_file_name()) {
        let entry = entry.map_err(|error| cannot("read", root)(error.into()))?;
        if entry.file_type().is_file() {
            let below = entry.path().strip_prefix(root).expect("the walk stays below its root");
            files.push((below.into(), entry.into_path()));
        }
    }
    files.extend(extras.iter().filter_map(|it| Some((it.path.clone(), it.original()?.into()))));

    // A copy may have the file's bytes, or its text in UTF-8.
    let mut secrets = vec![];
    if let Some(file) = secret {
        secrets = vec![fs::read(file).map_err(cannot("read", file))?, read_text(file)?.into()];
        secrets.dedup();
    }
    let mut parts = vec![];
    for (path, original) in &files {
        let content = fs::read(original).map_err(cannot("read", original))?;
        let has = |secret: &[u8]| match secret.len() {
            0 => false,
            SHORTEST_EMBEDDED_SECRET.. => memchr::memmem::find(&content, secret).is_some(),
            _ => content.trim_ascii() == secret,
        };
        if secrets.iter().any(|secret| has(secret.trim_ascii())) {
            let message = format!("{} has the text of the `env-file`", original.display());
            return Err(Diagnostic::error(message)
                .note("it would be in the package, for anyone who gets that")
                .help(
                    "keep the secret out of that file, and read the variables as the program runs",
                ));
        }
        parts.push(fingerprint([path.as_os_str().as_encoded_bytes(), &content]));
    }
    Ok(Content { built, fingerprint: fingerprint(parts) })
}
