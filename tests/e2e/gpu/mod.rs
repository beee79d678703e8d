//! Builds for a GPU, run on the stand-in for NVIDIA's driver. It is not hardware.
//!
//! A build is slow and a run is quick, so a test builds one [`Program`] and runs it many times,
//! with the stand-in's variables that `docs/cuda.md` lists.

mod faults;
mod programs;
mod python;
mod stand_in;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::harness::{Outcome, Project, Running, finish, repository};

/// The ends of the range of CUDA toolkits that work.
#[derive(Clone, Copy, Debug)]
pub enum Toolkit {
    Oldest,
    Newest,
}

impl Toolkit {
    pub fn nvcc(self) -> PathBuf {
        let name = format!("{self:?}").to_lowercase();
        let installed = finish(Command::new(repository("tests/install-nvcc")).arg(name));
        installed.assert_success().stdout.trim_end().into()
    }
}

/// Makes a command, and all that it starts, see the stand-in as the host's GPU.
pub fn on_stand_in(command: &mut Command) -> &mut Command {
    const NAMES: [&str; 3] = ["CUDAFLAGS", "LD_LIBRARY_PATH", "LD_PRELOAD"];
    static VALUES: LazyLock<String> = LazyLock::new(|| {
        let mut run = Command::new(repository("tests/gpu/standin/run"));
        finish(run.arg("printenv").args(NAMES)).assert_success().stdout.clone()
    });
    command.envs(NAMES.into_iter().zip(VALUES.lines())).env_remove("CUDA_VISIBLE_DEVICES")
}

/// A program built with `--device gpu`, for `sm_75` and with its PTX.
pub struct Program {
    pub project: Project,
    name: String,
    file: PathBuf,
    toolkit: Toolkit,
}

impl Program {
    /// From a path below the repository's root.
    #[track_caller]
    pub fn build(path: &str, toolkit: Toolkit) -> Self {
        Self::build_in(Project::new(), &repository(path), toolkit)
    }

    #[track_caller]
    pub fn build_in(project: Project, file: &Path, toolkit: Toolkit) -> Self {
        let name = file.file_stem().unwrap().to_string_lossy().into();
        let program = Self { project, name, file: file.into(), toolkit };
        program.build_with(&[]);
        program
    }

    #[track_caller]
    pub fn build_with(&self, flags: &[&str]) {
        let mut command = self.project.lfc_command();
        command.args(["build", "--device", "gpu", "-o", "out"]).args(flags).arg(&self.file);
        command.env("NVCC", self.toolkit.nvcc()).env("CUDAARCHS", "75");
        finish(on_stand_in(&mut command)).assert_success();
    }

    /// To add to, and pass to [`Running::start`].
    pub fn command(&self) -> Command {
        let mut command = self.project.bin_command(&self.name);
        on_stand_in(&mut command);
        command
    }

    pub fn run(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Outcome {
        Running::start(self.command().args(arguments).envs(variables.iter().copied())).wait()
    }
}

/// Success, with this many `PASS` lines and no complaint from the stand-in.
#[track_caller]
pub fn assert_clean(ran: &Outcome, pass_lines: usize) -> &Outcome {
    ran.assert_passes(pass_lines).assert_omits("stand-in driver:")
}
