//! Puts the packages that a manifest depends on where imports find them, and pins each in a lock file.
//! No code of a package runs here: git and curl only bring archives, which [`tree`] unpacks.

#![forbid(unsafe_code)]

mod download;
mod installed;
mod lock;
mod resolve;
mod tree;

pub use download::{CURL, GIT};
pub use lock::LOCK_FILE;
pub use resolve::{Mode, fetch};
