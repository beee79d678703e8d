//! Writes a table's expectations from what its reactor has sent.

use std::collections::{BTreeMap, BTreeSet};

use lfc_inspect::value::{Columns, write_cell};
use lfc_program::{Boundary, Portable};
use lfc_protocol::Tag;

use super::columns::{Output, type_of};
use super::table::{ABSENT, NONE, Seen, Sent, Table, is_quoted_word};

/// The table's text with a column for each part of each output, if it has none for any.
pub(super) fn with_outputs(table: &Table) -> String {
    let (program, mut titles) = (table.program, table.titles.clone());
    for port in
        Boundary::of(program).outputs.into_iter().filter(|_| table.columns.outputs.is_empty())
    {
        titles.extend(
            Columns::of(type_of(program, port))
                .list
                .iter()
                .map(|it| it.name_in(&program.ports[port].name)),
        );
    }
    write(table, &titles, table.lines.iter().map(|line| line.cells.clone()))
}

/// Mends the cells that are wrong, and fills the columns that are empty. If all are, it also adds a
/// row for each time at which an output is present. `None` if nothing changes.
pub(super) fn with_expectations(table: &Table, sent: &Sent) -> Option<String> {
    let (outputs, lines) = (&table.columns.outputs, &table.lines);
    let mut rows = BTreeMap::from_iter(lines.iter().map(|line| (line.tag, Some(line))));
    if !table.has_expectations() {
        let times = BTreeSet::from_iter(lines.iter().map(|line| line.tag.time));
        for &tag in outputs.iter().flat_map(|it| sent[it.position].keys()) {
            if table.clock.has_microsteps() {
                rows.entry(tag).or_default();
            } else if !times.contains(&tag.time) {
                rows.insert(Tag::at(tag.time), None);
            }
        }
    }
    let is_empty = Vec::from_iter(
        (0..outputs.len()).map(|at| lines.iter().all(|it| it.expected[at].is_none())),
    );
    let (mut written, mut has_changed) = (vec![], false);
    let nexts = rows.keys().skip(1).copied().map(Some).chain([None]);
    for ((&tag, line), next) in rows.iter().zip(nexts) {
        let mut cells = line.map_or_else(|| new_row(table, tag), |it| it.cells.clone());
        for (at, output) in outputs.iter().enumerate() {
            let (_, seen) = table.seen(output, sent, table.tags_of(tag, next));
            let expected = line.and_then(|it| it.expected[at].as_ref());
            if expected.map_or(is_empty[at], |it| output.difference([it, &seen]).is_some()) {
                (cells[output.column], has_changed) = (cell(table, output, &seen), true);
            }
        }
        written.push(cells);
    }
    // A row before the old first one takes the parameters over.
    for &(column, ..) in &table.columns.parameters {
        written[0][column].clone_from(&lines[0].cells[column]);
    }
    has_changed.then(|| write(table, &table.titles, written.into_iter()))
}

fn new_row(table: &Table, tag: Tag) -> Vec<String> {
    let mut cells = vec![String::new(); table.titles.len()];
    table.clock.cells_of(tag).for_each(|(column, cell)| cells[column] = in_its_style(table, cell));
    cells
}

fn in_its_style(table: &Table, number: String) -> String {
    if table.reading.has_decimal_commas() { number.replace('.', ",") } else { number }
}

fn cell(table: &Table, output: &Output, seen: &Seen) -> String {
    let value = match seen {
        Seen::Absent => return ABSENT.into(),
        Seen::Nothing => return NONE.into(),
        Seen::Value(bytes) => output.value(bytes),
    };
    let mut bytes = vec![];
    write_cell(Some(value), true, &mut bytes);
    let text = String::from_utf8(bytes).expect("a cell is text");
    match value.ty() {
        Portable::Number(_) => in_its_style(table, text),
        _ if is_quoted_word(&format!("'{text}")) => format!("'{text}"),
        _ => text,
    }
}

/// With the separator and the line ends that it had.
fn write(table: &Table, titles: &[String], rows: impl Iterator<Item = Vec<String>>) -> String {
    let end = if table.text.contains("\r\n") {
        csv::Terminator::CRLF
    } else {
        csv::Terminator::Any(b'\n')
    };
    let mut out =
        csv::WriterBuilder::new().delimiter(table.separator).terminator(end).from_writer(vec![]);
    for mut row in [titles.to_vec()].into_iter().chain(rows) {
        row.resize(titles.len(), String::new());
        out.write_record(row).expect("a vector takes any write");
    }
    String::from_utf8(out.into_inner().expect("a vector takes any write"))
        .expect("its cells are text")
}
