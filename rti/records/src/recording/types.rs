//! How a manifest spells a portable type: as a flat list, in which each type follows its parts. So
//! [`Portable`] is free to change, and no depth is too much for a JSON parser.

use std::collections::BTreeMap;
use std::sync::Arc;

use lfc_program::{Enum, Field, Portable, Struct, Tensor};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    /// As LF spells it, such as `f64`.
    Named(String),
    Array(u32),
    List,
    Struct {
        name: String,
        fields: Vec<String>,
        /// By the names of the fields that have one.
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        units: BTreeMap<String, String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        ros: Option<String>,
    },
    Enum {
        name: String,
        variants: Vec<String>,
    },
    Optional,
    /// Its dimensions, of which a free one is null.
    Tensor(Vec<Option<u32>>),
}

pub(crate) fn serialize<S: Serializer>(ty: &Option<Portable>, to: S) -> Result<S::Ok, S::Error> {
    let mut steps = vec![];
    ty.iter().for_each(|ty| add_steps(ty, &mut steps));
    steps.serialize(to)
}

fn add_steps(ty: &Portable, steps: &mut Vec<Step>) {
    let step = match ty {
        Portable::Bool | Portable::Number(_) | Portable::Time | Portable::String => {
            Step::Named(ty.to_string())
        }
        Portable::Array(item, length) => {
            add_steps(item, steps);
            Step::Array(*length)
        }
        Portable::List(item) => {
            add_steps(item, steps);
            Step::List
        }
        Portable::Struct(definition) => {
            definition.fields.iter().for_each(|field| add_steps(&field.ty, steps));
            let fields = definition.fields.iter().map(|field| field.name.clone()).collect();
            let units = definition.fields.iter();
            let units = units.filter_map(|it| Some((it.name.clone(), it.unit.clone()?))).collect();
            Step::Struct {
                name: definition.name.clone(),
                fields,
                units,
                ros: definition.ros.clone(),
            }
        }
        Portable::Enum(definition) => {
            Step::Enum { name: definition.name.clone(), variants: definition.variants.clone() }
        }
        Portable::Optional(item) => {
            add_steps(item, steps);
            Step::Optional
        }
        Portable::Tensor(Tensor { item, dimensions }) => {
            add_steps(&Portable::Number(*item), steps);
            Step::Tensor(dimensions.clone())
        }
    };
    steps.push(step);
}

pub(crate) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Option<Portable>, D::Error> {
    let mut stack = vec![];
    for step in Vec::<Step>::deserialize(from)? {
        let ty = take_step(step, &mut stack);
        stack.push(ty.ok_or_else(|| D::Error::custom("a type is malformed"))?);
    }
    Ok(stack.pop())
}

fn take_step(step: Step, stack: &mut Vec<Portable>) -> Option<Portable> {
    Some(match step {
        Step::Named(name) => Portable::named(&name)?,
        Step::Array(length) => Portable::Array(Box::new(stack.pop()?), length),
        Step::List => Portable::List(Box::new(stack.pop()?)),
        Step::Struct { name, fields, mut units, ros } => {
            let types = stack.split_off(stack.len().checked_sub(fields.len())?);
            let field = |(name, ty)| Field { unit: units.remove(&name), name, ty };
            let fields = fields.into_iter().zip(types).map(field);
            Portable::Struct(Arc::new(Struct { name, fields: fields.collect(), ros }))
        }
        Step::Enum { name, variants } => Portable::Enum(Arc::new(Enum { name, variants })),
        Step::Optional => Portable::Optional(Box::new(stack.pop()?)),
        Step::Tensor(dimensions) => match (stack.pop()?, dimensions.len()) {
            (Portable::Number(item), 1..=Tensor::MAX_RANK) => {
                Portable::Tensor(Tensor { item, dimensions })
            }
            _ => return None,
        },
    })
}
