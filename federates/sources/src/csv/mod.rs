//! The rows of a CSV file as events. All are read at the start, so that no mistake waits for its tag.

#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use lfc_program::{Portable, printable};
use lfc_protocol::Tag;
use lfc_records::table::{Clock, Header, Layout, Reading, Row, Rows, line_at};

use crate::source::{Events, Source};

const MOST_BYTES: u64 = 1 << 30;
/// How many lines of titles and comments may come before the header.
const MOST_TITLES: usize = 100;

/// The reactor's arguments.
#[derive(Clone, Copy)]
pub(crate) struct Wanted<'a> {
    pub ty: &'a Portable,
    pub column: &'a str,
    pub period: i64,
}

#[derive(Default)]
struct Table {
    /// Each with the end of its value.
    tags: Vec<(Tag, usize)>,
    values: Vec<u8>,
    passed: usize,
}

/// What the header says about the rows below it.
struct Plan {
    header: Header,
    layout: Layout,
    clock: Clock,
    /// In an export of several ports, the one whose rows count.
    port: Option<String>,
}

/// With the offset of its row.
type Fault = (usize, String);

pub(crate) fn open(path: &Path, wanted: Wanted, start: i64) -> Result<Source, String> {
    let name = path.display().to_string();
    let bytes = read(path).map_err(|error| format!("cannot read {name}: {error}"))?;
    Source::new(Box::new(parse(&name, &bytes, wanted)?), &name, start)
}

fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path)?, vec![]);
    // A pipe tells no size.
    if file.metadata()?.len() > MOST_BYTES
        || file.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES
    {
        return Err(std::io::Error::other("a CSV file can have at most 1 GiB"));
    }
    Ok(bytes)
}

fn parse(name: &str, bytes: &[u8], wanted: Wanted) -> Result<Table, String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let table = find_header(&text, wanted).and_then(|(plan, rows)| {
        let reading = Reading::new(rows.separator, is_malformed);
        read_rows(plan, rows, reading)
    });
    table.map_err(|(offset, cause)| {
        printable(&format!("{name}:{}: {cause}", line_at(&text, offset)))
    })
}

/// It is the first row that has the columns, with whichever separator gives it them.
fn find_header<'a>(text: &'a str, wanted: Wanted) -> Result<(Plan, Rows<'a>), Fault> {
    let mut likeliest = ((false, 0), (0, "the file is empty".to_owned()));
    let mut readers = b",;\t".map(|separator| Rows::new(text, separator));
    for _ in 0..=MOST_TITLES {
        for (index, rows) in readers.iter_mut().enumerate() {
            let Some(row) = rows.next_row()? else { continue };
            let (header, offset) = (Header::new(row), row.offset);
            let rank = (header.has_only_names(), header.width());
            match Plan::new(header, wanted) {
                Ok(plan) => return Ok((plan, readers.into_iter().nth(index).expect("it is one"))),
                Err(cause) if rank > likeliest.0 => likeliest = (rank, (offset, cause)),
                Err(_) => {}
            }
        }
    }
    Err(likeliest.1)
}

impl Plan {
    fn new(header: Header, Wanted { ty, column, period }: Wanted) -> Result<Self, String> {
        let layout = match column {
            "" => Layout::find(ty, "", &header)
                .or_else(|cause| Layout::find(ty, "value", &header).or(Err(cause))),
            _ => Layout::find(ty, column, &header),
        };
        let port = (!column.is_empty() && header.is_of_several_ports()).then(|| column.into());
        Ok(Self { layout: layout?, clock: Clock::new(&header, period)?, port, header })
    }

    fn add(&mut self, row: &Row, reading: &mut Reading, table: &mut Table) -> Result<(), String> {
        self.header.check(row)?;
        if self.port.as_ref().is_some_and(|port| row.cell(2) != port) {
            return Ok(());
        }
        let Some(tag) = self.clock.tag_of(row, reading)? else { return Ok(()) };
        if !self.layout.is_absent(row, &self.header) {
            self.layout.read(row, &self.header, reading, &mut table.values)?;
            table.tags.push((tag, table.values.len()));
        }
        Ok(())
    }
}

fn read_rows(mut plan: Plan, mut rows: Rows, mut reading: Reading) -> Result<Table, Fault> {
    let mut table = Table::default();
    while let Some(row) = rows.next_row()? {
        plan.add(row, &mut reading, &mut table).map_err(|cause| (row.offset, cause))?;
    }
    Ok(table)
}

impl Events for Table {
    fn next(&mut self) -> Result<Option<Tag>, String> {
        self.passed += 1;
        Ok(self.tags.get(self.passed - 1).map(|&(tag, _)| tag))
    }

    fn value(&mut self) -> Result<Option<Vec<u8>>, String> {
        let start = self.passed.checked_sub(2).map_or(0, |before| self.tags[before].1);
        Ok(Some(self.values[start..self.tags[self.passed - 1].1].into()))
    }
}
