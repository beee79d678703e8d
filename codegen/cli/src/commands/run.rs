//! `lfc-multi run`

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use clap::{Args, ValueHint};
use lfc_backend::cannot;
use lfc_backend::standalone::Goal;

use super::common::building::{BuildOptions, build_file};
use super::common::guests::GuestOptions;
use crate::console::Console;

#[derive(Args)]
pub(crate) struct Options {
    #[command(flatten)]
    build: BuildOptions,
    #[command(flatten)]
    checkpoints: CheckpointOptions,
    /// For the program, such as `--timeout 5 sec`
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
    #[command(flatten)]
    guest: GuestOptions,
}

/// The program's own flags, which here also have it built for them.
#[derive(Args)]
struct CheckpointOptions {
    /// Save the program's state when it ends, and now and then before
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    checkpoint: Option<OsString>,
    /// How often to save it, such as `30s`, or `forever` for only at the end
    #[arg(long, value_name = "TIME", requires = "checkpoint")]
    checkpoint_every: Option<OsString>,
    /// Go on from a checkpoint
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    resume: Option<OsString>,
}

impl CheckpointOptions {
    /// In the forms that no parameter of the main reactor can hide.
    fn flags(&self) -> Vec<OsString> {
        let all = [
            ("--run-checkpoint=", &self.checkpoint),
            ("--run-checkpoint-every=", &self.checkpoint_every),
            ("--run-resume=", &self.resume),
        ];
        let flag = |(name, value): (&str, &Option<OsString>)| {
            Some([name.as_ref(), value.as_deref()?].into_iter().collect())
        };
        all.into_iter().filter_map(flag).collect()
    }
}

pub(crate) fn run(options: &Options, console: &mut Console) -> bool {
    let Options { build, checkpoints, arguments, guest } = options;
    let flags = checkpoints.flags();
    let build =
        BuildOptions { checkpoints: build.checkpoints || !flags.is_empty(), ..build.clone() };
    if let Some(executable) = build_file(&build, Goal::Run, guest, console) {
        // The program takes this process's place, and so its signals and exit status.
        let error = Command::new(&executable).args(flags).args(arguments).exec();
        console.show([cannot("run", &executable)(error)]);
    }
    console.conclude("run", &build.file)
}
