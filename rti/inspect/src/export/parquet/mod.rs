//! A row for each event. Parquet is written column by column, so rows wait here until a group is full.

mod leaf;
mod schema;

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use lfc_protocol::Tag;
use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, DataType, Int32Type, Int64Type};
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{
    SerializedColumnWriter, SerializedFileWriter, SerializedRowGroupWriter,
};
use parquet::schema::types::SchemaDescriptor;

use crate::export::table::column_name;
use crate::export::{Port, Writer};
use crate::value::Value;
use leaf::{Batch, Leaf};

/// The memory that the rows of a group may take.
const GROUP_BYTES: usize = 24 << 20;

pub(super) struct Parquet<'a> {
    out: SerializedFileWriter<&'a File>,
    ports: &'a [Port],
    /// The columns after those of the tag, each with its port.
    leaves: Vec<(usize, Leaf)>,
    rows: Vec<Row>,
    values: Vec<u8>,
}

struct Row {
    tag: Tag,
    port: usize,
    /// It is empty for an event with no value.
    value: Range<usize>,
}

impl<'a> Parquet<'a> {
    pub(super) fn new(file: &'a File, ports: &'a [Port]) -> io::Result<Self> {
        let (schema, leaves) = schema::of(ports)?;
        // The writer would hold an index of pages until the end.
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        for column in SchemaDescriptor::new(schema.clone()).columns() {
            let path = column.path().clone();
            if column.converted_type() == parquet::basic::ConvertedType::UTF8 {
                properties = properties.set_column_dictionary_enabled(path, true);
            } else if column.physical_type() == parquet::basic::Type::BYTE_ARRAY {
                // Its least and its greatest value would be two more frames in memory.
                properties =
                    properties.set_column_statistics_enabled(path, EnabledStatistics::None);
            }
        }
        let units = ports.iter().flat_map(|it| it.units.named(|path| column_name(ports, it, path)));
        let units = BTreeMap::from_iter(units);
        if !units.is_empty() {
            let entry = KeyValue::new("units".into(), serde_json::to_string(&units)?);
            properties = properties.set_key_value_metadata(Some(vec![entry]));
        }
        let out = SerializedFileWriter::new(file, schema, Arc::new(properties.build()))?;
        Ok(Self { out, ports, leaves, rows: vec![], values: vec![] })
    }

    fn write_group(&mut self) -> Result<()> {
        let (mut group, rows) = (self.out.next_row_group()?, &self.rows);
        write_plain::<Int64Type>(&mut group, rows, |row| row.tag.time)?;
        write_plain::<Int32Type>(&mut group, rows, |row| row.tag.microstep.cast_signed())?;
        if self.ports.len() != 1 {
            let names: Vec<_> = self.ports.iter().map(|it| ByteArray::from(&*it.name)).collect();
            write_plain::<ByteArrayType>(&mut group, rows, |row| names[row.port].clone())?;
        }
        for (port, leaf) in &self.leaves {
            let (mut column, mut batch) = (next_column(&mut group)?, Batch::default());
            let ty = self.ports[*port].ty.as_ref().expect("it has a column");
            for row in rows {
                let has_value = row.port == *port && !row.value.is_empty();
                let bytes = has_value.then(|| &self.values[row.value.clone()]);
                leaf.add(bytes.map(|bytes| Value::checked(ty, bytes)), &mut batch);
                if batch.is_full() {
                    batch.write(column.untyped())?;
                }
            }
            batch.write(column.untyped())?;
            column.close()?;
        }
        group.close()?;
        self.rows.clear();
        self.values.clear();
        Ok(())
    }
}

type Group<'a, 'f> = SerializedRowGroupWriter<'a, &'f File>;

fn next_column<'a>(group: &'a mut Group) -> Result<SerializedColumnWriter<'a>> {
    Ok(group.next_column()?.expect("the schema has one for each leaf"))
}

/// A column with one value in each row.
fn write_plain<T: DataType>(
    group: &mut Group,
    rows: &[Row],
    value: impl Fn(&Row) -> T::T,
) -> Result<()> {
    let mut column = next_column(group)?;
    for rows in rows.chunks(leaf::BATCH) {
        column.typed::<T>().write_batch(&Vec::from_iter(rows.iter().map(&value)), None, None)?;
    }
    column.close()
}

impl Writer for Parquet<'_> {
    fn event(&mut self, port: usize, tag: Tag, value: Option<Value>) -> io::Result<()> {
        let (bytes, held) = (value.map_or(&[][..], Value::bytes), size_of_val(&self.rows[..]));
        if !self.rows.is_empty() && held + self.values.len() + bytes.len() > GROUP_BYTES {
            self.write_group()?;
        }
        self.rows.push(Row {
            tag,
            port,
            value: self.values.len()..self.values.len() + bytes.len(),
        });
        self.values.extend_from_slice(bytes);
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        if !self.rows.is_empty() {
            self.write_group()?;
        }
        Ok(self.out.close().map(drop)?)
    }
}
