//! What is kept of a live port between two requests of the page: its last value, and a bounded
//! number of rows.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use lfc_program::inspection::Sample;
use lfc_program::{Encoding, PortId, Portable};

use super::answers::{Plot, Wanted};
use super::lease::Lease;
use super::numbers::{Row, Series, Table};
use crate::live::{Run, Tapped};
use crate::value::{Image, Sketch, Value};

pub(super) const MOST_ROWS: usize = 8192;
/// The page cannot show more frames than this lets through, and each costs the run a copy.
const IMAGE_SPACING: Duration = Duration::from_millis(30);
const RETRY: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Followed {
    /// Tells this from earlier taps of the port.
    pub tap: i64,
    pub latest: Option<Arc<Sample>>,
    pub count: u64,
    pub missed: u64,
    pub note: Option<String>,
    series: Series,
    rows: VecDeque<Row>,
    dropped_rows: u64,
}

impl Followed {
    pub(super) fn new(tap: i64) -> Self {
        Self { tap, ..Self::default() }
    }

    pub(super) fn add(&mut self, sample: Sample, ty: Option<&Portable>) {
        let value = wire_type(&sample, ty).and_then(|ty| Value::new(ty, &sample.bytes));
        let row = match value {
            Some(value) => Some(self.series.row(sample.tag.time, value)),
            None => Sketch::of(&sample).map(|it| self.series.row_of_sketch(sample.tag.time, &it)),
        };
        self.rows.extend(row.filter(|_| !self.series.names.is_empty()));
        if self.rows.len() > MOST_ROWS {
            self.rows.pop_front();
            self.dropped_rows += 1;
        }
        (self.count, self.missed) = (self.count + 1, self.missed + sample.missed);
        self.latest = Some(Arc::new(sample));
    }

    pub(super) fn plot(&self, wanted: Wanted) -> Plot {
        let next = if wanted.tap == self.tap { wanted.next.max(0) as u64 } else { 0 };
        let skipped = next.saturating_sub(self.dropped_rows).min(self.rows.len() as u64);
        let rows = self.rows.range(skipped as usize..).cloned().collect();
        let table = Table { names: self.series.names.clone(), rows };
        Plot { table, tap: self.tap, first: self.dropped_rows + skipped }
    }
}

/// A port's type, if the sample's bytes are of that.
pub(super) fn wire_type<'a>(sample: &Sample, ty: Option<&'a Portable>) -> Option<&'a Portable> {
    ty.filter(|_| sample.encoding == Some(Encoding::Portable))
}

/// Returns when the lease has lapsed, or the port's federate has ended.
pub(super) fn follow(run: &Run, port: PortId, lease: &Lease<Followed>) {
    let ty = run.port_type(port);
    let spacing = if ty.is_some_and(has_image) { IMAGE_SPACING } else { Duration::ZERO };
    let mut tap = loop {
        match run.tap(port, spacing) {
            Ok(tap) => break tap,
            Err(reason) => lease.state().note = Some(reason),
        }
        thread::sleep(RETRY);
        if lease.has_lapsed() {
            return;
        }
    };
    lease.state().note = None;
    while !lease.has_lapsed() {
        match tap.next_within(RETRY) {
            Some(Tapped::Sample(sample)) => lease.state().add(sample, ty),
            Some(Tapped::Lost) => {
                let note = "its process was lost, so values may be missing that nobody has counted";
                lease.state().note = Some(note.into());
            }
            Some(Tapped::End { missed }) => return lease.state().missed += missed,
            None => {}
        }
    }
}

fn has_image(ty: &Portable) -> bool {
    match ty.without_optional() {
        Portable::Struct(definition) => definition.fields.iter().any(|field| has_image(&field.ty)),
        ty => Image::fits(ty),
    }
}
