//! The benchmark. `tests/bench/run` builds and starts it.

#![allow(unreachable_pub, reason = "no other crate uses this one")]

mod baselines;
mod clocks;
mod compiler;
mod figure;
mod groups;
mod hardware;
mod plot;
mod process;
mod project;
mod readings;
mod samples;
mod table;
mod throughput;
mod valgrind;

use std::path::{self, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

use crate::baselines::Role;
use crate::compiler::Compiler;
use crate::groups::{Bench, Group};

/// Measures generated programs beside baselines, and prints the figures and goals as Markdown.
#[derive(Parser)]
struct Arguments {
    /// What to measure. The default is everything.
    #[arg(value_name = "NAME")]
    groups: Vec<Group>,
    /// How often each figure is measured.
    #[arg(long, value_name = "N", default_value_t = 5)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// How long `control-memory` runs.
    #[arg(long, value_name = "N", default_value_t = 600)]
    seconds: u32,
    /// Draws the ratios to baselines against their goals, as SVG.
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// The lfc-multi to measure. The script sets this and the next two.
    #[arg(long, value_name = "FILE")]
    compiler: PathBuf,
    /// Where HELICS is installed.
    #[arg(long, value_name = "DIR")]
    helics: PathBuf,
    /// Where programs are built. They stay there, to be profiled.
    #[arg(long, value_name = "DIR")]
    output: PathBuf,
}

fn main() -> Result<()> {
    if let Some(role) = Role::of_this_process() {
        return role.play();
    }
    let arguments = Arguments::parse();
    let bench = Bench {
        compiler: Compiler { executable: arguments.compiler, output: arguments.output },
        helics: path::absolute(arguments.helics)?,
        rounds: arguments.rounds.into(),
        long_run: Duration::from_secs(arguments.seconds.into()),
    };
    let groups =
        if arguments.groups.is_empty() { Group::value_variants() } else { &arguments.groups };

    // One group's failure does not cost the figures of the others.
    let (mut figures, mut failed) = (vec![], vec![]);
    for group in groups {
        let start = Instant::now();
        eprintln!("==> {group}");
        match group.measure(&bench) {
            Ok(measured) => figures.extend(measured),
            Err(error) => {
                eprintln!("error: {error:#}");
                failed.push(group.to_string());
            }
        }
        eprintln!("<== {group} took {} s", start.elapsed().as_secs());
    }

    println!("{}\n{}", table::render(&figures), hardware::describe()?);
    if let Some(file) = &arguments.plot {
        plot::draw(&figures, file)?;
    }
    ensure!(failed.is_empty(), "could not measure {}", failed.join(", "));
    Ok(())
}
