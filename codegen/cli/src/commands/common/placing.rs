//! The flags that say which federates share a process.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, ValueHint};
use lfc_backend::Disk;
use lfc_program::{Placement, Program};

use crate::console::Console;

#[derive(Args, Clone)]
pub(crate) struct PlacementOptions {
    /// Run all federates in one process, with no RTI
    #[arg(long)]
    pub one_process: bool,
    /// Group federates into processes, as this TOML file says
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with = "one_process")]
    pub deploy: Option<PathBuf>,
}

impl PlacementOptions {
    /// Returns `None` after showing an error.
    pub(crate) fn apply(&self, program: &mut Program, console: &mut Console) -> Option<()> {
        if let Some(file) = &self.deploy {
            let mut report = vec![];
            let applied = lfc_compiler::apply_deployment(
                file,
                program,
                &Disk,
                &mut console.sources,
                &mut report,
            );
            console.show(report);
            applied?;
        } else if self.one_process {
            program.place(Placement::OneProcess);
        }
        Some(())
    }

    /// As they were given, for another run of the command.
    pub(crate) fn flags(&self) -> Vec<OsString> {
        let deploy = self
            .deploy
            .iter()
            .map(|file| ["--deploy=".as_ref(), file.as_os_str()].into_iter().collect());
        deploy.chain(self.one_process.then(|| "--one-process".into())).collect()
    }
}
