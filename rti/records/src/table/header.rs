//! The names of a table's columns.

use std::collections::HashMap;

use lfc_program::short_list;

use super::rows::Row;

/// The first row of a table.
pub struct Header {
    names: Vec<String>,
    /// By name, in lower case.
    columns: HashMap<String, Vec<usize>>,
    /// Likewise, but for the unit after each, as in `power (kW)`.
    with_units: HashMap<String, Vec<usize>>,
    /// Whether it has spaces beside its separators, which are then no part of any text.
    is_padded: bool,
}

impl Header {
    /// Empty cells at its end do not count.
    pub fn new(row: &Row) -> Self {
        // NumPy makes its header a comment.
        let name = |at| row.cell(at).trim_start_matches("# ").to_owned();
        let (names, mut columns) = (Vec::from_iter((0..row.width()).map(name)), HashMap::new());
        let mut with_units = HashMap::<_, Vec<_>>::new();
        for (at, name) in names.iter().enumerate() {
            if let Some((name, _)) = name.split_once(" (").filter(|_| name.ends_with(')')) {
                with_units.entry(name.to_lowercase()).or_default().push(at);
            }
            columns.entry(name.to_lowercase()).or_insert_with(Vec::new).push(at);
        }
        Self {
            names,
            columns,
            with_units,
            is_padded: row.cells.iter().skip(1).any(|it| it.starts_with(' ')),
        }
    }

    /// How many columns it has.
    pub fn width(&self) -> usize {
        self.names.len()
    }

    /// A cell as text. A space before a quote hides that from the reader.
    pub fn text<'a>(&self, row: &'a Row, column: usize) -> &'a str {
        if !self.is_padded {
            return row.cells.get(column).unwrap_or_default();
        }
        let cell = row.cell(column);
        cell.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(cell)
    }

    /// As it is written, without spaces around it.
    pub fn name(&self, column: usize) -> &str {
        &self.names[column]
    }

    /// Whether it may be meant as a header, so that an error is best told of it.
    pub fn has_only_names(&self) -> bool {
        let is_figure =
            |name: &String| name.starts_with(|it: char| it.is_ascii_digit() || it == '-');
        !self.names.iter().any(is_figure)
    }

    /// As `lfc-multi export` writes it.
    pub(super) fn is_of_export(&self) -> bool {
        self.names.first_chunk().is_some_and(|it| *it == ["time_ns", "microstep"])
    }

    /// Whether it is of an export in which a column names the port.
    pub fn is_of_several_ports(&self) -> bool {
        self.is_of_export() && self.names.get(2).is_some_and(|it| it == "port")
    }

    /// Letter case counts only where two names differ in nothing else.
    pub fn find(&self, name: &str) -> Result<Option<usize>, String> {
        let find = |names: &HashMap<_, Vec<_>>| names.get(&name.to_lowercase()).cloned();
        let alike = &find(&self.columns).or_else(|| find(&self.with_units)).unwrap_or_default()[..];
        let is_exact = |own: &str| own == name || own.split(" (").next() == Some(name);
        let exact = Vec::from_iter(alike.iter().filter(|&&at| is_exact(&self.names[at])));
        match (alike, exact.as_slice()) {
            ([], _) => Ok(None),
            ([column], _) | (_, &[column]) => Ok(Some(*column)),
            _ => Err(format!("several columns are called `{name}`")),
        }
    }

    pub(super) fn lacks(&self, what: &str) -> String {
        let names = self.names.iter().map(|name| format!("`{name:.40}`"));
        format!("the header has no column {what}, but {}", short_list(names, ", "))
    }

    /// Fails for a row with more or fewer cells.
    pub fn check(&self, row: &Row) -> Result<(), String> {
        let (width, found) = (self.width(), row.cells.len());
        match row.width() > width || (found < width && row.width() > 0) {
            true => Err(format!("the header has {width} columns, and this row has {found}")),
            false => Ok(()),
        }
    }
}
