//! A value as a cell of a CSV file, which a spreadsheet does not take for a formula.

use lfc_program::spreadsheet::inert;

use crate::value::{Parts, Value};

/// Puts it in place of what `cell` has. `is_optional` is as its [`Column`](super::Column) has it.
pub fn write_cell(value: Option<Value>, is_optional: bool, cell: &mut Vec<u8>) {
    cell.clear();
    match value.map(Value::parts) {
        None => {}
        // An empty cell would be `none`.
        Some(Parts::String([])) if is_optional => cell.push(b'\''),
        Some(Parts::String(text)) => cell.extend(inert(&String::from_utf8_lossy(text)).bytes()),
        Some(Parts::Enum(_, name)) => cell.extend(inert(name).bytes()),
        Some(_) => {
            serde_json::to_writer(&mut *cell, &value).expect("all keys are strings");
            let word: &[u8] = match &cell[..] {
                br#""NaN""# => b"NaN",
                br#""Infinity""# => b"inf",
                // A spreadsheet would take `-inf` for a formula. This number rounds to it.
                br#""-Infinity""# => b"-1e999",
                _ => return,
            };
            word.clone_into(cell);
        }
    }
}
