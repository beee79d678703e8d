//! Plays recordings and CSV files as a port's values, and writes those out, behind `lf_sources.h`.
//! `docs/library.md` has the rules.

#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod api;
mod csv;
mod recording;
mod sink;
mod source;
#[allow(unsafe_code)]
mod value_api;

pub use api::{lend, open};
pub use source::{Events, Source};
