//! What a sweep adds to each of 1,000 short runs, and how busy it keeps the cores.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::Bench;
use crate::clocks::processor_time_of_children;
use crate::figure::{Figure, Goal};
use crate::samples::Samples;

const RUNS: usize = 1000;

pub fn measure(bench: &Bench) -> Result<Vec<Figure>> {
    let (program, folder) = (bench.compiler.build("Study")?, TempDir::new()?);
    let (cores, table) = (std::thread::available_parallelism()?.get(), folder.path().join("t.csv"));
    let rates = Vec::from_iter((0..RUNS).map(|rate| rate.to_string())).join(",");
    let mut sweep = Command::new(&bench.compiler.executable);
    sweep.arg("sweep").arg(bench.compiler.output.join("Study")).arg("--table").arg(&table);
    sweep.args(["--collect", "plant.level", "--vary", &format!("plant.rate={rates}")]);
    let run_share = || {
        let mut run = Command::new(&program.executable);
        run.args(["--workers=1", "--inspection=off"]);
        (0..RUNS / cores).all(|_| run.status().is_ok_and(|status| status.success()))
    };

    let (mut bare, mut added, mut busy) = (vec![], vec![], vec![]);
    for _ in 0..bench.rounds {
        let start = Instant::now();
        let have_run = std::thread::scope(|scope| {
            let shares = Vec::from_iter((0..cores).map(|_| scope.spawn(run_share)));
            shares.into_iter().all(|share| share.join().is_ok_and(|have_run| have_run))
        });
        let (alone, start, before) =
            (start.elapsed(), Instant::now(), processor_time_of_children());
        let status = sweep.stderr(Stdio::null()).status()?;
        let (swept, used) = (start.elapsed(), processor_time_of_children() - before);
        let rows = fs::read_to_string(&table)?.matches(",ok,").count();
        ensure!(have_run && status.success() && rows == RUNS, "a run of Study has failed");

        let [alone, each] =
            [alone, swept].map(|it| it.as_secs_f64() * 1e3 * cores as f64 / RUNS as f64);
        bare.push(alone);
        added.push(each - alone);
        busy.push(100.0 * used.div_duration_f64(swept) / cores as f64);
    }
    Ok(vec![
        Figure::new("A short run, started bare on every core", "ms", &Samples::new(bare)),
        Figure::new("What a sweep adds to it", "ms", &Samples::new(added)).goal(Goal::Under(10.0)),
        Figure::new("The cores are busy", "%", &Samples::new(busy)).goal(Goal::AtLeast(90.0)),
    ])
}
