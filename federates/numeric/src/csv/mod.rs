//! Tables of numbers, as people, spreadsheets and pandas save them. `docs/mlang.md` has the rules.
//!
//! MLang's Python needs only NumPy, so `targets/mlang/runtime/csv_file.py` has the same steps.
//! `tests/guests/test_csv.py` holds the two to the same values and the same messages.

mod cell;
mod layout;
mod rows;
mod values;

use self::layout::Layout;
use self::rows::{Row, Rows};
use self::values::Values;
use crate::Numbers;
use crate::visible;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    Table,
    OneColumn,
}

/// An error or a warning.
#[derive(Clone)]
struct Fault {
    line: Option<usize>,
    message: String,
}

impl Fault {
    fn at(line: usize, message: impl Into<String>) -> Self {
        Self { line: Some(line), message: message.into() }
    }

    fn in_file(&self, name: &str) -> String {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        format!("{name}{line}: {}", visible(&self.message))
    }
}

pub(crate) fn parse(name: &str, bytes: &[u8], wanted: Wanted) -> Result<Numbers, String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    // With one kind of line end, the reader counts lines as an editor does.
    let text = if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text
    };
    let mut warnings = vec![];
    let numbers = read(text.trim_start_matches('\u{feff}'), wanted, &mut warnings);
    let numbers = numbers.map_err(|fault| fault.in_file(name))?;
    let warnings: Vec<_> = warnings.iter().map(|fault| fault.in_file(name)).collect();
    Ok(Numbers { warning: (!warnings.is_empty()).then(|| warnings.join("\n")), ..numbers })
}

fn read(text: &str, wanted: Wanted, warnings: &mut Vec<Fault>) -> Result<Numbers, Fault> {
    let separator = rows::separator(text);
    let mut rows = Rows::new(text, separator);
    let (texts, first) = layout::top(&mut rows)?;
    // A spreadsheet that parts cells with semicolons writes none if there is one column.
    let has_one_name = separator == b',' && texts.last().is_some_and(|row| row.cells.len() == 1);
    let joins = has_one_name && wanted == Wanted::OneColumn;
    let joined =
        |row: &Row| Row { line: row.line, cells: vec![row.cells[..row.width()].join(",")] };
    let layout = Layout::new(texts, if joins { joined(&first) } else { first })?;
    let (first, columns) = (&layout.first, layout.columns.len());
    if wanted == Wanted::OneColumn && columns != 1 {
        let cause = format!("Expected 1 column of labels, found {columns}");
        let fix = "remove the others, or add a header if the commas are decimal marks";
        return Err(Fault::at(first.line, format!("{cause}; {fix}")));
    }

    let (mut values, mut count) = (Values::default(), 0);
    let (mut may_be_one_column, mut has_only_decimals) = (has_one_name && columns > 1, true);
    let (mut empty_row, mut skipped_row) = (None, None);
    let mut next = Some(first);
    while let Some(row) = next {
        if row.width() == 0 && (columns > 1 || row.cells.len() > 1) {
            empty_row = empty_row.or(Some(row.line));
        } else {
            let row = if joins { &joined(row) } else { row };
            layout.check(row, count)?;
            for column in layout.columns.clone() {
                has_only_decimals &=
                    values.push(&row.cells[column], row.line, column)? || count == 0;
            }
            may_be_one_column = may_be_one_column && cell::is_number(&joined(row).cells[0]);
            (count, skipped_row) = (count + 1, empty_row);
        }
        next = rows.read();
    }

    if may_be_one_column {
        let cause = "The header has one name, so the commas may be within numbers";
        let fix = "name each column, or write decimals with a point";
        return Err(Fault::at(first.line, format!("{cause}; {fix}")));
    }
    if layout.header.is_none() && count > 1 && first.counts_from(0) {
        let doubt = "This line may be the column numbers that pandas writes; \
            remove it if so (`header=False`), or else add a header above it";
        // pandas gives every float a point, so it would not have written this line as data. Whole
        // labels may well start with 0, and one too many of them fits no data.
        if columns > 1 || has_only_decimals {
            return Err(Fault::at(first.line, doubt));
        }
    }
    warnings.extend(layout.warning());
    warnings.extend(skipped_row.map(|line| Fault::at(line, "Rows of empty cells are left out")));
    Ok(Numbers { values: values.finish(separator)?, rows: count, columns, warning: None })
}
