//! Python reactors, beside dora-rs and Xronos.

use anyhow::Result;

use super::Bench;
use crate::baselines::peers::Peers;
use crate::baselines::tcp_relay;
use crate::compiler::Transport::Auto;
use crate::figure::Figure;
use crate::figure::Goal::{AtLeast, AtMost};
use crate::process;
use crate::samples::{Trial, interleave};
use crate::throughput::trial;

pub fn measure(bench: &Bench) -> Result<Vec<Figure>> {
    let peers = &Peers::install()?;
    let ours = |name, flags: &'static [&str]| -> Result<Trial> {
        let program = bench.compiler.build(name)?;
        trial(move |count| {
            let mut command = program.counting(Auto, count);
            process::run(command.args(flags).env("PYTHON", peers.python()))?.seconds_for(count)
        })
    };
    let micros = |size| -> Result<Trial> {
        let rate = ours("FramesPython", size)?;
        Ok(Box::new(move || Ok(1e6 / rate()?)))
    };
    let trials = [
        trial(tcp_relay::run)?,
        trial(|count| peers.run_dora(count))?,
        ours("PingPongPython", &[])?,
        trial(|count| peers.run_xronos(count))?,
        ours("PingPongPythonInProcess", &[])?,
        micros(&["--size", "8"])?,
        micros(&["--size", "16777216"])?,
    ];
    let [relay, dora, federated, xronos, together, small, large] =
        interleave(bench.rounds, trials)?;

    let rate = |name, samples| Figure::new(format!("Ping-pong, {name}"), "round trips/s", samples);
    let time =
        |size, samples| Figure::new(format!("A round trip of {size}, Python"), "µs", samples);
    Ok(vec![
        rate("TCP relay, beside Python", &relay),
        rate("dora-rs", &dora),
        rate("Python federates", &federated).against("TCP relay", &relay).goal(AtLeast(5.0)),
        rate("Python federates", &federated).against("dora-rs", &dora).goal(AtLeast(30.0)),
        rate("Xronos", &xronos),
        rate("Python in one process", &together).against("Xronos", &xronos).goal(AtLeast(2.0)),
        time("8 bytes", &small),
        time("16 MiB", &large).against("8 bytes", &small).goal(AtMost(2.0)),
    ])
}
