//! A schema in MCAP is a `FileDescriptorSet`. The numbers here are from `descriptor.proto`.

use crate::export::mcap::protobuf::Message;

/// `FieldDescriptorProto.Type`
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Double = 1,
    Float = 2,
    Int64 = 3,
    Int32 = 5,
    Fixed64 = 6,
    Fixed32 = 7,
    Bool = 8,
    String = 9,
    Message = 11,
    Bytes = 12,
    Uint32 = 13,
    Enum = 14,
    Sfixed32 = 15,
    Sfixed64 = 16,
    Sint32 = 17,
}

impl Kind {
    /// Whether a list of these is written as one field.
    pub(super) fn is_packed(self) -> bool {
        !matches!(self, Self::String | Self::Message | Self::Bytes)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Count {
    One,
    /// It is alone in a `oneof`, or else viewers would show a missing number as 0.
    Optional,
    Many,
}

pub(super) struct Field {
    pub name: String,
    pub number: u32,
    pub count: Count,
    pub kind: Kind,
    /// Of a message or an enum, the full name after a dot.
    pub type_name: Option<String>,
}

impl Field {
    pub(super) fn new(name: &str, number: u32, kind: Kind) -> Self {
        Self { name: name.into(), number, count: Count::One, kind, type_name: None }
    }
}

/// A `DescriptorProto`.
pub(super) fn message(name: &str, fields: &[Field]) -> Message {
    let (mut out, mut choices) = (Message::default(), 0);
    out.bytes(1, name);
    for field in fields {
        out.nested(2, |out| {
            let label = if field.count == Count::Many { 3 } else { 1 };
            out.bytes(1, &field.name).varint(3, field.number.into()).varint(4, label);
            out.varint(5, field.kind as u64);
            field.type_name.iter().for_each(|name| _ = out.bytes(6, name));
            match field.count {
                Count::Many if field.kind.is_packed() => out.nested(8, |it| _ = it.varint(2, 1)),
                Count::Optional => out.varint(9, choices),
                _ => out,
            };
        });
        if field.count == Count::Optional {
            let mut name = format!("_{}_", field.number);
            while fields.iter().any(|other| other.name == name) {
                name.push('_');
            }
            out.nested(8, |out| _ = out.bytes(1, name));
            choices += 1;
        }
    }
    out
}

/// A message with nothing but an enum in it, since the names of variants belong to what is around
/// their enum. Also returns that enum's name.
pub(super) fn enum_holder(name: &str, variants: &[String]) -> (Message, String) {
    let (mut out, mut own) = (message(name, &[]), String::from("Variant"));
    while variants.contains(&own) {
        own.push('_');
    }
    out.nested(4, |out| {
        out.bytes(1, &own);
        for (number, variant) in (0..).zip(variants) {
            out.nested(2, |out| _ = out.bytes(1, variant).varint(2, number));
        }
    });
    (out, own)
}

pub(super) struct File<'a> {
    pub name: &'a str,
    pub package: &'a str,
    pub imports: &'a [&'a str],
    pub messages: &'a [Message],
    pub syntax: &'a str,
}

/// Each file comes after those that it imports.
pub(super) fn set(files: &[File]) -> Vec<u8> {
    let mut out = Message::default();
    for file in files {
        out.nested(1, |out| {
            out.bytes(1, file.name).bytes(2, file.package);
            file.imports.iter().for_each(|name| _ = out.bytes(3, name));
            file.messages.iter().for_each(|message| _ = out.bytes(4, &message.0));
            out.bytes(12, file.syntax);
        });
    }
    out.0
}
