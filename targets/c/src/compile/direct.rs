//! Runs the compiler on what is out of date, and links.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use lfc_backend::system::{self, INSTALLED_TOOLS};
use lfc_backend::{Record, cannot, fingerprint, parallel, prerequisites, write_if_changed};
use lfc_model::Diagnostic;
use serde_json::{Value, json};

use super::analysis::DATABASE;
use super::headers::HeaderSearch;
use super::{
    CONFIG_HEADER, INCLUDE_DIRS, LINK_FLAGS_FILE, NUMERIC_FLAGS, OBJECT_DIR, Plan, Printed,
    RELOCATABLE, SIGNED_CHAR, UNFUSED, library, llvm_compiler, messages,
};
use crate::{Toolchain, support};

const C_STANDARD: &str = "-std=gnu11";
pub(crate) const CPP_STANDARD: &str = "-std=gnu++17";

pub(crate) fn build(
    plan: &Plan,
    attached: &[PathBuf],
    report: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let c = Compiler::for_c(plan);
    let of_dialect = Compiler::for_cpp(plan).unwrap_or_else(|| c.clone());
    let (library, own): (Vec<_>, Vec<_>) =
        plan.sources.iter().partition(|source| source.starts_with(support::SOURCE_DIR));
    write_commands(plan, &c, &of_dialect)?;
    let (in_c, in_dialect): (Vec<_>, Vec<_>) = library.into_iter().partition(|it| is_c(it));
    let mut objects = support_objects(plan, &c, &in_c)?;
    objects.extend(support_objects(plan, &of_dialect, &in_dialect)?);
    let compiled = in_parallel(&own, |source| {
        compile(plan, if is_c(source) { &c } else { &of_dialect }, source)
    })?;
    let (own_objects, printed): (Vec<_>, Vec<_>) = compiled.into_iter().unzip();
    messages::report(plan.job, &printed, report)?;
    objects.extend(own_objects.into_iter().chain(attached.iter().cloned()));
    messages::report(plan.job, &[link(plan, &of_dialect.program, &objects)?], report)
}

fn is_c(source: &Path) -> bool {
    source.extension().is_some_and(|extension| extension == "c")
}

pub(crate) fn write_database(plan: &Plan) -> Result<(), Diagnostic> {
    let c = Compiler::for_c(plan);
    write_commands(plan, &c, &Compiler::for_cpp(plan).unwrap_or_else(|| c.clone()))
}

/// It has the compiler itself, since no tool that reads it knows a launcher.
fn write_commands(plan: &Plan, c: &Compiler, of_dialect: &Compiler) -> Result<(), Diagnostic> {
    let entry = |source: &PathBuf| {
        let compiler = if is_c(source) { c } else { of_dialect };
        let mut command =
            Compiler { toolchain: Toolchain::default(), ..compiler.clone() }.command(plan);
        command.args(["-include", CONFIG_HEADER, "-c"]).arg(source);
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let arguments: Vec<_> = words.map(|it| it.to_string_lossy()).collect();
        let [folder, file] = [plan.job.source_dir, source].map(Path::to_string_lossy);
        json!({ "directory": folder, "file": file, "arguments": arguments })
    };
    let text = format!("{:#}\n", Value::from_iter(plan.sources.iter().map(entry)));
    write_if_changed(&plan.job.source_dir.join(DATABASE), text.as_bytes()).map(drop)
}

/// Guests' code is optimised in every type of build: nobody debugs it line by line.
pub(crate) fn compile_attached(
    plan: &Plan,
    report: &mut Vec<Diagnostic>,
) -> Result<Vec<PathBuf>, Diagnostic> {
    let compiled = in_parallel(&plan.attached, |source| match Compiler::for_cpp(plan) {
        Some(mut compiler) if source.extension().is_some_and(|it| it == plan.extension) => {
            compiler.flags.extend(["-O3"].into_iter().chain(NUMERIC_FLAGS).map(OsString::from));
            compile(plan, &compiler, source)
        }
        _ => {
            let name = source.to_string_lossy().replace('/', ".");
            let object = object_dir(plan)?.join(format!("{name}.o"));
            let mut clang = llvm_compiler(plan.job.machine)?;
            clang.args(["-fPIC", "-c"]).arg(source).arg("-o").arg(&object);
            let printed = run_if_stale(plan, &mut clang, (&object, &name), |_| vec![])?;
            Ok((object, printed))
        }
    })?;
    let (objects, printed): (Vec<_>, Vec<_>) = compiled.into_iter().unzip();
    messages::report(plan.job, &printed, report).map(|()| objects)
}

/// Creates it, and gives its path from the source folder.
fn object_dir(plan: &Plan) -> Result<&'static Path, Diagnostic> {
    let folder = plan.job.source_dir.join(OBJECT_DIR);
    fs::create_dir_all(&folder).map_err(cannot("create", &folder))?;
    Ok(Path::new(OBJECT_DIR))
}

#[derive(Clone)]
pub(crate) struct Compiler {
    program: PathBuf,
    /// As `-x` names it.
    language: &'static str,
    flags: Vec<OsString>,
    toolchain: Toolchain,
    search: OnceLock<HeaderSearch>,
}

impl Compiler {
    pub(crate) fn for_c(plan: &Plan) -> Self {
        Self::new(&plan.c_compiler, ("c", C_STANDARD, "CFLAGS"), Toolchain::default())
    }

    pub(crate) fn for_cpp(plan: &Plan) -> Option<Self> {
        let language = ("c++", CPP_STANDARD, "CXXFLAGS");
        Some(Self::new(plan.cpp_compiler.as_ref()?, language, plan.toolchain.clone()))
    }

    fn new(
        program: &Path,
        (language, standard, variable): (&'static str, &str, &str),
        toolchain: Toolchain,
    ) -> Self {
        let flags = [standard, UNFUSED, SIGNED_CHAR]
            .into_iter()
            .chain(RELOCATABLE)
            .chain(reporting_flag(program));
        let flags = flags.chain(toolchain.compile_flags.iter().map(String::as_str));
        let flags = flags.map(OsString::from).chain(flags_in(variable)).collect();
        Self { program: program.into(), language, flags, toolchain, search: OnceLock::new() }
    }

    fn command(&self, plan: &Plan) -> Command {
        let mut command = self.toolchain.command(&self.program);
        command.args(plan.options.build_flags).args(&self.flags);
        let late = plan.late_include_dirs.iter().map(String::as_str);
        command.args(INCLUDE_DIRS.into_iter().chain(late).map(|folder| format!("-I{folder}")));
        command.args(&plan.own_include_flags);
        command
    }

    pub(crate) fn search(&self, plan: &Plan) -> &HeaderSearch {
        self.search.get_or_init(|| {
            let mut command = self.command(plan);
            command.args(["-v", "-E", "-x", self.language, "/dev/null"]);
            let printed = plan.run_tool(&mut command).map_or(String::new(), |it| it.text);
            HeaderSearch::read(&printed, plan.job.source_dir)
        })
    }
}

/// What makes a compiler report as the build expects: GCC to count columns in bytes, or Clang to
/// describe every type in full.
pub(crate) fn reporting_flag(compiler: &Path) -> Option<&'static str> {
    ["-fdiagnostics-column-unit=byte", "-fstandalone-debug"].into_iter().find(|flag| {
        let mut probe = Command::new(compiler);
        lfc_backend::run(probe.args([flag, "-###", "-E", "-x", "c", "-"])).is_ok()
    })
}

fn flags_in(variable: &str) -> Vec<OsString> {
    env::var(variable).unwrap_or_default().split_whitespace().map(OsString::from).collect()
}

/// The support library, which is compiled once for each compiler and its flags.
fn support_objects(
    plan: &Plan,
    compiler: &Compiler,
    sources: &[&PathBuf],
) -> Result<Vec<PathBuf>, Diagnostic> {
    if sources.is_empty() {
        return Ok(vec![]);
    }
    let (job, here) = (plan.job, plan.job.source_dir);
    let command = || {
        // The user's folders stay out of it, since the objects serve other programs too.
        let mut command = compiler.toolchain.command(&compiler.program);
        command.args(["-O2", "-g", "-I", support::HEADER_DIR]).args(&compiler.flags);
        command
    };
    let folders = [support::HEADER_DIR, support::SOURCE_DIR];
    let files = job.files.iter().filter(|it| folders.iter().any(|to| it.path.starts_with(to)));
    let launcher = &compiler.toolchain.launcher;
    let settings = format!("{:?} {launcher:?} {sources:?} {}", command(), *INSTALLED_TOOLS);
    let key = fingerprint(files.map(|file| &file.text).chain([&settings]));
    let folder = job.cache_dir.join("c").join(key);
    let object_of =
        |source: &Path| folder.join(source.file_name().unwrap_or_default()).with_extension("o");
    let objects: Vec<_> = sources.iter().map(|source| object_of(source)).collect();

    let (_lock, record) = (lfc_backend::lock(&folder)?, Record::new(folder.join("done"), &[]));
    if record.current().is_some() {
        return Ok(objects);
    }
    let start = record.begin()?;
    let read = in_parallel(sources, |source| {
        let object = object_of(source);
        // Another build may be linking the old one.
        let [unfinished, rule] = ["part", "d"].map(|it| object.with_extension(it));
        let mut command = command();
        command.args(["-MD", "-MF"]).arg(&rule).arg("-c").arg(source).arg("-o").arg(&unfinished);
        let printed = plan.run_tool(&mut command)?;
        if let Some(failure) = printed.failure {
            return Err(Diagnostic::error(failure).note(printed.text.trim()));
        }
        fs::rename(&unfinished, &object).map_err(cannot("write", &object))?;
        Ok(prerequisites(&rule, here))
    })?;
    let mut inputs = compiler.search(plan).inputs(read.concat());
    inputs.extend(files_of(&command(), here));
    // The key stands for this program's copy of the library.
    inputs.retain(|path| !path.starts_with(here));
    record.write(start, inputs, &Vec::from_iter(objects.iter().map(PathBuf::as_path)), "")?;
    Ok(objects)
}

fn compile(
    plan: &Plan,
    compiler: &Compiler,
    source: &Path,
) -> Result<(PathBuf, Printed), Diagnostic> {
    let name = source.to_string_lossy().replace('/', ".");
    let folder = object_dir(plan)?;
    let [object, rule] = ["o", "d"].map(|it| folder.join(format!("{name}.{it}")));
    let mut command = compiler.command(plan);
    command.args(["-include", CONFIG_HEADER, "-MD", "-MF"]).arg(&rule);
    command.arg("-c").arg(source).arg("-o").arg(&object);
    let here = plan.job.source_dir;
    let inputs = |_: &Command| compiler.search(plan).inputs(prerequisites(&here.join(&rule), here));
    let printed = run_if_stale(plan, &mut command, (&object, &name), inputs)?;
    Ok((object, printed))
}

fn link(plan: &Plan, linker: &Path, objects: &[PathBuf]) -> Result<Printed, Diagnostic> {
    let executable = plan.job.product;
    let mut command = plan.toolchain.command(linker);
    command.args(objects).arg("-o").arg(executable);
    // Flags such as -fsanitize are needed when linking too.
    command.args(["CFLAGS", "CXXFLAGS", "LDFLAGS"].into_iter().flat_map(flags_in));
    command.arg(format!("@{LINK_FLAGS_FILE}"));
    command.args(library::link_flags(plan.job)?);
    command.args(plan.libraries.iter().map(|library| format!("-l{library}")));
    command.args(&plan.toolchain.link_flags);
    let inputs = |command: &Command| {
        system::linked_files(&plan.c_compiler, &system::arguments(command), plan.job.source_dir)
    };
    let name = executable.file_name().unwrap_or_default().to_string_lossy();
    run_if_stale(plan, &mut command, (executable, &name), inputs)
}

/// Runs a command unless it, its inputs and its product are as they were after it last succeeded.
/// What it printed then is kept under `name`, so that warnings do not vanish.
fn run_if_stale(
    plan: &Plan,
    command: &mut Command,
    (product, name): (&Path, &str),
    unnamed_inputs: impl Fn(&Command) -> Vec<PathBuf>,
) -> Result<Printed, Diagnostic> {
    let here = plan.job.source_dir;
    let path = here.join(OBJECT_DIR).join(format!("{name}.done"));
    let record = Record::new(path, &[&format!("{command:?}"), &INSTALLED_TOOLS]);
    if let Some(text) = record.current() {
        return Ok(Printed { text, failure: None });
    }
    plan.job.begin_change()?;
    let start = record.begin()?;
    let printed = plan.run_tool(command)?;
    if printed.failure.is_none() {
        let mut inputs = [files_of(command, here), unnamed_inputs(command)].concat();
        let rule = here.join(product).with_extension("d");
        inputs.retain(|path| *path != rule);
        record.write(start, inputs, &[&here.join(product)], &printed.text)?;
    }
    Ok(printed)
}

/// A command's program, and the files that it names.
fn files_of(command: &Command, folder: &Path) -> Vec<PathBuf> {
    let mut files = system::named_files(&system::arguments(command), folder);
    files.push(folder.join(command.get_program()));
    files
}

fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R, Diagnostic> + Sync,
) -> Result<Vec<R>, Diagnostic> {
    parallel::map(items, parallel::cores(), work).into_iter().collect()
}
