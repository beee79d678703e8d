//! A value as the message that [`schema`](super::schema) describes.

use lfc_program::{Number, Portable, Scalar};
use prost::encoding::{WireType, encode_varint};

use crate::export::mcap::descriptors::Kind;
use crate::export::mcap::protobuf::Message;
use crate::export::mcap::schema::{kind, repeated_item};
use crate::value::{Image, Parts, Value};

/// Takes images out of the fields of structs, since a viewer shows only those that are messages.
#[derive(Default)]
pub(super) struct Encoder<'a> {
    /// Each with the names of the fields that lead to it.
    pub images: Vec<(Vec<&'a str>, Image<'a>)>,
    path: Vec<&'a str>,
    is_in_list: bool,
}

impl<'a> Encoder<'a> {
    pub(super) fn message(&mut self, value: Value<'a>, out: &mut Message) {
        match value.parts() {
            Parts::Fields(fields) => {
                for (number, (name, field)) in (1..).zip(fields) {
                    self.path.push(name);
                    match Image::of(field).filter(|_| !self.is_in_list) {
                        Some(image) => self.images.push((self.path.clone(), image)),
                        None => self.field(number, field, out),
                    }
                    self.path.pop();
                }
            }
            Parts::Tensor(item, shape, elements) if shape.len() > 1 => {
                let sizes = shape.iter().flat_map(|&size| (size as u32).to_le_bytes());
                out.nested(1, |out| out.0.extend(sizes));
                numbers(2, item, elements, out);
            }
            _ => self.field(1, value, out),
        }
    }

    fn field(&mut self, number: u32, value: Value<'a>, out: &mut Message) {
        match (value.parts(), repeated_item(value.ty()).as_deref()) {
            (Parts::Optional(held), _) => held.into_iter().for_each(|it| self.one(number, it, out)),
            (Parts::Tensor(item, _, bytes), Some(_)) => numbers(number, item, bytes, out),
            (Parts::Items(items), Some(&Portable::Number(item))) => {
                numbers(number, item, items.bytes, out);
            }
            (Parts::Items(items), Some(item)) if kind(item).is_packed() => {
                out.nested(number, |out| items.for_each(|item| scalar(item, out)));
            }
            (Parts::Items(items), Some(_)) => {
                let was_in_list = std::mem::replace(&mut self.is_in_list, true);
                items.for_each(|item| self.one(number, item, out));
                self.is_in_list = was_in_list;
            }
            _ => self.one(number, value, out),
        }
    }

    fn one(&mut self, number: u32, value: Value<'a>, out: &mut Message) {
        match (kind(value.ty()), value.parts()) {
            (Kind::Message, _) => out.nested(number, |out| self.message(value, out)),
            (_, Parts::String(text)) => out.bytes(number, &*String::from_utf8_lossy(text)),
            (_, Parts::Items(items)) => out.bytes(number, items.bytes),
            (_, Parts::Tensor(_, _, elements)) => out.bytes(number, elements),
            (kind, _) => {
                scalar(value, out.key(number, wire_type(kind)));
                out
            }
        };
    }
}

fn wire_type(kind: Kind) -> WireType {
    match kind {
        Kind::Float | Kind::Fixed32 | Kind::Sfixed32 => WireType::ThirtyTwoBit,
        Kind::Double | Kind::Fixed64 | Kind::Sfixed64 => WireType::SixtyFourBit,
        _ => WireType::Varint,
    }
}

/// One with no key.
fn scalar(value: Value, out: &mut Message) {
    match value.parts() {
        Parts::Bool(value) => out.0.push(value.into()),
        Parts::Enum(position, _) => encode_varint(position.into(), &mut out.0),
        Parts::Number(number, bytes) if number.size() < 4 => small_number(number, bytes, out),
        _ => out.0.extend_from_slice(value.bytes()),
    }
}

fn small_number(number: Number, bytes: &[u8], out: &mut Message) {
    match number.read(bytes) {
        Scalar::Float(real) => out.0.extend((real as f32).to_le_bytes()),
        Scalar::Integer(it) if number.is_unsigned() => encode_varint(it as u64, &mut out.0),
        Scalar::Integer(it) => encode_varint((it << 1 ^ it >> 127) as u64, &mut out.0),
    }
}

/// A packed list, or `bytes`. Wide numbers are the same in both formats.
fn numbers(field: u32, item: Number, bytes: &[u8], out: &mut Message) {
    if item == Number::U8 || item.size() >= 4 {
        out.bytes(field, bytes);
    } else {
        let items = bytes.chunks_exact(item.size());
        out.nested(field, |out| items.for_each(|bytes| small_number(item, bytes, out)));
    }
}
