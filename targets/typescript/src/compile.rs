//! From the generated module to `lib/<file name>/main.cjs` and its launcher.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use lfc_backend::{
    Analysis, Form, Job, Shadow, cannot, copy_files, fingerprint, install, property_paths,
    remove_all, run, write_if_changed,
};
use lfc_model::Diagnostic;

use crate::bundle::{self, BUNDLE};
use crate::code::Code;
use crate::npm::{self, NODE, Tools};
use crate::{MODULE, MODULE_MAP, module, properties, tsc};

const LAUNCHER: &str = include_str!("launcher.sh");
/// What the build itself puts beside the user's `files`.
const OWN_NAMES: &[&str] = &[MODULE, BUNDLE, "lf", "node_modules", "package.json", "tsconfig.json"];

pub(crate) fn build(job: &Job, report: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
    let library = job.output_dir.join("lib").join(&job.view.file_name);
    let (tools, inputs) = prepare(job, &library)?;
    let (stamp, key) = (job.source_dir.join(tsc::STAMP), fingerprint(inputs));
    if !fs::read_to_string(&stamp).is_ok_and(|old| old == key) {
        let errors = tsc::check(job, &tools)?;
        if !errors.is_empty() {
            report.extend(errors);
            return Ok(());
        }
        write_if_changed(&stamp, key.as_bytes())?;
    }

    bundle::update(job, &tools, &library, &key)?;

    if job.form == Form::Library {
        return Ok(());
    }
    let name = job.view.file_name.replace('\'', r"'\''");
    install(job, LAUNCHER.replace("@NAME@", &name).as_bytes())
}

/// The compiler that checks a build is a language server too.
pub(crate) fn analyse(job: &Job) -> Result<Analysis, Diagnostic> {
    let (tools, _) = prepare(job, &job.output_dir.join("lib").join(&job.view.file_name))?;
    let mut server = tools.tsc();
    server.args(["--lsp", "--stdio"]);
    let Code { text, marks } = module::generate(job.view, job.sources);
    let shadows = vec![Shadow { path: MODULE.into(), text, marks }];
    Ok(Analysis { server, needs_root: false, language_id: "typescript", shadows })
}

/// Puts beside the module all that it can import. Also returns what its types depend on.
fn prepare(job: &Job, library: &Path) -> Result<(Tools, Vec<String>), Diagnostic> {
    NODE.command()?;
    let tools = Tools::install(job.cache_dir)?;
    // Code that has only moved in its `.lf` file has the same types.
    let checked = job.files.iter().filter(|file| file.path != Path::new(MODULE_MAP));
    let mut inputs: Vec<_> = checked.map(|file| file.text.clone()).collect();
    inputs.push(tools.module("").display().to_string());
    inputs.push(npm::install_dependencies(job, library)?);
    let modules = job.source_dir.join("node_modules");
    remove_all(&modules)?;
    symlink(library.join("node_modules"), &modules).map_err(cannot("create", &modules))?;
    // Preambles import them from the first, and the running program finds them in `__dirname`.
    inputs.push(copy_files(job, OWN_NAMES, &[job.source_dir, library])?);
    tsc::configure(job, &tools)?;
    inputs.push(compile_protobufs(job, &tools)?);
    Ok((tools, inputs))
}

/// Generates the classes of the messages, and returns their code.
fn compile_protobufs(job: &Job, tools: &Tools) -> Result<String, Diagnostic> {
    let paths = property_paths(job.view, job.sources, "protobufs")?;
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
