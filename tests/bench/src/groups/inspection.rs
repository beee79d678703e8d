//! What it costs that a run can be looked at, and what it costs when someone looks.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::Bench;
use crate::compiler::Program;
use crate::compiler::Transport::Auto;
use crate::figure::Figure;
use crate::figure::Goal::{AtLeast, Under};
use crate::process::{self, Process};
use crate::samples::{Samples, Trial, interleave};
use crate::throughput::trial;
use crate::valgrind::instructions;

const OFF: &str = "`--inspection off`";
const ROUND_TRIPS: u64 = 20_000;
/// The viewer has the first second to arrive in, whose lags do not count.
const EARLY_TICKS: usize = 1000;
const TICKS: usize = 3000;

pub fn measure(bench: &Bench) -> Result<Vec<Figure>> {
    let in_process = bench.compiler.build("PingPongInProcess")?;
    let [off, on] = ["off", "on"].map(|switch| {
        instructions(ROUND_TRIPS, |count| (counting(&in_process, count, switch), count))
    });
    let alone = Figure::single("Round trip in one process, nobody looking", "instructions", on?);

    let federation = &bench.compiler.build("PingPong")?;
    let rate = |switch| {
        trial(move |count| {
            process::run(&mut counting(federation, count, switch))?.seconds_for(count)
        })
    };
    let [closed, open] = interleave(bench.rounds, [rate("off")?, rate("on")?])?;

    let chain = &bench.compiler.build("RealTime")?;
    let trials = [None, Some("source.out"), Some("sink.in[0]")]
        .map(|port| Box::new(move || median_lag(bench, chain, port)) as Trial);
    let [unwatched, at_source, at_sink] = interleave(bench.rounds, trials)?;
    let lag = |name, samples| Figure::new(format!("Lag at 1 kHz, {name}"), "µs", samples);
    let watched =
        |name, samples| lag(name, samples).against("unwatched", &unwatched).goal(Under(1.1));
    Ok(vec![
        alone.against(OFF, &Samples::new([off?])).goal(Under(1.02)),
        Figure::new("Ping-pong, nobody looking", "round trips/s", &open)
            .against(OFF, &closed)
            .goal(AtLeast(1.0 / 1.02)),
        lag("unwatched", &unwatched),
        watched("first port watched", &at_source),
        watched("last port watched", &at_sink),
    ])
}

fn counting(program: &Program, count: u64, switch: &str) -> Command {
    let mut command = program.counting(Auto, count);
    command.args(["--inspection", switch]);
    command
}

/// In microseconds, while `lfc-multi echo` prints each value of the port.
fn median_lag(bench: &Bench, program: &Program, port: Option<&str>) -> Result<f64> {
    let (id, count) = (format!("bench-{}", std::process::id()), EARLY_TICKS + TICKS);
    let mut run = Process::start(program.ticking(Auto, count as u64).args(["--id", &id]))?;
    if let Some(port) = port {
        run.wait_for("began", 1)?;
        // The other processes start within that time.
        std::thread::sleep(Duration::from_millis(200));
        let mut echo = Command::new(&bench.compiler.executable);
        let printed = process::run(echo.args(["echo", "--json", "--run", &id, port]))?;
        let seen = printed.text.lines().filter(|line| line.ends_with(r#""missed":0}"#)).count();
        ensure!(seen >= TICKS, "the viewer saw only {seen} of {count} values");
    }
    let readings = run.finish()?;
    readings.require_checked(count as u64)?;
    Ok(Samples::new(readings.all("lag").skip(EARLY_TICKS).map(|nanos| nanos / 1e3)).median())
}
