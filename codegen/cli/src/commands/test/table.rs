//! A test's table: the inputs that it gives, and the outputs that it expects.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use lfc_inspect::comparison::first_gap;
use lfc_inspect::value::Value;
use lfc_program::{ActionId, Boundary, Portable, Program};
use lfc_protocol::Tag;
use lfc_records::table::{Clock, Header, Reading, Row, Rows, line_at};

use super::columns::{Columns, Output, type_of};

pub(super) const ABSENT: &str = "absent";
pub(super) const NONE: &str = "none";

/// For each output, its values in the wire format.
pub(super) type Sent = Vec<BTreeMap<Tag, Vec<u8>>>;

pub(super) struct Table<'a> {
    pub program: &'a Program,
    pub text: &'a str,
    pub separator: u8,
    pub titles: Vec<String>,
    pub clock: Clock,
    pub columns: Columns,
    pub reading: Reading,
    pub lines: Vec<Line>,
    pub inputs: Vec<(ActionId, Tag, Vec<u8>)>,
    /// As `--set` takes each.
    pub assignments: Vec<String>,
    output_types: Vec<&'a Portable>,
}

pub(super) struct Line {
    offset: usize,
    pub tag: Tag,
    /// As they stand in the file.
    pub cells: Vec<String>,
    /// For each of the outputs' columns. `None` where it is empty.
    pub expected: Vec<Option<Seen>>,
}

/// What there is of a part of an output, at a row.
#[derive(PartialEq)]
pub(super) enum Seen {
    Absent,
    /// The output is present, but an optional on the way to this part is empty.
    Nothing,
    /// Of the part's type, without any `?`.
    Value(Vec<u8>),
}

impl<'a> Table<'a> {
    /// The error has the number of its line.
    pub(super) fn read(program: &'a Program, text: &'a str) -> Result<Self, (usize, String)> {
        let locate = |(offset, cause)| (line_at(text, offset), cause);
        let mut rows = Rows::with_names_first(text);
        let separator = rows.separator;
        let first = rows.next_row().map_err(locate)?.ok_or((1, "the file is empty".into()))?;
        let (header, in_header) = (Header::new(first), |cause| locate((first.offset, cause)));
        let clock = Clock::of_columns(&header).map_err(in_header)?;
        let mut this = Self {
            program,
            text,
            separator,
            titles: first.cells.iter().take(header.width()).map(String::from).collect(),
            columns: Columns::new(program, &header, &clock).map_err(in_header)?,
            clock,
            reading: Reading::new(separator, false),
            lines: vec![],
            inputs: vec![],
            assignments: vec![],
            output_types: Boundary::of(program)
                .outputs
                .iter()
                .map(|&it| type_of(program, it))
                .collect(),
        };
        while let Some(row) = rows.next_row().map_err(locate)? {
            this.add(row, &header).map_err(|cause| locate((row.offset, cause)))?;
        }
        if this.lines.is_empty() { Err((1, "the table has no rows".into())) } else { Ok(this) }
    }

    fn add(&mut self, row: &Row, header: &Header) -> Result<(), String> {
        header.check(row)?;
        let reading = &mut self.reading;
        let Some(tag) = self.clock.tag_of(row, reading)? else { return Ok(()) };
        let plain = row.cells.iter().map(|cell| match cell.trim() {
            ABSENT => "",
            word if is_quoted_word(word) => &word[1..],
            _ => cell,
        });
        let plain = &Row { cells: plain.collect(), ..Row::default() };
        for input in self.columns.inputs.iter().filter(|it| !it.layout.is_empty(plain, header)) {
            let mut bytes = vec![];
            match input.none_in.is_some_and(|column| row.cell(column) == NONE) {
                true => bytes.push(0),
                false => input.layout.read(plain, header, reading, &mut bytes)?,
            }
            self.inputs.push((input.action, tag, bytes));
        }
        let cells = Vec::from_iter((0..header.width()).map(|at| header.text(row, at)));
        for (column, path, ty) in
            self.columns.parameters.iter().filter(|it| !cells[it.0].is_empty())
        {
            let cell = cells[*column];
            match self.lines.first() {
                Some(first) if first.cells[*column].trim() == row.cell(*column) => {}
                Some(_) => {
                    return Err(format!(
                        "`{}` is a parameter, so only the first row can set it",
                        header.name(*column)
                    ));
                }
                None if matches!(ty, Some(Portable::Number(_) | Portable::Time)) => {
                    self.assignments.push(format!("{path}={}", reading.with_point(cell)?));
                }
                None => self
                    .assignments
                    .push(format!("{path}={}", lfc_program::spreadsheet::original(cell))),
            }
        }
        let expect = |Output { column, name, path, .. }: &Output| match row.cell(*column) {
            "" => Ok(None),
            ABSENT => Ok(Some(Seen::Absent)),
            NONE => Ok(Some(Seen::Nothing)),
            cell => {
                let cell = if is_quoted_word(cell) { &cell[1..] } else { cells[*column] };
                let value = reading.value(path.ty().without_optional(), cell);
                value.map(|it| Some(Seen::Value(it))).map_err(|cause| format!("`{name}`: {cause}"))
            }
        };
        let expected = self.columns.outputs.iter().map(expect).collect::<Result<_, _>>()?;
        let cells = row.cells.iter().take(header.width()).map(String::from).collect();
        self.lines.push(Line { offset: row.offset, tag, cells, expected });
        Ok(())
    }

    pub(super) fn has_expectations(&self) -> bool {
        self.lines.iter().flat_map(|line| &line.expected).any(Option::is_some)
    }

    /// Unless a column has the microstep, the last row of a time stands for all that are left of it.
    pub(super) fn tags_of(&self, tag: Tag, next: Option<Tag>) -> RangeInclusive<Tag> {
        let is_exact = self.clock.has_microsteps() || next.is_some_and(|it| it.time == tag.time);
        tag..=if is_exact { tag } else { Tag::end_of(tag.time) }
    }

    pub(super) fn seen(
        &self,
        output: &Output,
        sent: &Sent,
        tags: RangeInclusive<Tag>,
    ) -> (Tag, Seen) {
        let first = *tags.start();
        let Some((&tag, bytes)) = sent[output.position].range(tags).next_back() else {
            return (first, Seen::Absent);
        };
        let value = Value::new(self.output_types[output.position], bytes);
        let part = value.and_then(|it| output.path.pick(it));
        let part = part.as_ref().and_then(|it| it.value().without_optional());
        (tag, part.map_or(Seen::Nothing, |it| Seen::Value(it.bytes().into())))
    }

    /// Says where the run first differs, and gives the line of that.
    pub(super) fn first_difference(&self, sent: &Sent) -> Option<(usize, String)> {
        self.lines.iter().enumerate().find_map(|(at, line)| {
            let tags = self.tags_of(line.tag, self.lines.get(at + 1).map(|it| it.tag));
            self.columns.outputs.iter().zip(&line.expected).find_map(|(output, expected)| {
                let (tag, seen) = self.seen(output, sent, tags.clone());
                let (path, [expected, seen]) = output.difference([expected.as_ref()?, &seen])?;
                let words =
                    format!("at {tag}, `{}{path}` is {seen}, and not {expected}", output.name);
                Some((line_at(self.text, line.offset), words))
            })
        })
    }
}

/// Whether it is one of the table's own words with apostrophes before it, the first of which makes it a value.
pub(super) fn is_quoted_word(cell: &str) -> bool {
    cell.starts_with('\'') && [ABSENT, NONE].contains(&cell.trim_start_matches('\''))
}

impl Output {
    pub(super) fn value<'a>(&'a self, bytes: &'a [u8]) -> Value<'a> {
        Value::new(self.path.ty().without_optional(), bytes).expect("it has been checked")
    }

    /// Beyond its tolerance: the path below the column's, and what each has there.
    pub(super) fn difference(&self, both: [&Seen; 2]) -> Option<(String, [String; 2])> {
        let show = |seen: &Seen| match seen {
            Seen::Absent => ABSENT.into(),
            Seen::Nothing => NONE.into(),
            Seen::Value(bytes) => self.value(bytes).to_string(),
        };
        match both {
            [Seen::Value(one), Seen::Value(other)] => {
                first_gap([self.value(one), self.value(other)], self.tolerance)
                    .map(|it| (it.path, it.values))
            }
            [one, other] => (one != other).then(|| (String::new(), both.map(show))),
        }
    }
}
