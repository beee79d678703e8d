//! The manifest and the entries of format 1, in bincode. These types must never change.

use std::sync::Arc;

use lfc_program::{self as program, Field, Number, Portable, Struct};
use lfc_protocol as protocol;
use serde::Deserialize;

use crate::recording::{self, chunk};

#[derive(Deserialize)]
struct Manifest {
    run: i64,
    start: i64,
    id: Option<String>,
    arguments: Vec<(String, String)>,
    parts: Vec<String>,
    /// Each is a name, an origin and a type.
    subjects: Vec<(String, Option<String>, Option<Type>)>,
}

#[derive(Deserialize)]
enum Type {
    Bool,
    /// A position in [`NUMBERS`].
    Number(u32),
    Time,
    String,
    Array(Box<Type>, u32),
    List(Box<Type>),
    Struct(String, Vec<(String, Type)>),
}

#[derive(Deserialize)]
struct Entry<'a> {
    tag: Tag,
    subject: u32,
    #[serde(borrow)]
    event: Event<'a>,
}

#[derive(Deserialize)]
struct Tag {
    time: i64,
    microstep: u32,
}

#[derive(Deserialize)]
enum Event<'a> {
    Reached,
    Input(Option<Tag>, #[serde(borrow)] Value<'a>),
    Output(#[serde(borrow)] Value<'a>),
    Clock(Vec<i64>),
    Missed(u32),
    Expired(u32),
    End,
}

#[derive(Deserialize)]
enum Value<'a> {
    None,
    Bytes(Encoding, #[serde(with = "serde_bytes")] &'a [u8]),
    Unstored,
}

#[derive(Deserialize)]
enum Encoding {
    Portable,
    Native,
    Proto,
    Device,
}

const NUMBERS: [Number; 10] = {
    use Number::*;
    [I8, I16, I32, I64, U8, U16, U32, U64, F32, F64]
};

pub(crate) fn read_manifest(mut body: &[u8]) -> Option<recording::Manifest> {
    let Manifest { run, start, id, arguments, parts, subjects } = chunk::decode(&mut body)?;
    let subjects = subjects.into_iter().map(|(name, origin, ty)| recording::Subject {
        name,
        origin,
        ty: ty.and_then(portable),
        ..Default::default()
    });
    Some(recording::Manifest {
        run,
        start,
        id,
        arguments,
        // A program in one process has a part of this name.
        is_solo: matches!(&parts[..], [only] if only != "main"),
        parts,
        subjects: subjects.collect(),
        ..Default::default()
    })
}

/// Takes it from the front of a body.
pub(crate) fn read_entry<'a>(body: &mut &'a [u8]) -> Option<recording::Entry<'a>> {
    use recording::Event as Now;
    let Entry { tag: at, subject, event } = chunk::decode(body)?;
    let event = match event {
        Event::Reached => Now::Reached,
        Event::Input(late, input) => Now::Input { late: late.map(tag), value: value(input) },
        Event::Output(output) => Now::Output(value(output)),
        Event::Clock(readings) => Now::Clock(readings),
        Event::Missed(check) => Now::Missed(check),
        Event::Expired(next) => Now::Expired(next),
        Event::End => Now::End,
    };
    Some(recording::Entry { tag: tag(at), subject, event })
}

fn tag(Tag { time, microstep }: Tag) -> protocol::Tag {
    protocol::Tag { time, microstep }
}

fn value(value: Value<'_>) -> recording::Value<'_> {
    let (encoding, bytes) = match value {
        Value::None => return recording::Value::None,
        Value::Unstored => return recording::Value::Unstored,
        Value::Bytes(Encoding::Portable, bytes) => (program::Encoding::Portable, bytes),
        Value::Bytes(Encoding::Native, bytes) => (program::Encoding::Native, bytes),
        Value::Bytes(Encoding::Proto, bytes) => (program::Encoding::Proto, bytes),
        Value::Bytes(Encoding::Device, bytes) => (program::Encoding::Device, bytes),
    };
    recording::Value::Bytes(encoding, bytes)
}

fn portable(ty: Type) -> Option<Portable> {
    Some(match ty {
        Type::Bool => Portable::Bool,
        Type::Number(at) => Portable::Number(*NUMBERS.get(at as usize)?),
        Type::Time => Portable::Time,
        Type::String => Portable::String,
        Type::Array(item, length) => Portable::Array(Box::new(portable(*item)?), length),
        Type::List(item) => Portable::List(Box::new(portable(*item)?)),
        Type::Struct(name, fields) => {
            let fields = fields.into_iter().map(|(name, ty)| Some(Field::new(name, portable(ty)?)));
            Portable::Struct(Arc::new(Struct {
                ros: None,
                name,
                fields: fields.collect::<Option<_>>()?,
            }))
        }
    })
}
