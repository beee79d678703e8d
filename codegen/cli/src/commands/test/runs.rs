//! Runs a program in the ways that a `.test.toml` file lists, and checks that all give one recording.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use lfc_program::printable;
use serde::Deserialize;

use super::built::{Built, step};
use super::options::Options;
use super::report::{Failure, Passed};
use crate::commands::common::placing::PlacementOptions;

const MOST_BYTES: u64 = 1 << 20;
const RECORDINGS: [&str; 2] = ["first", "later"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Runs {
    /// For each of them.
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    run: Vec<Run>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Run {
    name: Option<String>,
    args: Vec<String>,
    one_process: bool,
    deploy: Option<PathBuf>,
    /// Of the first run's recording.
    replay: bool,
}

fn read(path: &Path) -> Result<Runs, String> {
    let text = lfc_records::read_text(path, MOST_BYTES)?;
    let mut runs: Runs = toml::from_str(&text).map_err(|error| {
        let line = lfc_records::table::line_at(&text, error.span().map_or(0, |it| it.start));
        printable(&format!("line {line}: {}", error.message()))
    })?;
    if runs.run.is_empty() {
        runs.run.push(Run::default());
    }
    if runs.run[0].replay {
        return Err("the first run has nothing to replay".into());
    }
    if runs.run.iter().any(|it| it.one_process && it.deploy.is_some()) {
        return Err("a run has both `one-process` and `deploy`".into());
    }
    Ok(runs)
}

/// One output folder serves all runs, since a new placement only links the program again.
pub(super) fn test(built: &Built, path: &Path, options: &Options) -> Result<Passed, Failure> {
    let Runs { args, run: runs } = read(path).map_err(Failure::because)?;
    let scratch = tempfile::tempdir_in(built.scratch.path())?;
    let [first, later] = RECORDINGS.map(|it| scratch.path().join(it));
    for (index, run) in runs.iter().enumerate() {
        let attempt = || {
            let deploy = run.deploy.as_ref().map(|it| path.with_file_name("").join(it));
            let own = PlacementOptions { one_process: run.one_process, deploy }.flags();
            built.build(if own.is_empty() { options.placement.flags() } else { own }, options)?;
            built.run(options, |command| {
                command.args(&args).args(&run.args);
                if runs.len() > 1 {
                    command.arg("--record").arg(if index == 0 { &first } else { &later });
                }
                if run.replay {
                    command.arg("--replay").arg(&first);
                }
            })?;
            if index == 0 { Ok(()) } else { compare(scratch.path(), options) }
        };
        let name = run.name.as_ref().map(|it| format!(", {}", printable(it))).unwrap_or_default();
        attempt().map_err(|Failure { reason, output }| Failure {
            reason: format!("run {}{name}: {reason}", index + 1),
            output,
        })?;
    }
    Ok(Passed::AsItWas)
}

fn compare(folder: &Path, options: &Options) -> Result<(), Failure> {
    let mut diff = Command::new(env::current_exe()?);
    diff.arg("diff").args(RECORDINGS).current_dir(folder);
    step("the comparison with the first run", diff, options.time_limit).map(drop)
}
