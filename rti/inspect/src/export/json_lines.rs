//! An object for each event, on a line of its own.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};

use lfc_protocol::Tag;
use serde::Serialize;

use crate::export::{Port, Writer};
use crate::value::Value;

pub(super) struct JsonLines<'a> {
    out: BufWriter<&'a File>,
    ports: &'a [Port],
    /// For each port.
    units: Vec<BTreeMap<String, &'a str>>,
}

#[derive(Serialize)]
struct Line<'a> {
    time_ns: i64,
    microstep: u32,
    port: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Value<'a>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    units: &'a BTreeMap<String, &'a str>,
}

impl<'a> JsonLines<'a> {
    pub(super) fn new(file: &'a File, ports: &'a [Port]) -> Self {
        let units = ports.iter().map(|port| port.units.of_value()).collect();
        Self { out: BufWriter::with_capacity(1 << 16, file), ports, units }
    }
}

impl Writer for JsonLines<'_> {
    fn event(&mut self, port: usize, tag: Tag, value: Option<Value>) -> io::Result<()> {
        let units = &self.units[port];
        let (Tag { time: time_ns, microstep }, port) = (tag, &self.ports[port].name);
        serde_json::to_writer(&mut self.out, &Line { time_ns, microstep, port, value, units })?;
        self.out.write_all(b"\n")
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.out.flush()
    }
}
