//! A value of a portable type, as JSON, as text, by its fields and as an image.
//!
//! ```
//! use lfc_inspect::value::{FieldPath, Value};
//! use lfc_program::{Number, Portable};
//!
//! let ty = Portable::Array(Box::new(Portable::Number(Number::I8)), 2);
//! let value = Value::new(&ty, &[1, 0xfe]).unwrap();
//! assert_eq!(serde_json::to_string(&value).unwrap(), "[1,-2]");
//! let second = FieldPath::new(&ty, "[1]").unwrap();
//! assert_eq!(second.pick(value).unwrap().value().to_string(), "-2");
//! ```

mod image;
mod path;
mod sketch;
#[cfg(test)]
pub(crate) mod tests;
mod units;

pub use image::{Image, Pixel};
pub use lfc_records::recording::TextStyle;
pub use lfc_records::value::{Column, Columns, Fields, Items, Parts, Value, write_cell};
pub use path::{FieldPath, Picked};
pub use sketch::Sketch;
pub use units::Units;
