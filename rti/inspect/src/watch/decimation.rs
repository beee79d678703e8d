//! Thins out a plot of any length to a bounded number of rows, and keeps its peaks.

use super::numbers::Row;

/// About the width of a plot in pixels.
pub(super) const SLICES: usize = 1000;

/// Cuts the x axis into slices. Each gives at most two rows, at its first and its last place, which
/// have the least and the most of each series in the order in which those came.
pub(super) struct Decimator {
    from: f64,
    slice_width: f64,
    rows: Vec<Row>,
    slice: Option<Slice>,
}

struct Slice {
    index: usize,
    places: [f64; 2],
    count: usize,
    /// For each series.
    extremes: Vec<[f64; 2]>,
}

impl Decimator {
    pub(super) fn new(from: f64, to: f64) -> Self {
        Self { from, slice_width: (to - from) / SLICES as f64, rows: vec![], slice: None }
    }

    /// Rows must come in the order of their places.
    pub(super) fn add(&mut self, row: &[f64]) {
        let (place, values) = (row[0], &row[1..]);
        let index = (((place - self.from) / self.slice_width) as usize).min(SLICES - 1);
        if self.slice.as_ref().is_some_and(|slice| slice.index != index) {
            self.end_slice();
        }
        let fresh = || Slice { index, places: [place; 2], count: 0, extremes: vec![] };
        let slice = self.slice.get_or_insert_with(fresh);
        (slice.places[1], slice.count) = (place, slice.count + 1);
        slice.extremes.resize(slice.extremes.len().max(values.len()), [f64::NAN; 2]);
        for (extremes, &value) in
            slice.extremes.iter_mut().zip(values).filter(|it| it.1.is_finite())
        {
            let (least, most) = (extremes[0].min(extremes[1]), extremes[0].max(extremes[1]));
            if least.is_nan() {
                *extremes = [value; 2];
            } else if value < least {
                *extremes = [most, value];
            } else if value > most {
                *extremes = [least, value];
            }
        }
    }

    pub(super) fn finish(mut self) -> Vec<Row> {
        self.end_slice();
        self.rows
    }

    fn end_slice(&mut self) {
        let Some(Slice { places, count, extremes, .. }) = self.slice.take() else { return };
        for end in 0..count.min(2) {
            self.rows
                .push([places[end]].into_iter().chain(extremes.iter().map(|it| it[end])).collect());
        }
    }
}
