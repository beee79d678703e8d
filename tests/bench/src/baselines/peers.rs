//! Runs the Python programs in `../../peers`, with what `tests/install-peers` installs.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::compiler::source;
use crate::process;

pub struct Peers {
    /// Has the commands of their virtual environment.
    bin: PathBuf,
}

impl Peers {
    pub fn install() -> Result<Self> {
        let installed = Command::new(source("../install-peers")).output()?;
        ensure!(installed.status.success(), "{}", String::from_utf8_lossy(&installed.stderr));
        Ok(Self { bin: PathBuf::from(String::from_utf8(installed.stdout)?.trim_end()).join("bin") })
    }

    /// Our own programs get the same.
    pub fn python(&self) -> PathBuf {
        self.bin.join("python")
    }

    pub fn run_xronos(&self, count: u64) -> Result<f64> {
        let mut command = Command::new(self.python());
        command.arg(source("peers/xronos_ping_pong.py")).arg(count.to_string());
        process::run(&mut command)?.seconds_for(count)
    }

    /// dora-rs looks for peers by itself, so it gets a network of its own.
    pub fn run_dora(&self, count: u64) -> Result<f64> {
        let folder = TempDir::new()?;
        fs::copy(source("peers/dora_node.py"), folder.path().join("node.py"))?;
        let node = |id: &str, from: &str, more: &str| {
            format!(
                "- {{id: {id}, path: node.py, inputs: {{receive: {from}/send}}, outputs: [send]{more}}}\n"
            )
        };
        let nodes = node("ping", "pong", &format!(", args: '{count}'")) + &node("pong", "ping", "");
        fs::write(folder.path().join("flow.yml"), format!("nodes:\n{nodes}"))?;
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([self.bin.clone()].into_iter().chain(env::split_paths(&path)))?;
        let mut command = Command::new("unshare");
        command.args([
            "--net",
            "--map-root-user",
            "sh",
            "-c",
            "ip link set lo up && exec dora run flow.yml",
        ]);
        process::run(command.env("PATH", path).current_dir(&folder))?.seconds_for(count)
    }
}
