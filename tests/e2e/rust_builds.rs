//! What a Rust program can rely on when it is built: its crate, its dependencies and its log.
