//! What people see of a program's data: of a live run, and of a recording.

#![forbid(unsafe_code)]

pub mod comparison;
pub mod export;
pub mod live;
pub mod summary;
pub mod value;
pub mod watch;
