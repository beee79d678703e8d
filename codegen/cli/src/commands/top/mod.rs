//! `lfc-multi top`

mod columns;
mod fitting;
mod pane;
mod screen;
mod terminal;

use std::io::{self, IsTerminal};
use std::time::Duration;

use clap::Args;
use lfc_inspect::live::{Monitor, Run, Snapshot};
use lfc_model::Diagnostic;
use lfc_program::{parse_time, printable, table};

use self::columns::{CONNECTIONS, Column, FEDERATES};
use crate::commands::common::choosing::Choosing;
use crate::console::{Console, deliver};

/// In nanoseconds. Each report takes a moment of the run's time.
const LEAST_INTERVAL: i64 = 50_000_000;

#[derive(Args)]
pub(crate) struct Options {
    /// Print it once, as when the output is not a terminal
    #[arg(long)]
    once: bool,
    /// Print it once, as JSON
    #[arg(long)]
    json: bool,
    /// The time between updates, over which rates are measured
    #[arg(long, value_name = "TIME", default_value = "1 s", value_parser = interval)]
    interval: Duration,
    #[command(flatten)]
    choosing: Choosing,
}

fn interval(text: &str) -> Result<Duration, String> {
    match parse_time(text)? {
        nanos @ LEAST_INTERVAL.. => Ok(Duration::from_nanos(nanos.unsigned_abs())),
        _ => Err("the least is 50 ms".into()),
    }
}

pub(crate) fn run(options: &Options, console: &mut Console) -> bool {
    let found = options.choosing.find().map_err(Diagnostic::error);
    console.show(found.and_then(|run| show(&run, options)).err());
    console.errors() == 0
}

fn show(run: &Run, options: &Options) -> Result<(), Diagnostic> {
    let mut monitor = Monitor::new(run);
    let can_draw = io::stdout().is_terminal() && std::env::var_os("TERM") != Some("dumb".into());
    if can_draw && !options.once && !options.json {
        return terminal::show(monitor, options.interval).map_err(|error| {
            Diagnostic::error(format!("cannot use the terminal: {error}")).help("add `--once`")
        });
    }
    monitor.snapshot();
    std::thread::sleep(options.interval);
    let snapshot = monitor.snapshot();
    let text = match options.json {
        true => serde_json::json!(snapshot).to_string() + "\n",
        false => as_text(&snapshot),
    };
    deliver(text.as_bytes())
}

fn as_text(snapshot: &Snapshot) -> String {
    let Snapshot { program, run, federates, connections, .. } = snapshot;
    let alert = screen::alert(snapshot).map(|alert| format!(": {alert}")).unwrap_or_default();
    let mut parts = vec![printable(&format!("{program}, run {run}{alert}")) + "\n"];
    parts.push(as_table(&FEDERATES, federates));
    parts.extend((!connections.is_empty()).then(|| as_table(&CONNECTIONS, connections)));
    parts.join("\n")
}

fn as_table<Row, const N: usize>(columns: &[Column<Row>; N], rows: &[Row]) -> String {
    let head = |it: &Column<Row>| format!("{}{}", if it.is_figure() { ">" } else { "" }, it.title);
    let cells = |row| columns.each_ref().map(|column| (column.cell)(row).text);
    table(columns.each_ref().map(head).each_ref().map(String::as_str), rows.iter().map(cells))
}
