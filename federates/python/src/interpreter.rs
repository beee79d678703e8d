//! The process's one interpreter, and how the runtime's threads enter it.

use std::ffi::CStr;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::ffi;
use pyo3::prelude::*;

/// Whether [`start`] has started the interpreter, which then lasts as long as the process.
static NEVER_STOPS: AtomicBool = AtomicBool::new(false);

/// Keeps a thread's state, which with its `threading.local` values and its debugger would otherwise
/// be made anew for each reaction.
struct KeptState;

impl KeptState {
    /// `None` if the thread has a state of its own.
    fn new() -> Option<Self> {
        // SAFETY: the interpreter runs, and a thread that has no state holds no GIL.
        unsafe {
            ffi::PyGILState_GetThisThreadState().is_null().then(|| {
                ffi::PyGILState_Ensure();
                ffi::PyEval_SaveThread();
                Self
            })
        }
    }
}

impl Drop for KeptState {
    /// An interpreter that may be stopping cannot be entered, and frees the state itself.
    fn drop(&mut self) {
        if NEVER_STOPS.load(Ordering::Relaxed) {
            // SAFETY: the GIL is held for both releases, of this call and of the one in `new`.
            unsafe {
                ffi::PyGILState_Ensure();
                ffi::PyGILState_Release(ffi::PyGILState_STATE::PyGILState_LOCKED);
                ffi::PyGILState_Release(ffi::PyGILState_STATE::PyGILState_UNLOCKED);
            }
        }
    }
}

/// As a thread of `threading` does when it starts, so that debuggers and coverage tools see ours.
fn start_tracing(python: Python<'_>) -> PyResult<()> {
    let sys = python.import("sys")?;
    // If this thread were the first to import it, it would be taken for the main one.
    let threading = sys.getattr("modules")?.get_item("threading")?;
    let tracer = threading.call_method0("gettrace")?;
    if !tracer.is_none() {
        // debugpy traces only the threads that `threading` knows.
        threading.call_method0("current_thread")?;
        sys.call_method1("settrace", (tracer,))?;
    }
    Ok(())
}

/// Runs Python on any thread.
#[inline]
pub(crate) fn enter<T>(work: impl FnOnce(Python) -> T) -> T {
    thread_local!(static STATE: Option<KeptState> = KeptState::new().inspect(|_| _ = Python::attach(start_tracing)));
    _ = STATE.try_with(|_| ());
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
            NEVER_STOPS.store(true, Ordering::Relaxed);
            ffi::PyEval_SaveThread();
        }
    });
}
