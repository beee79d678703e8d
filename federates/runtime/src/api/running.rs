//! The two ways to run a program.

use std::cell::RefCell;
use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::Ordering;

use lfc_abi::raw;

use crate::failure::{IS_HOSTED, fail};
use crate::polled::Polled;
use crate::process::{self, Process};

thread_local! {
    static POLLED: RefCell<Option<Polled>> = const { RefCell::new(None) };
}

/// # Safety
/// If the version is right, `executable` and all that it leads to last until the process ends, and
/// `argv` has `argc` C strings.
unsafe fn start(
    version: u32,
    executable: *const raw::Executable,
    argc: c_int,
    argv: *const *const c_char,
    has_threads: bool,
) -> &'static Process {
    if version != raw::VERSION {
        fail(format!(
            "this executable is for version {version} of the runtime's interface, and its \
             `lib/liblfrt.so` has version {}; build again",
            raw::VERSION
        ));
    }
    // SAFETY: the strings end in NUL, the counts are right, and the classes are never freed.
    unsafe {
        let text = |text: *const c_char| OsStr::from_bytes(CStr::from_ptr(text).to_bytes());
        let executable = &*executable;
        let classes = std::slice::from_raw_parts(executable.classes, executable.class_count);
        let directory = executable.directory.as_ref().map(|_| text(executable.directory));
        let command_line = (0..argc as usize).map(|at| text(*argv.add(at)).into()).collect();
        process::start(executable, classes, directory.map(Path::new), command_line, has_threads)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_run_as(
    version: u32,
    executable: *const raw::Executable,
    argc: c_int,
    argv: *const *const c_char,
) -> c_int {
    // SAFETY: the header asks for a description that is never freed, and for `main`'s arguments.
    unsafe { start(version, executable, argc, argv, true) }.run()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_start(
    version: u32,
    executable: *const raw::Executable,
    argc: c_int,
    argv: *const *const c_char,
    wake: unsafe extern "C" fn(*mut c_void),
    context: *mut c_void,
) {
    IS_HOSTED.store(true, Ordering::Relaxed);
    // SAFETY: the header asks for a description that is never freed, and for `main`'s arguments.
    unsafe { start(version, executable, argc, argv, false) };
    let [partition] = process::partitions() else { fail("enclaves need a language with threads") };
    let context = context.expose_provenance();
    // SAFETY: the header lets any thread call `wake`.
    let wake = move || unsafe { wake(std::ptr::with_exposed_provenance_mut(context)) };
    POLLED.set(Some(Polled::new(partition, wake)));
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_poll(budget: i64) -> c_int {
    POLLED.with_borrow_mut(|polled| match polled {
        Some(polled) => polled.poll(budget),
        None => fail("lfrt_poll was called on a thread that has not called lfrt_start"),
    })
}
