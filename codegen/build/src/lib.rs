//! From a compiled program to something that runs. It is handed the languages and the runtime, and
//! depends on no target.
//!
//! [`build`] fills an output folder: it has each target compile its modules, several at once,
//! and then compares the types at the ends of connections. [`package`] adds the files that run such
//! a folder in containers, and [`embed`] makes a library or an FMU of it.
//! A build that fails or is cut short leaves nothing that runs.

#![forbid(unsafe_code)]

mod build;
mod dds;
pub mod embed;
mod links;
pub mod package;
mod paths;
mod progress;
mod resources;
mod share;
mod upstream_folder;

pub use build::{Options, build};
pub use paths::describe_paths;
