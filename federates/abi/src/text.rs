//! Text on its way to C.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

/// A NUL in it is spelled out.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).expect("no NUL is left")
}

/// It lasts until the thread's next call.
pub fn lend(text: &str) -> *const c_char {
    thread_local!(static LENT: RefCell<CString> = RefCell::default());
    LENT.set(c_string(text));
    LENT.with_borrow(|text| text.as_ptr())
}
