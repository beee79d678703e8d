//! The order of reactions.
