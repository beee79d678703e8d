//! The process's one interpreter, and how the runtime's threads enter it.

use std::cell::Cell;
use std::ffi::{CStr, CString};
use std::sync::Once;

use pyo3::ffi;
use pyo3::prelude::*;

/// Runs Python on any thread.
#[inline]
pub(crate) fn enter<T>(work: impl FnOnce(Python) -> T) -> T {
    thread_local!(static HAS_STATE: Cell<bool> = const { Cell::new(false) });
    if !HAS_STATE.replace(true) {
        // Otherwise the thread's state, with its `threading.local` values and its debugger, would be
        // made anew for each reaction.
        // SAFETY: the interpreter runs, and the thread has no state, so it holds no GIL.
        unsafe {
            if ffi::PyGILState_GetThisThreadState().is_null() {
                ffi::PyGILState_Ensure();
                ffi::PyEval_SaveThread();
            }
        }
    }
    Python::attach(work)
}

/// Starts the interpreter in a process that is not Python's, as `executable` would have. It is never
/// stopped, since few extension modules survive that.
pub(crate) fn start(executable: &CStr) {
    static STARTED: Once = Once::new();
    // SAFETY: these are the calls that may come before the interpreter runs, and the name is leaked.
    STARTED.call_once(|| unsafe {
        if ffi::Py_IsInitialized() == 0 {
            // The order of a set of strings must be the same in every run.
            libc::setenv(c"PYTHONHASHSEED".as_ptr(), c"0".as_ptr(), 0);
            #[allow(deprecated, reason = "the stable ABI has no other way")]
            ffi::Py_SetProgramName(ffi::Py_DecodeLocale(executable.as_ptr(), std::ptr::null_mut()));
            ffi::Py_InitializeEx(0);
            ffi::PyEval_SaveThread();
        }
    });
}

/// For the runtime, which takes no NUL.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).expect("no NUL is left")
}
