//! A throwaway program whose builds are timed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::process::Command;
use std::time::{Instant, SystemTime};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::compiler::Compiler;
use crate::process;

/// A program of one file that prints `result=`, with an output folder and a cache that start empty.
pub struct Project<'a> {
    compiler: &'a Compiler,
    folder: TempDir,
}

impl<'a> Project<'a> {
    pub fn new(compiler: &'a Compiler, text: &str) -> Result<Self> {
        let project = Self { compiler, folder: TempDir::new()? };
        project.write(text)?;
        Ok(project)
    }

    pub fn write(&self, text: &str) -> Result<()> {
        Ok(fs::write(self.folder.path().join("Main.lf"), text)?)
    }

    pub fn build_millis(&self) -> Result<f64> {
        let path = |name| self.folder.path().join(name);
        let mut command = self.compiler.build_command(&path("Main.lf"), &path("out"));
        let start = Instant::now();
        process::run(command.env("LFC_MULTI_CACHE", path("cache")))?;
        Ok(start.elapsed().as_secs_f64() * 1e3)
    }

    pub fn require_result(&self, expected: usize) -> Result<()> {
        let mut command = Command::new(self.folder.path().join("out/bin/Main"));
        let result = process::run(&mut command)?.get("result")?;
        ensure!(result == expected as f64, "the program gave {result}, not {expected}");
        Ok(())
    }

    /// When each federate's executable was written.
    pub fn federates(&self) -> Result<BTreeMap<OsString, SystemTime>> {
        let mut federates = BTreeMap::new();
        for entry in fs::read_dir(self.folder.path().join("out/bin"))? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with("federate__") {
                federates.insert(entry.file_name(), entry.metadata()?.modified()?);
            }
        }
        Ok(federates)
    }
}
