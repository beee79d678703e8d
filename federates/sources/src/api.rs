//! The C functions. `lf_sources.h` states their contracts.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

use lfc_abi::raw::{Part, Slot, Tag};
use lfc_program::Portable;

use crate::source::Source;
use crate::{csv, recording};

/// An error for C, which lasts until the thread's next.
pub fn lend(text: Option<&String>) -> *const c_char {
    text.map_or(ptr::null(), |text| lfc_abi::lend(text))
}

/// What the functions that open a source share.
///
/// # Safety
/// `output` is a port's slot, and the texts are C strings.
pub unsafe fn open(
    (output, file, name): (*const Slot, *const c_char, *const c_char),
    source: &mut *mut Source,
    read: impl FnOnce(&Path, &str, &Portable) -> Result<Source, String>,
) -> *const c_char {
    // SAFETY: the caller vouches for all three.
    let (ty, file, name) = unsafe {
        (lfc_runtime::Gate::new(output).ty(), CStr::from_ptr(file), CStr::from_ptr(name))
    };
    let opened = match ty {
        None => Err("a source needs a portable type, such as `f64` or a `struct`".into()),
        Some(_) if file.is_empty() => Err("a source needs the argument `file`".into()),
        Some(ty) => read(OsStr::from_bytes(file.to_bytes()).as_ref(), &name.to_string_lossy(), ty),
    };
    lend(opened.map(|it| *source = Box::into_raw(it.into())).err().as_ref())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_open_recording(
    output: *const Slot,
    file: *const c_char,
    port: *const c_char,
    start: i64,
    source: &mut *mut Source,
) -> *const c_char {
    let read = |path: &Path, port: &str, ty: &Portable| recording::open(path, port, ty, start);
    // SAFETY: the reactor passes its output and its parameters.
    unsafe { open((output, file, port), source, read) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_open_csv(
    output: *const Slot,
    file: *const c_char,
    column: *const c_char,
    start: i64,
    period: i64,
    source: &mut *mut Source,
) -> *const c_char {
    let read = |path: &Path, column: &str, ty: &Portable| {
        csv::open(path, csv::Wanted { ty, column, period }, start)
    };
    // SAFETY: the reactor passes its output and its parameters.
    unsafe { open((output, file, column), source, read) }
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_source_damage(source: &Source) -> *const c_char {
    lend(source.damage.as_ref())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_advance_source(
    source: &mut Source,
    tag: Tag,
    value: *mut Part,
    delay: *mut i64,
) -> *const c_char {
    let tag = lfc_protocol::Tag { time: tag.time, microstep: tag.microstep };
    let advanced = source.advance(tag).map(|(found, wait)| {
        let (bytes, size) = found.map_or((ptr::null(), 0), |it| (it.as_ptr(), it.len()));
        // SAFETY: the reactor passes two variables of its own to fill.
        unsafe {
            value.write(Part { bytes, size, block: ptr::null() });
            delay.write(wait.unwrap_or(-1));
        }
    });
    lend(advanced.err().as_ref())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_close_source(source: *mut c_void) {
    // SAFETY: `open` made it from a box, and the run's end closes it once.
    drop(unsafe { Box::from_raw(source.cast::<Source>()) });
}
