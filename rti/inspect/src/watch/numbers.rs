//! Finds what can be plotted in a value.

use std::fmt::Write;

use lfc_program::{Number, Portable};
use serde::Serialize;

use crate::value::{Image, Parts, Sketch, Value};

/// An array of more numbers than this is plotted along its index, and not over time.
pub(super) const MOST_ITEMS: usize = 16;
/// The rest of a value shows only as text.
pub(super) const MOST_SERIES: usize = 32;

/// A place on the x axis, and then a number for each series. Those at its end may be left out. NaN,
/// which is `null` in JSON, is a gap.
pub(super) type Row = Vec<f64>;

#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Table {
    pub names: Vec<String>,
    pub rows: Vec<Row>,
}

/// The end of a way into a value.
pub(super) enum Leaf<'a> {
    Number(f64),
    /// A long array of numbers, or a tensor with its shape.
    Numbers(Number, &'a [u8], Vec<usize>, Value<'a>),
}

/// Calls `visit` with each leaf and its path, such as `pose.x[2]`.
pub(super) fn walk<'a>(value: Value<'a>, path: &mut String, visit: &mut dyn FnMut(&str, Leaf<'a>)) {
    let Some(value) = value.without_optional() else { return };
    let length = path.len();
    match value.parts() {
        Parts::Fields(fields) => {
            for (name, field) in fields {
                path.extend([if length == 0 { "" } else { "." }, name]);
                walk(field, path, visit);
                path.truncate(length);
            }
        }
        Parts::Items(items) => match *items.ty {
            Portable::Number(number) if items.len() > MOST_ITEMS => {
                visit(path, Leaf::Numbers(number, items.bytes, vec![items.len()], value));
            }
            // The first of a list of obstacles is not one thing over time.
            Portable::Struct(_) if matches!(value.ty(), Portable::List(_)) => {}
            _ if items.len() > MOST_ITEMS => {}
            _ => {
                for (index, item) in items.enumerate() {
                    let _ = write!(path, "[{index}]");
                    walk(item, path, visit);
                    path.truncate(length);
                }
            }
        },
        Parts::Tensor(number, shape, bytes)
            if (1..=MOST_ITEMS * number.size()).contains(&bytes.len())
                && !Image::fits(value.ty()) =>
        {
            for (index, element) in elements(number, bytes).enumerate() {
                for axis in 0..shape.len() {
                    let stride: usize = shape[axis + 1..].iter().product();
                    let _ = write!(path, "[{}]", index / stride % shape[axis]);
                }
                visit(path, Leaf::Number(element));
                path.truncate(length);
            }
        }
        Parts::Tensor(number, shape, bytes) => {
            visit(path, Leaf::Numbers(number, bytes, shape, value))
        }
        _ => value.as_f64().into_iter().for_each(|number| visit(path, Leaf::Number(number))),
    }
}

pub(super) fn elements(number: Number, bytes: &[u8]) -> impl Iterator<Item = f64> {
    bytes.chunks_exact(number.size()).map(move |element| number.read(element).to_f64())
}

/// The names of a port's series, in the order in which they first came: a list may grow.
#[derive(Default)]
pub(super) struct Series {
    pub names: Vec<String>,
}

impl Series {
    pub(super) fn row(&mut self, time: i64, value: Value) -> Row {
        let mut row = vec![time as f64];
        walk(value, &mut String::new(), &mut |path, leaf| {
            if let Leaf::Number(number) = leaf {
                self.put(&mut row, path, number);
            }
        });
        row
    }

    pub(super) fn row_of_sketch(&mut self, time: i64, sketch: &Sketch) -> Row {
        let mut row = vec![time as f64];
        sketch.numbers(MOST_ITEMS).iter().for_each(|(path, it)| self.put(&mut row, path, *it));
        row
    }

    fn put(&mut self, row: &mut Row, path: &str, number: f64) {
        if let Some(index) = self.position(path, row.len() - 1) {
            row.resize(row.len().max(index + 2), f64::NAN);
            row[index + 1] = number;
        }
    }

    fn position(&mut self, path: &str, likely: usize) -> Option<usize> {
        if self.names.get(likely).is_some_and(|name| name == path) {
            return Some(likely);
        }
        self.names.iter().position(|name| name == path).or_else(|| {
            (self.names.len() < MOST_SERIES).then(|| {
                self.names.push(path.into());
                self.names.len() - 1
            })
        })
    }
}

/// Whether a value of this type may have a [`Leaf::Number`]. If not, a plot need not read it.
pub(super) fn has_series(ty: &Portable) -> bool {
    match ty.without_optional() {
        Portable::String => false,
        Portable::Struct(definition) => definition.fields.iter().any(|field| has_series(&field.ty)),
        Portable::Array(item, length) => *length as usize <= MOST_ITEMS && has_series(item),
        Portable::List(item) => !matches!(**item, Portable::Struct(_)) && has_series(item),
        Portable::Tensor(tensor) => {
            !Image::fits(ty) && tensor.count().is_none_or(|count| count <= MOST_ITEMS)
        }
        _ => true,
    }
}
