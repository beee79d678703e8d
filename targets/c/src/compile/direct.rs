//! Runs the compiler on what is out of date, and links.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use lfc_backend::{cannot, fingerprint, parallel, write_if_changed};
use lfc_model::Diagnostic;

use super::{
    CLANG, CONFIG_HEADER, INCLUDE_DIRS, LINK_FLAGS_FILE, LLVM_FLAGS, NUMERIC_FLAGS, OBJECT_DIR,
    Plan, Printed, messages,
};
use crate::support;

pub const C_STANDARD: &str = "-std=gnu11";
pub const CPP_STANDARD: &str = "-std=gnu++17";

pub fn build(
    plan: &Plan,
    attached: &[PathBuf],
    report: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let c = Compiler::host(&plan.c_compiler, C_STANDARD, "CFLAGS");
    let of_dialect = match (&plan.toolchain, &plan.cpp_compiler) {
        (Some(it), _) => Compiler { program: it.program.clone(), flags: it.compile_flags.clone() },
        (_, Some(program)) => Compiler::host(program, CPP_STANDARD, "CXXFLAGS"),
        _ => c.clone(),
    };
    let (library, own): (Vec<_>, Vec<_>) =
        plan.sources.iter().partition(|source| source.starts_with(support::SOURCE_DIR));
    let is_c = |source: &Path| source.extension().is_some_and(|extension| extension == "c");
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

/// Guests' code is optimised in every type of build: nobody debugs it line by line.
pub fn compile_attached(
    plan: &Plan,
    report: &mut Vec<Diagnostic>,
) -> Result<Vec<PathBuf>, Diagnostic> {
    let compiled = in_parallel(&plan.attached, |source| match &plan.toolchain {
        Some(toolchain) if source.extension().is_some_and(|it| it == plan.extension) => {
            let for_host = |flag| toolchain.host_flag_prefix.into_iter().chain([flag]);
            let own = ["-O3"].into_iter().chain(NUMERIC_FLAGS.into_iter().flat_map(for_host));
            let flags = toolchain.compile_flags.iter().cloned().chain(own.map(OsString::from));
            compile(
                plan,
                &Compiler { program: toolchain.program.clone(), flags: flags.collect() },
                source,
            )
        }
        _ => {
            let name = source.to_string_lossy().replace('/', ".");
            let object = object_dir(plan)?.join(format!("{name}.o"));
            let mut clang = CLANG.command()?;
            clang.args(LLVM_FLAGS).args(["-fPIE", "-c"]).arg(source).arg("-o").arg(&object);
            let printed =
                run_if_stale(plan, &mut clang, (&object, &name), || vec![source.clone()])?;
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
struct Compiler {
    program: PathBuf,
    flags: Vec<OsString>,
}

impl Compiler {
    fn host(program: &Path, standard: &str, variable: &str) -> Self {
        let flags = [standard].into_iter().chain(column_flag(program)).map(OsString::from);
        Self { program: program.into(), flags: flags.chain(flags_in(variable)).collect() }
    }

    fn command(&self, own_flags: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(own_flags).args(&self.flags).args(INCLUDE_DIRS.map(|it| format!("-I{it}")));
        command
    }
}

/// What makes a compiler count columns in bytes, if it would not otherwise.
pub fn column_flag(compiler: &Path) -> Option<&'static str> {
    let flag = "-fdiagnostics-column-unit=byte";
    let mut probe = Command::new(compiler);
    probe.args([flag, "-###", "-E", "-x", "c", "-"]);
    lfc_backend::run(&mut probe).is_ok().then_some(flag)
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
    let command = || {
        // The user's folders stay out of it, since the objects serve other programs too.
        let mut command = Command::new(&compiler.program);
        command.args(["-O2", "-g", "-I", support::HEADER_DIR]).args(&compiler.flags);
        command
    };
    let folders = [support::HEADER_DIR, support::SOURCE_DIR];
    let files = plan.job.files.iter().filter(|it| folders.iter().any(|to| it.path.starts_with(to)));
    let key = fingerprint(files.map(|file| &file.text).chain([&stamp(plan, &command(), &[])]));
    let folder = plan.job.cache_dir.join("c").join(key);
    let _lock = lfc_backend::lock(&folder)?;
    in_parallel(sources, |source| {
        let object = folder.join(source.file_name().unwrap_or_default()).with_extension("o");
        if !object.exists() {
            let unfinished = object.with_extension("part");
            let printed =
                plan.run_tool(command().arg("-c").arg(source).arg("-o").arg(&unfinished))?;
            if let Some(failure) = printed.failure {
                return Err(Diagnostic::error(failure).note(printed.text.trim()));
            }
            fs::rename(&unfinished, &object).map_err(cannot("write", &object))?;
        }
        Ok(object)
    })
}

fn compile(
    plan: &Plan,
    compiler: &Compiler,
    source: &Path,
) -> Result<(PathBuf, Printed), Diagnostic> {
    let name = source.to_string_lossy().replace('/', ".");
    let folder = object_dir(plan)?;
    let [object, rule] = ["o", "d"].map(|it| folder.join(format!("{name}.{it}")));
    let mut command = compiler.command(plan.options.build_flags);
    command.args(plan.late_include_dirs.iter().map(|folder| format!("-I{folder}")));
    command.args(["-include", CONFIG_HEADER, "-MMD", "-MF"]).arg(&rule);
    command.arg("-c").arg(source).arg("-o").arg(&object);
    let inputs = || {
        let rule = fs::read_to_string(plan.job.source_dir.join(&rule)).unwrap_or_default();
        prerequisites(&rule)
    };
    let printed = run_if_stale(plan, &mut command, (&object, &name), inputs)?;
    Ok((object, printed))
}

fn link(plan: &Plan, linker: &Path, objects: &[PathBuf]) -> Result<Printed, Diagnostic> {
    let executable = plan.job.executable;
    let mut command = Command::new(linker);
    command.args(objects).arg("-o").arg(executable);
    let prefix = plan.toolchain.as_ref().and_then(|toolchain| toolchain.host_flag_prefix);
    // Flags such as -fsanitize are needed when linking too.
    let host_flags = ["CFLAGS", "CXXFLAGS", "LDFLAGS"].into_iter().flat_map(flags_in);
    for flag in host_flags.chain([format!("@{LINK_FLAGS_FILE}").into()]) {
        command.args(prefix).arg(flag);
    }
    command.args(plan.libraries.iter().map(|library| format!("-l{library}")));
    command.args(plan.toolchain.iter().flat_map(|toolchain| &toolchain.link_flags));
    let inputs = || objects.iter().cloned().chain([LINK_FLAGS_FILE.into()]).collect();
    run_if_stale(plan, &mut command, (executable, "executable"), inputs)
}

/// Runs a command unless it, its inputs and its product are as they were after it last succeeded.
/// What it printed then is kept under `name`, so that warnings do not vanish.
fn run_if_stale(
    plan: &Plan,
    command: &mut Command,
    (product, name): (&Path, &str),
    inputs: impl Fn() -> Vec<PathBuf>,
) -> Result<Printed, Diagnostic> {
    let record = plan.job.source_dir.join(OBJECT_DIR).join(format!("{name}.done"));
    let state =
        |command: &Command| stamp(plan, command, &[inputs(), vec![product.into()]].concat());
    let old = fs::read_to_string(&record).unwrap_or_default();
    if let Some(text) = old.strip_prefix(&state(command)) {
        return Ok(Printed { text: text.into(), failure: None });
    }
    lfc_backend::remove(&record, fs::remove_file)?;
    let printed = plan.run_tool(command)?;
    if printed.failure.is_none() {
        write_if_changed(&record, (state(command) + &printed.text).as_bytes())?;
    }
    Ok(printed)
}

/// Changes whenever the command, its program or one of the files does.
fn stamp(plan: &Plan, command: &Command, files: &[PathBuf]) -> String {
    let files = files.iter().map(PathBuf::as_path).chain([Path::new(command.get_program())]);
    let states = files.map(|path| {
        let metadata = fs::metadata(plan.job.source_dir.join(path)).ok();
        format!("{path:?} {:?}", metadata.map(|it| (it.len(), it.modified().ok())))
    });
    fingerprint(command.get_args().map(|argument| format!("{argument:?}")).chain(states))
}

/// The files that a rule for make depends on.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let rule = rule.split_once(':').map_or("", |(_, rest)| rest).replace("\\\n", " ");
    let words = rule.replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    words.split_ascii_whitespace().map(|word| word.replace('\0', " ").into()).collect()
}

fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R, Diagnostic> + Sync,
) -> Result<Vec<R>, Diagnostic> {
    parallel::map(items, parallel::cores(), work).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_gives_its_files_whatever_their_names() {
        let files = prerequisites("objects/a.o: a.c \\\n include/my\\ kit/b\\#$$.h c.h\n");
        assert_eq!(files, ["a.c", "include/my kit/b#$.h", "c.h"].map(PathBuf::from));
    }
}
