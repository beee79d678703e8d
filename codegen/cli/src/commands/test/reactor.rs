//! Runs a reactor with the inputs of a table, and checks or writes its expectations.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use lfc_program::{Boundary, Program, printable};
use lfc_protocol::codec;

use super::built::Built;
use super::options::Options;
use super::report::{Failure, Passed};
use super::table::{Sent, Table};
use super::updating;
use crate::commands::common::saving::save;

const MOST_BYTES: u64 = 64 << 20;

pub(super) fn test(built: &Built, path: &Path, options: &Options) -> Result<Passed, Failure> {
    let program = built.program()?;
    let text = lfc_records::read_text(path, MOST_BYTES).map_err(Failure::because)?;
    let at = |(line, cause): (usize, String)| {
        Failure::because(printable(&format!("line {line}: {cause}")))
    };
    let table = Table::read(&program, &text).map_err(at)?;
    if !options.update {
        if !table.has_expectations() {
            return Err(Failure::because(
                "it expects nothing; `--update` writes what the reactor sends now",
            ));
        }
        let (sent, output) = run(built, &table, options)?;
        return table
            .first_difference(&sent)
            .map_or(Ok(Passed::AsItWas), |it| Err(Failure { output, ..at(it) }));
    }
    let (sent, _) = run(built, &table, options)?;
    let widened = updating::with_outputs(&table);
    let widened = Table::read(&program, &widened).map_err(at)?;
    match updating::with_expectations(&widened, &sent) {
        None if !table.has_expectations() => Err(Failure::because("the reactor has no outputs")),
        None => Ok(Passed::AsItWas),
        Some(new) if new.len() as u64 + 3 > MOST_BYTES => {
            Err(Failure::because("with its expectations it would have over 64 MiB; end it sooner"))
        }
        // Without the mark, a spreadsheet takes the file for one in the system's own encoding.
        Some(new) => {
            let mark = if new.is_ascii() { "" } else { "\u{feff}" };
            Ok(save(path, format!("{mark}{new}").as_bytes()).map(|()| Passed::Updated)?)
        }
    }
}

/// Also gives what it has printed.
fn run(built: &Built, table: &Table, options: &Options) -> Result<(Sent, String), Failure> {
    let scratch = tempfile::tempdir_in(built.scratch.path())?;
    let [inputs, outputs] =
        [Boundary::INPUTS_FILE, Boundary::OUTPUTS_FILE].map(|it| scratch.path().join(it));
    fs::write(inputs, codec::encode(&table.inputs))?;
    let end = table.lines.last().map_or(0, |line| line.tag.time);
    let output = built.run(options, |command: &mut Command| {
        command.arg("--run-table").arg(scratch.path());
        command.args([
            "--run-inspection=off",
            "--run-settle=true",
            "--timeout",
            &end.to_string(),
            "ns",
        ]);
        command.args(table.assignments.iter().map(|it| format!("--run-set={it}")));
    })?;
    Ok((read_sent(table.program, &fs::read(outputs)?)?, output))
}

fn read_sent(program: &Program, mut log: &[u8]) -> Result<Sent, Failure> {
    let mut sent = vec![BTreeMap::new(); Boundary::of(program).outputs.len()];
    while let Some(entry) = lfc_program::take_text(&mut log) {
        let entry = codec::decode(entry).map_err(|error| Failure::because(error.to_string()));
        let (position, tag, bytes): (usize, _, _) = entry?;
        sent[position].insert(tag, bytes);
    }
    Ok(sent)
}
