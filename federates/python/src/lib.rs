//! `liblfpython.so`: a client of the C interface, on behalf of the Python target's support package,
//! whose `_native.pyi` declares these exports. It uses CPython's stable ABI.
//!
//! A thread holds the GIL only while it runs Python. The runtime may encode a value while its
//! scheduler is locked, so each call that may wait for that lock lets go of the GIL first.

mod action;
mod buffer;
mod device;
mod federate;
mod interpreter;
mod keeping;
mod message;
mod module;
mod port;
mod reactor;
mod values;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        action::Action,
        buffer::lend,
        device::Memory,
        device::reaction::{device_ordinal, device_stream, open_device},
        federate::Federate,
        module::{current_program, main},
        port::Port,
        reactor::Instance,
    };
}
