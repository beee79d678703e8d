//! A 1 kHz loop that takes advice from a stage in trouble: how late it is, and what memory that costs.

use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};

use super::Bench;
use super::footprint::FLAT;
use crate::baselines::sleep_loop;
use crate::compiler::Program;
use crate::compiler::Transport::Auto;
use crate::figure::Figure;
use crate::figure::Goal::AtMost;
use crate::process::{self, Process};
use crate::readings::Readings;
use crate::samples::Samples;

/// These leave 30 lags above the 99th percentile.
const TICKS: u64 = 3000;
/// In milliseconds, as the next is. The stage has given advice by then.
const WARM_UP: u64 = 500;
const STAGE_PERIOD: f64 = 100.0;
/// As in the program.
const PRIORITY: i32 = 80;
const BARE: &str = "bare loop";
const PROCESSES: [&str; 4] = ["camera", "stage", "loop", "RTI"];

#[derive(Clone, Copy, PartialEq)]
enum Trouble {
    Slow,
    Hung,
    Frozen,
}

const TROUBLES: [(Trouble, &str); 3] =
    [(Trouble::Slow, "slow"), (Trouble::Hung, "hung"), (Trouble::Frozen, "frozen")];

/// A run whose loop is counting its ticks.
struct Run {
    /// It comes first, to be dropped while the stage still exists.
    frozen: Option<Frozen>,
    launcher: Process,
    /// As [`PROCESSES`].
    ids: Vec<libc::pid_t>,
    trouble: Trouble,
    ticks: u64,
}

/// A process that stands still until this is dropped.
struct Frozen(libc::pid_t);

impl Frozen {
    fn new(process: libc::pid_t) -> Self {
        // SAFETY: it takes integers.
        unsafe { libc::kill(process, libc::SIGSTOP) };
        Self(process)
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        // SAFETY: it takes integers.
        unsafe { libc::kill(self.0, libc::SIGCONT) };
    }
}

impl Run {
    fn start(
        program: &Program,
        trouble: Trouble,
        ticks: u64,
        kept: u64,
        priority: Option<i32>,
    ) -> Result<Self> {
        let length = WARM_UP + ticks;
        let hang = if trouble == Trouble::Hung { length } else { 0 };
        let mut command = program.counting(Auto, ticks);
        // Otherwise the frozen stage would be lost, and nothing would be kept for it any more.
        command.args(["--silence-limit", "forever", "--kept", &kept.to_string()]);
        command.args(["--realtime", if priority.is_some() { "on" } else { "off" }]);
        for (flag, millis) in [("--timeout", length), ("--warm-up", WARM_UP), ("--hang", hang)] {
            command.args([flag, &format!("{millis} ms")]);
        }
        let mut launcher = Process::start(&mut command)?;
        launcher.allow(Duration::from_millis(length));
        let mut ids = vec![];
        for name in &PROCESSES[..3] {
            ids.push(launcher.wait_for(&format!("{name}_pid"), 1)?[0] as libc::pid_t);
        }
        ids.push(launcher.id());
        launcher.wait_for("counting", 1)?;
        let frozen = (trouble == Trouble::Frozen).then(|| Frozen::new(ids[1]));
        Ok(Self { frozen, launcher, ids, trouble, ticks })
    }

    fn finish(mut self) -> Result<Readings> {
        let advised = self.launcher.wait_for("advised", 1)?[0];
        drop(self.frozen);
        let readings = self.launcher.finish()?;
        readings.require_checked(self.ticks)?;
        // One piece of advice may have been on its way.
        let was_running = advised > 1.0;
        ensure!(
            was_running == (self.trouble == Trouble::Slow),
            "the stage advised {advised} times"
        );
        Ok(readings)
    }

    /// Of each process. Shared pages count in every process that has touched them.
    fn resident_megabytes(&self) -> Result<Vec<f64>> {
        let read = |id| {
            let status = fs::read_to_string(format!("/proc/{id}/status"))?;
            let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
            let number =
                line.and_then(|it| it.split_whitespace().next()).context("it has ended")?;
            Ok(number.parse::<f64>()? * 1024.0 / 1e6)
        };
        self.ids.iter().map(read).collect()
    }
}

pub fn lags(bench: &Bench) -> Result<Vec<Figure>> {
    let program = bench.compiler.build("Control")?;
    let mut figures = lags_of(bench, &program, None)?;
    match process::run(&mut program.command(Auto)) {
        Err(error) if error.to_string().contains("refuses real-time") => {
            eprintln!("note: there are no figures with a priority: {error}");
        }
        tried => figures.extend(tried.and_then(|_| lags_of(bench, &program, Some(PRIORITY)))?),
    }
    Ok(figures)
}

fn lags_of(bench: &Bench, program: &Program, priority: Option<i32>) -> Result<Vec<Figure>> {
    let mut figures = vec![];
    let kind = if priority.is_some() { ", `@realtime`" } else { "" };
    for (trouble, stage) in TROUBLES {
        let (mut own, mut bare, mut oldest) = (vec![], vec![], vec![]);
        for _ in 0..bench.rounds {
            // Both loops run at once, so they have the same load.
            let run = Run::start(program, trouble, TICKS, TICKS, priority)?;
            bare.push(sleep_loop::lags(TICKS, priority)?);
            let readings = run.finish()?;
            own.push(Samples::new(readings.all("lag").map(|nanos| nanos / 1e3)));
            oldest.push(readings.get("oldest")? / 1e6);
        }
        for (quantile, fraction) in [("median", 0.5), ("p99", 0.99)] {
            let [own, bare] =
                [&own, &bare].map(|it| Samples::new(it.iter().map(|lags| lags.quantile(fraction))));
            let name = format!("Lag beside a {stage} stage{kind}, {quantile}");
            figures.push(Figure::new(format!("{name}, {BARE}"), "µs", &bare));
            figures.push(Figure::new(name, "µs", &own).against(BARE, &bare).goal(AtMost(2.0)));
        }
        if trouble == Trouble::Slow {
            let name = format!("Oldest frame that the slow stage takes{kind}");
            figures.push(
                Figure::new(name, "ms", &Samples::new(oldest)).goal(AtMost(2.0 * STAGE_PERIOD)),
            );
        }
    }
    Ok(figures)
}

pub fn memory(bench: &Bench) -> Result<Vec<Figure>> {
    let (program, length) = (bench.compiler.build("Control")?, bench.long_run);
    // The runs start in turn, and the first must outlast the last reading.
    let ticks = (length + Duration::from_secs(5)).as_millis() as u64;
    let runs = TROUBLES.iter().map(|&(trouble, _)| Run::start(&program, trouble, ticks, 0, None));
    let runs = runs.collect::<Result<Vec<_>>>()?;
    let read_after = |time| {
        thread::sleep(time);
        runs.iter().map(Run::resident_megabytes).collect::<Result<Vec<_>>>()
    };
    let (early, late) = (read_after(length / 10)?, read_after(length - length / 10)?);
    runs.into_iter().try_for_each(|run| run.finish().map(drop))?;

    let mut figures = vec![];
    for (run, (_, stage)) in TROUBLES.iter().enumerate() {
        for (process, name) in PROCESSES.iter().enumerate() {
            let figure = |time: Duration, readings: &[Vec<f64>]| {
                let name = format!("Resident memory, {stage} stage, {name}, after {time:?}");
                Figure::single(name, "MB", readings[run][process])
            };
            let early = figure(length / 10, &early);
            let late = figure(length, &late).against("after 10%", &early.samples);
            figures.extend([early, late.goal(AtMost(FLAT))]);
        }
    }
    Ok(figures)
}
