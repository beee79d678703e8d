//! From the generated module to `lib/<file name>/main.cjs` and its launcher.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use lfc_backend::{Job, cannot, create_folder, files_to_copy, fingerprint, run, write_if_changed};
use lfc_model::Diagnostic;

use crate::bundle::{self, BUNDLE};
use crate::npm::{self, NODE, Tools};
use crate::{MODULE, MODULE_MAP, properties, tsc};

const LAUNCHER: &str = include_str!("launcher.sh");
/// What the build itself puts beside the user's `files`.
const OWN_NAMES: &[&str] = &[MODULE, BUNDLE, "lf", "node_modules", "package.json", "tsconfig.json"];

pub fn build(job: &Job, report: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
    NODE.command()?;
    let tools = Tools::install(job.cache_dir)?;
    let library = job.output_dir.join("lib").join(&job.view.file_name);

    // Code that has only moved in its `.lf` file has the same types.
    let checked = job.files.iter().filter(|file| file.path != Path::new(MODULE_MAP));
    let mut inputs: Vec<_> = checked.map(|file| file.text.clone()).collect();
    inputs.push(tools.module("").display().to_string());
    inputs.push(npm::install_dependencies(job, &library)?);
    let modules = job.source_dir.join("node_modules");
    remove(&modules)?;
    symlink(library.join("node_modules"), &modules).map_err(cannot("create", &modules))?;
    inputs.push(copy_files(job, &library)?);
    tsc::configure(job, &tools)?;
    inputs.push(compile_protobufs(job, &tools)?);

    let (stamp, key) = (job.source_dir.join("lf/checked"), fingerprint(inputs));
    if !fs::read_to_string(&stamp).is_ok_and(|old| old == key) {
        let errors = tsc::check(job, &tools)?;
        if !errors.is_empty() {
            report.extend(errors);
            return Ok(());
        }
        write_if_changed(&stamp, key.as_bytes())?;
    }

    bundle::update(job, &tools, &library, &key)?;

    let name = job.view.file_name.replace('\'', r"'\''");
    write_if_changed(job.executable, LAUNCHER.replace("@NAME@", &name).as_bytes())?;
    if fs::metadata(job.executable).is_ok_and(|it| it.permissions().mode() & 0o100 != 0) {
        return Ok(());
    }
    fs::set_permissions(job.executable, Permissions::from_mode(0o755))
        .map_err(cannot("make executable", job.executable))
}

/// Puts `files` where preambles can import them, and where the running program finds them in
/// `__dirname`. Returns their fingerprint.
fn copy_files(job: &Job, library: &Path) -> Result<String, Diagnostic> {
    let record = job.source_dir.join("lf/copied.json");
    let earlier = fs::read(&record).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let earlier: Vec<String> = earlier.unwrap_or_default();
    let places = |name: &str| [job.source_dir.join(name), library.join(name)];
    earlier.iter().flat_map(|name| places(name)).try_for_each(|path| remove(&path))?;

    let (mut names, mut contents) = (vec![], vec![]);
    for (path, span) in properties::paths(job.view, job.sources, "files")? {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let refuse = |why: &str| Diagnostic::error(format!("cannot copy `{name}`: {why}")).at(span);
        if OWN_NAMES.contains(&name.as_str()) || names.contains(&name) {
            return Err(refuse("another file of the build has that name"));
        }
        if job.output_dir.starts_with(&path) {
            return Err(refuse("the output folder is inside it"));
        }
        contents.extend([name.clone(), npm::content_of(&path)?]);
        names.push(name.clone());
        write_if_changed(&record, serde_json::json!(names).to_string().as_bytes())?;
        places(&name).iter().try_for_each(|place| copy(&path, place, job.output_dir))?;
    }
    Ok(fingerprint(contents))
}

fn copy(from: &Path, to: &Path, output_dir: &Path) -> Result<(), Diagnostic> {
    for (from, to) in files_to_copy(from, to, output_dir)? {
        create_folder(to.parent().expect("a file is in a folder"))?;
        fs::copy(&from, to).map_err(cannot("copy", &from))?;
    }
    Ok(())
}

/// Removes a file, a link or a whole folder, if it is there.
pub fn remove(path: &Path) -> Result<(), Diagnostic> {
    let is_folder = path.symlink_metadata().is_ok_and(|it| it.is_dir());
    lfc_backend::remove(path, if is_folder { fs::remove_dir_all } else { fs::remove_file })
}

/// Generates the classes of the messages, and returns their code.
fn compile_protobufs(job: &Job, tools: &Tools) -> Result<String, Diagnostic> {
    let paths = properties::paths(job.view, job.sources, "protobufs")?;
    let Some(&(_, span)) = paths.first() else { return Ok(String::new()) };
    let generator = job.source_dir.join("lf/protoc.cjs");
    run(&mut bundle::command(job, tools, "lf/protoc.ts", &generator))?;
    let mut node = NODE.command()?;
    node.arg(&generator);
    for (path, _) in &paths {
        node.arg(properties::protobuf_name(path)).arg(path);
    }
    let failed = |error| Diagnostic { message: "cannot compile the protobufs".into(), ..error };
    let code = run(&mut node).map_err(|error| failed(error).at(span))?.stdout;
    write_if_changed(&job.source_dir.join("lf/protobufs.ts"), &code)?;
    Ok(fingerprint([code]))
}
