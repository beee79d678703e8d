//! Takes the ports and the parameters of a reactor apart into FMI's variables.

use std::ops::Range;

use lfc_backend::fmi::Version;
use lfc_model::Diagnostic;
use lfc_program::{Argument, Boundary, Evaluation, Number, ParameterId, Portable, Program};

use crate::embed::interface::Interface;

/// In all variables together.
const MOST_ITEMS: usize = 1_000_000;

pub(in crate::embed) struct Model<'a> {
    pub name: &'a str,
    pub version: Version,
    pub owners: Vec<Owner>,
    pub leaves: Vec<Leaf>,
    items: usize,
}

/// A channel of a port, or a parameter.
pub(in crate::embed) struct Owner {
    /// `input`, `output` or `parameter`.
    pub causality: &'static str,
    /// Among those of the reactor.
    pub position: usize,
    pub leaves: Range<usize>,
}

/// A stretch of its owner's value in the wire format.
pub(in crate::embed) struct Leaf {
    pub name: String,
    /// Of each item. `None` for the shape of a tensor, which is no variable.
    pub ty: Option<Portable>,
    /// Empty unless it is an array.
    pub shape: Vec<usize>,
    pub unit: Option<String>,
    pub owner: usize,
    pub start: Vec<u8>,
}

impl Leaf {
    pub(super) fn count(&self) -> usize {
        self.shape.iter().product()
    }

    /// FMI 3's name of its type, or `Time`, or `Shape`.
    pub(super) fn kind(&self) -> String {
        match &self.ty {
            Some(Portable::Number(it)) => {
                let stem = if it.is_float() {
                    "Float"
                } else if it.is_unsigned() {
                    "UInt"
                } else {
                    "Int"
                };
                format!("{stem}{}", 8 * it.size())
            }
            Some(Portable::Bool) => "Boolean".into(),
            Some(Portable::String) => "String".into(),
            Some(Portable::Time) => "Time".into(),
            Some(Portable::Enum(_)) => "Enumeration".into(),
            Some(_) => "Binary".into(),
            None => "Shape".into(),
        }
    }

    pub(super) fn variants(&self) -> &[String] {
        if let Some(Portable::Enum(it)) = &self.ty { &it.variants } else { &[] }
    }
}

/// In the wire format. `None` if only target code knows it.
fn default_of(program: &Program, index: u32) -> Option<Vec<u8>> {
    let id = ParameterId { reactor: Boundary::REACTOR, index };
    let value = Evaluation::default().value(&program.parameters, id).ok()?;
    Some(Argument::computed(program.parameters.get(id), &value).ok()?.bytes)
}

impl<'a> Model<'a> {
    /// Fails for a port that FMI has no variables for. Such a parameter keeps its default.
    pub(in crate::embed) fn new(
        interface: &Interface<'a>,
        version: Version,
    ) -> Result<Self, Diagnostic> {
        let mut model =
            Self { name: interface.name(), version, owners: vec![], leaves: vec![], items: 0 };
        for (causality, ports) in [("input", &interface.inputs), ("output", &interface.outputs)] {
            for port in ports {
                let start = port.hold.and_then(|index| default_of(interface.program, index));
                for channel in 0..port.width.unwrap_or(1) {
                    let name = port
                        .width
                        .map_or(port.name.into(), |_| format!("{}[{}]", port.name, channel + 1));
                    let added = model.add(
                        (causality, port.first + channel),
                        name,
                        (port.ty, port.unit),
                        start.as_deref(),
                    );
                    added.map_err(|cause| {
                        Diagnostic::error(format!(
                            "the {causality} `{}` cannot be in an FMU: {cause}",
                            port.name
                        ))
                    })?;
                }
            }
        }
        for (index, parameter) in interface.parameters() {
            let Some((ty, start)) = parameter.ty.as_ref().zip(default_of(interface.program, index))
            else {
                continue;
            };
            let (owner, before) =
                (("parameter", index as usize), (model.leaves.len(), model.items));
            if model
                .add(owner, parameter.name.clone(), (ty, parameter.unit.as_deref()), Some(&start))
                .is_err()
            {
                model.leaves.truncate(before.0);
                model.items = before.1;
            }
        }
        Ok(model)
    }

    fn add(
        &mut self,
        (causality, position): (&'static str, usize),
        name: String,
        (ty, unit): (&Portable, Option<&str>),
        start: Option<&[u8]>,
    ) -> Result<(), String> {
        let first = self.leaves.len();
        self.split(name, ty, unit)?;
        // Where no value is given, a leaf starts with zeros.
        if let Some(mut rest) = start {
            for leaf in &mut self.leaves[first..] {
                let size = leaf
                    .ty
                    .as_ref()
                    .filter(|ty| ty.wire_size().is_none())
                    .and_then(|ty| ty.take(&mut { rest }));
                leaf.start = rest
                    .split_off(..size.map_or(leaf.start.len(), <[u8]>::len))
                    .expect("it is of that type")
                    .into();
            }
        }
        self.owners.push(Owner { causality, position, leaves: first..self.leaves.len() });
        Ok(())
    }

    fn split(&mut self, name: String, ty: &Portable, unit: Option<&str>) -> Result<(), String> {
        let (mut item, mut shape) = (ty, vec![]);
        while let Portable::Array(inner, length) = item {
            item = inner;
            shape.push(*length as usize);
        }
        let is_bytes = *item == Portable::bytes() && self.version == Version::Three;
        match item {
            Portable::Number(Number::F16) => Err("FMI has no `f16`".into()),
            Portable::Number(_) | Portable::Bool | Portable::Time | Portable::Enum(_)
                if self.version == Version::Three || shape.is_empty() =>
            {
                self.add_leaf(name, Some(item), shape, unit)
            }
            _ if !shape.is_empty() => {
                self.count(&shape, 0)?;
                (0..shape.iter().product()).try_for_each(|at| {
                    self.split(format!("{name}[{}]", indices(&shape, at)), item, unit)
                })
            }
            Portable::String => self.add_leaf(name, Some(item), shape, unit),
            Portable::List(_) if is_bytes => self.add_leaf(name, Some(item), shape, unit),
            Portable::Struct(it) => (it.fields.iter()).try_for_each(|it| {
                self.split(format!("{name}.{}", it.name), &it.ty, it.unit.as_deref().or(unit))
            }),
            Portable::Tensor(it) if it.count().is_some() => {
                let sizes = it.dimensions.iter().flatten();
                self.add_leaf(name.clone(), None, vec![it.dimensions.len()], None)?;
                let start = sizes.clone().flat_map(|&size| u64::from(size).to_le_bytes());
                self.leaves.last_mut().expect("it has just been added").start = start.collect();
                let nest = |item, &size| Portable::Array(Box::new(item), size);
                self.split(name, &sizes.rfold(Portable::Number(it.item), nest), unit)
            }
            Portable::Optional(_) => {
                Err(format!("a variable always has a value, and a `{item}` may not"))
            }
            _ => Err(format!("a variable has a fixed size, and a `{item}` has not")),
        }
    }

    /// Fails if there is no room for an array of this shape. `weight` is how much of it to use up.
    fn count(&mut self, shape: &[usize], weight: usize) -> Result<usize, String> {
        let count = shape.iter().try_fold(1, |count: usize, &size| count.checked_mul(size));
        let count = count.filter(|&count| count <= MOST_ITEMS - self.items);
        count
            .inspect(|count| self.items += weight * count)
            .ok_or("an FMU can have at most 1,000,000 values".into())
    }

    fn add_leaf(
        &mut self,
        name: String,
        ty: Option<&Portable>,
        shape: Vec<usize>,
        unit: Option<&str>,
    ) -> Result<(), String> {
        // Empty text has only its length, which is as large as a size in a shape.
        let start = vec![0; self.count(&shape, 1)? * ty.and_then(Portable::wire_size).unwrap_or(8)];
        let unit = if ty == Some(&Portable::Time) { Some("s") } else { unit };
        let (ty, unit, owner) = (ty.cloned(), unit.map(String::from), self.owners.len());
        self.leaves.push(Leaf { name, ty, shape, unit, owner, start });
        Ok(())
    }
}

/// FMI counts from 1.
fn indices(shape: &[usize], at: usize) -> String {
    let index = |axis: usize| at / shape[axis + 1..].iter().product::<usize>() % shape[axis] + 1;
    Vec::from_iter((0..shape.len()).map(|axis| index(axis).to_string())).join(",")
}
