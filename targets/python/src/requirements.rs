//! What a program asks pip for, in `python-dependencies` and in its `pyproject.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lfc_backend::{Job, cannot, property_texts, read_text};
use lfc_model::{Diagnostic, Span};

/// pip takes a name with one of these ends for that of a file.
const ARCHIVES: [&str; 3] = [".whl", ".tar.gz", ".zip"];

/// Each by its text for pip, in which a path is absolute.
pub(crate) type Requirements = BTreeMap<String, Origin>;

pub(crate) struct Origin {
    /// `None` if it is in the `pyproject.toml`.
    pub span: Option<Span>,
    /// The folder or file of a package on this computer.
    pub local: Option<PathBuf>,
}

pub(crate) fn of(job: &Job) -> Result<Requirements, Diagnostic> {
    let mut all = Requirements::new();
    let main = job.view.files.values().next().expect("the main file is in every view");
    let folder = job.sources[main.source].folder();
    let project = folder.join("pyproject.toml");
    if project.exists() {
        for text in listed_in(&project)? {
            let in_project =
                |error: Diagnostic| error.note(format!("{} asks for it", project.display()));
            let (text, local) = resolve(&text, folder).map_err(in_project)?;
            all.insert(text, Origin { span: None, local });
        }
    }
    for (text, span) in property_texts(job.view, "python-dependencies") {
        let resolved = resolve(text, job.sources[span.source].folder());
        let (text, local) = resolved.map_err(|error| error.at(span))?;
        all.insert(text, Origin { span: Some(span), local });
    }
    Ok(all)
}

/// Returns the text for pip, and the package if it is local. pip would look for that in the working
/// folder, and not in `folder`.
fn resolve(text: &str, folder: &Path) -> Result<(String, Option<PathBuf>), Diagnostic> {
    let text = text.trim();
    if text.is_empty() || text.starts_with('-') {
        return Err(Diagnostic::error(format!("`{text}` is not a requirement")).help(
            "name a package, as in `numpy>=1.24`; pip reads options from its `PIP_` variables",
        ));
    }
    // Extras and markers may follow a path.
    let end = if folder.join(text).exists() { None } else { text.find(['[', ';']) };
    let (written, rest) = text.split_at(end.unwrap_or(text.len()));
    let path = folder.join(written.trim_end());
    let is_path = !written.contains("://")
        && (written.starts_with('.')
            || written.contains('/')
            || ARCHIVES.iter().any(|end| written.trim_end().ends_with(end)));
    if is_path {
        let path = path.canonicalize().map_err(cannot("find", &path))?;
        return Ok((format!("{}{rest}", path.display()), Some(path)));
    }
    if ["pyproject.toml", "setup.py"].iter().any(|file| path.join(file).exists()) {
        return Err(Diagnostic::error(format!("`{written}` is also the name of a local package"))
            .help(format!("write `./{written}` for that, or give a version for the registry's")));
    }
    let url = text.split_once("file://").and_then(|(_, url)| url.split([' ', '#']).next());
    let decoded = url.map(|url| percent_encoding::percent_decode_str(url).decode_utf8_lossy());
    Ok((text.into(), decoded.and_then(|path| Path::new(&*path).canonicalize().ok())))
}

fn listed_in(project: &Path) -> Result<Vec<String>, Diagnostic> {
    let wrong =
        |cause: &str| Diagnostic::error(format!("cannot read {}", project.display())).note(cause);
    let table: toml::Table = read_text(project)?
        .parse()
        .map_err(|it: toml::de::Error| wrong(it.to_string().trim_end()))?;
    let Some(listed) = table.get("project").and_then(|it| it.get("dependencies")) else {
        return Ok(vec![]);
    };
    let listed = listed.clone().try_into::<Vec<String>>();
    let mut listed =
        listed.map_err(|_| wrong("`project.dependencies` must be a list of strings"))?;
    // pip does not know where these come from, and would take another's package of the same name.
    let elsewhere = table.get("tool").and_then(|it| it.get("uv")?.get("sources")?.as_table());
    for (other, _) in elsewhere.into_iter().flatten() {
        listed.retain(|text| name_in(text) != name_in(other));
    }
    Ok(listed)
}

/// The parts of a requirement's name, which are what tells one package from another.
fn name_in(text: &str) -> Vec<String> {
    let is_in_name = |it: char| it.is_ascii_alphanumeric() || "-_.".contains(it);
    let name = text.trim_start().split(|it| !is_in_name(it)).next().unwrap_or_default();
    name.split(['-', '_', '.']).filter(|it| !it.is_empty()).map(str::to_ascii_lowercase).collect()
}
