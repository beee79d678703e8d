//! What a round trip costs in one process, as valgrind counts it.

use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::Bench;
use crate::compiler::Program;
use crate::figure::{Figure, Goal};
use crate::process;

/// Two runs differ by this many round trips, so that starting and ending cancel.
const ROUND_TRIPS: u64 = 20_000;

pub fn measure(bench: &Bench) -> Result<Vec<Figure>> {
    let program = bench.compiler.build("PingPongInProcess")?;
    let per_round_trip = |tool, label| -> Result<f64> {
        let total = |count| valgrind_total(&program, count, tool, label);
        Ok((total(2 * ROUND_TRIPS)? - total(ROUND_TRIPS)?) / ROUND_TRIPS as f64)
    };
    let instructions = per_round_trip("callgrind", "Collected :")?;
    let allocations = per_round_trip("memcheck", "total heap usage:")?;
    // A background thread may or may not have begun, with its one allocation, when a run ends.
    let allocations = (allocations.abs() * 1000.0).round() / 1000.0;
    let name = "Round trip in one process";
    Ok(vec![
        Figure::single(name, "instructions", instructions).goal(Goal::AtMost(500.0)),
        Figure::single(name, "allocations", allocations).goal(Goal::AtMost(0.0)),
    ])
}

/// The number that follows `label` in the tool's summary.
fn valgrind_total(program: &Program, count: u64, tool: &str, label: &str) -> Result<f64> {
    // Callgrind leaves a profile where it runs.
    let folder = TempDir::new()?;
    let mut command = Command::new("valgrind");
    command.arg(format!("--tool={tool}")).arg(program.executable.canonicalize()?);
    let readings =
        process::run(command.args(["--count", &count.to_string()]).current_dir(&folder))?;
    readings.require_checked(count)?;
    let total = readings.text.split_once(label).and_then(|it| it.1.split_whitespace().next());
    Ok(total
        .with_context(|| format!("{tool} did not print `{label}`"))?
        .replace(',', "")
        .parse()?)
}
