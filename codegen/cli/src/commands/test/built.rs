//! Builds and runs what is tested, under time limits.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, io};

use clap::ValueEnum;
use lfc_backend::fingerprint;
use lfc_model::Model;
use lfc_program::{PROGRAM_FILE, Program};
use tempfile::TempDir;

use super::options::Options;
use super::report::Failure;
use crate::commands::common::supervise::{self, Finished};

/// The output folder of a program, or of one reactor.
pub(super) struct Built {
    file: PathBuf,
    root: PathBuf,
    /// Where it runs. `None` if the file had errors when it was read.
    package_root: Option<PathBuf>,
    pub scratch: TempDir,
}

impl Built {
    /// Builds nothing yet. With no model the file has errors, and its build will fail.
    pub(super) fn prepare(
        file: &Path,
        model: Option<&Model>,
        reactor: Option<&str>,
        options: &Options,
    ) -> Result<Self, Failure> {
        let scratch = tempfile::Builder::new().prefix("lfc-multi-test-").tempdir()?;
        let root = std::path::absolute(match &options.output {
            Some(root) => root.join(folder_name(&file.canonicalize()?, reactor)),
            None => scratch.path().into(),
        })?;
        let package_root = model.map(|it| it.package_root.clone());
        Ok(Self { file: file.into(), root, package_root, scratch })
    }

    /// In a process of its own, so that it can be timed and ended with all its compilers.
    pub(super) fn build(&self, flags: Vec<OsString>, options: &Options) -> Result<(), Failure> {
        let mut build = Command::new(env::current_exe()?);
        let device = options.device.to_possible_value().expect("no device is hidden");
        build.args(["build", "--testing", "--device", device.get_name(), "--output"]);
        build.arg(&self.root).args(flags).args(options.platform.flags()).arg("--").arg(&self.file);
        step("the build", build, options.build_time_limit).map(drop)
    }

    pub(super) fn program(&self) -> Result<Program, Failure> {
        lfc_records::read_program(&self.root.join(PROGRAM_FILE)).map_err(Failure::because)
    }

    /// Returns what it has printed.
    pub(super) fn run(
        &self,
        options: &Options,
        prepare: impl FnOnce(&mut Command),
    ) -> Result<String, Failure> {
        let folder = self.package_root.as_ref().ok_or(io::Error::other("it changed meanwhile"))?;
        let executable = self.root.join("bin").join(self.program()?.name);
        let mut run = options.platform.command(&executable).map_err(io::Error::other)?;
        run.args(&options.arguments).current_dir(folder).env("TMPDIR", self.scratch.path());
        prepare(&mut run);
        step("the program", run, options.time_limit)
    }
}

/// Programs in different folders may have one name.
fn folder_name(canonical: &Path, reactor: Option<&str>) -> String {
    let stem = canonical.file_stem().unwrap_or_default().display();
    let reactor = reactor.map(|name| format!("-{name}")).unwrap_or_default();
    format!("{stem}-{:.8}{reactor}", fingerprint([canonical.as_os_str().as_bytes()]))
}

pub(super) fn step(subject: &str, command: Command, seconds: u32) -> Result<String, Failure> {
    let Finished { status, output } = supervise::run(command, Duration::from_secs(seconds.into()))?;
    let reason = match status {
        Some(status) if status.success() => return Ok(output),
        Some(status) => format!("{subject} failed ({status})"),
        None => format!("{subject} did not end within {seconds} s"),
    };
    Err(Failure { reason, output })
}
