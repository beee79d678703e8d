//! What a round trip costs in one process.

use anyhow::Result;

use super::Bench;
use crate::compiler::Transport::Auto;
use crate::figure::{Figure, Goal};
use crate::valgrind::{allocations, instructions};

const ROUND_TRIPS: u64 = 20_000;

pub fn measure(bench: &Bench) -> Result<Vec<Figure>> {
    let program = bench.compiler.build("PingPongInProcess")?;
    let run = |count| (program.counting(Auto, count), count);
    let figure = |unit, value| Figure::single("Round trip in one process", unit, value);
    Ok(vec![
        figure("instructions", instructions(ROUND_TRIPS, run)?).goal(Goal::AtMost(500.0)),
        figure("allocations", allocations(ROUND_TRIPS, run)?).goal(Goal::AtMost(0.0)),
    ])
}
