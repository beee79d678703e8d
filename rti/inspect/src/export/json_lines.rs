//! An object for each event, on a line of its own.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use lfc_protocol::Tag;
use serde::Serialize;

use crate::export::{Port, Writer};
use crate::value::Value;

pub(super) struct JsonLines<'a> {
    out: BufWriter<&'a File>,
    ports: &'a [Port],
}

#[derive(Serialize)]
struct Line<'a> {
    time_ns: i64,
    microstep: u32,
    port: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Value<'a>>,
}

impl<'a> JsonLines<'a> {
    pub(super) fn new(file: &'a File, ports: &'a [Port]) -> Self {
        Self { out: BufWriter::with_capacity(1 << 16, file), ports }
    }
}

impl Writer for JsonLines<'_> {
    fn event(&mut self, port: usize, tag: Tag, value: Option<Value>) -> io::Result<()> {
        let (Tag { time: time_ns, microstep }, port) = (tag, &self.ports[port].name);
        serde_json::to_writer(&mut self.out, &Line { time_ns, microstep, port, value })?;
        self.out.write_all(b"\n")
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.out.flush()
    }
}
