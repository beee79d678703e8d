//! Picks a part of a value, by a path such as `pose.x[2]`.

use std::borrow::Cow;

use lfc_program::{Portable, short_list};

use crate::value::{Parts, Value};

/// A path that fits a type. It passes through optionals.
#[derive(Clone, Debug)]
pub struct FieldPath {
    /// Positions among fields, items or rows.
    steps: Vec<usize>,
    ty: Portable,
}

/// What a path leads to in one value.
pub struct Picked<'a> {
    ty: &'a Portable,
    /// A row of a tensor needs a shape of its own.
    bytes: Cow<'a, [u8]>,
}

impl Picked<'_> {
    /// It has the type that [`FieldPath::ty`] gives.
    pub fn value(&self) -> Value<'_> {
        Value::checked(self.ty, &self.bytes)
    }
}

impl FieldPath {
    /// The path may start with a dot, and an empty one is the whole value. `[1, 2]` is `[1][2]`.
    pub fn new(ty: &Portable, path: &str) -> Result<Self, String> {
        let (mut this, mut rest) = (Self { steps: vec![], ty: ty.clone() }, path.trim());
        let malformed = || format!("`{}` is not a path such as `pose.x[2]`", path.escape_debug());
        while !rest.is_empty() {
            if let Some(after) = rest.strip_prefix('[') {
                let (indices, after) = after.split_once(']').ok_or_else(malformed)?;
                for index in indices.split(',') {
                    this.index(index.trim().parse().map_err(|_| malformed())?)?;
                }
                rest = after;
            } else {
                let start = rest.strip_prefix('.').or(this.steps.is_empty().then_some(rest));
                let start = start.ok_or_else(malformed)?;
                let (name, after) = start.split_at(start.find(['.', '[']).unwrap_or(start.len()));
                if name.is_empty() {
                    return Err(malformed());
                }
                this.field(name)?;
                rest = after;
            }
        }
        Ok(this)
    }

    fn field(&mut self, name: &str) -> Result<(), String> {
        let (ty, shown) = (self.ty.without_optional(), name.escape_debug());
        let Portable::Struct(definition) = ty else {
            return Err(format!("`{ty}` is not a struct, so it has no field `{shown}`"));
        };
        let Some(position) = definition.fields.iter().position(|it| it.name == name) else {
            let names = definition.fields.iter().map(|it| format!("`{}`", it.name));
            return Err(format!(
                "`{ty}` has no field `{shown}`; it has {}",
                short_list(names, ", ")
            ));
        };
        self.steps.push(position);
        self.ty = definition.fields[position].ty.clone();
        Ok(())
    }

    fn index(&mut self, index: usize) -> Result<(), String> {
        let ty = self.ty.without_optional();
        let length = match ty {
            Portable::Array(_, length) => Some(*length),
            Portable::Tensor(tensor) => tensor.dimensions[0],
            Portable::List(_) => None,
            _ => return Err(format!("`{ty}` has no items, so it takes no `[{index}]`")),
        };
        if let Some(length) = length.filter(|&length| index >= length as usize) {
            return Err(format!("`{ty}` has no item {index}: its {length} items count from 0"));
        }
        self.steps.push(index);
        self.ty = ty.item(index).expect("it has items").into_owned();
        Ok(())
    }

    /// That of what it leads to.
    pub fn ty(&self) -> &Portable {
        &self.ty
    }

    /// `None` if an optional on the way is empty, or a list is too short. The value must have the
    /// type that the path was made for.
    pub fn pick<'a>(&'a self, mut value: Value<'a>) -> Option<Picked<'a>> {
        for (done, &step) in self.steps.iter().enumerate() {
            value = match value.without_optional()?.parts() {
                Parts::Fields(mut fields) => fields.nth(step)?.1,
                Parts::Items(mut items) => match items.ty.wire_size() {
                    Some(size) if step < items.len() => {
                        Value::checked(items.ty, &items.bytes[step * size..][..size])
                    }
                    Some(_) => return None,
                    None => items.nth(step)?,
                },
                Parts::Tensor(_, shape, elements) => {
                    let bytes = row(&shape, elements, &self.steps[done..])?;
                    return Some(Picked { ty: &self.ty, bytes });
                }
                _ => return None,
            };
        }
        Some(Picked { ty: value.ty(), bytes: value.bytes().into() })
    }
}

/// A number or a tensor, in the wire format.
fn row<'a>(shape: &[usize], mut elements: &'a [u8], indices: &[usize]) -> Option<Cow<'a, [u8]>> {
    for (&index, &rows) in indices.iter().zip(shape) {
        let size = (index < rows).then(|| elements.len() / rows)?;
        elements = &elements[index * size..][..size];
    }
    let sizes = shape.get(indices.len()..)?.iter().flat_map(|&it| (it as u64).to_le_bytes());
    Some(match indices.len() == shape.len() {
        true => elements.into(),
        false => sizes.chain(elements.iter().copied()).collect(),
    })
}
