//! The Rust target.
