//! What it costs to trace and to record reactions of 10 µs.

use anyhow::Result;
use tempfile::TempDir;

use super::Bench;
use crate::compiler::Transport::Auto;
use crate::figure::{Figure, Goal};
use crate::process;
use crate::samples::{Trial, interleave};

const REACTION_MICROS: f64 = 10.0;
/// Each has two reactions.
const TAGS: u64 = 50_000;

pub fn measure(bench: &Bench) -> Result<Vec<Figure>> {
    let (program, folder) = (bench.compiler.build("Observed")?, TempDir::new()?);
    let micros = |steps: u64, flag: Option<&str>| -> Result<f64> {
        let mut command = program.ticking(Auto, TAGS);
        command.args(["--steps", &steps.to_string()]);
        if let Some(flag) = flag {
            command.arg(flag).arg(folder.path().join(flag.trim_start_matches('-')));
        }
        Ok(process::run(&mut command)?.seconds_for(TAGS)? * 1e6 / (2 * TAGS) as f64)
    };
    let guess = 5000;
    let steps = (guess as f64 * REACTION_MICROS / micros(guess, None)?) as u64;
    let trials = [None, Some("--trace"), Some("--record")]
        .map(|flag| Box::new(move || micros(steps, flag)) as Trial);
    let [plain, traced, recorded] = interleave(bench.rounds, trials)?;
    let figure = |name, samples| Figure::new(format!("A reaction, {name}"), "µs", samples);
    Ok(vec![
        figure("plain", &plain),
        figure("traced", &traced).against("plain", &plain).goal(Goal::Under(1.1)),
        figure("recorded", &recorded).against("plain", &plain),
    ])
}
