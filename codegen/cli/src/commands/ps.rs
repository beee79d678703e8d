//! `lfc-multi ps`

use std::time::{SystemTime, UNIX_EPOCH};

use clap::Args;
use lfc_inspect::live::{Listed, list};
use lfc_model::Diagnostic;
use lfc_program::table;

use crate::console::{Console, deliver};

#[derive(Args)]
pub(crate) struct Options {
    /// Print a JSON object for each run
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(options: &Options, console: &mut Console) -> bool {
    let text = list().map_err(Diagnostic::error).map(|runs| match options.json {
        true => runs.iter().map(|run| serde_json::json!(run).to_string() + "\n").collect(),
        false => table(["Run", "Program", "Id", ">Processes", ">Age"], runs.into_iter().map(row)),
    });
    console.show(text.and_then(|text| deliver(text.as_bytes())).err());
    console.errors() == 0
}

fn row(Listed { run, program, id, started, processes, problem }: Listed) -> [String; 5] {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let seconds = now.saturating_sub(started.unsigned_abs() / 1_000_000_000);
    let age = format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    let program = program.unwrap_or_else(|| format!("(it {})", problem.unwrap_or_default()));
    [run, program, id.unwrap_or("-".into()), processes.to_string(), age]
}
