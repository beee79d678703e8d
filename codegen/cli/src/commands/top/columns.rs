//! What the two tables hold.

use lfc_inspect::live::{ConnectionRow, FederateRow, State};
use lfc_program::units;

/// Stands for a figure that is not known.
const UNKNOWN: &str = "-";

pub(super) struct Column<Row> {
    pub title: &'static str,
    pub kind: Kind,
    /// In a narrow terminal, the lowest goes first.
    pub rank: u8,
    pub cell: fn(&Row) -> Cell,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// It has at least this width, so that the table stands still as its values change.
    Figure(usize),
    /// It may lose its start, which many others share.
    Name,
    /// It may lose its end.
    Phrase,
}

pub(super) struct Cell {
    pub text: String,
    /// Of a figure, for sorting.
    pub value: Option<f64>,
    pub tone: Tone,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tone {
    Plain,
    /// Zero, unknown, or no longer current.
    Faint,
    Alarming,
}

impl<Row> Column<Row> {
    pub(super) fn is_figure(&self) -> bool {
        matches!(self.kind, Kind::Figure(_))
    }
}

impl Cell {
    fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), value: None, tone: Tone::Plain }
    }

    fn figure(value: Option<f64>, show: impl FnOnce(f64) -> String) -> Self {
        let tone = if value.is_some_and(|it| it != 0.0) { Tone::Plain } else { Tone::Faint };
        Self { text: value.map_or(UNKNOWN.into(), show), value, tone }
    }

    fn count(count: Option<u64>) -> Self {
        Self::figure(count.map(|count| count as f64), |count| count.to_string())
    }

    /// A count of what should not happen.
    fn faults(count: u64) -> Self {
        let tone = if count > 0 { Tone::Alarming } else { Tone::Faint };
        Self { tone, ..Self::count(Some(count)) }
    }

    fn with_state(self, state: State) -> Self {
        let tone = match state {
            State::Running => Tone::Plain,
            State::Absent => Tone::Faint,
            State::Silent | State::Failed => Tone::Alarming,
        };
        Self { tone, ..self }
    }
}

pub(super) static FEDERATES: [Column<FederateRow>; 10] = [
    Column {
        title: "Federate",
        kind: Kind::Name,
        rank: 9,
        cell: |row| Cell::text(&row.name).with_state(row.state),
    },
    Column { title: "Tag", kind: Kind::Figure(13), rank: 5, cell: tag },
    Column {
        title: "Lag",
        kind: Kind::Figure(7),
        rank: 8,
        cell: |row| Cell::figure(row.lag_ns.map(|it| it as f64), |it| units::rounded(it as i64)),
    },
    Column {
        title: "CPU",
        kind: Kind::Figure(4),
        rank: 4,
        cell: |row| Cell::figure(row.cpu, |cores| format!("{:.0}%", cores * 100.0)),
    },
    Column {
        title: "Memory",
        kind: Kind::Figure(7),
        rank: 3,
        cell: |row| Cell::figure(row.memory_bytes.map(|it| it as f64), |it| scaled(it, "B")),
    },
    Column {
        title: "Restarts",
        kind: Kind::Figure(0),
        rank: 6,
        cell: |row| Cell::faults(row.restarts.into()),
    },
    Column {
        title: "Missed",
        kind: Kind::Figure(0),
        rank: 6,
        cell: |row| Cell::faults(row.missed_deadlines),
    },
    Column {
        title: "Host",
        kind: Kind::Phrase,
        rank: 0,
        cell: |row| Cell::text(row.host.as_deref().unwrap_or(UNKNOWN)),
    },
    Column {
        title: "PID",
        kind: Kind::Figure(0),
        rank: 0,
        cell: |row| Cell::count(row.pid.map(u64::from)),
    },
    Column {
        title: "Activity",
        kind: Kind::Phrase,
        rank: 7,
        cell: |row| Cell::text(&row.activity).with_state(row.state),
    },
];

pub(super) static CONNECTIONS: [Column<ConnectionRow>; 6] = [
    Column { title: "From", kind: Kind::Name, rank: 9, cell: |row| Cell::text(&row.from) },
    Column {
        title: "",
        kind: Kind::Phrase,
        rank: 2,
        cell: |row| Cell::text(if row.is_physical { "~>" } else { "->" }),
    },
    Column { title: "To", kind: Kind::Name, rank: 8, cell: |row| Cell::text(&row.to) },
    Column {
        title: "Rate",
        kind: Kind::Figure(8),
        rank: 7,
        cell: |row| Cell::figure(row.rate, |rate| scaled(rate, "Hz")),
    },
    Column {
        title: "Bytes",
        kind: Kind::Figure(9),
        rank: 4,
        cell: |row| Cell::figure(row.bytes_per_second, |rate| scaled(rate, "B/s")),
    },
    Column {
        title: "Backlog",
        kind: Kind::Figure(0),
        rank: 5,
        cell: |row| Cell::count(row.backlog),
    },
];

fn tag(row: &FederateRow) -> Cell {
    let microstep = row.microstep.unwrap_or(0);
    let show = |nanos: f64| format!("({:.3} s, {microstep})", nanos / 1e9);
    Cell::figure(row.time_ns.map(|nanos| nanos as f64), show)
}

/// To three digits, with a decimal prefix.
fn scaled(mut value: f64, unit: &str) -> String {
    let mut prefixes = ["k", "M", "G", "T"].into_iter();
    let mut prefix = "";
    while value >= 999.5
        && let Some(next) = prefixes.next()
    {
        (value, prefix) = (value / 1000.0, next);
    }
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    let decimals = if value == 0.0 { 0 } else { decimals };
    format!("{value:.decimals$} {prefix}{unit}")
}
