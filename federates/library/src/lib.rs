//! `liblfrt.so`, which every executable of a program links, and Node loads as an addon.
//!
//! It has the runtime and the RTI, and the ways in which a run gets an owner: `executable` is a
//! program's own `main`, and `embedding` and `stepping` serve another program's. All that belongs to
//! a whole process is here and nowhere else: signals, streams, `exit`, and the libraries that are loaded.

mod bindings;
mod embedding;
mod executable;
mod loader;
mod locked_memory;
mod output;
mod signals;
mod stepping;
mod streams;

use std::ffi::{CStr, OsStr, OsString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

// Naming a crate links it, and with it the C functions that it exports.
use {lfc_gpu as _, lfc_node as _, lfc_numeric as _, lfc_ros as _, lfc_sources as _};

#[unsafe(no_mangle)]
extern "C" fn lfc_rti_main() -> c_int {
    // What Rust does before its own `main`. A closed pipe is then an error that can be handled.
    streams::fill_closed_streams();
    // SAFETY: to ignore a signal runs no code.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    lfc_rti::main().into()
}

/// # Safety
/// `text` is a C string.
unsafe fn os_string(text: *const c_char) -> OsString {
    // SAFETY: the caller vouches for it.
    OsStr::from_bytes(unsafe { CStr::from_ptr(text) }.to_bytes()).into()
}

/// # Safety
/// `argv` has `argc` C strings.
unsafe fn command_line(argc: c_int, argv: *const *const c_char) -> Vec<OsString> {
    // SAFETY: the caller vouches for them.
    (0..argc.max(0) as usize).map(|at| unsafe { os_string(*argv.add(at)) }).collect()
}

/// libloading's own text says only which call has failed.
fn cause_of(error: libloading::Error) -> String {
    std::error::Error::source(&error).unwrap_or(&error).to_string()
}
