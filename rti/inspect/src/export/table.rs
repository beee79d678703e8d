//! The names of a table's columns, which CSV and Parquet have in common.

use lfc_records::value::{self, TAG_COLUMNS};

use crate::export::Port;

const OWN: [&str; 3] = [TAG_COLUMNS[0], TAG_COLUMNS[1], "port"];

/// The columns before those of values. With one port, none has to name it.
pub(super) fn tag_columns(ports: &[Port]) -> &'static [&'static str] {
    &OWN[..if ports.len() == 1 { 2 } else { 3 }]
}

/// The name for the part of a port's values at this path, such as `pose.x`, `[2]` or nothing.
pub(super) fn column_name(ports: &[Port], port: &Port, path: &str) -> String {
    let is_taken = |name: &str| tag_columns(ports).contains(&name);
    let prefix = match &port.ty {
        Some(ty) if ports.len() == 1 => return value::column_name(ty, path),
        None if ports.len() == 1 => "value",
        _ if is_taken(&port.name) => &format!("main.{}", port.name),
        _ => &port.name,
    };
    value::joined(prefix, path)
}
