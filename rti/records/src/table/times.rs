//! The tag of each row.

use lfc_program::units;
use lfc_protocol::Tag;

use super::cells::Reading;
use super::header::Header;
use super::rows::Row;

/// With how many decimal places of each are nanoseconds.
const TIME_COLUMNS: [(&str, i32); 4] =
    [("time_s", 9), ("time_ms", 6), ("time_us", 3), ("time_ns", 0)];
/// A reactor must step through all those before it.
const LAST_MICROSTEP: u32 = 1_000_000;

/// Where the tags of rows come from.
#[allow(missing_docs, reason = "only its methods look inside")]
pub enum Clock {
    Periodic { period: i64, next: i64, has_one_column: bool },
    Columns { time: usize, places: i32, microstep: Option<usize>, latest: Option<Tag> },
}

impl Clock {
    /// With a `period`, no column has the time.
    pub fn new(header: &Header, period: i64) -> Result<Self, String> {
        if period < 0 {
            return Err(format!("`period` is {}, and cannot be negative", units::format(period)));
        }
        if period > 0 {
            return Ok(Self::Periodic { period, next: 0, has_one_column: header.width() == 1 });
        }
        Self::of_columns(header).map_err(|cause| cause + ", or give the source a `period`")
    }

    /// For a table in which a column has the time.
    pub fn of_columns(header: &Header) -> Result<Self, String> {
        let mut found = vec![];
        for (name, places) in TIME_COLUMNS {
            found.extend(header.find(name)?.map(|column| (column, places)));
        }
        // In an export, any other is a field of the value.
        if header.is_of_export() {
            found.retain(|&(column, _)| column == 0);
        }
        match found[..] {
            [(time, places)] => Ok(Self::Columns {
                time,
                places,
                microstep: header.find("microstep")?,
                latest: None,
            }),
            [] => {
                Err(header.lacks("`time_s`, `time_ms`, `time_us` or `time_ns`") + "; name one so")
            }
            _ => Err("the header has more than one column of times; keep one".into()),
        }
    }

    /// Whether this column has the time or the microstep.
    pub fn reads(&self, column: usize) -> bool {
        self.cells_of(Tag::START).any(|(own, _)| own == column)
    }

    /// Whether a column has those.
    pub fn has_microsteps(&self) -> bool {
        matches!(self, Self::Columns { microstep: Some(_), .. })
    }

    /// Those that give a row this tag, each with its column.
    pub fn cells_of(&self, tag: Tag) -> impl Iterator<Item = (usize, String)> {
        let &Self::Columns { time, places, microstep, .. } = self else {
            return [None, None].into_iter().flatten();
        };
        let (unit, width) = (10i64.pow(places as u32), places as usize);
        let number = format!("{}.{:0width$}", tag.time / unit, tag.time % unit);
        let number = number.trim_end_matches('0').trim_end_matches('.').into();
        [Some((time, number)), microstep.map(|it| (it, tag.microstep.to_string()))]
            .into_iter()
            .flatten()
    }

    /// `None` for a row that does not count.
    pub fn tag_of(&mut self, row: &Row, reading: &mut Reading) -> Result<Option<Tag>, String> {
        match self {
            Self::Periodic { has_one_column: true, .. } if row.follows_blank_line => Err(
                "the line above is blank; remove it, or write `\"\"` for a period with no value"
                    .into(),
            ),
            Self::Periodic { period, next, .. } => {
                Ok(Some(Tag::at(std::mem::replace(next, next.saturating_add(*period)))))
            }
            Self::Columns { .. } if row.width() == 0 => Ok(None),
            Self::Columns { time, places, microstep, latest } => {
                let cell = row.cell(*time);
                let time = nanoseconds(&reading.with_point(cell)?, *places).ok_or_else(|| {
                    format!("`{cell:.40}` is not a time; write a number, from 0 to 292 years")
                })?;
                let microstep = match (*microstep, *latest) {
                    (Some(column), _) => parse_microstep(row.cell(column))?,
                    (None, Some(latest)) if latest.time == time => latest.microstep + 1,
                    (None, _) => 0,
                };
                let tag = Tag { time, microstep };
                match latest.replace(tag).filter(|&latest| latest >= tag) {
                    Some(latest) => {
                        Err(format!("rows must go forward in time, but {tag} follows {latest}"))
                    }
                    None => Ok(Some(tag)),
                }
            }
        }
    }
}

fn parse_microstep(cell: &str) -> Result<u32, String> {
    let microstep = cell.parse().ok().filter(|&it| it <= LAST_MICROSTEP);
    microstep.ok_or_else(|| format!("`{cell:.40}` is not a microstep from 0 to {LAST_MICROSTEP}"))
}

/// Rounded, and with no float between, which would lose the last digits of a long run's times.
fn nanoseconds(number: &str, places: i32) -> Option<i64> {
    let (digits, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let shift = i32::from(exponent.parse::<i16>().ok()?) + places - fraction.len() as i32;
    let scale = 10u128.checked_pow(shift.unsigned_abs());
    let nanoseconds = match shift < 0 {
        true => scale.map_or(0, |scale| digits.saturating_add(scale / 2) / scale),
        false => digits.checked_mul(scale?)?,
    };
    nanoseconds.try_into().ok()
}
