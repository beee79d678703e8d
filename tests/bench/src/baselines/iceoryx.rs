//! Builds `../../iceoryx`, and runs its two ends.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::compiler::source;
use crate::process::{self, Process, finish_all};

pub struct Iceoryx {
    executable: PathBuf,
}

impl Iceoryx {
    pub fn build(output: &Path) -> Result<Self> {
        let (mut command, target) = (Command::new("cargo"), output.join("iceoryx"));
        command.args(["build", "--locked", "--release", "--manifest-path"]);
        process::run(command.arg(source("iceoryx/Cargo.toml")).arg("--target-dir").arg(&target))?;
        Ok(Self { executable: target.join("release/lfc-bench-iceoryx") })
    }

    pub fn run(&self, count: u64, size: usize) -> Result<f64> {
        let folder = TempDir::new()?;
        let start = |role| {
            let mut command = Command::new(&self.executable);
            command.arg(role).arg(folder.path()).args([count.to_string(), size.to_string()]);
            Process::start(&mut command)
        };
        let mut pong = start("pong")?;
        pong.wait_for("ready", 1)?;
        finish_all([start("ping")?, pong])?.seconds_for(count)
    }
}
