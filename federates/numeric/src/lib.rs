//! Data files and matrix products, behind `lf_numeric.h`.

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
