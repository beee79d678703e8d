//! Starts one run of a sweep, and says how it went.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use lfc_backend::cannot;
use lfc_model::Diagnostic;
use lfc_program::{Options, PROGRAM_FILE, Plan};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::collecting::{self, Collected};
use crate::commands::common::supervise::{self, Finished};

/// Each run has one core to itself, and nobody to show itself to. The user's flags beat these.
const DEFAULTS: [&str; 3] = ["--fast=true", "--workers=1", "--run-inspection=off"];
/// The characters of a failed run's output that the table keeps.
const MOST_MESSAGE: usize = 400;
const OK: &str = "ok";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Outcome {
    pub status: String,
    /// One for each collected column, or none if the run failed.
    pub cells: Vec<String>,
    /// Why it did.
    pub message: String,
}

impl Outcome {
    pub(super) fn is_ok(&self) -> bool {
        self.status == OK
    }

    fn failure(status: &str, message: &str) -> Self {
        let message = lfc_program::printable(message).chars().take(MOST_MESSAGE).collect();
        Self { status: status.into(), cells: vec![], message }
    }
}

/// A built program, with the flags that all its runs have.
pub(super) struct Launcher {
    pub plan: Plan,
    executable: PathBuf,
    arguments: Vec<OsString>,
    scratch: TempDir,
}

impl Launcher {
    /// Fails for flags that no run would accept.
    pub(super) fn new(root: &Path, given: &[OsString]) -> Result<Self, Diagnostic> {
        if !root.join(PROGRAM_FILE).is_file() {
            let message = format!("{} is not the output folder of a build", root.display());
            return Err(Diagnostic::error(message));
        }
        let mut arguments =
            Vec::from_iter(DEFAULTS.map(OsString::from).into_iter().chain(given.iter().cloned()));
        if given.iter().any(|it| it == "--single-threaded") {
            arguments.remove(1);
        }
        let line = ["sweep".into()].into_iter().chain(arguments.iter().cloned());
        let (plan, _) = lfc_records::load_plan(root, line).map_err(|error| {
            let reason = error.to_string();
            Diagnostic::error(
                reason.lines().next().unwrap_or_default().trim_start_matches("error: "),
            )
        })?;
        refuse_shared_files(&plan.options)?;
        let scratch = tempfile::Builder::new().prefix("lfc-multi-sweep-").tempdir();
        let scratch = scratch.map_err(cannot("write in", &std::env::temp_dir()))?;
        // The file may be a pipe, or be edited meanwhile.
        if let Some(text) = &plan.options.params {
            let copy = scratch.path().join("params.toml");
            fs::write(&copy, text).map_err(cannot("write", &copy))?;
            arguments.extend(["--run-params".into(), copy.into()]);
        }
        let executable = root.join("bin").join(&plan.program.name);
        Ok(Self { plan, executable, arguments, scratch })
    }

    /// `None` if it or the sweep was interrupted, since it may then have ended early.
    pub(super) fn run(
        &self,
        number: usize,
        flags: Vec<String>,
        (ports, limit): (&[Collected], Duration),
    ) -> io::Result<Option<Outcome>> {
        let [recording, trace] =
            ["rec", "trace"].map(|it| self.scratch.path().join(format!("{number}.{it}")));
        let mut command = Command::new(&self.executable);
        command.arg(format!("--id={number}")).args(&self.arguments).args(flags);
        if !ports.is_empty() {
            command.args(["--run-record-unsealed", "--record"]).arg(&recording);
            command.args(ports.iter().map(|port| format!("--run-record-port={}", port.name)));
        }
        if self.plan.options.trace_file().is_some() {
            command.arg("--trace").arg(&trace);
        }
        let Finished { status, output } = supervise::run(command, limit)?;
        let outcome = match status {
            None => Outcome::failure("timed out", &format!("it did not end within {limit:?}")),
            Some(status) if !status.success() => {
                Outcome::failure("failed", &format!("{} ({status})", cause(&output)))
            }
            Some(_) => match if ports.is_empty() {
                Ok(vec![])
            } else {
                collecting::cells(&recording, ports)
            } {
                Ok(cells) => Outcome { status: OK.into(), cells, message: String::new() },
                Err(cause) => Outcome::failure("failed", &cause),
            },
        };
        // What is left goes with the folder.
        for file in [recording, trace] {
            fs::remove_file(file).ok();
        }
        // A cluster's scheduler signals each process of a job, and may reach the sweep last.
        let signal = status.and_then(|it| it.signal().or(it.code().map(|code| code - 128)));
        let was_stopped = matches!(signal, Some(libc::SIGHUP | libc::SIGINT | libc::SIGTERM));
        Ok(Some(outcome).filter(|_| !was_stopped && !supervise::interrupted()))
    }
}

fn refuse_shared_files(Options { flags, .. }: &Options) -> Result<(), Diagnostic> {
    let files =
        [("record", &flags.record), ("trace", &flags.trace), ("checkpoint", &flags.checkpoint)];
    let Some((flag, _)) = files.iter().find(|(_, file)| file.is_some()) else { return Ok(()) };
    let message = format!("all runs would write the one file of --{flag}");
    Err(Diagnostic::error(message).help("give that flag to one run, with `lfc-multi run --set`"))
}

/// The first line that tells of an error, since later ones tell what came of it.
fn cause(output: &str) -> &str {
    let mut lines = output.lines().map(str::trim).filter(|line| !line.is_empty());
    let error = lines.clone().find(|line| line.to_lowercase().contains("error:"));
    error.or(lines.next_back()).unwrap_or("it printed nothing")
}
