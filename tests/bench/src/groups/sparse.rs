//! What a tag costs when it sets one channel of a multiport, narrow or wide.

use std::process::Command;

use anyhow::Result;

use super::Bench;
use crate::compiler::Program;
use crate::figure::Figure;
use crate::figure::Goal::AtMost;
use crate::samples::{Samples, Trial, interleave};
use crate::{process, throughput, valgrind};

const TAGS: u64 = 5000;
/// Node spends the first half second or so compiling.
const SCRIPT_SECONDS: f64 = 1.5;

pub fn measure(bench: &Bench) -> Result<Vec<Figure>> {
    let both_widths = |name| -> Result<[Program; 2]> {
        Ok([bench.compiler.build(name)?, bench.compiler.build_edited(name, "= 10)", "= 1000)")?])
    };
    let instructions = |name| -> Result<[Samples; 2]> {
        let [narrow, wide] = both_widths(name)?
            .map(|program| valgrind::instructions(TAGS, |count| (command(&program, count), count)));
        Ok([Samples::new([narrow?]), Samples::new([wide?])])
    };
    let [narrow, wide] = both_widths("SparseTypeScript")?.map(|program| -> Result<Trial> {
        let tags = throughput::trial_of(SCRIPT_SECONDS, move |count| {
            process::run(&mut command(&program, count))?.seconds_for(count)
        })?;
        Ok(Box::new(move || Ok(1e9 / tags()?)))
    });
    let script = interleave(bench.rounds, [narrow?, wide?])?;

    let [c_narrow, c_wide] = figures("C", "instructions", instructions("Sparse")?);
    let rust = figures("Rust", "instructions", instructions("SparseRust")?);
    let c = [c_narrow.goal(AtMost(600.0)), c_wide];
    Ok([c, rust, figures("TypeScript", "ns", script)].into_iter().flatten().collect())
}

fn command(program: &Program, tags: u64) -> Command {
    let mut command = Command::new(&program.executable);
    command.args(["--timeout", &format!("{} ms", tags - 1)]);
    command
}

fn figures(language: &str, unit: &'static str, [narrow, wide]: [Samples; 2]) -> [Figure; 2] {
    let figure =
        |width, samples| Figure::new(format!("One channel of {width}, {language}"), unit, samples);
    [figure("10", &narrow), figure("1,000", &wide).against("10", &narrow).goal(AtMost(1.25))]
}
