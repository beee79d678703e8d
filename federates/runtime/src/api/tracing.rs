//! What users' code adds to a trace.

use std::ffi::{CStr, c_char};

use super::reactions::own_partition;

/// # Safety
/// `name` is null or a C string.
unsafe fn trace(name: *const c_char, value: Option<i64>) {
    if let Some(observer) = own_partition().and_then(|it| it.observer).filter(|_| !name.is_null()) {
        // SAFETY: the caller vouches for it.
        observer.note_mark(&unsafe { CStr::from_ptr(name) }.to_string_lossy(), value);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_trace_event(name: *const c_char) {
    // SAFETY: the header asks for null or a C string, and it is copied before this returns.
    unsafe { trace(name, None) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_trace_value(name: *const c_char, value: i64) {
    // SAFETY: the header asks for null or a C string, and it is copied before this returns.
    unsafe { trace(name, Some(value)) }
}
