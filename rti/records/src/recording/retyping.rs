//! Format 1 has Rust's `Option<T>` as a type of that language's own, in the bytes of its serializer.
//! It is now the portable `T?`, so such values are read as that.

use std::collections::{HashMap, HashSet};

use lfc_program::{Encoding, Portable};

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
    /// Gives each subject that has no type that of its namesake among `others`, if that has an
    /// optional in it, and every value fits.
    pub fn adopt_types(&mut self, others: &[Subject]) {
        if self.version != 1 {
            return;
        }
        let typed = others.iter().filter_map(|it| Some(((&it.name, &it.origin), it.ty.as_ref()?)));
        let typed: HashMap<_, _> = typed.filter(|(_, ty)| has_optional(ty)).collect();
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
            let (mut rest, mut new) = (bytes, vec![]);
            let fits = convert(ty, &mut rest, &mut new).is_some() && rest.is_empty();
            if encoding != Encoding::Native || !fits {
                candidates.remove(&entry.subject);
            } else if new != bytes {
                converted.push((bytes.as_ptr().addr(), new));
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

/// The serializer was bincode with integers of fixed size, which differs only in a `Duration`.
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
