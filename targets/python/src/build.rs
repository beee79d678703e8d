//! From the description to a module's folder in `lib/`, and its launcher.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use lfc_backend::{
    Form, Job, PROTOC, cannot, copy_files, create_folder, install, property_paths, property_texts,
    remove_all, replace, run, write_if_changed,
};
use lfc_model::{Diagnostic, View};

use crate::{PYTHON, check, dependencies, device};

const LAUNCHER: &str = include_str!("launcher.sh");
/// What the build itself puts beside the user's `files`.
pub(crate) const OWN_NAMES: &[&str] =
    &["find-interpreter", "lingua_franca", "module.json", "packages"];

pub(crate) fn build(job: &Job, report: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
    let interpreter = interpreter()?;
    let found = check::syntax(job, &interpreter)?;
    let has_errors = found.iter().any(Diagnostic::is_error);
    report.extend(found);
    if has_errors {
        return Ok(());
    }

    let folder = job.output_dir.join("lib").join(&job.view.file_name);
    let own = job.files.iter().map(|file| (file.path.clone(), at_run_time(job, file).into_bytes()));
    for (path, content) in own.chain(device::choice(job, report)).chain(compile_protobufs(job)?) {
        if fs::read(folder.join(&path)).ok().as_ref() != Some(&content) {
            job.begin_change()?;
            write_if_changed(&folder.join(path), &content)?;
        }
    }
    copy_files(job, OWN_NAMES, &[&folder])?;
    dependencies::install(job, &folder.join("packages"), &interpreter)?;

    let launcher = LAUNCHER.replace("@NAME@", &job.view.file_name.replace('\'', r"'\''"));
    match job.form {
        Form::Executable => install(job, launcher.as_bytes()),
        Form::Library => replace(&folder.join("find-interpreter"), launcher.as_bytes(), 0o777),
    }
}

/// The file's text, with the description's folders as the running program finds them.
fn at_run_time(job: &Job, file: &lfc_backend::GeneratedFile) -> String {
    if job.working_dir.is_none() || file.path != Path::new("module.json") {
        return file.text.clone();
    }
    let mut module: serde_json::Value = serde_json::from_str(&file.text).expect("it is our own");
    for key in ["source_directory", "package_directory"] {
        let folder = job.folder_at_run_time(module[key].as_str().unwrap_or_default().as_ref());
        module[key] = folder.to_string_lossy().into();
    }
    format!("{module:#}\n")
}

/// Its cache tag and its platform, which say what packages it can load.
fn interpreter() -> Result<String, Diagnostic> {
    let script =
        "import os, sys; print(sys.implementation.cache_tag, sys.abiflags, os.uname().machine)";
    let mut python = PYTHON.command()?;
    let printed = run(python.args(["-I", "-S", "-c", script]))?.stdout;
    let printed = String::from_utf8_lossy(&printed).trim().to_owned();
    let words = Vec::from_iter(printed.split(' '));
    let minor = words[0].strip_prefix("cpython-3").and_then(|minor| minor.parse::<u32>().ok());
    let why = match minor {
        Some(10..) if !words[1].contains('t') => return Ok(printed),
        Some(10..) => "is a free-threaded build, which has no stable ABI",
        _ => "is not CPython 3.10 or later",
    };
    Err(Diagnostic::error(format!("`{}` {why}", python.get_program().display()))
        .help(PYTHON.help()))
}

/// The names through which code reaches the messages of each `.proto` file.
pub(crate) fn protobuf_names(view: &View) -> Vec<String> {
    let stems =
        property_texts(view, "protobufs").filter_map(|(path, _)| Path::new(path).file_stem());
    let mut names = Vec::from_iter(stems.map(|stem| stem.to_string_lossy().replace('-', "_")));
    names.sort();
    names.dedup();
    names
}

/// The module of each, by its file's name.
fn compile_protobufs(job: &Job) -> Result<BTreeMap<PathBuf, Vec<u8>>, Diagnostic> {
    let (out, mut modules) = (job.source_dir.join("protobufs"), BTreeMap::new());
    remove_all(&out)?;
    for (path, span) in property_paths(job.view, job.sources, "protobufs")? {
        create_folder(&out)?;
        let mut protoc = PROTOC.command()?;
        protoc.arg("--python_out").arg(&out).arg("-I").args(path.parent()).arg(&path);
        let failed = |error| Diagnostic { message: "cannot compile the protobufs".into(), ..error };
        run(&mut protoc).map_err(|error| failed(error).at(span))?;
    }
    for entry in fs::read_dir(&out).into_iter().flatten().flatten() {
        let content = fs::read(entry.path()).map_err(cannot("read", &entry.path()))?;
        modules.insert(entry.file_name().into(), content);
    }
    Ok(modules)
}
