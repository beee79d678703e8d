//! A type as the columns of a table.

use lfc_program::{Portable, Tensor};

use crate::value::{Parts, Value};

/// An array or a tensor that would take more columns than this takes one.
const MOST_COLUMNS: usize = 1024;

/// Those that come first in a table of events.
pub const TAG_COLUMNS: [&str; 2] = ["time_ns", "microstep"];

/// In the table of one port, the name of the column at this [`Column::path`].
pub fn column_name(ty: &Portable, path: &str) -> String {
    match ty.without_optional() {
        Portable::Struct(it)
            if !path.is_empty() && !it.fields.iter().any(|it| TAG_COLUMNS.contains(&&*it.name)) =>
        {
            path.into()
        }
        _ => joined("value", path),
    }
}

/// The name of a part of a whole, such as `pose.x` or `joints[0]`.
pub fn joined(whole: &str, path: &str) -> String {
    let dot = if path.is_empty() || path.starts_with('[') { "" } else { "." };
    format!("{whole}{dot}{path}")
}

/// A column for each field, and for each item of an array or a tensor of fixed size. What has no
/// fixed number of parts, or too many, is one column.
#[derive(Clone, Debug)]
pub struct Columns {
    /// In the order of the wire format.
    pub list: Vec<Column>,
    layout: Layout,
}

/// One of [`Columns`].
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// Such as `pose.x[2]`. Empty for a whole value.
    pub path: String,
    /// That of its cells. It is never optional.
    pub ty: Portable,
    /// Whether a cell can be empty, since it is an optional or part of one.
    pub is_optional: bool,
}

impl Column {
    /// `bill.total` for that port, or `arm.pose.x` for a field.
    pub fn name_in(&self, port: &str) -> String {
        joined(port, &self.path)
    }
}

#[derive(Clone, Debug)]
struct Layout {
    width: usize,
    split: Split,
}

#[derive(Clone, Debug)]
enum Split {
    Whole,
    Fields(Vec<Layout>),
    Items(Box<Layout>),
    /// Of a tensor, with their type.
    Elements(Portable),
}

impl Columns {
    /// Those of a type.
    pub fn of(ty: &Portable) -> Self {
        let (layout, mut list) = (Layout::of(ty), vec![]);
        layout.name(ty, String::new(), false, &mut list);
        Self { list, layout }
    }

    /// Calls `cell` for each column in turn, with `None` where an optional is empty.
    pub fn cells<'a>(&'a self, value: Value<'a>, cell: &mut impl FnMut(Option<Value<'a>>)) {
        self.layout.cells(value, cell);
    }
}

impl Layout {
    fn of(ty: &Portable) -> Self {
        let (width, split) = match ty.without_optional() {
            Portable::Struct(definition) => {
                let fields: Vec<_> = definition.fields.iter().map(|it| Self::of(&it.ty)).collect();
                let width = fields.iter().map(|it| it.width).sum();
                return Self { width, split: Split::Fields(fields) };
            }
            Portable::Array(item, length) => {
                let item = Self::of(item);
                (item.width.checked_mul(*length as usize), Split::Items(Box::new(item)))
            }
            Portable::Tensor(it) => (it.count(), Split::Elements(Portable::Number(it.item))),
            _ => (None, Split::Whole),
        };
        match width {
            Some(width @ 1..=MOST_COLUMNS) => Self { width, split },
            _ => Self { width: 1, split: Split::Whole },
        }
    }

    fn name(&self, ty: &Portable, path: String, is_inside_optional: bool, list: &mut Vec<Column>) {
        let is_optional = is_inside_optional || matches!(ty, Portable::Optional(_));
        match (&self.split, ty.without_optional()) {
            (Split::Fields(layouts), Portable::Struct(definition)) => {
                let dot = if path.is_empty() { "" } else { "." };
                for (layout, field) in layouts.iter().zip(&definition.fields) {
                    layout.name(&field.ty, format!("{path}{dot}{}", field.name), is_optional, list);
                }
            }
            (Split::Items(layout), Portable::Array(item, length)) => {
                (0..*length)
                    .for_each(|at| layout.name(item, format!("{path}[{at}]"), is_optional, list));
            }
            (Split::Elements(ty), Portable::Tensor(Tensor { dimensions, .. })) => {
                let paths = dimensions.iter().flatten().fold(vec![path], |paths, &size| {
                    let rows = |path| (0..size).map(move |at| format!("{path}[{at}]"));
                    paths.into_iter().flat_map(rows).collect()
                });
                list.extend(paths.into_iter().map(|path| Column {
                    path,
                    ty: ty.clone(),
                    is_optional,
                }));
            }
            (_, ty) => list.push(Column { path, ty: ty.clone(), is_optional }),
        }
    }

    fn cells<'a>(&'a self, value: Value<'a>, cell: &mut impl FnMut(Option<Value<'a>>)) {
        let Some(value) = value.without_optional() else {
            return (0..self.width).for_each(|_| cell(None));
        };
        match (&self.split, value.parts()) {
            (Split::Fields(layouts), Parts::Fields(fields)) => {
                layouts.iter().zip(fields).for_each(|(it, (_, field))| it.cells(field, cell));
            }
            (Split::Items(layout), Parts::Items(items)) => {
                items.for_each(|item| layout.cells(item, cell));
            }
            (Split::Elements(ty), Parts::Tensor(item, _, elements)) => {
                elements
                    .chunks_exact(item.size())
                    .for_each(|bytes| cell(Some(Value { ty, bytes })));
            }
            _ => cell(Some(value)),
        }
    }
}
