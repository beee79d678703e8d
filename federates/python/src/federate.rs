//! The calls of `lf_runtime.h` that concern a whole federate.

use std::ffi::CStr;

use lfc_abi::{c_string, raw};
use pyo3::prelude::*;

use crate::values::nanoseconds;

/// It keeps its run's memory, so whatever has one can be used after the last tag.
#[pyclass(frozen)]
pub(crate) struct Federate(*const raw::Federate);

// SAFETY: the header lets any thread use a federate.
unsafe impl Send for Federate {}
// SAFETY: the same.
unsafe impl Sync for Federate {}

impl Federate {
    /// # Safety
    /// The federate is live.
    pub(crate) unsafe fn retain(federate: *const raw::Federate) -> Self {
        // SAFETY: the caller vouches for it.
        unsafe { raw::lfrt_retain(federate) };
        Self(federate)
    }

    pub(crate) fn raw(&self) -> Option<&raw::Federate> {
        // SAFETY: it is retained.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Federate {
    fn drop(&mut self) {
        // SAFETY: it was retained, and this library is never unloaded.
        unsafe { raw::lfrt_release(self.0) };
    }
}

#[pymethods]
impl Federate {
    fn tag(&self) -> (i64, u32) {
        let tag = raw::lfrt_current_tag(self.raw());
        (tag.time, tag.microstep)
    }

    fn logical(&self) -> i64 {
        self.tag().0
    }

    fn logical_elapsed(&self) -> i64 {
        self.logical().saturating_sub(self.start())
    }

    fn physical(&self, py: Python) -> i64 {
        py.detach(|| raw::lfrt_physical_time(self.raw()))
    }

    fn physical_elapsed(&self, py: Python) -> i64 {
        self.physical(py).saturating_sub(self.start())
    }

    fn start(&self) -> i64 {
        raw::lfrt_start_time(self.raw())
    }

    fn first_tag(&self, py: Python) -> (i64, u32) {
        let tag = py.detach(|| raw::lfrt_first_tag(self.raw()));
        (tag.time, tag.microstep)
    }

    fn leave(&self, py: Python) {
        py.detach(|| raw::lfrt_leave(self.raw()));
    }

    fn is_replaying(&self) -> bool {
        raw::lfrt_is_replaying(self.raw())
    }

    fn request_stop(&self, py: Python) {
        py.detach(|| raw::lfrt_request_stop(self.raw(), 0));
    }

    fn maxwait(&self, py: Python) -> i64 {
        py.detach(|| raw::lfrt_maxwait(self.raw()))
    }

    fn set_maxwait(&self, py: Python, #[pyo3(from_py_with = nanoseconds)] time: i64) {
        py.detach(|| raw::lfrt_set_maxwait(self.raw(), time));
    }

    fn federation_id(&self) -> String {
        // SAFETY: it is a C string.
        unsafe { CStr::from_ptr(raw::lfrt_federation_id(self.raw())) }.to_string_lossy().into()
    }

    fn check_deadline(&self, py: Python, invoke_handler: bool) -> bool {
        // SAFETY: the handler that it may call holds no borrow of the reaction's.
        py.detach(|| unsafe { raw::lfrt_check_deadline(invoke_handler) })
    }

    fn update_deadline(&self, py: Python, #[pyo3(from_py_with = nanoseconds)] deadline: i64) {
        py.detach(|| raw::lfrt_update_deadline(deadline));
    }

    fn trace(&self, py: Python, name: &str, value: Option<i64>) {
        let name = c_string(name);
        // SAFETY: it is a C string.
        py.detach(|| unsafe {
            match value {
                Some(value) => raw::lfrt_trace_value(self.raw(), name.as_ptr(), value),
                None => raw::lfrt_trace_event(self.raw(), name.as_ptr()),
            }
        });
    }

    /// It may end the process.
    pub(crate) fn fail(&self, py: Python, message: &str) {
        let message = c_string(message);
        // SAFETY: it is a C string.
        py.detach(|| unsafe { raw::lfrt_report_failure(self.raw(), message.as_ptr()) });
    }

    /// Ends the process as C's `exit` does.
    fn exit(&self, py: Python, status: i32) {
        py.detach(|| std::process::exit(status))
    }
}
