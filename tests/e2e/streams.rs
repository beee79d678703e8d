//! What a program prints arrives whole and in order, or the run fails.
