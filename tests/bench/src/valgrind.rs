//! What a program costs for each message, as valgrind counts it.

use std::path;
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::process;

/// A command, and how many messages it must say that it has checked.
pub type Run = (Command, u64);

/// `run` is called with the count and with twice that, so that starting and ending cancel.
pub fn instructions(count: u64, run: impl Fn(u64) -> Run) -> Result<f64> {
    for_each_message("callgrind", "Collected :", count, run)
}

pub fn allocations(count: u64, run: impl Fn(u64) -> Run) -> Result<f64> {
    let allocations = for_each_message("memcheck", "total heap usage:", count, run)?;
    // A background thread may or may not have begun, with its one allocation, when a run ends.
    Ok((allocations.abs() * 1000.0).round() / 1000.0)
}

fn for_each_message(tool: &str, label: &str, count: u64, run: impl Fn(u64) -> Run) -> Result<f64> {
    let (short, long) = (run(count), run(2 * count));
    Ok((total(tool, label, &long)? - total(tool, label, &short)?) / (long.1 - short.1) as f64)
}

/// The number that follows `label` in the tool's summary.
fn total(tool: &str, label: &str, (program, messages): &Run) -> Result<f64> {
    // Callgrind leaves a profile where it runs.
    let folder = TempDir::new()?;
    let mut command = Command::new("valgrind");
    command.arg(format!("--tool={tool}")).arg(path::absolute(program.get_program())?);
    let readings = process::run(command.args(program.get_args()).current_dir(&folder))?;
    readings.require_checked(*messages)?;
    let total = readings.text.split_once(label).and_then(|it| it.1.split_whitespace().next());
    Ok(total
        .with_context(|| format!("{tool} did not print `{label}`"))?
        .replace(',', "")
        .parse()?)
}
