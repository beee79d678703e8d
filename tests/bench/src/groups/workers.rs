//! What a second worker costs where scheduling takes the time, and what it gains where reactions do.

use std::process::Command;

use anyhow::Result;

use super::Bench;
use crate::compiler::Program;
use crate::compiler::Transport::Auto;
use crate::figure::{Figure, Goal};
use crate::samples::{Samples, Trial, interleave};
use crate::{process, throughput, valgrind};

/// Each one's name, its program, and how many messages that passes for each of its `count`. Last
/// comes the most instructions that one may take, about a tenth more than it does.
const SHAPES: [(&str, &str, u64, f64); 5] = [
    ("Ring", "Ring", 100, 115.0),
    ("Counter", "Counter", 1, 430.0),
    ("Broker", "Broker", 200, 450.0),
    ("All-to-all", "AllToAll", 100, 380.0),
    ("Queue", "Queue", 3, 600.0),
];
const COUNTED_MESSAGES: u64 = 20_000;
const SHAPE_SECONDS: f64 = 0.25;
const REACTION_MICROS: f64 = 20.0;
/// The width of the bank in `Independent.lf`.
const MEMBERS: u64 = 8;
const ROUNDS: u64 = 3000;

pub fn shapes(bench: &Bench) -> Result<Vec<Figure>> {
    let mut figures = vec![];
    for (name, program, messages, most) in SHAPES {
        let program = bench.compiler.build(program)?;
        let instructions = valgrind::instructions(COUNTED_MESSAGES / messages, |count| {
            (command(&program, count, 1), count * messages)
        })?;
        let seconds = |count, workers| {
            process::run(&mut command(&program, count, workers))?.seconds_for(count * messages)
        };
        let count = throughput::count_for(SHAPE_SECONDS, |count| seconds(count, 1))?;
        let nanos = |workers| Ok(seconds(count, workers)? * 1e9 / (count * messages) as f64);
        let [one, two] = one_and_two(bench, nanos)?;
        figures.extend([
            Figure::single(format!("{name}, a message"), "instructions", instructions)
                .goal(Goal::AtMost(most)),
            Figure::new(format!("{name}, 1 worker"), "ns", &one),
            Figure::new(format!("{name}, 2 workers"), "ns", &two)
                .against("1 worker", &one)
                .goal(Goal::AtMost(1.1)),
        ]);
    }
    Ok(figures)
}

pub fn independent(bench: &Bench) -> Result<Vec<Figure>> {
    let (program, reactions) = (bench.compiler.build("Independent")?, ROUNDS * MEMBERS);
    let rate = |steps: u64, workers| -> Result<f64> {
        let mut command = command(&program, ROUNDS, workers);
        command.args(["--steps", &steps.to_string()]);
        Ok(reactions as f64 / process::run(&mut command)?.seconds_for(reactions)?)
    };
    let guess = 10_000;
    let steps = (guess as f64 * REACTION_MICROS * rate(guess, 1)? / 1e6) as u64;
    let [one, two] = one_and_two(bench, |workers| rate(steps, workers))?;
    let figure =
        |name, samples| Figure::new(format!("Reactions of 20 µs, {name}"), "reactions/s", samples);
    Ok(vec![
        figure("1 worker", &one),
        figure("2 workers", &two).against("1 worker", &one).goal(Goal::AtLeast(1.8)),
    ])
}

fn command(program: &Program, count: u64, workers: u8) -> Command {
    let mut command = program.counting(Auto, count);
    command.args(["--workers", &workers.to_string()]);
    command
}

fn one_and_two(bench: &Bench, sample: impl Fn(u8) -> Result<f64> + Copy) -> Result<[Samples; 2]> {
    interleave(bench.rounds, [1, 2].map(|workers| Box::new(move || sample(workers)) as Trial))
}
