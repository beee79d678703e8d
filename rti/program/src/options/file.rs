//! The file of `--params`: TOML, with a table for each instance.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::arguments::Arguments;
use super::paths::ParameterPaths;
use crate::{ParameterId, Portable, Program};

/// An error, with the offset in the file at which it is.
type Mistake = (usize, String);

/// The error starts with the number of its line.
pub(super) fn read(program: &Program, text: &str) -> Result<Arguments, String> {
    let line = |offset: usize| text.as_bytes()[..offset].iter().filter(|&&it| it == b'\n').count();
    let result = DeTable::parse(text)
        .map_err(|error| (error.span().map_or(0, |span| span.start), error.message().into()))
        .and_then(|table| arguments(program, table.get_ref()));
    result.map_err(|(offset, cause)| format!("line {}: {cause}", line(offset) + 1))
}

struct Entry<'a> {
    path: String,
    ids: Vec<ParameterId>,
    value: &'a Spanned<DeValue<'a>>,
}

fn arguments(program: &Program, table: &DeTable) -> Result<Arguments, Mistake> {
    let (mut entries, mut arguments) = (vec![], Arguments::default());
    gather(&ParameterPaths::new(program), "", table, &mut entries)?;
    // What is said of one member beats what is said of its bank, wherever it stands.
    entries.sort_by_key(|entry| (entry.path.matches('[').count(), entry.value.span().start));
    for Entry { path, ids, value } in entries {
        let ty = program.parameters.get(ids[0]).ty.as_ref();
        let outcome = match (whole(value.get_ref(), ty), value.get_ref()) {
            (Ok(text), _) => arguments.set(program, &ids, &text),
            (Err(_), DeValue::Array(items)) if ids.len() > 1 => {
                let texts = items.iter().map(|item| whole(item.get_ref(), ty));
                texts.collect::<Result<_, _>>().and_then(|it| arguments.set_each(program, &ids, it))
            }
            (Err(cause), _) => Err(cause),
        };
        outcome.map_err(|cause| (value.span().start, format!("`{path}`: {cause}")))?;
    }
    Ok(arguments)
}

/// A table is a struct's value if its key names a parameter, and otherwise an instance's table.
fn gather<'a>(
    paths: &ParameterPaths,
    prefix: &str,
    table: &'a DeTable<'a>,
    entries: &mut Vec<Entry<'a>>,
) -> Result<(), Mistake> {
    for (key, value) in table {
        let path = match key.get_ref().trim() {
            name if prefix.is_empty() => name.into(),
            index if index.parse::<u32>().is_ok() => format!("{prefix}[{index}]"),
            name => format!("{prefix}.{name}"),
        };
        let ids = paths.find_if_any(&path);
        match value.get_ref() {
            _ if !ids.is_empty() => entries.push(Entry { path, ids, value }),
            DeValue::Table(inner) if !inner.is_empty() || !paths.reactors(&path).is_empty() => {
                gather(paths, &path, inner, entries)?;
            }
            _ => return Err((key.span().start, paths.unknown(&path))),
        }
    }
    Ok(())
}

/// As a flag would spell it.
fn whole(value: &DeValue, ty: Option<&Portable>) -> Result<String, String> {
    match (value, ty) {
        (DeValue::String(text), None | Some(Portable::String)) => Ok(text.to_string()),
        (DeValue::String(text), Some(ty)) if *ty == Portable::bytes() => Ok(text.to_string()),
        _ => nested(value, ty),
    }
}

fn nested(value: &DeValue, ty: Option<&Portable>) -> Result<String, String> {
    use Portable::{Array, Bool, Enum, List, Number, Optional, Struct, Tensor, Time};
    Ok(match (value, ty) {
        (DeValue::String(text), Some(Optional(_))) if text == "none" => "none".into(),
        (_, Some(Optional(item))) => nested(value, Some(item))?,
        (DeValue::String(text), None | Some(Portable::String)) => {
            serde_json::Value::from(&**text).to_string()
        }
        // With one of these in it, the text would be read as several values.
        (DeValue::String(text), Some(Time | Enum(_))) if !text.contains([',', ']', '}']) => {
            text.to_string()
        }
        (DeValue::Boolean(value), None | Some(Bool)) => value.to_string(),
        (DeValue::Integer(it), None | Some(Number(_) | Time)) => {
            let number = i128::from_str_radix(it.as_str(), it.radix());
            number.map_err(|_| "the number is too large")?.to_string()
        }
        (DeValue::Float(it), None | Some(Number(_))) => it.as_str().into(),
        (DeValue::Array(items), None | Some(Array(..) | List(_) | Struct(_) | Tensor(_))) => {
            let items = items.iter().enumerate().map(|(index, item)| {
                nested(item.get_ref(), ty.and_then(|ty| ty.item(index)).as_deref())
            });
            format!("[{}]", items.collect::<Result<Vec<_>, _>>()?.join(", "))
        }
        (DeValue::Table(table), None | Some(Struct(_))) => {
            let declared = if let Some(Struct(it)) = ty { &it.fields[..] } else { &[] };
            let fields = table.iter().map(|(key, value)| {
                let ty = declared.iter().find(|it| it.name == *key.get_ref()).map(|it| &it.ty);
                let name = serde_json::Value::from(&**key.get_ref());
                Ok(format!("{name}: {}", nested(value.get_ref(), ty)?))
            });
            format!("{{{}}}", fields.collect::<Result<Vec<_>, String>>()?.join(", "))
        }
        (_, None) => return Err("a date is not a value of any type; put it in quotes".into()),
        (_, Some(ty)) => {
            return Err(format!("expected `{ty}`, but found TOML's {}", value.type_str()));
        }
    })
}
