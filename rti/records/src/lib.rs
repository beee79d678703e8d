//! The files of a run. [`load_plan`] reads the program that was built, and the [`recording`] that it
//! is to repeat. All the processes of a run append to one recording and one [`trace`], each through
//! a [`SharedFile`]. A [`checkpoint`] holds the state from which a later run goes on.

#![deny(unsafe_code)]

pub mod checkpoint;
mod loading;
pub mod recording;
mod replacement;
mod roles;
mod shared_file;
mod starting;
pub mod table;
pub mod trace;
pub mod value;

pub use loading::{LoadError, load_plan, read_program, read_text};
pub use replacement::Replacement;
pub use shared_file::{FileFormat, SharedFile};
pub use starting::start_command;
