//! Builds the generated project. All programs share one target folder in the cache, so the support
//! crate and any dependencies are compiled once.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use lfc_backend::system::{INSTALLED_TOOLS, linked_files};
use lfc_backend::{
    Analysis, CC, Form, Job, Moment, PROTOC, Record, Shadow, Tool, cannot, copy_if_changed,
    files_to_copy, fingerprint, install, lock, output, prerequisites, remove_stale_files,
    write_if_changed,
};
use lfc_model::Diagnostic;

use crate::code::Output;
use crate::freshness::Run;
use crate::manifest::Manifest;
use crate::messages::Messages;
use crate::names::snake_case;
use crate::{forms, project};

/// How long the cache keeps its copy of a program. Losing one costs only that program's compilation.
const PROGRAM_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// Starts the name of every program's crates.
const PREFIX: &str = "lf_";

// `support` is a link to `reactor_rt/src`, since `cargo package` leaves out the folder of another crate.
macro_rules! support_files {
    ($($name:literal),+) => {
        &[
            ("lfc-abi/Cargo.toml", "[package]\nname = \"lfc-abi\"\nedition = \"2024\"\n"),
            ("lfc-abi/src/lib.rs", "pub mod raw;\n"),
            ("lfc-abi/src/raw.rs", lfc_abi::RUST_SOURCE),
            ("reactor_rt/Cargo.toml", include_str!("../support.toml")),
            $((
                concat!("reactor_rt/src/", $name, ".rs"),
                include_str!(concat!("../support/", $name, ".rs")),
            ),)+
        ]
    };
}

const SUPPORT_FILES: &[(&str, &str)] = support_files![
    "actions",
    "arguments",
    "block",
    "codec",
    "context",
    "device",
    "device_messages",
    "dlpack",
    "element",
    "foreign",
    "handles",
    "keeping",
    "lib",
    "logging",
    "memory",
    "message",
    "module",
    "ports",
    "reactor",
    "shapes",
    "slices",
    "slot",
    "state",
    "tensor",
    "threads",
    "time",
    "units",
    "wire"
];

const RUST_ANALYZER: Tool = Tool {
    program: "rust-analyzer",
    variable: "RUST_ANALYZER",
    purpose: "help inside Rust code in an editor",
    how_to_install: "install it with `rustup component add rust-analyzer rust-src`",
    least_version: "",
};

/// Returns its name and its profile.
fn write_package(
    job: &Job,
    cache: &Path,
    uses_gpu: bool,
) -> Result<(String, &'static str), Diagnostic> {
    let mut manifest = Manifest::of(job.view, job.sources, &mut vec![]);
    if uses_gpu {
        manifest.use_gpu();
    }
    let profile = manifest.profile;
    // Cargo tells the packages in a target folder apart by name and version, not by their place.
    let version = format!("0.0.0-at{}", fingerprint([job.source_dir.as_os_str().as_bytes()]));
    // rustc warns of two underscores in a row.
    let name = format!("{PREFIX}{}", snake_case(&job.view.file_name));
    let name = name.split('_').filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    let manifest = manifest.text(&name, &version, &unpack_support(cache)?);
    write_if_changed(&job.source_dir.join("Cargo.toml"), manifest.as_bytes())?;

    forms::write_sources(job, &name)?;
    Ok((name, profile))
}

pub(crate) fn analyse(job: &Job) -> Result<Analysis, Diagnostic> {
    // rustup has a command of this name even where the component is missing.
    let is_missing = |_| Diagnostic::error("cannot run `rust-analyzer`").help(RUST_ANALYZER.help());
    lfc_backend::run(RUST_ANALYZER.command()?.arg("--version")).map_err(is_missing)?;
    // It does not complete inside what `include!` brings in.
    let generated = project::generate_as(job.view, job.sources, true);
    for file in &generated.files {
        write_if_changed(&job.source_dir.join(&file.path), file.text.as_bytes())?;
    }
    gather_inputs(job, &generated)?;
    let (cache, mut server) = (job.cache_dir.join("rust"), RUST_ANALYZER.command()?);
    write_package(job, &cache, false)?;
    server.env("CARGO_TARGET_DIR", cache.join("editor"));
    let shadows = generated.files.iter().map(|file| Shadow::of(file, job.sources)).collect();
    Ok(Analysis { server, needs_root: true, language_id: "rust", shadows })
}

pub(crate) fn build(
    job: &Job,
    uses_gpu: bool,
    report: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let mut cargo = job.machine.cargo()?;
    let generated = project::generate(job.view, job.sources);
    gather_inputs(job, &generated)?;

    let cache = job.cache_dir.join("rust");
    // Cargo's own lock would not cover copying the result, whose name other programs may have too.
    let _lock = lock(&cache)?;
    let (name, profile) = write_package(job, &cache, uses_gpu)?;
    let (form, (wrapper, has_new_flags)) =
        (forms::crate_of(job.form), forms::write_wrapper(job, &generated)?);
    if has_new_flags {
        touch(&job.source_dir.join(forms::ROOT))?;
    }

    cargo.env("RUSTC_WORKSPACE_WRAPPER", wrapper);
    cargo.current_dir(job.source_dir).args(["rustc", "--quiet", "--message-format=json"]);
    cargo.args(["--color=never", form.selector, &name, "--profile", profile]);
    cargo.arg("--target-dir").arg(cache.join("target")).arg("--");
    cargo.args(forms::link_flags(job));
    if uses_gpu {
        // cudarc would add this version of CUDA to the one that `support.toml` chooses, and not compile.
        cargo.env_remove("CUDARC_CUDA_VERSION");
    }
    let record = Record::new(
        job.source_dir.join(form.record),
        &[&INSTALLED_TOOLS, &format!("{:?}", job.machine)],
    );
    if record.current().is_none() {
        job.begin_change()?;
        touch(&job.source_dir.join(form.source))?;
    }
    let run = || Ok(Run { start: Moment::next(&cache)?, job, cache: &cache });
    let first: Run = run()?;
    let mut finished = output(&mut cargo)?;
    if first.remove_stale(&finished.stdout)? {
        let second = run()?;
        finished = output(&mut cargo)?;
        second.remove_stale(&finished.stdout)?;
    }

    let mut messages = Messages::read(&finished.stdout, job, &generated, &name);
    let last_error = messages.diagnostics.iter().rposition(Diagnostic::is_error);
    let last_error = last_error.map(|index| messages.diagnostics.remove(index));
    report.append(&mut messages.diagnostics);
    match messages.product.filter(|_| finished.status.success()) {
        Some(built) => {
            if first.start.precedes_change_of(&job.source_dir.join(form.link_command)) {
                record.write(first.start, first.outside(inputs_of(&built, job)), &[], "")?;
            }
            install(job, &fs::read(&built).map_err(cannot("read", &built))?)?;
            let profile = built
                .ancestors()
                .nth(if job.form == Form::Executable { 1 } else { 2 })
                .unwrap_or(&built);
            ["deps", "examples"]
                .iter()
                .for_each(|folder| remove_old_programs(&profile.join(folder)));
            Ok(())
        }
        None => Err(last_error.unwrap_or_else(|| cargo_failure(job, &finished.stderr))),
    }
}

/// Makes cargo compile the file's crate.
fn touch(file: &Path) -> Result<(), Diagnostic> {
    let touched = fs::File::open(file).and_then(|it| it.set_modified(SystemTime::now()));
    touched.map_err(cannot("write", file))
}

/// The sources and libraries of an executable that has just been linked.
fn inputs_of(built: &Path, job: &Job) -> Vec<PathBuf> {
    let command = fs::read_to_string(job.source_dir.join(forms::crate_of(job.form).link_command))
        .unwrap_or_default();
    let words = shlex::split(&command).unwrap_or_default();
    let sources = prerequisites(&built.with_extension("d"), job.source_dir);
    let linker = job.machine.compiler(&CC).unwrap_or_default();
    [sources, linked_files(&linker, &words, job.source_dir)].concat()
}

/// Checks what the properties name, and copies `files` to where `include_str!` finds them.
fn gather_inputs(job: &Job, generated: &Output) -> Result<(), Diagnostic> {
    let protobufs = project::paths(job.view, job.sources, "protobufs");
    if !protobufs.is_empty() {
        PROTOC.command()?;
    }
    let modules = project::included(job.view, job.sources).into_iter().map(|it| (it.file, it.span));
    for (path, span) in modules.chain(protobufs) {
        fs::metadata(&path).map_err(|error| cannot("read", &path)(error).at(span))?;
    }
    let mut copies = BTreeMap::new();
    for (path, span) in project::paths(job.view, job.sources, "files") {
        let name = Path::new("src").join(path.file_name().unwrap_or_default());
        if generated.files.iter().any(|file| file.path == name) {
            let error = Diagnostic::error("a generated file has this name");
            return Err(error.at(span).help("add Rust modules with `rust-include`"));
        }
        // A Polyglot file may also list what only another language can find.
        let is_shared =
            |file: &lfc_model::File| file.source == span.source && file.language.is_none();
        if !path.exists() && job.view.files.values().any(is_shared) {
            continue;
        }
        let files = files_to_copy(&path, &name, job.output_dir, job.secret);
        for (from, to) in files.map_err(|it| it.at(span))? {
            let content = fs::read(&from).map_err(|it| cannot("read", &from)(it).at(span))?;
            let digest = fingerprint([&content]);
            if copies.insert(to.clone(), digest.clone()).is_some_and(|other| other != digest) {
                let message = format!("two different files would both be `{}`", to.display());
                return Err(Diagnostic::error(message).at(span).help("rename one of them"));
            }
            copy_if_changed(&from, &job.source_dir.join(to), &content)?;
        }
    }
    remove_stale_files(job, &copies)
}

/// Returns the folder of `reactor_rt`. Each version of the compiler has its own.
fn unpack_support(cache: &Path) -> Result<PathBuf, Diagnostic> {
    let folder = cache.join(fingerprint(SUPPORT_FILES.iter().map(|(_, text)| text)));
    for (path, text) in SUPPORT_FILES {
        write_if_changed(&folder.join(path), text.as_bytes())?;
    }
    Ok(folder.join("reactor_rt"))
}

/// Cargo never removes anything, and each program leaves megabytes. What cannot be removed stays.
fn remove_old_programs(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        let name = entry.file_name();
        let name = name.as_bytes().strip_prefix(b"lib").unwrap_or(name.as_bytes());
        if name.starts_with(PREFIX.as_bytes()) && age() > Some(PROGRAM_LIFETIME) {
            fs::remove_file(entry.path()).ok();
        }
    }
}

/// For a failure that rustc had no part in, such as a dependency that does not exist.
fn cargo_failure(job: &Job, stderr: &[u8]) -> Diagnostic {
    let printed = String::from_utf8_lossy(stderr);
    let error = Diagnostic::error(format!("cargo cannot build `{}`", job.view.file_name));
    let property = if printed.contains("protoc") { "protobufs" } else { "cargo-dependencies" };
    let places = job.view.property(property).map(|it| it.name.span);
    places.fold(error, Diagnostic::at).note(printed.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_of_the_support_crate_is_embedded() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("support");
        for entry in fs::read_dir(folder).unwrap() {
            let path = Path::new("reactor_rt/src").join(entry.unwrap().file_name());
            assert!(SUPPORT_FILES.iter().any(|(name, _)| path == Path::new(name)), "{path:?}");
        }
    }
}
