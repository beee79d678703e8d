//! What the page can ask, and what it is told. `page/server.js` has the other side. Times are in
//! nanoseconds from the start of the run.

use std::collections::BTreeMap;

use lfc_program::Portable;
use serde::Serialize;

use super::numbers::Table;
use super::shown::Shown;
use crate::value::Units;

/// A live run, or a recording. A port is a position in [`Overview::ports`].
pub(super) trait Source: Send + Sync {
    fn overview(&self) -> &Overview;
    /// Only a recording heeds `at`, here and below.
    fn status(&self, at: i64) -> Status;
    /// `known` is the [`Reading::version`] that the page has.
    fn value(&self, port: usize, at: i64, known: &str) -> Result<Reading, String>;
    fn plot(&self, port: usize, wanted: Wanted) -> Result<Plot, String>;
}

#[derive(Serialize)]
pub(super) struct Overview {
    pub name: String,
    /// Of a recording.
    pub span: Option<[i64; 2]>,
    pub ports: Vec<Port>,
}

#[derive(Serialize)]
pub(super) struct Port {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: Option<String>,
    #[serde(skip)]
    pub units: Units,
}

impl Port {
    pub(super) fn new(name: String, ty: Option<&Portable>, unit: Option<&str>) -> Self {
        let units = Units::of(ty, unit);
        Self { name, ty: ty.map(|ty| units.label(&ty.to_string(), "")), units }
    }

    /// Makes the path of a series into what a legend calls it.
    pub(super) fn label(&self, path: &mut String) {
        if self.units.at(path).is_some() {
            *path = self.units.label(if path.is_empty() { "value" } else { path }, path);
        }
    }
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Status {
    /// The latest that a live run has reached.
    pub time: Option<i64>,
    pub has_ended: bool,
    pub notice: Option<String>,
    /// Federates and enclaves, by the names that a recording gives them.
    pub parts: BTreeMap<String, Part>,
    /// Values in a second, by port.
    pub rates: BTreeMap<String, f64>,
}

#[derive(Clone, Serialize)]
pub(super) struct Part {
    pub trouble: Option<String>,
    pub lag: Option<i64>,
}

#[derive(Default, Serialize)]
pub(super) struct Reading {
    /// It is left out if the page has it already.
    pub value: Option<Shown>,
    /// Tells one value from another. `None` if there is none.
    pub version: Option<String>,
    /// Of a live port, how many values have come. Otherwise, how many the recording has.
    pub count: u64,
    pub missed: u64,
    pub note: Option<String>,
}

/// Which rows of a plot.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    /// Of a live port: the tap that the page knows, and the first row that it lacks.
    pub tap: i64,
    pub next: i64,
    /// Of a recording.
    pub from: i64,
    pub to: i64,
}

#[derive(Default, Serialize)]
pub(super) struct Plot {
    #[serde(flatten)]
    pub table: Table,
    /// Of a live port: tells this tap from earlier ones.
    pub tap: i64,
    /// Likewise, the number of the first row.
    pub first: u64,
}
