//! `lfc-multi info`

use std::path::PathBuf;

use clap::{Args, ValueHint};
use lfc_inspect::summary::Summary;
use lfc_model::Diagnostic;

use super::common::reading::{open, shortfall};
use crate::console::{Console, deliver};

#[derive(Args)]
pub(crate) struct Options {
    /// What a program's `--record` wrote
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(options: &Options, console: &mut Console) -> bool {
    let outcome = print(options, console);
    console.show(outcome.err());
    console.errors() == 0
}

fn print(Options { file, json }: &Options, console: &Console) -> Result<(), Diagnostic> {
    let reader = open(file, console)?;
    let summary = Summary::of(&reader);
    let text =
        if *json { format!("{}\n", serde_json::json!(summary)) } else { summary.to_string() };
    deliver(text.as_bytes())?;
    shortfall(&reader).map_or(Ok(()), Err)
}
