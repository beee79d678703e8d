//! The C functions that take a value from a port. `lf_sources.h` states their contracts.

use std::cell::RefCell;
use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use lfc_abi::raw::{Part, Slot};
use lfc_program::{Portable, units};
use lfc_records::recording::TextStyle;
use lfc_runtime::Gate;

use crate::api::lend;
use crate::sink::Sink;

fn portable(input: Gate) -> Result<&'static Portable, String> {
    input.ty().ok_or("this reactor needs a portable type, such as `f64` or a `struct`".into())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_encode_value(input: *const Slot, part: *mut Part) -> *const c_char {
    thread_local!(static BYTES: RefCell<Vec<u8>> = RefCell::default());
    // SAFETY: the reactor passes its input.
    let input = unsafe { Gate::new(input) };
    let encoded = portable(input).and_then(|_| input.encode()).map(|bytes| {
        // SAFETY: the reactor passes a variable of its own to fill.
        unsafe {
            part.write(Part { bytes: bytes.as_ptr(), size: bytes.len(), block: ptr::null() })
        };
        BYTES.set(bytes);
    });
    lend(encoded.err().as_ref())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_describe_value(
    input: *const Slot,
    label: *const c_char,
    line: *mut *const c_char,
) -> *const c_char {
    // SAFETY: the reactor passes its input and its parameter.
    let (input, label) = unsafe { (Gate::new(input), CStr::from_ptr(label).to_string_lossy()) };
    let text = portable(input).and_then(|ty| {
        let value =
            TextStyle::WHOLE.value(ty, &input.encode()?).ok_or("the value is not of its type")?;
        let label = if label.is_empty() { label } else { label + " at " };
        Ok(format!("{label}{}: {value}", units::format(input.tag().time)))
    });
    // SAFETY: the reactor passes a variable of its own to fill.
    lend(text.map(|text| unsafe { line.write(lend(Some(&text))) }).err().as_ref())
}

struct Opened(Gate, Sink);

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_open_sink(
    input: *const Slot,
    file: *const c_char,
    sink: &mut *mut Opened,
    written: &mut u64,
) -> *const c_char {
    // SAFETY: the reactor passes its input and its parameter.
    let (input, file) = unsafe { (Gate::new(input), CStr::from_ptr(file).to_bytes()) };
    let opened = match file {
        [] => Err("a sink needs the argument `file`".into()),
        _ => portable(input).and_then(|ty| Sink::open(OsStr::from_bytes(file).as_ref(), ty)),
    };
    let kept = opened.map(|opened| {
        // A federate that has come back afresh adds to what it wrote before, but not to another run's.
        let is_own = input.late_by().is_some_and(|age| opened.was_written_within(age));
        *written = if is_own { opened.length() } else { 0 };
        *sink = Box::into_raw(Opened(input, opened).into());
    });
    lend(kept.err().as_ref())
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_write_row(
    Opened(input, sink): &mut Opened,
    is_present: bool,
    written: &mut u64,
) -> *const c_char {
    let bytes = is_present.then(|| input.encode()).transpose();
    lend(
        bytes
            .and_then(|it| sink.write(it.as_deref().map(|it| (input.tag(), it)), written))
            .err()
            .as_ref(),
    )
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_close_sink(sink: *mut c_void) {
    // SAFETY: `lfrt_open_sink` made it from a box, and the run's end closes it once.
    drop(unsafe { Box::from_raw(sink.cast::<Opened>()) });
}
