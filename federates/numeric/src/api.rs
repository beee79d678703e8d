//! The C functions. `lf_numeric.h` states their contracts.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use lfc_abi::lend;

use crate::csv::{self, Wanted};
use crate::{Numbers, format, npy};

#[repr(C)]
struct RawNumbers {
    values: *mut f64,
    rows: usize,
    columns: usize,
    warning: *const c_char,
}

#[repr(C)]
struct Strided {
    values: *const f64,
    row_stride: isize,
    column_stride: isize,
}

/// # Safety
/// `path` is a C string, and `numbers` can be written.
unsafe fn read(
    path: *const c_char,
    numbers: *mut RawNumbers,
    parse: fn(&str, &[u8]) -> Result<Numbers, String>,
) -> *const c_char {
    // SAFETY: the caller says so.
    let path = OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes());
    let name = path.to_string_lossy();
    let bytes = std::fs::read(path).map_err(|error| format!("Cannot read '{name}': {error}"));
    match bytes.and_then(|bytes| parse(&name, &bytes)) {
        Err(message) => lend(&message),
        Ok(Numbers { values, rows, columns, warning }) => {
            let values = Box::into_raw(values.into_boxed_slice()).cast();
            let warning = warning.map_or(ptr::null(), |text| lend(&text));
            // SAFETY: the caller says so.
            unsafe { numbers.write(RawNumbers { values, rows, columns, warning }) };
            ptr::null()
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_read_csv(path: *const c_char, numbers: *mut RawNumbers) -> *const c_char {
    // SAFETY: generated code passes a C string, and a struct of its own to fill.
    unsafe { read(path, numbers, |name, bytes| csv::parse(name, bytes, Wanted::Table)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_read_csv_column(
    path: *const c_char,
    numbers: *mut RawNumbers,
) -> *const c_char {
    // SAFETY: generated code passes a C string, and a struct of its own to fill.
    unsafe { read(path, numbers, |name, bytes| csv::parse(name, bytes, Wanted::OneColumn)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_read_npy(path: *const c_char, numbers: *mut RawNumbers) -> *const c_char {
    // SAFETY: generated code passes a C string, and a struct of its own to fill.
    unsafe { read(path, numbers, npy::parse) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_free_numbers(numbers: &RawNumbers) {
    let values = ptr::slice_from_raw_parts_mut(numbers.values, numbers.rows * numbers.columns);
    // SAFETY: `read` made it from a box of this length.
    drop(unsafe { Box::from_raw(values) });
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_format_double(value: f64) -> *const c_char {
    lend(&format::shortest(value))
}

#[unsafe(no_mangle)]
#[rustfmt::skip]
unsafe extern "C" fn lfrt_multiply(
    rows: usize, inner: usize, columns: usize, left: Strided, right: Strided, product: *mut f64,
) {
    // SAFETY: the caller gives the sizes and strides of its matrices, so each has what this reaches.
    unsafe {
        matrixmultiply::dgemm(
            rows, inner, columns,
            1.0, left.values, left.row_stride, left.column_stride,
            right.values, right.row_stride, right.column_stride,
            0.0, product, columns as isize, 1,
        );
    }
}
