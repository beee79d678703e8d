//! A value is the same wherever its receiver runs, or else the build refuses it.
