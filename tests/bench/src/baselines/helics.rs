//! Builds `helics.c`, and runs its federations: a broker, and a process for each federate.

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use super::start_listener;
use crate::compiler::source;
use crate::process::{self, Process, finish_all};

/// The broker gives its federates ports a little above its own.
const PORT_BLOCK: u16 = 20;

pub struct Helics {
    executable: PathBuf,
}

impl Helics {
    pub fn build(installation: &Path, output: &Path) -> Result<Self> {
        let mut libraries = ["lib64", "lib"].map(|name| installation.join(name)).into_iter();
        let libraries = libraries.find(|folder| folder.is_dir());
        let libraries = libraries.with_context(|| format!("no HELICS in {installation:?}"))?;
        fs::create_dir_all(output)?;
        let executable = output.join("helics");

        let mut command = Command::new(env::var_os("CC").unwrap_or("cc".into()));
        command.args(["-O2", "-Wall", "-Wextra", "-Werror", "-o"]).arg(&executable);
        command.arg("-I").arg(source("programs/lib"));
        command.arg("-isystem").arg(installation.join("include"));
        command.arg(source("src/baselines/helics.c")).arg(libraries.join("libhelics.so"));
        command.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(libraries);
        process::run(&mut command)?;
        Ok(Self { executable })
    }

    pub fn run_pipeline(&self, count: u64) -> Result<f64> {
        self.run(&["sink", "relay", "source"], count)
    }

    pub fn run_ping_pong(&self, count: u64) -> Result<f64> {
        self.run(&["ping", "pong"], count)
    }

    fn run(&self, roles: &[&str], count: u64) -> Result<f64> {
        let port = free_ports()?;
        let command = |role: &str, count: u64| {
            let mut command = Command::new(&self.executable);
            command.args([role, &port.to_string(), &count.to_string()]);
            command
        };
        let (broker, _) = start_listener(&mut command("broker", roles.len() as u64))?;
        let federates = roles.iter().map(|role| Process::start(&mut command(role, count)));
        let federates = federates.collect::<Result<Vec<_>>>()?;
        finish_all(federates.into_iter().chain([broker]))?.seconds_for(count)
    }
}

/// The first of a block, below the ports that Linux gives to outgoing connections.
fn free_ports() -> Result<u16> {
    let is_free = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok();
    let mut blocks = (24_000..32_000).step_by(PORT_BLOCK.into());
    blocks.find(|&first| (first..first + PORT_BLOCK).all(is_free)).context("no ports are free")
}
