//! The shared library that every federate loads.

// Naming a crate links it, and with it the C functions that it exports.
use {lfc_gpu as _, lfc_node as _, lfc_numeric as _, lfc_runtime as _};
