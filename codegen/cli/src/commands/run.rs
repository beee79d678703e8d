//! `lfc-multi run`

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;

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
    /// Set a parameter of any instance, such as `source.scale=3`. It can be repeated
    #[arg(long, value_name = "PATH=VALUE")]
    set: Vec<OsString>,
    /// Take parameters from a TOML file, with a table for each instance
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    params: Option<OsString>,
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
        all.into_iter().filter_map(|(name, value)| Some(flag(name, value.as_ref()?))).collect()
    }
}

fn flag(name: &str, value: &OsStr) -> OsString {
    [name.as_ref(), value].into_iter().collect()
}

pub(crate) fn run(options: &Options, console: &mut Console) -> bool {
    let Options { build, checkpoints, set, params, arguments, guest } = options;
    let Some(build) = build.resolved(console) else { return false };
    let flags = checkpoints.flags();
    let build = BuildOptions { checkpoints: build.checkpoints || !flags.is_empty(), ..build };
    if let Some(executable) = build_file(&build, Goal::Run, guest, console) {
        let set = set.iter().map(|it| flag("--run-set=", it));
        let flags =
            flags.into_iter().chain(set).chain(params.iter().map(|it| flag("--run-params=", it)));
        // The program takes this process's place, and so its signals and exit status.
        console.show([match build.platform.command(&executable) {
            Ok(mut command) => {
                cannot("run", &executable)(command.args(flags).args(arguments).exec())
            }
            Err(message) => lfc_model::Diagnostic::error(message),
        }]);
    }
    console.conclude("run", &build.file)
}
