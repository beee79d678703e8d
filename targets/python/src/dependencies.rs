//! The packages that a program asks for. pip installs each set once, into the cache, and a module's
//! folder gets links to those files, so that it can be moved.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use lfc_backend::{
    Job, cannot, create_folder, fingerprint, lock, property_texts, read_text, remove_all, run,
    source_files, unless_stamped, write_if_changed,
};
use lfc_model::Diagnostic;

use crate::PYTHON;

/// In the folder of packages: the interpreter that they are for, and a fingerprint of what was asked.
const STAMP: &str = ".interpreter";

/// `interpreter` starts with its cache tag.
pub(crate) fn install(job: &Job, folder: &Path, interpreter: &str) -> Result<(), Diagnostic> {
    let (requirements, mut key) =
        (BTreeSet::from_iter(requirements(job)?), vec![interpreter.to_owned()]);
    for requirement in &requirements {
        key.push(requirement.clone());
        // A local package may have been edited.
        if Path::new(requirement).is_absolute() {
            let files = source_files(requirement.as_ref(), job.output_dir, Some("__pycache__"))?;
            for file in files.iter().filter(|file| !is_built_by_pip(file, requirement.as_ref())) {
                key.push(fingerprint([fs::read(file).map_err(cannot("read", file))?]));
            }
        }
    }
    let stamp = format!("{interpreter} {}", fingerprint(&key));
    let wanted = (!requirements.is_empty()).then_some(&stamp);
    if fs::read_to_string(folder.join(STAMP)).ok().as_ref() == wanted {
        return Ok(());
    }
    job.begin_change()?;
    remove_all(folder)?;
    if requirements.is_empty() {
        return Ok(());
    }

    let cached = job.cache_dir.join("python").join(fingerprint(&key));
    let (_lock, packages) = (lock(&cached)?, cached.join("packages"));
    unless_stamped(&cached.join("installed"), &stamp, || {
        remove_all(&packages)?;
        let mut pip = PYTHON.command()?;
        pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-input"]);
        let installed = run(pip.arg("--target").arg(&packages).arg("--").args(&requirements));
        let failed = |error| Diagnostic {
            message: "cannot install the Python dependencies".into(),
            ..error
        };
        installed.map(drop).map_err(failed)
    })?;
    for file in source_files(&packages, job.output_dir, None)? {
        let copy = folder.join(file.strip_prefix(&packages).expect("it is below that"));
        create_folder(copy.parent().expect("it is in the folder"))?;
        let linked = fs::hard_link(&file, &copy).or_else(|_| fs::copy(&file, &copy).map(drop));
        linked.map_err(cannot("write", &copy))?;
    }
    write_if_changed(&folder.join(STAMP), stamp.as_bytes()).map(drop)
}

/// pip builds a local package in that package's own folder.
fn is_built_by_pip(file: &Path, package: &Path) -> bool {
    let below = file.strip_prefix(package).unwrap_or(file);
    below.starts_with("build")
        || below.iter().any(|part| part.to_string_lossy().ends_with(".egg-info"))
}

/// As pip takes them, with the path of a local package made absolute.
fn requirements(job: &Job) -> Result<Vec<String>, Diagnostic> {
    let mut all = vec![];
    for (text, span) in property_texts(job.view, "python-dependencies") {
        if !text.starts_with(['.', '/']) {
            all.push(text.into());
            continue;
        }
        let path = job.sources[span.source].folder().join(text);
        let path = path.canonicalize().map_err(|error| cannot("find", &path)(error).at(span))?;
        all.push(path.to_string_lossy().into());
    }
    let main = job.view.files.values().next().expect("the main file is in every view");
    let project = job.sources[main.source].folder().join("pyproject.toml");
    if project.exists() {
        let wrong = |cause: &str| {
            Diagnostic::error(format!("cannot read {}", project.display())).note(cause)
        };
        let table: toml::Table =
            read_text(&project)?.parse().map_err(|it: toml::de::Error| wrong(&it.to_string()))?;
        if let Some(listed) = table.get("project").and_then(|it| it.get("dependencies")) {
            let listed = listed.clone().try_into::<Vec<String>>();
            all.extend(
                listed.map_err(|_| wrong("`project.dependencies` must be a list of strings"))?,
            );
        }
    }
    Ok(all)
}
