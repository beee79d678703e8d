//! A value as JSON, by the rules in `docs/exporting.md`. Nothing is built in memory.

use lfc_program::{Number, Scalar};
use serde::{Serialize, Serializer};

use crate::value::{Parts, Value};

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.parts() {
            Parts::Bool(value) => to.serialize_bool(value),
            Parts::Number(item, bytes) => Numbers { item, shape: &[], bytes }.serialize(to),
            Parts::Time(nanos) => to.serialize_i64(nanos),
            Parts::String(text) => to.serialize_str(&String::from_utf8_lossy(text)),
            Parts::Enum(_, name) => to.serialize_str(name),
            Parts::Optional(value) => value.serialize(to),
            Parts::Items(items) => to.collect_seq(items),
            Parts::Fields(fields) => to.collect_map(fields),
            // Its other dimensions may be in the billions.
            Parts::Tensor(_, _, []) => to.collect_seq([0u8; 0]),
            Parts::Tensor(item, shape, bytes) => {
                Numbers { item, shape: &shape, bytes }.serialize(to)
            }
        }
    }
}

/// One number, or lists of them that are nested as the shape says.
struct Numbers<'a> {
    item: Number,
    shape: &'a [usize],
    bytes: &'a [u8],
}

impl Serialize for Numbers<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let &Self { item, shape, bytes } = self;
        if let [rows, shape @ ..] = shape {
            let rows = bytes.chunks_exact(bytes.len() / rows);
            return to.collect_seq(rows.map(|bytes| Self { item, shape, bytes }));
        }
        let scalar = if item == Number::F16 { item.read_shortest(bytes) } else { item.read(bytes) };
        match scalar {
            Scalar::Integer(integer) if item.is_unsigned() => to.serialize_u64(integer as u64),
            Scalar::Integer(integer) => to.serialize_i64(integer as i64),
            // JSON has no such numbers. Python's `float` and JavaScript's `Number` read these.
            Scalar::Float(real) if real.is_nan() => to.serialize_str("NaN"),
            Scalar::Float(f64::INFINITY) => to.serialize_str("Infinity"),
            Scalar::Float(f64::NEG_INFINITY) => to.serialize_str("-Infinity"),
            Scalar::Float(real) if item == Number::F32 => to.serialize_f32(real as f32),
            Scalar::Float(real) => to.serialize_f64(real),
        }
    }
}
