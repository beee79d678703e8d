//! One value, as the page shows it.

use lfc_program::Portable;
use lfc_protocol::Tag;
use serde::Serialize;

use super::decimation::Decimator;
use super::numbers::{Leaf, MOST_ITEMS, MOST_SERIES, Table, elements, walk};
use crate::value::{Image, Sketch, TextStyle, Value};

/// A longer array shows only as text.
const MOST_CURVE_ITEMS: usize = 1 << 17;
const MOST_CURVES: usize = 8;

#[derive(Default, Serialize)]
pub(super) struct Shown {
    time: i64,
    microstep: u32,
    text: String,
    /// For the plot's legend.
    numbers: Vec<(String, f64)>,
    /// Its long arrays, along their index.
    curves: Table,
    /// The first in it.
    image: Option<Shape>,
    #[serde(skip)]
    pub pixels: Vec<u8>,
}

#[derive(Serialize)]
struct Shape {
    width: usize,
    height: usize,
    pixel: String,
}

/// Tells a port's values apart.
pub(super) fn version(tag: Tag) -> String {
    format!("{}-{}", tag.time, tag.microstep)
}

impl Shown {
    /// Those of its numbers and curves.
    pub(super) fn paths(&mut self) -> impl Iterator<Item = &mut String> {
        self.numbers.iter_mut().map(|(path, _)| path).chain(&mut self.curves.names)
    }

    /// For a value of which only words can be given.
    pub(super) fn words(tag: Tag, text: impl Into<String>) -> Self {
        Self { time: tag.time, microstep: tag.microstep, text: text.into(), ..Self::default() }
    }

    pub(super) fn of_sketch(tag: Tag, sketch: &Sketch) -> Self {
        let numbers = sketch.numbers(MOST_ITEMS).into_iter().take(MOST_SERIES).collect();
        Self { numbers, ..Self::words(tag, sketch.text(STYLE)) }
    }

    /// `ty` is that of the bytes, if they are in the wire format.
    pub(super) fn new(tag: Tag, ty: Option<&Portable>, bytes: &[u8]) -> Self {
        let Some(value) = ty.and_then(|ty| Value::new(ty, bytes)) else {
            let text =
                if bytes.is_empty() { "present".into() } else { TextStyle::BRIEF.bytes(bytes) };
            return Self::words(tag, text);
        };
        let (mut shown, mut curves) = (Self::words(tag, value.text(STYLE)), vec![]);
        walk(value, &mut String::new(), &mut |path, leaf| match leaf {
            Leaf::Number(number) if shown.numbers.len() < MOST_SERIES => {
                shown.numbers.push((path.into(), number));
            }
            Leaf::Numbers(number, bytes, shape, whole) => {
                if let Some(Image { width, height, pixel, data }) = Image::of(whole) {
                    if shown.image.is_none() {
                        shown.image = Some(Shape { width, height, pixel: format!("{pixel:?}") });
                        shown.pixels = data.to_vec();
                    }
                } else if matches!(shape[..], [1..=MOST_CURVE_ITEMS]) && curves.len() < MOST_CURVES
                {
                    shown.curves.names.push(path.into());
                    curves.push(Vec::from_iter(elements(number, bytes)));
                }
            }
            _ => {}
        });
        let length = curves.iter().map(Vec::len).max().unwrap_or(0);
        let (mut decimator, mut row) = (Decimator::new(0.0, length as f64), vec![]);
        for index in 0..length {
            row.clear();
            row.push(index as f64);
            row.extend(curves.iter().map(|curve| curve.get(index).copied().unwrap_or(f64::NAN)));
            decimator.add(&row);
        }
        shown.curves.rows = decimator.finish();
        if Image::of(value).is_some() && shown.image.is_some() {
            shown.text.clear();
        }
        shown
    }
}

const STYLE: TextStyle = TextStyle { most_bytes: 2000, ..TextStyle::BRIEF };
