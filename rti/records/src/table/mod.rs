//! Reads CSV files as people and spreadsheets save them: their rows, columns, times and values.

mod cells;
mod header;
mod rows;
mod times;

pub use cells::{Layout, Reading};
pub use header::Header;
pub use rows::{Row, Rows, line_at};
pub use times::Clock;
