//! Portable types from their spellings.

use std::sync::Arc;

use lfc_program::{Field, Portable, Struct};

/// Suffixes apply from left to right. The one struct is `Scan`.
pub fn named(name: &str) -> Portable {
    match name.strip_suffix(']').and_then(|name| name.rsplit_once('[')) {
        Some((item, "")) => Portable::List(named(item).into()),
        Some((item, count)) => Portable::Array(named(item).into(), count.parse().expect("digits")),
        None if name == "Scan" => {
            let fields =
                [("ok", "bool"), ("age", "time"), ("names", "string[2]"), ("points", "f32[3][]")];
            let fields = fields.map(|(name, ty)| Field { name: name.into(), ty: named(ty) });
            Portable::Struct(Arc::new(Struct { name: name.into(), fields: fields.into() }))
        }
        None => Portable::named(name).expect("it is built in"),
    }
}
