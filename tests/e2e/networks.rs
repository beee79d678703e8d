//! What a run assumes of clocks, interfaces and the limits of its host.
