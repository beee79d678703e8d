//! The C and CCpp targets.
