//! The shared library that every federate and the RTI load.

use std::ffi::c_int;

// Naming a crate links it, and with it the C functions that it exports.
use {lfc_gpu as _, lfc_node as _, lfc_numeric as _, lfc_runtime as _};

#[unsafe(no_mangle)]
extern "C" fn lfc_rti_main() -> c_int {
    lfc_rti::main().into()
}
