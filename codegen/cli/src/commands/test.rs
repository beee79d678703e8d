//! `lfc-multi test`

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, io};

use clap::{Args, ValueEnum, ValueHint, value_parser};
use lfc_backend::{Disk, fingerprint, parallel};
use lfc_model::Diagnostic;
use serde_json::json;

use super::common::building::Device;
use super::common::placing::PlacementOptions;
use super::common::search;
use super::common::supervise::{self, Finished};
use crate::console::{Console, Format, say};
use crate::languages::LANGUAGES;

#[derive(Args)]
pub(crate) struct Options {
    /// Programs, or folders to search for them
    #[arg(required = true, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// How many programs to test at once [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How long each program may run
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    time_limit: u32,
    /// How long each program may take to build
    #[arg(long, value_name = "SECONDS", default_value_t = 900)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    build_time_limit: u32,
    /// Keep the builds below this folder [default: build in a temporary one]
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    output: Option<PathBuf>,
    /// Where CUDA kernels run
    #[arg(long, default_value = "auto")]
    device: Device,
    #[command(flatten)]
    placement: PlacementOptions,
    /// For every program, such as `--workers 1`
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

struct Failure {
    reason: String,
    output: String,
}

/// Returns whether every program passed.
pub(crate) fn run(options: &Options, console: &mut Console) -> bool {
    test_all(options, console.format()).unwrap_or_else(|error| {
        console.show([error]);
        false
    })
}

fn test_all(options: &Options, format: Format) -> Result<bool, Diagnostic> {
    let files = search::sources(&options.paths)?;
    supervise::catch_interrupts();
    let jobs = options.jobs.unwrap_or_else(parallel::cores);
    let outcomes = parallel::map(&files, jobs, |(canonical, file)| {
        let start = Instant::now();
        let outcome = test(file, canonical, options).filter(|_| !supervise::interrupted())?;
        say(io::stdout(), &describe(file, &outcome, start.elapsed(), format));
        Some((file.clone(), outcome.is_ok()))
    });
    let (passed, failed): (Vec<_>, Vec<_>) = outcomes.into_iter().flatten().partition(|it| it.1);
    if supervise::interrupted() {
        return Err(Diagnostic::error("interrupted"));
    }
    if passed.is_empty() && failed.is_empty() {
        return Err(Diagnostic::error("found no file with a main or federated reactor"));
    }
    let summary = match format {
        Format::Json => json!({ "passed": passed.len(), "failed": failed.len() }).to_string(),
        Format::Human => {
            let list = failed.iter().map(|(file, _)| format!("failed: {}\n", file.display()));
            let list: String = list.collect();
            format!("\n{list}{} passed, {} failed", passed.len(), failed.len())
        }
    };
    say(io::stdout(), &summary);
    Ok(failed.is_empty())
}

/// Returns `None` for a library.
fn test(file: &Path, canonical: &Path, options: &Options) -> Option<Result<(), Failure>> {
    if supervise::interrupted() {
        return None;
    }
    // The build finds any errors again, and prints them.
    let program = match lfc_compiler::load(file, &LANGUAGES, &Disk, &mut vec![], &mut vec![]) {
        Some(model) => Some((model.reactors[model.main?].name.text.clone(), model.package_root)),
        None => None,
    };
    let build_and_run = || {
        let scratch = tempfile::Builder::new().prefix("lfc-multi-test-").tempdir()?;
        let output = std::path::absolute(match &options.output {
            Some(root) => root.join(folder_name(canonical)),
            None => scratch.path().into(),
        })?;
        // In a process of its own, so that it can be timed and ended with all its compilers.
        let mut build = Command::new(env::current_exe()?);
        let device = options.device.to_possible_value().expect("no device is hidden");
        build.args(["build", "--testing", "--device", device.get_name(), "--output"]);
        build.arg(&output).args(options.placement.flags()).arg("--").arg(file);
        step("the build", build, options.build_time_limit)?;

        let (name, package_root) = program.ok_or(io::Error::other("it changed meanwhile"))?;
        let mut run = Command::new(output.join("bin").join(name));
        run.args(&options.arguments).current_dir(package_root).env("TMPDIR", scratch.path());
        step("the program", run, options.time_limit)
    };
    Some(build_and_run())
}

/// Programs in different folders may have one name.
fn folder_name(canonical: &Path) -> String {
    let stem = canonical.file_stem().unwrap_or_default().display();
    format!("{stem}-{:.8}", fingerprint([canonical.as_os_str().as_bytes()]))
}

fn step(subject: &str, command: Command, seconds: u32) -> Result<(), Failure> {
    let Finished { status, output } = supervise::run(command, Duration::from_secs(seconds.into()))?;
    let reason = match status {
        Some(status) if status.success() => return Ok(()),
        Some(status) => format!("{subject} failed ({status})"),
        None => format!("{subject} did not end within {seconds} s"),
    };
    Err(Failure { reason, output })
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self { reason: format!("cannot test it: {error}"), output: String::new() }
    }
}

fn describe(file: &Path, outcome: &Result<(), Failure>, took: Duration, format: Format) -> String {
    let (file, seconds) = (file.to_string_lossy(), took.as_secs_f64());
    match (format, outcome) {
        (Format::Human, Ok(())) => format!("ok    {file} ({seconds:.1} s)"),
        (Format::Human, Err(Failure { reason, output })) => {
            let quoted: String = output.lines().map(|line| format!("\n      | {line}")).collect();
            format!("FAIL  {file} ({seconds:.1} s): {reason}{quoted}")
        }
        (Format::Json, _) => {
            let failure = outcome.as_ref().err();
            let failure = failure.map(|it| json!({ "reason": it.reason, "output": it.output }));
            json!({ "file": file, "seconds": seconds, "failure": failure }).to_string()
        }
    }
}
