//! What a round trip costs in one process.

use anyhow::Result;

use super::Bench;
use crate::compiler::Transport::Auto;
use crate::figure::{Figure, Goal};
use crate::process;
use crate::samples::interleave;
use crate::throughput::trial;
use crate::valgrind::{allocations, instructions};

const ROUND_TRIPS: u64 = 20_000;

pub fn measure(bench: &Bench) -> Result<Vec<Figure>> {
    let program = bench.compiler.build("PingPongInProcess")?;
    let run = |count| (program.counting(Auto, count), count);
    let cpp = bench.compiler.build("PingPongCpp")?;
    let [c_trial, cpp_trial] = [&program, &cpp].map(|it| {
        trial(move |count| process::run(&mut it.counting(Auto, count))?.seconds_for(count))
    });
    let [in_c, in_cpp] = interleave(bench.rounds, [c_trial?, cpp_trial?])?;
    let figure = |unit, value| Figure::single("Round trip in one process", unit, value);
    Ok(vec![
        figure("instructions", instructions(ROUND_TRIPS, run)?).goal(Goal::AtMost(500.0)),
        figure("allocations", allocations(ROUND_TRIPS, run)?).goal(Goal::AtMost(0.0)),
        Figure::new("The same in C", "round trips/s", &in_c),
        Figure::new("The same in Cpp", "round trips/s", &in_cpp)
            .against("C", &in_c)
            .goal(Goal::AtLeast(1.0 / 1.1)),
    ])
}
