//! Portable types from their spellings.

use std::sync::Arc;

use lfc_program::{Enum, Field, Portable, Struct, Tensor};

/// Suffixes apply from left to right. The structs are `Scan` and `Seen`, and the enum is `Phase`.
pub fn named(name: &str) -> Portable {
    if let Some(item) = name.strip_suffix('?') {
        return Portable::Optional(named(item).into());
    }
    match name.strip_suffix(']').and_then(|name| name.rsplit_once('[')) {
        Some((item, "")) => Portable::List(named(item).into()),
        Some((item, sizes)) if sizes.contains([',', '_']) => {
            let Portable::Number(item) = named(item) else { panic!("a tensor holds numbers") };
            let dimensions = sizes.split(',').map(|size| size.trim().parse().ok()).collect();
            Portable::Tensor(Tensor { item, dimensions })
        }
        Some((item, count)) => Portable::Array(named(item).into(), count.parse().expect("digits")),
        None if name == "Scan" => struct_of(
            name,
            &[("ok", "bool"), ("age", "time"), ("names", "string[2]"), ("points", "f32[3][]")],
        ),
        None if name == "Seen" => {
            struct_of(name, &[("phase", "Phase"), ("range", "f64?"), ("patch", "u8[_, _, 3]")])
        }
        None if name == "Phase" => {
            let variants = ["Idle", "Seeking", "Holding"].map(String::from).into();
            Portable::Enum(Arc::new(Enum { name: name.into(), variants }))
        }
        None => Portable::named(name).expect("it is built in"),
    }
}

fn struct_of(name: &str, fields: &[(&str, &str)]) -> Portable {
    let fields = fields.iter().map(|&(name, ty)| Field::new(name, named(ty)));
    Portable::Struct(Arc::new(Struct { ros: None, name: name.into(), fields: fields.collect() }))
}
