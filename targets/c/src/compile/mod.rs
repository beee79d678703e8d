//! Turns generated code into an executable or a library: with the compiler directly, or through CMake where the
//! program has instructions for it.

mod analysis;
mod cmake;
mod cmake_build;
mod direct;
mod headers;
mod inputs;
mod library;
mod messages;
mod options;
mod types;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use lfc_backend::{
    Analysis, CC, CLANG, CXX, Job, Machine, Platform, Tool, cannot, remove, write_if_changed,
};
use lfc_model::{Diagnostic, Severity};

pub use self::cmake_build::CMAKE;
pub use self::inputs::listed_files;
use self::options::Options;
pub use self::types::check_links;
use crate::{Compiled, Toolchain, support, tool_name};

/// These are below the executable's source folder, in which every tool runs.
const OBJECT_DIR: &str = "objects";
const CONFIG_HEADER: &str = "lf_config.h";
/// A file of flags spares `$ORIGIN` the quoting of make and CMake.
const LINK_FLAGS_FILE: &str = "link_flags.txt";
/// The same for the flags that depend on the job's form, so that CMake's project does not.
const FORM_FLAGS_FILE: &str = "form_flags.txt";
/// Every object can go into a library too, so that a change of placement only links.
const RELOCATABLE: [&str; 2] = ["-fPIC", "-fno-semantic-interposition"];
/// A fused multiply-add rounds otherwise, and a compiler would use it only at some levels of
/// optimisation, and on some processors.
const UNFUSED: &str = "-ffp-contract=off";
/// On Arm a plain `char` would have no sign.
const SIGNED_CHAR: &str = "-fsigned-char";
const INCLUDE_DIRS: [&str; 3] = [".", "include", support::HEADER_DIR];

/// A command that compiles LLVM IR.
pub fn llvm_compiler(machine: &Machine) -> Result<Command, Diagnostic> {
    let mut clang = Command::new(machine.compiler(&CLANG)?);
    // A short loop that straddles two blocks of the instruction fetch can take half as long again.
    // The IR names no target.
    clang.args(["-O2", "-falign-loops=32", "-Wno-override-module"]);
    // Intel's Skylake family does not cache the decoding of a branch that crosses such a block.
    let is_x86 = machine.platform == Platform::X86_64;
    clang.args(is_x86.then_some("-mbranches-within-32B-boundaries"));
    Ok(clang)
}

/// For numerical code. They let loops be vectorised, and change no result.
pub const NUMERIC_FLAGS: [&str; 3] = ["-fno-math-errno", "-fno-trapping-math", UNFUSED];

/// Compiles and links what [`emit`](fn@crate::emit) wrote, and skips what is up to date.
pub fn build(
    language: &dyn Compiled,
    toolchain: &Toolchain,
    job: &Job,
    report: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    plan(language, toolchain, job)?.run(report)
}

/// See [`Target::analyse`](lfc_backend::Target::analyse).
pub fn analyse(
    language: &dyn Compiled,
    toolchain: &Toolchain,
    job: &Job,
) -> Result<Analysis, Diagnostic> {
    analysis::prepare(&plan(language, toolchain, job)?)
}

fn plan<'a>(
    language: &dyn Compiled,
    toolchain: &'a Toolchain,
    job: &'a Job,
) -> Result<Plan<'a>, Diagnostic> {
    let options = Options::read(job)?;
    let inputs = inputs::gather(language, job)?;
    write_if_changed(&job.source_dir.join(CONFIG_HEADER), options.config_header(job).as_bytes())?;
    write_if_changed(&job.source_dir.join(LINK_FLAGS_FILE), link_flags(job).as_bytes())?;
    toolchain.prepare(job.source_dir)?;

    let extension = language.extension();
    let compiler = |tool: &Tool, is_chosen: bool| match &options.compiler {
        Some(chosen) if is_chosen => Ok(chosen.clone()),
        _ => job.machine.compiler(tool),
    };
    let is_cpp = extension != "c";
    Ok(Plan {
        job,
        extension,
        cpp_compiler: is_cpp.then(|| compiler(&CXX, true)).transpose()?,
        c_compiler: compiler(&CC, !is_cpp)?,
        toolchain,
        late_include_dirs: late_include_dirs(job)?,
        own_include_flags: if language.reads_in_place() { own_include_flags(job)? } else { vec![] },
        sources: (job.files.iter().map(|file| file.path.clone()))
            .filter(|path| path.extension().is_some_and(|it| it == "c" || it == extension))
            .chain(inputs.sources)
            .collect(),
        attached: inputs.attached,
        libraries: ["lfrt", "m", "dl"].into_iter().chain(inputs.libraries).collect(),
        cmake_includes: inputs.cmake_includes,
        cmake_init_includes: inputs.cmake_init_includes,
        options,
    })
}

/// All that a build needs to know.
struct Plan<'a> {
    job: &'a Job<'a>,
    options: Options,
    /// The language's.
    extension: &'static str,
    c_compiler: PathBuf,
    /// For a kind of C++.
    cpp_compiler: Option<PathBuf>,
    toolchain: &'a Toolchain,
    /// Searched after the program's own.
    late_include_dirs: Vec<String>,
    /// See [`Compiled::reads_in_place`].
    own_include_flags: Vec<String>,
    sources: Vec<PathBuf>,
    /// The code of guests, which CMake is given as objects.
    attached: Vec<PathBuf>,
    libraries: Vec<&'static str>,
    cmake_includes: Vec<PathBuf>,
    cmake_init_includes: Vec<PathBuf>,
}

impl Plan<'_> {
    fn uses_cmake(&self) -> bool {
        let has_fragments = !self.cmake_includes.is_empty() || !self.cmake_init_includes.is_empty();
        has_fragments || !self.options.cmake_arguments.is_empty()
    }

    fn run(&self, report: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        let Options { no_compile, commands, .. } = &self.options;
        let is_own =
            self.job.product == self.job.output_dir.join("bin").join(&self.job.view.file_name);
        if let Some((_, span)) = commands.first().filter(|_| !is_own) {
            let error =
                Diagnostic::error("these commands make an executable that cannot share a process");
            return Err(error
                .at(*span)
                .help("give each federate a process to itself, in one language"));
        }
        let attached = direct::compile_attached(self, report)?;
        if *no_compile || !commands.is_empty() {
            cmake::write_project(self, &attached)?;
            remove(self.job.product, fs::remove_file)?;
        }
        if *no_compile {
            let (name, folder) = (&self.job.view.file_name, self.job.source_dir.display());
            let message = format!("`{name}` is not compiled, since `no-compile` is set");
            let note = Diagnostic::new(Severity::Note, message);
            report.push(note.note(format!("its sources and CMakeLists.txt are in {folder}")));
            return Ok(());
        }
        if !commands.is_empty() {
            self.run_commands()?;
        } else if self.uses_cmake() {
            cmake_build::build(self, &attached, report)?;
        } else {
            direct::build(self, &attached, report)?;
        }
        types::check(self.job, report)
    }

    /// The `build` property.
    fn run_commands(&self) -> Result<(), Diagnostic> {
        let job = self.job;
        let here = std::env::current_dir().map_err(cannot("find", Path::new(".")))?;
        for (line, span) in &self.options.commands {
            let mut command = Command::new("sh");
            command.args(["-c", line]).current_dir(job.sources[span.source].folder());
            command.envs(options::directories(job)).env("LF_CURRENT_WORKING_DIRECTORY", &here);
            command.env("LF_BIN_DIRECTORY", job.output_dir.join("bin"));
            if job.machine.is_cross() {
                command
                    .env("CC", &self.c_compiler)
                    .envs(job.machine.compiler(&CXX).map(|it| ("CXX", it)));
            }
            job.machine.steer_searches(&mut command);
            lfc_backend::run(&mut command).map_err(|error| error.at(*span))?;
        }
        if job.product.is_file() {
            return Ok(());
        }
        let message = format!("the `build` commands did not make {}", job.product.display());
        Err(Diagnostic::error(message).at(self.options.commands[0].1))
    }

    /// Runs a compiler, a linker or a build tool.
    fn run_tool(&self, command: &mut Command) -> Result<Printed, Diagnostic> {
        // Messages are read, so they must not be translated.
        command.current_dir(self.job.source_dir).env_remove("LC_ALL").env("LC_MESSAGES", "C");
        self.job.machine.steer_searches(command);
        let output = lfc_backend::output(command.env("LC_CTYPE", "C"))?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let name = tool_name(command);
        let failure =
            (!output.status.success()).then(|| format!("`{name}` failed ({})", output.status));
        Ok(Printed { text, failure })
    }
}

/// What a tool printed.
struct Printed {
    text: String,
    /// Set if it did not succeed.
    failure: Option<String>,
}

/// Upstream compiles a program of `src/a/b` in `src-gen/a/b/Name`, from where C files reach its
/// headers as `../../../../include`. That path leads to ours from any folder that lies as deep.
fn late_include_dirs(job: &Job) -> Result<Vec<String>, Diagnostic> {
    let [(_, folder), (_, package), _] = options::directories(job);
    let depth = folder.strip_prefix(package.join("src")).map_or(0, |it| it.components().count());
    let mut folders = support::UPSTREAM_DIRS.map(String::from).to_vec();
    // Those folders go deep enough for a program of `src/a`.
    if depth > 1 {
        let deep = format!("include/core{}", "/deeper".repeat(depth));
        lfc_backend::create_folder(&job.source_dir.join(&deep))?;
        folders.push(deep);
    }
    Ok(folders)
}

/// Only for `#include "..."`, so that a file of the user's called `string` hides no standard header.
fn own_include_flags(job: &Job) -> Result<Vec<String>, Diagnostic> {
    let beside = job.view.files.values().map(|file| job.sources[file.source].folder().into());
    let (mut folders, mut seen): (Vec<PathBuf>, _) =
        (beside.chain([job.view.package_root.join("src")]).collect(), HashSet::new());
    folders.retain(|it| it.is_dir() && seen.insert(it.clone()));
    let flag = |it: &PathBuf| Ok(format!("-iquote{}", cmake::plain_path(job, it)?.display()));
    folders.iter().map(flag).collect()
}

fn link_flags(job: &Job) -> String {
    let folder = job.output_dir.join("lib").to_string_lossy().replace('\\', "\\\\");
    let search = lfc_backend::RUNTIME_SEARCH_FLAG;
    format!("-L\"{}\"\n{search}\n-pthread\n", folder.replace('"', "\\\""))
}
