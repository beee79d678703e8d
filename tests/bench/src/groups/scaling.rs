//! How the time of a build grows with the number of instances.

use anyhow::Result;

use super::Bench;
use crate::figure::{Figure, Goal};
use crate::project::Project;
use crate::samples::{Trial, interleave};

/// Ten times the instances may take ten times as long, and a fifth more for noise.
const LINEAR: Goal = Goal::AtMost(12.0);

/// A chain of `Step`s counts its own length.
const REACTORS: &str = r#"target C

reactor First {
  output out: int
  reaction(startup) -> out {= lf_set(out, 0); =}
}

reactor Step {
  input in: int
  output out: int
  reaction(in) -> out {= lf_set(out, in->value + 1); =}
}

reactor Last {
  input in: int
  reaction(in) {= lf_print("result=%d", in->value); =}
}
"#;

pub fn measure(bench: &Bench) -> Result<Vec<Figure>> {
    let build = |chain: fn(usize) -> String, steps| -> Trial {
        Box::new(move || {
            // What only a first build does would hide the growth, so a chain of one goes first.
            let project = Project::new(&bench.compiler, &program(&chain(1)))?;
            project.build_millis()?;
            project.write(&program(&chain(steps)))?;
            let millis = project.build_millis()?;
            project.require_result(steps)?;
            Ok(millis)
        })
    };
    let trials = [build(bank, 1000), build(bank, 10_000), build(lines, 1000), build(lines, 10_000)];
    let [small_bank, large_bank, few_lines, many_lines] = interleave(bench.rounds, trials)?;

    let figure = |name, samples| Figure::new(format!("Build, {name}"), "ms", samples);
    Ok(vec![
        figure("bank of 1,000", &small_bank),
        figure("bank of 10,000", &large_bank).against("1,000", &small_bank).goal(LINEAR),
        figure("1,000 `new` lines", &few_lines),
        figure("10,000 `new` lines", &many_lines).against("1,000", &few_lines).goal(LINEAR),
    ])
}

fn program(chain: &str) -> String {
    format!("{REACTORS}\nmain reactor {{\nfirst = new First()\nlast = new Last()\n{chain}}}\n")
}

fn bank(steps: usize) -> String {
    format!("steps = new[{steps}] Step()\nfirst.out, steps.out -> steps.in, last.in\n")
}

fn lines(steps: usize) -> String {
    let (mut text, mut previous) = (String::new(), "first".to_string());
    for index in 0..steps {
        let step = format!("step{index}");
        text += &format!("{step} = new Step()\n{previous}.out -> {step}.in\n");
        previous = step;
    }
    text + &format!("{previous}.out -> last.in\n")
}
