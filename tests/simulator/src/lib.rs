//! Runs random federations from a seed, on the real scheduler and protocol.
