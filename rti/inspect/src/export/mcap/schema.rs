//! The Protocol Buffers message for each portable type.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use lfc_program::{Number, Portable, Tensor};

use crate::export::mcap::descriptors::{self, Count, Field, File, Kind};
use crate::export::mcap::protobuf::Message;

const PACKAGE: &str = "lf";

/// The type of the items, where this type is a repeated field.
pub(super) fn repeated_item(ty: &Portable) -> Option<Cow<'_, Portable>> {
    match ty {
        Portable::Tensor(tensor) if tensor.dimensions.len() > 1 => None,
        Portable::Struct(_) => None,
        _ => ty.item(0).filter(|item| **item != Portable::Number(Number::U8)),
    }
}

/// What one value is, in a list or an optional. A list or an optional there needs a message around it.
pub(super) fn kind(ty: &Portable) -> Kind {
    match ty {
        Portable::Bool => Kind::Bool,
        Portable::Time => Kind::Sfixed64,
        Portable::String => Kind::String,
        Portable::Enum(_) => Kind::Enum,
        Portable::Number(number) => match number {
            Number::I8 | Number::I16 => Kind::Sint32,
            Number::U8 | Number::U16 => Kind::Uint32,
            Number::I32 => Kind::Sfixed32,
            Number::U32 => Kind::Fixed32,
            Number::I64 => Kind::Sfixed64,
            Number::U64 => Kind::Fixed64,
            Number::F16 | Number::F32 => Kind::Float,
            Number::F64 => Kind::Double,
        },
        Portable::Array(item, _) | Portable::List(item)
            if **item == Portable::Number(Number::U8) =>
        {
            Kind::Bytes
        }
        Portable::Tensor(Tensor { item: Number::U8, dimensions }) if dimensions.len() == 1 => {
            Kind::Bytes
        }
        _ => Kind::Message,
    }
}

/// Viewers know a message by its name in all of a file, so no two that differ get the same.
#[derive(Default)]
pub(super) struct Schemas {
    /// The holder of an enum has `true`.
    names: HashMap<(Portable, bool), String>,
    taken: HashSet<String>,
    /// Those of the schema that is being made.
    defined: HashSet<String>,
    messages: Vec<Message>,
}

impl Schemas {
    /// The name and the schema for a port's messages. That for no type has no fields.
    pub(super) fn of(&mut self, ty: Option<&Portable>) -> (String, Vec<u8>) {
        let name = match ty {
            Some(ty) => format!("{PACKAGE}.{}", self.message(ty)),
            None => {
                self.messages.push(descriptors::message("Empty", &[]));
                "google.protobuf.Empty".into()
            }
        };
        self.defined.clear();
        let (messages, file) =
            (&std::mem::take(&mut self.messages), name.replace('.', "/") + ".proto");
        let package = name.rsplit_once('.').expect("it has one").0;
        let file = File { name: &file, package, imports: &[], messages, syntax: "proto2" };
        let schema = descriptors::set(&[file]);
        (name, schema)
    }

    fn name(&mut self, ty: &Portable, is_holder: bool) -> String {
        let name = self.names.entry((ty.clone(), is_holder)).or_insert_with(|| {
            let spelling = ty.to_string().replace("[]", "_list").replace('?', "_optional");
            let words = spelling.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
            let mut name = Vec::from_iter(words.filter(|it| !it.is_empty())).join("_");
            // As a name, `bool` or `string` would be read as the built-in type.
            if !is_holder && !matches!(ty, Portable::Struct(_)) {
                name.insert_str(0, "Value_");
            }
            while !self.taken.insert(name.clone()) {
                name.push('_');
            }
            name
        });
        name.clone()
    }

    /// Defines the message that holds one value, and returns its name.
    fn message(&mut self, ty: &Portable) -> String {
        let name = self.name(ty, false);
        if self.defined.insert(name.clone()) {
            let list = |item| Portable::List(Box::new(Portable::Number(item)));
            let fields = match ty {
                Portable::Struct(it) => {
                    (1..).zip(&it.fields).map(|(at, it)| self.field(&it.name, at, &it.ty)).collect()
                }
                Portable::Tensor(it) if it.dimensions.len() > 1 => {
                    vec![
                        self.field("shape", 1, &list(Number::U32)),
                        self.field("data", 2, &list(it.item)),
                    ]
                }
                _ => vec![self.field("value", 1, ty)],
            };
            self.messages.push(descriptors::message(&name, &fields));
        }
        name
    }

    fn field(&mut self, name: &str, number: u32, ty: &Portable) -> Field {
        let repeated = repeated_item(ty);
        let (count, ty) = match (ty, &repeated) {
            (Portable::Optional(item), _) => (Count::Optional, &**item),
            (_, Some(item)) => (Count::Many, &**item),
            _ => (Count::One, ty),
        };
        let type_name = match (ty, kind(ty)) {
            (Portable::Enum(definition), _) => {
                let name = self.name(ty, true);
                let (holder, own) = descriptors::enum_holder(&name, &definition.variants);
                self.messages.extend(self.defined.insert(name.clone()).then_some(holder));
                Some(format!(".{PACKAGE}.{name}.{own}"))
            }
            (_, Kind::Message) => Some(format!(".{PACKAGE}.{}", self.message(ty))),
            _ => None,
        };
        Field { count, type_name, ..Field::new(name, number, kind(ty)) }
    }
}
