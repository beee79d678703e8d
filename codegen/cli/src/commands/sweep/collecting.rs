//! The ports whose last values a sweep puts in its table.

use std::collections::HashSet;
use std::path::Path;

use lfc_inspect::value::{Column, Columns, FieldPath, Units, Value, write_cell};
use lfc_program::{Plan, PortId, matches, nearest};
use lfc_records::recording::{PortReader, PortValue};

pub(super) struct Collected {
    pub name: String,
    pub columns: Vec<Column>,
    pub units: Units,
}

/// The ports that the patterns name, each once.
pub(super) fn choose(plan: &Plan, patterns: &[String]) -> Result<Vec<Collected>, String> {
    let program = &plan.program;
    let ports =
        Vec::from_iter(PortId::all(&program.ports).map(|(id, _)| (id, program.port_path(id))));
    let (mut chosen, mut taken) = (vec![], HashSet::new());
    for pattern in patterns {
        let mut named = ports.iter().filter(|(_, name)| matches(pattern, name)).peekable();
        if named.peek().is_none() {
            let nearest = nearest(pattern, ports.iter().map(|(_, name)| name.clone()));
            let hint = nearest.map(|it| format!("; the nearest is `{it}`")).unwrap_or_default();
            return Err(format!("this program has no port `{pattern}`{hint}"));
        }
        for (id, name) in named.filter(|(_, name)| taken.insert(name)) {
            let Some(ty) = plan.viewed(*id).ty else {
                return Err(format!("`{name}` needs a portable type, such as `f64`"));
            };
            let units = Units::of(Some(ty), program.unit(*id));
            chosen.push(Collected { name: name.clone(), columns: Columns::of(ty).list, units });
        }
    }
    Ok(chosen)
}

/// A cell for each column, from one run's recording. A port that was never present has empty ones.
pub(super) fn cells(recording: &Path, ports: &[Collected]) -> Result<Vec<String>, String> {
    let (reader, mut cells) = (PortReader::open(recording, &mut |_| {})?, vec![]);
    if let Some(shortfall) = reader.shortfall() {
        return Err(format!("it did not come to its end: {shortfall}"));
    }
    for Collected { name, columns, .. } in ports {
        let at = reader.port(name).ok();
        if let (None, Some(senders)) = (at, reader.senders_of(name)) {
            return Err(format!("`{name}` cannot be collected; it receives from {senders}"));
        }
        let Some((at, [_, last])) = at.and_then(|at| Some((at, reader.ports[at].span?))) else {
            cells.extend(columns.iter().map(|_| String::new()));
            continue;
        };
        let mut events = reader.events(&[at], last..=last)?;
        events.next()?;
        let value = match (events.value()?, &reader.ports[at].ty) {
            (PortValue::Portable(bytes), Some(ty)) => Value::new(ty, bytes),
            _ => None,
        };
        let value =
            value.ok_or_else(|| format!("the last value of `{name}` is not of its type"))?;
        // The value may have the type of a connection's other end, so paths find its parts.
        for column in columns {
            let (path, mut cell) = (FieldPath::new(value.ty(), &column.path)?, vec![]);
            let part = path.pick(value);
            let part = part.as_ref().and_then(|it| it.value().without_optional());
            write_cell(part, column.is_optional, &mut cell);
            cells.push(String::from_utf8(cell).expect("a cell is text"));
        }
    }
    Ok(cells)
}
