//! `@device` ports: a client of `lf_gpu.h`, on behalf of the support package's `device.py`.

mod dlpack;
mod memory;
pub(crate) mod messages;
pub(crate) mod reaction;

use std::ffi::c_void;

use lfc_abi::raw;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

pub(crate) use memory::{Buffer, Memory};

/// Makes calls of `lf_gpu.h`, with the GIL free. One that fails has failed the federate, and would
/// jump over the interpreter's frames if it were not stopped here. `calls` owns nothing to drop.
fn attempt<T, F: FnOnce() -> T>(calls: F) -> Option<T> {
    unsafe extern "C" fn run<T, F: FnOnce() -> T>(data: *mut c_void) {
        // SAFETY: it is the pair below, which outlives this call.
        let (calls, result) = unsafe { &mut *data.cast::<(Option<F>, Option<T>)>() };
        *result = calls.take().map(|calls| calls());
    }
    let mut pair = (Some(calls), None);
    // SAFETY: `run` takes this pair.
    unsafe { raw::lfgpu_try(run::<T, F>, (&raw mut pair).cast()) };
    pair.1
}

/// The same, for a thread that has the GIL.
fn call<T: Send>(py: Python, calls: impl Send + FnOnce() -> T) -> PyResult<T> {
    py.detach(|| attempt(calls)).ok_or_else(|| PyRuntimeError::new_err("the device has failed"))
}

/// The same, for a thread that may have it. PyO3 cannot tell, since PyTorch lets go of it unseen
/// before it calls a deleter.
fn call_anywhere(calls: impl FnOnce()) {
    use pyo3::ffi;
    // SAFETY: the interpreter runs, and the thread's state is put back as it was.
    unsafe {
        if ffi::Py_IsInitialized() == 0 || ffi::PyGILState_GetThisThreadState().is_null() {
            attempt(calls);
            return;
        }
        let (before, state) = (ffi::PyGILState_Ensure(), ffi::PyEval_SaveThread());
        attempt(calls);
        ffi::PyEval_RestoreThread(state);
        ffi::PyGILState_Release(before);
    }
}
