//! Builds and starts LF programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process;

/// A path below `tests/bench`.
pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub struct Compiler {
    pub executable: PathBuf,
    pub output: PathBuf,
}

impl Compiler {
    pub fn build_command(&self, file: &Path, output: &Path) -> Command {
        let mut command = Command::new(&self.executable);
        command.arg("build").arg(file).arg("--output").arg(output);
        command
    }

    /// Builds `programs/<name>.lf`.
    pub fn build(&self, name: &str) -> Result<Program> {
        self.build_with(name, &[])
    }

    /// The same with these flags, in a folder of its own.
    pub fn build_with(&self, name: &str, flags: &[&str]) -> Result<Program> {
        let (file, output) = (format!("programs/{name}.lf"), name.to_owned() + &flags.concat());
        self.build_file(&source(&file), name, &self.output.join(output), flags)
    }

    /// Builds a copy with one piece of text replaced, for what no flag can change, such as a width.
    pub fn build_edited(&self, name: &str, from: &str, to: &str) -> Result<Program> {
        let text = fs::read_to_string(source(&format!("programs/{name}.lf")))?;
        ensure!(text.matches(from).count() == 1, "{name}.lf must have `{from}` once");
        let output = self.output.join(format!("{name}-edited"));
        let file = self.output.join(format!("{name}.lf"));
        fs::create_dir_all(&self.output)?;
        fs::write(&file, text.replace(from, to))?;
        self.build_file(&file, name, &output, &[])
    }

    fn build_file(
        &self,
        file: &Path,
        name: &str,
        output: &Path,
        flags: &[&str],
    ) -> Result<Program> {
        process::run(self.build_command(file, output).args(flags))?;
        Ok(Program { executable: output.join("bin").join(name) })
    }
}

#[derive(Clone, Copy)]
pub enum Transport {
    Auto,
    Quic,
}

pub struct Program {
    pub executable: PathBuf,
}

impl Program {
    pub fn command(&self, transport: Transport) -> Command {
        let mut command = Command::new(&self.executable);
        command.arg("--transport").arg(match transport {
            Transport::Auto => "auto",
            Transport::Quic => "quic",
        });
        command
    }

    /// For a program that ends by itself after `count` messages.
    pub fn counting(&self, transport: Transport, count: u64) -> Command {
        let mut command = self.command(transport);
        command.args(["--count", &count.to_string()]);
        command
    }

    /// For a program whose sources tick every millisecond until the timeout.
    pub fn ticking(&self, transport: Transport, count: u64) -> Command {
        let mut command = self.counting(transport, count);
        command.args(["--timeout", &format!("{} ms", count - 1)]);
        command
    }
}
