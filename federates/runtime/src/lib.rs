//! Runs the scheduler on threads, clocks and links, behind the C interface.
