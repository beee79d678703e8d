//! What a federation takes from its host: processor time while it waits, and memory.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Bench;
use crate::clocks::processor_time;
use crate::compiler::Transport::{Auto, Quic};
use crate::compiler::{Program, Transport};
use crate::figure::Figure;
use crate::figure::Goal::{AtLeast, AtMost, Under};
use crate::process::{self, Process};
use crate::samples::interleave;
use crate::throughput::count_for;

/// Lets the first tag's work die down.
const SETTLING: Duration = Duration::from_millis(200);
/// One period of the heartbeat.
const IDLE_WINDOW: Duration = Duration::from_secs(2);
const IDLE_TIMEOUT: &str = "3 s";

const MEMORY_TAGS: u64 = 10_000_000;
/// A runtime that needs longer gets fewer tags, and misses that goal.
const MEMORY_SECONDS: f64 = 30.0;
/// What counts as flat. A leak of one byte per tag would be well over it.
pub const FLAT: f64 = 1.05;

pub fn idle(bench: &Bench) -> Result<Vec<Figure>> {
    let program = bench.compiler.build("Chain3")?;
    let [same_host, quic] = interleave(
        bench.rounds,
        [Box::new(|| idle_percent(&program, Auto)), Box::new(|| idle_percent(&program, Quic))],
    )?;
    Ok(vec![
        Figure::new("Idle federation of 3, same host", "% of a core", &same_host).goal(Under(1.0)),
        Figure::new("Idle federation of 3, QUIC", "% of a core", &quic).goal(Under(1.0)),
    ])
}

fn idle_percent(program: &Program, transport: Transport) -> Result<f64> {
    let mut launcher =
        Process::start(program.command(transport).args(["--timeout", IDLE_TIMEOUT]))?;
    let federates = launcher.wait_for("pid", 3)?.into_iter().map(|id| id as libc::pid_t);
    let processes: Vec<_> = federates.chain([launcher.id()]).collect();
    let used = || processes.iter().map(|&id| processor_time(id)).sum::<Result<Duration, _>>();

    thread::sleep(SETTLING);
    let (start, before) = (Instant::now(), used()?);
    thread::sleep(IDLE_WINDOW);
    let share = (used()? - before).div_duration_f64(start.elapsed());
    launcher.finish()?.require_checked(1)?;
    Ok(100.0 * share)
}

pub fn memory(bench: &Bench) -> Result<Vec<Figure>> {
    let program = bench.compiler.build("Memory")?;
    let run = |tags| {
        let early = format!("{} ms", tags / 10);
        process::run(program.ticking(Auto, tags).args(["--early", &early]))
    };
    let tags = count_for(MEMORY_SECONDS, |tags| run(tags)?.seconds_for(tags))?.min(MEMORY_TAGS);
    let readings = run(tags)?;
    readings.require_checked(tags)?;

    let length = Figure::single("Resident memory, length of the run", "tags", tags as f64);
    let mut figures = vec![length.goal(AtLeast(MEMORY_TAGS as f64))];
    for stage in ["source", "relay", "sink"] {
        let figure = |reading, moment| -> Result<Figure> {
            let megabytes = readings.get(&format!("{stage}_{reading}"))? * 1024.0 / 1e6;
            Ok(Figure::single(format!("Resident memory, {stage}, {moment}"), "MB", megabytes))
        };
        let early = figure("early", "after 10% of the tags")?;
        let late = figure("late", "at the end")?.against("after 10%", &early.samples);
        figures.extend([early, late.goal(AtMost(FLAT)), figure("peak", "peak")?.goal(Under(10.0))]);
    }
    Ok(figures)
}
