//! From Lingua Franca files to generated code, with no IO: it is handed the languages and a way to
//! read files, so the command, an editor and a test all run the same steps.
//!
//! [`frontend`] parses and checks files into a model. [`split`] instantiates that, and makes the
//! program that the runtime reads and a view for each executable. [`load`] runs the first.
//! [`compile_model`] runs the second, and then has each view's target generate its code.

#![forbid(unsafe_code)]

mod compile;
mod deployment;
mod expose;
pub mod frontend;
mod host;
mod limit;
mod showcase;
pub mod split;
mod toml_source;
mod units;

pub use compile::{Compiled, check, compile_model, load};
pub use deployment::apply_deployment;
pub use expose::expose;
pub use showcase::showcase;
