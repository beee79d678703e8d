//! Compares the types at the ends of a connection by what they are made of, whatever they are called.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use lfc_backend::{End, Link};
use lfc_model::Diagnostic;

use super::layout::{self, Field, Kind, Layout, Layouts};
use crate::emit::LINK_MARK;

/// See [`Target::check_links`](lfc_backend::Target::check_links).
pub fn check_links(links: &[Link]) -> Result<Vec<Diagnostic>, Diagnostic> {
    let mut read: HashMap<u32, Layouts> = HashMap::new();
    for built in links.iter().flat_map(|link| [link.from.built, link.to.built]) {
        // With `no-compile`, there is no executable.
        if let Entry::Vacant(entry) = read.entry(built.view.index)
            && built.executable.exists()
        {
            entry.insert(layout::marked(&built.executable, LINK_MARK)?);
        }
    }
    let layout = |end: End| read.get(&end.built.view.index)?.get(&end.positions);
    let check = |link: &Link| {
        let note = match layout(link.from).zip(layout(link.to)) {
            Some((from, to)) => difference(from, to, "")?,
            None => {
                let [from, to] = [link.from, link.to].map(|end| end.member().ty.as_ref());
                let is_spelt_alike = from.map(|it| &it.kind) == to.map(|it| &it.kind);
                (!is_spelt_alike)
                    .then_some("with no debug information, only their names tell")?
                    .into()
            }
        };
        Some(link.mismatch().note(note).help("give both ports the same type"))
    };
    Ok(links.iter().filter_map(check).collect())
}

/// The first, in words. `path` has the fields that lead here.
fn difference(from: &Layout, to: &Layout, path: &str) -> Option<String> {
    let subject = if path.is_empty() { "the value".into() } else { format!("`{}`", &path[1..]) };
    let differs = |from: &str, to: &str| format!("{subject} is sent as {from}, and taken as {to}");
    let is_same = match (&from.kind, &to.kind) {
        (Kind::Unknown, _) | (_, Kind::Unknown) => return None,
        (Kind::Pointer(one), Kind::Pointer(other)) => {
            return difference(one.as_ref()?, other.as_ref()?, path);
        }
        (Kind::Array(one, length), Kind::Array(other, other_length)) if length == other_length => {
            return difference(one, other, path);
        }
        (Kind::Struct(one), Kind::Struct(other)) | (Kind::Union(one), Kind::Union(other)) => {
            let names = |fields: &[Field]| {
                let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
                format!("`{{{}}}`", names.join(", "))
            };
            if names(one) != names(other) {
                return Some(differs(&names(one), &names(other)));
            }
            let of_fields = one.iter().zip(other).find_map(|(one, other)| {
                let path =
                    if one.name.is_empty() { path.into() } else { format!("{path}.{}", one.name) };
                let has_moved = (one.first_bit, one.width) != (other.first_bit, other.width);
                let moved = || format!("`{}` does not lie in the same bits", one.name);
                difference(&one.layout, &other.layout, &path).or_else(|| has_moved.then(moved))
            });
            if of_fields.is_some() {
                return of_fields;
            }
            // A template's arguments may say what no field does, such as the unit of a duration.
            from.name == to.name || !(from.name.contains('<') && to.name.contains('<'))
        }
        (Kind::Number(one), Kind::Number(other)) => one == other,
        (Kind::Enumeration(one), Kind::Enumeration(other)) if one != other => {
            return Some(format!("the enumerators of {subject} are not the same"));
        }
        (Kind::Enumeration(_), Kind::Enumeration(_)) => true,
        (Kind::ExtendedFloat, Kind::ExtendedFloat) => true,
        _ => false,
    };
    (!is_same || from.size != to.size).then(|| differs(&describe(from), &describe(to)))
}

fn describe(Layout { name, size, kind }: &Layout) -> String {
    match kind {
        Kind::Pointer(_) => "a pointer".into(),
        Kind::Array(_, length) => format!("an array of {}", length.unwrap_or(0)),
        Kind::Struct(_) | Kind::Union(_) | Kind::Enumeration(_) if !name.contains('<') => {
            let keyword = match kind {
                Kind::Struct(_) => "a struct",
                Kind::Union(_) => "a union",
                _ => "an enum",
            };
            format!("{keyword} of {size} bytes")
        }
        _ => format!("`{name}`"),
    }
}
