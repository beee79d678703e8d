//! Stops in fast runs, physical events and wide programs.
