//! The Parquet type for each portable one, and the way from a value to each of its columns.

use std::sync::Arc;

use lfc_program::{Number, Portable, Tensor};
use parquet::basic::{LogicalType, Repetition, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::{Type, TypePtr};

use crate::export::Port;
use crate::export::parquet::leaf::{Leaf, Step};
use crate::export::table::{column_name, tag_columns};

/// Also returns the columns after those of the tag, each with its port.
pub(super) fn of(ports: &[Port]) -> Result<(TypePtr, Vec<(usize, Leaf)>)> {
    let types = [Portable::Time, Portable::Number(Number::U32), Portable::String];
    let own = tag_columns(ports).iter().zip(&types);
    let own = own.map(|(name, ty)| Builder::default().node(name, ty, Repetition::REQUIRED, vec![]));
    let (mut fields, mut leaves) = (own.collect::<Result<Vec<_>>>()?, vec![]);
    for (at, port) in ports.iter().enumerate() {
        let (mut builder, mut columns) = (Builder::default(), vec![]);
        port.ty.iter().for_each(|ty| flatten(ty, String::new(), vec![], &mut columns));
        for (path, ty, mut steps) in columns {
            // It is null in the rows of other ports, and where an action has no value.
            steps.push(Step::Present);
            let name = column_name(ports, port, &path);
            fields.push(builder.node(&name, ty.without_optional(), Repetition::OPTIONAL, steps)?);
        }
        leaves.extend(builder.leaves.into_iter().map(|leaf| (at, leaf)));
    }
    Ok((Type::group_type_builder("events").with_fields(fields).build()?.into(), leaves))
}

/// A column for each field that every value has, as a data frame wants them.
fn flatten<'a>(
    ty: &'a Portable,
    path: String,
    steps: Vec<Step>,
    columns: &mut Vec<(String, &'a Portable, Vec<Step>)>,
) {
    let Portable::Struct(definition) = ty else { return columns.push((path, ty, steps)) };
    let dot = if path.is_empty() { "" } else { "." };
    for (at, field) in definition.fields.iter().enumerate() {
        let path = format!("{path}{dot}{}", field.name);
        flatten(&field.ty, path, then(&steps, Step::Field(at)), columns);
    }
}

fn then(steps: &[Step], step: Step) -> Vec<Step> {
    [steps, &[step]].concat()
}

#[derive(Default)]
struct Builder {
    leaves: Vec<Leaf>,
}

impl Builder {
    fn node(
        &mut self,
        name: &str,
        ty: &Portable,
        repetition: Repetition,
        steps: Vec<Step>,
    ) -> Result<TypePtr> {
        let group = Type::group_type_builder(name).with_repetition(repetition);
        let (physical, logical) = match ty {
            Portable::Optional(item) => {
                return self.node(name, item, Repetition::OPTIONAL, then(&steps, Step::Present));
            }
            Portable::Struct(definition) => {
                let fields = definition.fields.iter().enumerate().map(|(at, field)| {
                    let steps = then(&steps, Step::Field(at));
                    self.node(&field.name, &field.ty, Repetition::REQUIRED, steps)
                });
                return Ok(group.with_fields(fields.collect::<Result<_>>()?).build()?.into());
            }
            &Portable::Tensor(Tensor { item, ref dimensions }) if dimensions.len() > 1 => {
                let shape = Portable::List(Box::new(Portable::Number(Number::I64)));
                let data = Portable::Tensor(Tensor { item, dimensions: vec![None] });
                let fields = vec![
                    self.node("shape", &shape, Repetition::REQUIRED, then(&steps, Step::Shape))?,
                    self.node("data", &data, Repetition::REQUIRED, steps)?,
                ];
                return Ok(group.with_fields(fields).build()?.into());
            }
            Portable::Array(..) | Portable::List(_) | Portable::Tensor(_) => {
                let item = ty.item(0).expect("it has items");
                if *item == Portable::Number(Number::U8) {
                    (Physical::BYTE_ARRAY, None)
                } else {
                    let steps = then(&steps, Step::Items);
                    let element = self.node("element", &item, Repetition::REQUIRED, steps)?;
                    let list =
                        Type::group_type_builder("list").with_repetition(Repetition::REPEATED);
                    let list = vec![Arc::new(list.with_fields(vec![element]).build()?)];
                    let group = group.with_logical_type(Some(LogicalType::List));
                    return Ok(group.with_fields(list).build()?.into());
                }
            }
            Portable::Bool => (Physical::BOOLEAN, None),
            Portable::Time => (Physical::INT64, None),
            Portable::String | Portable::Enum(_) => {
                (Physical::BYTE_ARRAY, Some(LogicalType::String))
            }
            Portable::Number(Number::F16 | Number::F32) => (Physical::FLOAT, None),
            Portable::Number(Number::F64) => (Physical::DOUBLE, None),
            Portable::Number(integer) => {
                let physical = if integer.size() == 8 { Physical::INT64 } else { Physical::INT32 };
                let bits = 8 * integer.size() as i8;
                (physical, Some(LogicalType::integer(bits, !integer.is_unsigned())))
            }
        };
        self.leaves.push(Leaf { steps });
        let primitive = Type::primitive_type_builder(name, physical).with_repetition(repetition);
        Ok(primitive.with_logical_type(logical).build()?.into())
    }
}
