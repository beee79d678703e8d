//! What `check` accepts must build, whatever its names are.
