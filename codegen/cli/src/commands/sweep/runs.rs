//! Which runs a sweep has: every combination of one row from each axis.

use std::collections::HashSet;
use std::path::Path;

use lfc_program::spreadsheet::original;
use lfc_program::{Arguments, Parameter, ParameterId, ParameterPaths, Portable, Program};
use lfc_records::table::{Row, Rows, line_at};

const MOST_RUNS: usize = 1_000_000;
const MOST_BYTES: u64 = 64 << 20;

/// A parameter that differs between runs.
pub(super) struct Varied<'a> {
    pub path: String,
    pub parameter: &'a Parameter,
    ids: Vec<ParameterId>,
}

/// Each has a value for some parameters, or `None` to leave one as it is.
type Axis = Vec<Vec<Option<String>>>;

pub(super) struct Runs<'a> {
    /// In the order of the axes.
    pub varied: Vec<Varied<'a>>,
    axes: Vec<Axis>,
    program: &'a Program,
    paths: ParameterPaths<'a>,
}

impl<'a> Runs<'a> {
    /// Checks every name and value, so that no mistake waits for its run.
    pub(super) fn new(
        program: &'a Program,
        rows: Option<&Path>,
        vary: &[String],
    ) -> Result<Self, String> {
        let mut runs =
            Self { varied: vec![], axes: vec![], program, paths: ParameterPaths::new(program) };
        if let Some(file) = rows {
            let text = lfc_records::read_text(file, MOST_BYTES)?;
            runs.add_rows(&text).map_err(|(offset, cause)| {
                format!("{}:{}: {cause}", file.display(), line_at(&text, offset))
            })?;
        }
        for flag in vary {
            let (path, values) = flag.split_once('=').ok_or_else(|| {
                format!("--vary: `{flag}` has no `=` before its values, as in `gain=1,2`")
            })?;
            runs.add_values(path, values).map_err(|cause| format!("--vary {path}: {cause}"))?;
        }
        match runs.axes.iter().try_fold(1, |count: usize, axis| count.checked_mul(axis.len())) {
            Some(..=MOST_RUNS) => Ok(runs),
            _ => Err("a sweep can have at most 1,000,000 runs".into()),
        }
    }

    pub(super) fn count(&self) -> usize {
        self.axes.iter().map(Vec::len).product()
    }

    /// One for each of [`Self::varied`]. The last axis changes fastest.
    pub(super) fn values(&self, mut run: usize) -> Vec<Option<&str>> {
        let mut values = vec![];
        for axis in self.axes.iter().rev() {
            values.extend(axis[run % axis.len()].iter().rev().map(Option::as_deref));
            run /= axis.len();
        }
        values.reverse();
        values
    }

    /// One for a bank comes before one for its member, which so beats it.
    pub(super) fn flags(&self, run: usize) -> Vec<String> {
        let set = self.varied.iter().zip(self.values(run));
        let mut set = Vec::from_iter(set.filter_map(|(it, value)| Some((&it.path, value?))));
        set.sort_by_key(|(path, _)| path.matches('[').count());
        set.into_iter().map(|(path, value)| format!("--run-set={path}={value}")).collect()
    }

    fn add_parameter(&mut self, path: &str) -> Result<(), String> {
        let ids = self.paths.find(path)?;
        if self.varied.iter().any(|it| it.ids == ids) {
            return Err(format!("`{path}` is varied twice"));
        }
        let parameter = self.program.parameters.get(ids[0]);
        self.varied.push(Varied { path: path.into(), parameter, ids });
        Ok(())
    }

    fn check(&self, varied: &Varied, value: &str) -> Result<(), String> {
        Arguments::default().set(self.program, &varied.ids, value)
    }

    fn add_values(&mut self, path: &str, values: &str) -> Result<(), String> {
        self.add_parameter(path.trim())?;
        let varied = self.varied.last().expect("it has just been added");
        let row = |value: &str| {
            let value = match varied.parameter.ty {
                _ if value.is_empty() => return Err("a value is empty".into()),
                Some(Portable::String) | None => {
                    serde_json::from_str(value).unwrap_or(value.to_owned())
                }
                _ => value.to_owned(),
            };
            self.check(varied, &value).map(|()| vec![Some(value)])
        };
        let axis = split(values).into_iter().map(row).collect::<Result<_, String>>()?;
        self.axes.push(axis);
        Ok(())
    }

    /// The error has the offset of its row.
    fn add_rows(&mut self, text: &str) -> Result<(), (usize, String)> {
        let mut rows = Rows::with_names_first(text);
        let (mut axis, mut marks) = (vec![], HashSet::new());
        let takes_commas = rows.separator != b',';
        while let Some(row) = rows.next_row()? {
            let outcome = match row.width() {
                0 => Ok(()),
                width if self.varied.is_empty() => {
                    (0..width).try_for_each(|at| self.add_parameter(row.cell(at)))
                }
                _ if axis.len() == MOST_RUNS => {
                    Err("a sweep can have at most 1,000,000 runs".into())
                }
                _ => self.read_row(row, takes_commas.then_some(&mut marks)).map(|it| axis.push(it)),
            };
            outcome.map_err(|cause| (row.offset, cause))?;
        }
        if axis.is_empty() {
            return Err((0, "it needs a header with parameters, and a row for each run".into()));
        }
        self.axes.push(axis);
        Ok(())
    }

    /// With `marks`, a number may have a decimal comma. They are those that the file has used.
    fn read_row(
        &self,
        row: &Row,
        mut marks: Option<&mut HashSet<char>>,
    ) -> Result<Vec<Option<String>>, String> {
        let (width, found) = (self.varied.len(), row.cells.len());
        if row.width() > width || found < width {
            return Err(format!("the header has {width} columns, and this row has {found}"));
        }
        let cell = |(at, varied): (usize, &Varied)| {
            let mut value = original(row.cell(at)).to_owned();
            let ty = varied.parameter.ty.as_ref().map(Portable::without_optional);
            if let (Some(marks), Some(Portable::Number(_) | Portable::Time)) = (&mut marks, ty) {
                marks.extend(value.chars().filter(|it| ".,".contains(*it)));
                if marks.len() > 1 {
                    return Err("the file's numbers have both points and commas".into());
                }
                value = value.replace(',', ".");
            }
            if row.cell(at).is_empty() {
                return Ok(None);
            }
            self.check(varied, &value).map_err(|cause| format!("`{}`: {cause}", varied.path))?;
            Ok(Some(value))
        };
        self.varied.iter().enumerate().map(cell).collect()
    }
}

/// At the commas that are outside brackets and double quotes.
fn split(text: &str) -> Vec<&str> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    let is_boundary = |sign| {
        match (sign, is_quoted) {
            _ if is_escaped => is_escaped = false,
            ('\\', true) => is_escaped = true,
            ('"', _) => is_quoted = !is_quoted,
            ('[' | '{' | '(', false) => depth += 1,
            (']' | '}' | ')', false) => depth -= 1,
            _ => return sign == ',' && depth <= 0 && !is_quoted,
        }
        false
    };
    text.split(is_boundary).map(str::trim).collect()
}
