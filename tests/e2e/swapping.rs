//! Federates that come back.
