//! Data files and matrix products, behind `lf_numeric.h`.

#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod api;
mod csv;
mod format;
mod npy;

#[derive(Debug, Default, PartialEq)]
struct Numbers {
    values: Vec<f64>,
    rows: usize,
    columns: usize,
    warning: Option<String>,
}

/// A file's text, in a form that a terminal shows and does not obey.
fn visible(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
