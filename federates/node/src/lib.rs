//! The runtime as a Node addon.
