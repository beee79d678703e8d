//! How long a federation keeps its user waiting: behind physical time, and before its first tag.

use anyhow::{Result, ensure};

use super::Bench;
use crate::clocks::monotonic_nanos;
use crate::compiler::Transport::{Auto, Quic};
use crate::compiler::{Program, Transport};
use crate::figure::Figure;
use crate::figure::Goal::Under;
use crate::process;
use crate::samples::{Samples, interleave};

/// Two seconds, which leave 20 lags above the 99th percentile.
const TICKS: u64 = 2000;

pub fn real_time(bench: &Bench) -> Result<Vec<Figure>> {
    let program = bench.compiler.build("RealTime")?;
    let (mut same_host, mut quic) = (vec![], vec![]);
    for _ in 0..bench.rounds {
        same_host.push(lags_in_micros(&program, Auto)?);
        quic.push(lags_in_micros(&program, Quic)?);
    }
    let figure = |name, rounds: &[Samples], fraction| {
        let quantiles = Samples::new(rounds.iter().map(|lags| lags.quantile(fraction)));
        Figure::new(format!("Lag at 1 kHz, {name}"), "µs", &quantiles)
    };
    Ok(vec![
        figure("median, same host", &same_host, 0.5).goal(Under(200.0)),
        figure("p99, same host", &same_host, 0.99),
        figure("median, QUIC", &quic, 0.5),
        figure("p99, QUIC", &quic, 0.99),
    ])
}

fn lags_in_micros(program: &Program, transport: Transport) -> Result<Samples> {
    let readings = process::run(&mut program.ticking(transport, TICKS))?;
    readings.require_checked(TICKS)?;
    Ok(Samples::new(readings.all("lag").map(|nanos| nanos / 1e3)))
}

pub fn launch(bench: &Bench) -> Result<Vec<Figure>> {
    let (few, many) = (bench.compiler.build("Chain3")?, bench.compiler.build("Chain256")?);
    let [few, many] = interleave(
        bench.rounds,
        [Box::new(|| launch_millis(&few, 3)), Box::new(|| launch_millis(&many, 256))],
    )?;
    Ok(vec![
        Figure::new("Launch to first tag, 3 federates", "ms", &few).goal(Under(100.0)),
        Figure::new("Launch to first tag, 256 federates", "ms", &many).goal(Under(3000.0)),
    ])
}

/// Until the last federate runs its startup reaction.
fn launch_millis(program: &Program, federates: usize) -> Result<f64> {
    let launched = monotonic_nanos() as f64;
    let starts: Vec<_> = process::run(&mut program.command(Auto))?.all("started").collect();
    ensure!(starts.len() == federates, "{} of {federates} federates started", starts.len());
    Ok((Samples::new(starts).max() - launched) / 1e6)
}
