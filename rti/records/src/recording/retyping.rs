//! Format 1 has Rust's `Option<T>` and C's `_Float16` as types of those languages' own. They are now
//! the portable `T?` and `f16`, so such values are read as those.

use std::collections::{HashMap, HashSet};

use lfc_program::{Encoding, Number, Portable};

use crate::recording::{Entry, Recording, Subject, Value};

#[derive(Default)]
pub(crate) struct Retyped {
    subjects: HashSet<u32>,
    /// The values that have other bytes in the wire format, by the addresses of their own.
    converted: HashMap<usize, Vec<u8>>,
}

impl Retyped {
    pub(crate) fn apply<'a>(&'a self, mut entry: Entry<'a>) -> Entry<'a> {
        if self.subjects.contains(&entry.subject)
            && let Some(Value::Bytes(encoding, bytes)) = entry.event.value_mut()
        {
            *encoding = Encoding::Portable;
            *bytes = self.converted.get(&bytes.as_ptr().addr()).map_or(bytes, |it| it);
        }
        entry
    }
}

impl Recording {
    /// Gives each subject that has no type that of its namesake among `others`, if that was
    /// not portable in format 1, and every value fits.
    pub fn adopt_types(&mut self, others: &[Subject]) {
        if self.version != 1 {
            return;
        }
        let typed = others.iter().filter_map(|it| Some(((&it.name, &it.origin), it.ty.as_ref()?)));
        let typed: HashMap<_, _> =
            typed.filter(|(_, ty)| has_optional(ty) || is_of_halves(ty)).collect();
        let untyped = (0..).zip(&self.manifest.subjects).filter(|(_, it)| it.ty.is_none());
        let mut candidates: HashMap<u32, _> = untyped
            .filter_map(|(at, it)| Some((at, (*typed.get(&(&it.name, &it.origin))?, vec![]))))
            .collect();
        let parts = (0..self.parts.len()).filter(|_| !typed.is_empty());
        for entry in parts.flat_map(|part| self.entries(part)) {
            let (Some(Value::Bytes(encoding, bytes)), Some((ty, converted))) =
                (entry.event.value(), candidates.get_mut(&entry.subject))
            else {
                continue;
            };
            match to_wire_format(ty, bytes).filter(|_| encoding == Encoding::Native) {
                None => _ = candidates.remove(&entry.subject),
                Some(new) if new != bytes => converted.push((bytes.as_ptr().addr(), new)),
                Some(_) => {}
            }
        }
        for (at, (ty, converted)) in candidates {
            self.manifest.subjects[at as usize].ty = Some(ty.clone());
            self.retyped.subjects.insert(at);
            self.retyped.converted.extend(converted);
        }
    }
}

fn has_optional(ty: &Portable) -> bool {
    match ty {
        Portable::Optional(_) => true,
        Portable::Array(item, _) | Portable::List(item) => has_optional(item),
        _ => false,
    }
}

fn is_of_halves(ty: &Portable) -> bool {
    match ty {
        Portable::Array(item, _) | Portable::List(item) => is_of_halves(item),
        _ => *ty == Portable::Number(Number::F16),
    }
}

fn to_wire_format(ty: &Portable, bytes: &[u8]) -> Option<Vec<u8>> {
    let counted;
    let (mut rest, mut new) = (bytes, vec![]);
    // C stored only the items of a list.
    if let (Portable::List(item), true) = (ty, is_of_halves(ty)) {
        let count = bytes.len().checked_div(item.wire_size()?)? as u64;
        counted = [&count.to_le_bytes(), bytes].concat();
        rest = &counted;
    }
    convert(ty, &mut rest, &mut new).filter(|()| rest.is_empty()).map(|()| new)
}

/// Rust's serializer was bincode with integers of fixed size, which differs only in a `Duration`.
fn convert(ty: &Portable, from: &mut &[u8], to: &mut Vec<u8>) -> Option<()> {
    match ty {
        Portable::Time => {
            let seconds = i64::from_le_bytes(from.split_off(..8)?.try_into().ok()?);
            let nanos = u32::from_le_bytes(from.split_off(..4)?.try_into().ok()?);
            // `Duration::MAX` is `forever`.
            let seconds = if seconds < 0 { i64::MAX } else { seconds };
            let time = seconds.saturating_mul(1_000_000_000).saturating_add(nanos.into());
            to.extend(time.to_le_bytes());
        }
        Portable::Optional(item) => {
            let is_present = lfc_program::take_presence(from)?;
            to.push(is_present.into());
            if is_present {
                convert(item, from, to)?;
            }
        }
        Portable::Array(item, _) | Portable::List(item) => {
            let count = ty.take_count(from)?;
            if matches!(ty, Portable::List(_)) {
                to.extend((count as u64).to_le_bytes());
            }
            (0..count).try_for_each(|_| convert(item, from, to))?;
        }
        Portable::Struct(definition) => {
            definition.fields.iter().try_for_each(|field| convert(&field.ty, from, to))?;
        }
        _ => to.extend(ty.take(from)?),
    }
    Some(())
}
