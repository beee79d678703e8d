//! Which cells of a row make up a value, and what they say.

use std::borrow::Cow;

use lfc_program::{Portable, parse_exported, spreadsheet};

use super::header::Header;
use super::rows::Row;

/// As the wire format has a value.
pub enum Layout {
    /// In one column.
    Cell(usize, Portable),
    /// The shape of a tensor, or else no bytes, and then the parts.
    Parts(Vec<u8>, Vec<Layout>),
    /// It is `none` where all its cells are empty.
    Optional(Box<Layout>),
}

/// What holds for all the cells of a file.
pub struct Reading {
    /// Only where semicolons part the cells is a comma sure to be one.
    takes_commas: bool,
    decimal_mark: Option<char>,
    is_malformed: bool,
}

impl Layout {
    /// The value is in the column `name`, or its parts are in those such as `name.x` and `name[0]`.
    pub fn find(ty: &Portable, name: &str, header: &Header) -> Result<Self, String> {
        if let Portable::Optional(item) = ty {
            return Ok(Self::Optional(Self::find(item, name, header)?.into()));
        }
        let whole =
            if name.is_empty() && !matches!(ty, Portable::Struct(_)) { "value" } else { name };
        if !whole.is_empty()
            && let Some(column) = header.find(whole)?
        {
            return Ok(Self::Cell(column, ty.clone()));
        }
        let (mut shape, mut parts) = (vec![], vec![]);
        match ty {
            Portable::Struct(definition) => {
                let dot = if name.is_empty() { "" } else { "." };
                for field in &definition.fields {
                    parts.push(Self::find(
                        &field.ty,
                        &format!("{name}{dot}{}", field.name),
                        header,
                    )?);
                }
            }
            Portable::Array(item, length) => {
                for at in 0..*length {
                    parts.push(Self::find(item, &format!("{whole}[{at}]"), header)?);
                }
            }
            Portable::Tensor(tensor) if tensor.count().is_some() => {
                let sizes = tensor.dimensions.iter().flatten();
                shape.extend(sizes.clone().flat_map(|&size| u64::from(size).to_le_bytes()));
                let nest = |item, &size| Portable::Array(Box::new(item), size);
                parts.push(Self::find(
                    &sizes.rfold(Portable::Number(tensor.item), nest),
                    whole,
                    header,
                )?);
            }
            _ => return Err(header.lacks(&format!("`{whole}`"))),
        }
        Ok(Self::Parts(shape, parts))
    }

    /// Whether all its cells in this row are.
    pub fn is_empty(&self, row: &Row, header: &Header) -> bool {
        match self {
            Self::Cell(column, Portable::String) => header.text(row, *column).is_empty(),
            Self::Cell(column, _) => row.cell(*column).is_empty(),
            Self::Parts(_, parts) => parts.iter().all(|part| part.is_empty(row, header)),
            Self::Optional(item) => item.is_empty(row, header),
        }
    }

    /// Whether empty cells are a value.
    fn may_be_empty(&self) -> bool {
        match self {
            Self::Cell(_, ty) => *ty == Portable::String,
            Self::Parts(_, parts) => parts.iter().all(Self::may_be_empty),
            Self::Optional(_) => true,
        }
    }

    /// Whether its cells are empty, and that is no value of its type.
    pub fn is_absent(&self, row: &Row, header: &Header) -> bool {
        self.is_empty(row, header) && !self.may_be_empty()
    }

    /// Appends its value in this row.
    pub fn read(
        &self,
        row: &Row,
        header: &Header,
        reading: &mut Reading,
        wire: &mut Vec<u8>,
    ) -> Result<(), String> {
        match self {
            Self::Cell(column, ty) => {
                let value = reading.value(ty, header.text(row, *column));
                wire.extend(value.map_err(|cause| format!("`{}`: {cause}", header.name(*column)))?);
            }
            Self::Parts(shape, parts) => {
                wire.extend(shape);
                parts.iter().try_for_each(|part| part.read(row, header, reading, wire))?;
            }
            Self::Optional(item) if item.is_empty(row, header) => wire.push(0),
            Self::Optional(item) => {
                wire.push(1);
                item.read(row, header, reading, wire)?;
            }
        }
        Ok(())
    }
}

impl Reading {
    /// `is_malformed` is whether some of the file was not UTF-8.
    pub fn new(separator: u8, is_malformed: bool) -> Self {
        Self { takes_commas: separator == b';', decimal_mark: None, is_malformed }
    }

    /// That of the numbers that have been read.
    pub fn has_decimal_commas(&self) -> bool {
        self.decimal_mark == Some(',')
    }

    /// One cell, in the wire format.
    pub fn value(&mut self, ty: &Portable, cell: &str) -> Result<Vec<u8>, String> {
        if self.is_malformed && cell.contains(char::REPLACEMENT_CHARACTER) {
            return Err("the cell is not UTF-8; save the file with that encoding".into());
        }
        if matches!(ty, Portable::Number(_)) && cell.contains('−') {
            return self.value(ty, &cell.replace('−', "-"));
        }
        match ty {
            Portable::String => parse_exported(ty, spreadsheet::original(cell)),
            _ if cell.trim().is_empty() => Err("the cell is empty".into()),
            Portable::Number(number) if number.is_float() => {
                parse_exported(ty, &self.with_point(cell)?)
            }
            // pandas writes a column of integers so if it has a gap.
            Portable::Number(_) => {
                parse_exported(ty, cell.trim().strip_suffix(".0").unwrap_or(cell))
            }
            _ => parse_exported(ty, cell),
        }
    }

    /// A number, with a point for its decimal mark.
    pub fn with_point<'a>(&mut self, cell: &'a str) -> Result<Cow<'a, str>, String> {
        let Some(mark) = cell.chars().find(|&it| it == '.' || it == ',') else {
            return Ok(cell.into());
        };
        if mark == ',' && !self.takes_commas {
            return Err(format!(
                "`{cell:.40}` has a comma; write a decimal point, and no other mark"
            ));
        }
        if *self.decimal_mark.get_or_insert(mark) != mark {
            return Err(
                "the file's numbers have both points and commas; write only the decimal mark"
                    .into(),
            );
        }
        Ok(if mark == ',' { cell.replace(',', ".").into() } else { cell.into() })
    }
}
