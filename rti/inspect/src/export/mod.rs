//! Writes the events of a recording's ports in the formats of other tools. `docs/exporting.md` is its
//! manual.

mod csv;
mod json_lines;
mod mcap;
mod parquet;
mod table;

use std::fs::File;
use std::io;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use lfc_program::Portable;
use lfc_protocol::Tag;
use lfc_records::recording::{Lack, PortEvent, PortReader, PortValue};

use crate::value::{Units, Value};

/// What a file is written as.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// A row for each event.
    Csv,
    /// An object for each event.
    JsonLines,
    /// As CSV, but with types.
    Parquet,
    /// A topic for each port, in Protocol Buffers.
    Mcap,
}

impl Format {
    /// By the extension, in any case.
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_ascii_lowercase().to_str()? {
            "csv" => Self::Csv,
            "jsonl" => Self::JsonLines,
            "parquet" => Self::Parquet,
            "mcap" => Self::Mcap,
            _ => return None,
        })
    }
}

/// What to take of a recording.
pub struct Selection {
    /// For each, the name to write, and a position among the recording's ports.
    pub ports: Vec<(String, usize)>,
    /// Of their events.
    pub tags: RangeInclusive<Tag>,
}

/// What became of one port's events.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    /// How many are in the file.
    pub written: u64,
    /// How many are not, for each [`Lack`] in its order.
    lacking: [u64; 3],
    /// How many are not, since their bytes are not of the port's type.
    pub mistyped: u64,
}

/// Why no file was made.
#[derive(Debug)]
pub enum Error {
    /// A message that names the recording.
    Reading(String),
    /// Of the output.
    Writing(io::Error),
}

/// One as the formats see it.
struct Port {
    name: String,
    /// That of a port whose own is not portable is `bytes`. `None` if it has no values.
    ty: Option<Portable>,
    units: Units,
}

trait Writer {
    /// `port` is a position among those that it was made with.
    fn event(&mut self, port: usize, tag: Tag, value: Option<Value>) -> io::Result<()>;

    fn finish(self: Box<Self>) -> io::Result<()>;
}

/// Leaves out the events whose values the recording lacks. `progress` gets a share from 0 to 1.
pub fn export(
    reader: &Arc<PortReader>,
    Selection { ports: chosen, tags }: &Selection,
    (format, file): (Format, &File),
    progress: &mut dyn FnMut(f64),
) -> Result<Vec<Outcome>, Error> {
    let positions: Vec<_> = chosen.iter().map(|&(_, at)| at).collect();
    let recorded: Vec<_> = positions.iter().map(|&at| &reader.ports[at]).collect();
    let ports = chosen.iter().zip(&recorded).map(|((name, _), port)| Port {
        name: name.clone(),
        ty: port.ty.clone().or(port.encoding.map(|_| Portable::bytes())),
        units: Units::of(port.ty.as_ref(), port.unit.as_deref()),
    });
    let ports: Vec<_> = ports.collect();
    let mut writer = writer(format, file, &ports, reader.manifest.start).map_err(Error::Writing)?;

    let times = || recorded.iter().flat_map(|port| port.span).flatten().map(|tag| tag.time);
    let first = times().min().unwrap_or(0).max(tags.start().time);
    let span = times().max().unwrap_or(0).min(tags.end().time).saturating_sub(first).max(1);
    let (mut outcomes, mut counted) = (vec![Outcome::default(); ports.len()], vec![]);
    let mut events = reader.events(&positions, tags.clone()).map_err(Error::Reading)?;
    while let Some(PortEvent { port, tag }) = events.next().map_err(Error::Reading)? {
        progress((tag.time as f64 - first as f64) / span as f64);
        let outcome = &mut outcomes[port];
        let value = match (events.value().map_err(Error::Reading)?, &ports[port].ty) {
            (PortValue::Present, _) => None,
            (PortValue::Portable(bytes), Some(ty)) => Value::new(ty, bytes),
            (PortValue::Opaque(_, bytes), Some(ty)) if recorded[port].ty.is_none() => {
                counted.clear();
                counted.extend((bytes.len() as u64).to_le_bytes());
                counted.extend_from_slice(bytes);
                Value::new(ty, &counted)
            }
            (PortValue::Lacking(lack), _) => {
                outcome.lacking[lack as usize] += 1;
                continue;
            }
            _ => {
                outcome.mistyped += 1;
                continue;
            }
        };
        writer.event(port, tag, value).map_err(Error::Writing)?;
        outcome.written += 1;
    }
    writer.finish().map(|()| outcomes).map_err(Error::Writing)
}

/// `start` is the time of the first tag, from 1970.
fn writer<'a>(
    format: Format,
    file: &'a File,
    ports: &'a [Port],
    start: i64,
) -> io::Result<Box<dyn Writer + 'a>> {
    Ok(match format {
        Format::Csv => Box::new(csv::Csv::new(file, ports)?),
        Format::JsonLines => Box::new(json_lines::JsonLines::new(file, ports)),
        Format::Parquet => Box::new(parquet::Parquet::new(file, ports)?),
        Format::Mcap => Box::new(mcap::Mcap::new(file, ports, start)?),
    })
}

impl Outcome {
    /// How many are left out for this reason.
    pub fn lacking(&self, lack: Lack) -> u64 {
        self.lacking[lack as usize]
    }
}
