//! A row for each event, in which a spreadsheet takes no cell for a formula.

use std::fs::File;
use std::io;

use lfc_program::spreadsheet::inert;
use lfc_protocol::Tag;

use crate::export::table::{column_name, tag_columns};
use crate::export::{Port, Writer};
use crate::value::{Columns, Value, write_cell};

pub(super) struct Csv<'a> {
    out: csv::Writer<&'a File>,
    ports: &'a [Port],
    /// For each port, how many columns of values come before its own, and those.
    columns: Vec<(usize, Option<Columns>)>,
    width: usize,
    cell: Vec<u8>,
}

impl<'a> Csv<'a> {
    pub(super) fn new(file: &'a File, ports: &'a [Port]) -> io::Result<Self> {
        let mut out = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(file);
        let (mut names, mut columns) = (vec![], vec![]);
        for port in ports {
            let (before, own) = (names.len(), port.ty.as_ref().map(Columns::of));
            let paths = own.iter().flat_map(|it| &it.list).map(|column| &column.path);
            let label = |path: &String| port.units.label(&column_name(ports, port, path), path);
            names.extend(paths.map(|path| inert(&label(path)).into_owned()));
            columns.push((before, own));
        }
        out.write_record(tag_columns(ports).iter().copied().chain(names.iter().map(|it| &**it)))?;
        Ok(Self { out, ports, columns, width: names.len(), cell: vec![] })
    }
}

impl Writer for Csv<'_> {
    fn event(&mut self, port: usize, tag: Tag, value: Option<Value>) -> io::Result<()> {
        let Self { out, ports, columns, width, cell } = self;
        out.write_field(json(&tag.time, cell)?)?;
        out.write_field(json(&tag.microstep, cell)?)?;
        if ports.len() > 1 {
            out.write_field(inert(&ports[port].name).as_bytes())?;
        }
        let (mut written, mut outcome) = (0, Ok(()));
        if let ((before, Some(columns)), Some(value)) = (&columns[port], value) {
            (0..*before).try_for_each(|_| out.write_field([]))?;
            let mut list = columns.list.iter();
            columns.cells(value, &mut |value| {
                let is_optional = list.next().is_some_and(|column| column.is_optional);
                if outcome.is_ok() {
                    write_cell(value, is_optional, cell);
                    outcome = out.write_field(&cell);
                }
            });
            written = before + columns.list.len();
        }
        outcome?;
        Ok(out.write_record(std::iter::repeat_n([], *width - written))?)
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.out.flush()
    }
}

fn json<'a>(value: &impl serde::Serialize, buffer: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
    buffer.clear();
    serde_json::to_writer(&mut *buffer, value)?;
    Ok(buffer)
}
