//! A portable type as the ROS message that it was imported from.

use lfc_program::Portable;

use crate::definition::{Definition, Field, Kind, Shape};

/// A message, with those inside it.
#[derive(Clone, Debug)]
pub struct Layout {
    /// Such as `geometry_msgs/msg/Twist`.
    pub name: String,
    /// Each with its layout, if it is a message.
    pub(crate) fields: Vec<(Field, Option<Layout>)>,
}

impl Layout {
    /// `None` unless the type is a ROS message.
    pub fn of(ty: &Portable) -> Option<Self> {
        let Portable::Struct(own) = ty else { return None };
        let Definition { name, fields, .. } = Definition::from_summary(own.ros.as_ref()?)?;
        (fields.len() == own.fields.len()).then_some(())?;
        let with_layout = |(field, own): (Field, &lfc_program::Field)| {
            let item = match (field.shape, &own.ty) {
                (Shape::One, item) => item,
                (Shape::Fixed(length), Portable::Array(item, own)) if length == *own => item,
                (Shape::List(_), Portable::List(item)) => item,
                _ => return None,
            };
            let nested = match &field.kind {
                Kind::Message(name) => Some(Self::of(item).filter(|it| it.name == *name)?),
                kind => (kind.portable().as_ref() == Some(item)).then_some(None)?,
            };
            Some((field, nested))
        };
        Some(Self {
            name,
            fields: fields.into_iter().zip(&own.fields).map(with_layout).collect::<Option<_>>()?,
        })
    }
}
