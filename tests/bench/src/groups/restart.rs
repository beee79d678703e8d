//! What `@restart(exact)` costs a federate, and how soon that is back after its death.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::Bench;
use super::footprint::FLAT;
use crate::compiler::Program;
use crate::compiler::Transport::Auto;
use crate::figure::Figure;
use crate::figure::Goal::AtMost;
use crate::process;
use crate::samples::interleave;

const REACTION_MICROS: f64 = 10.0;
/// A second of such reactions.
const TAGS: u64 = 100_000;
const MANY_TAGS: u64 = 10_000_000;
/// What counts as flat on disk, where the log grows and is cut by turns. One that is never cut gives 2.
const FLAT_LOG: f64 = 1.5;

pub fn measure(bench: &Bench) -> Result<Vec<Figure>> {
    let plain = bench.compiler.build("RestartPlain")?;
    let exact = bench.compiler.build("Restart")?;
    let micros = |command: &mut Command| -> Result<f64> {
        Ok(process::run(command)?.seconds_for(TAGS)? * 1e6 / TAGS as f64)
    };
    let guess = 5000;
    let steps =
        (guess as f64 * REACTION_MICROS / micros(&mut working(&plain, TAGS, guess))?) as u64;
    let [without, with, soon, late] = interleave(
        bench.rounds,
        [
            Box::new(|| micros(&mut working(&plain, TAGS, steps))),
            Box::new(|| micros(working(&exact, TAGS, steps).arg("--fatal=-1"))),
            Box::new(|| millis_to_return(&exact, TAGS, steps)),
            Box::new(|| millis_to_return(&exact, MANY_TAGS, 0)),
        ],
    )?;
    let return_after = |what, samples| {
        Figure::new(format!("Live again after a kill, {what}"), "ms", samples).goal(AtMost(200.0))
    };
    let mut figures = vec![
        Figure::new("A federate's reaction, plain", "µs", &without),
        Figure::new("A federate's reaction, with exact restart", "µs", &with)
            .against("plain", &without)
            .goal(AtMost(1.15)),
        return_after("a second into the run", &soon),
        return_after("10 million tags into the run", &late),
    ];
    figures.extend(growth(&exact)?);
    Ok(figures)
}

fn working(program: &Program, tags: u64, steps: u64) -> Command {
    let mut command = program.ticking(Auto, tags);
    command.arg(format!("--steps={steps}"));
    command
}

/// From the worker's kill of itself to its first reaction that is not a replay.
fn millis_to_return(program: &Program, fatal: u64, steps: u64) -> Result<f64> {
    let tags = fatal + 1000;
    let readings = process::run(working(program, tags, steps).arg(format!("--fatal={fatal}")))?;
    readings.require_checked(tags)?;
    Ok((readings.get("live")? - readings.get("died")?) / 1e6)
}

/// Of the disk that a long run takes, and of the memory of the federate and of those that talk to it.
fn growth(program: &Program) -> Result<Vec<Figure>> {
    let (folder, mut command) = (TempDir::new()?, working(program, MANY_TAGS, 0));
    command.args(["--fatal=-1", "--early", &format!("{} ms", MANY_TAGS / 10)]);
    command.env("TMPDIR", folder.path()).env("XDG_RUNTIME_DIR", folder.path());
    let (run, mut sizes) = (thread::spawn(move || process::run(&mut command)), vec![]);
    while !run.is_finished() {
        sizes.push(disk_used(folder.path()));
        thread::sleep(Duration::from_millis(5));
    }
    let readings = run.join().expect("it does not panic")?;
    readings.require_checked(MANY_TAGS)?;

    let (first, second) = sizes.split_at(sizes.len() / 2);
    let [first, second] = [first, second].map(|it| it.iter().copied().max().unwrap_or(0) as f64);
    ensure!(first > 0.0, "the log is not in {}", folder.path().display());
    let disk = |half, bytes: f64| {
        Figure::single(format!("Exact restart, most disk, {half}"), "MB", bytes / 1e6)
    };
    let early = disk("first half of 10 million tags", first);
    let late = disk("second half", second).against("first half", &early.samples);
    let mut figures = vec![early, late.goal(AtMost(FLAT_LOG))];
    for stage in ["source", "worker", "sink"] {
        let megabytes = |moment| -> Result<Figure> {
            let size = readings.get(&format!("{stage}_{moment}"))? * 1024.0 / 1e6;
            Ok(Figure::single(format!("Exact restart, resident memory, {stage}"), "MB", size))
        };
        let late = megabytes("late")?.against("after 10%", &megabytes("early")?.samples);
        figures.push(late.goal(AtMost(FLAT)));
    }
    Ok(figures)
}

/// Files come and go meanwhile.
fn disk_used(path: &Path) -> u64 {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => {
            fs::read_dir(path).into_iter().flatten().flatten().map(|it| disk_used(&it.path())).sum()
        }
        metadata => metadata.map_or(0, |it| it.blocks() * 512),
    }
}
