//! Calls the library's C functions, with values in the wire format.

#![allow(dead_code, reason = "a reactor need not have ports of each type")]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fmt;
use std::mem::transmute_copy;
use std::path::Path;
use std::ptr::null;
use std::sync::OnceLock;
use std::time::Duration;

unsafe extern "C" {
    fn dlopen(file: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlerror() -> *const c_char;
}

/// Why a call has failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Numbers in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor<T, const RANK: usize> {
    /// The size of each dimension.
    pub shape: [usize; RANK],
    /// As many as the shape says.
    pub data: Vec<T>,
}

pub(crate) trait Wire: Sized {
    fn put(&self, to: &mut Vec<u8>);
    /// The runtime has checked the bytes.
    fn take(from: &mut &[u8]) -> Self;
}

macro_rules! numbers {
    ($($ty:ty)*) => {$(
        impl Wire for $ty {
            fn put(&self, to: &mut Vec<u8>) {
                to.extend(self.to_le_bytes());
            }

            fn take(from: &mut &[u8]) -> Self {
                let (bytes, rest) = from.split_first_chunk().expect("the value is whole");
                *from = rest;
                Self::from_le_bytes(*bytes)
            }
        }
    )*};
}

numbers!(i8 i16 i32 i64 u8 u16 u32 u64 f32 f64);

impl Wire for bool {
    fn put(&self, to: &mut Vec<u8>) {
        to.push(u8::from(*self));
    }

    fn take(from: &mut &[u8]) -> Self {
        u8::take(from) != 0
    }
}

impl Wire for String {
    fn put(&self, to: &mut Vec<u8>) {
        (self.len() as u64).put(to);
        to.extend(self.as_bytes());
    }

    fn take(from: &mut &[u8]) -> Self {
        Self::from_utf8_lossy(&Vec::take(from)).into()
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, to: &mut Vec<u8>) {
        (self.len() as u64).put(to);
        self.iter().for_each(|item| item.put(to));
    }

    fn take(from: &mut &[u8]) -> Self {
        (0..u64::take(from)).map(|_| T::take(from)).collect()
    }
}

impl<T: Wire, const N: usize> Wire for [T; N] {
    fn put(&self, to: &mut Vec<u8>) {
        self.iter().for_each(|item| item.put(to));
    }

    fn take(from: &mut &[u8]) -> Self {
        std::array::from_fn(|_| T::take(from))
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, to: &mut Vec<u8>) {
        self.is_some().put(to);
        self.iter().for_each(|item| item.put(to));
    }

    fn take(from: &mut &[u8]) -> Self {
        bool::take(from).then(|| T::take(from))
    }
}

impl<T: Wire, const RANK: usize> Wire for Tensor<T, RANK> {
    fn put(&self, to: &mut Vec<u8>) {
        self.shape.map(|size| size as u64).put(to);
        self.data.iter().for_each(|item| item.put(to));
    }

    fn take(from: &mut &[u8]) -> Self {
        let shape = <[u64; RANK]>::take(from).map(|size| size as usize);
        let count = if shape.contains(&0) { 0 } else { shape.iter().product() };
        Self { shape, data: (0..count).map(|_| T::take(from)).collect() }
    }
}

type Handle = *mut c_void;

struct Functions {
    create: unsafe extern "C" fn(*const *const c_char) -> Handle,
    error: unsafe extern "C" fn(Handle) -> *const c_char,
    advance_to: unsafe extern "C" fn(Handle, i64) -> bool,
    next_event: unsafe extern "C" fn(Handle) -> i64,
    has_ended: unsafe extern "C" fn(Handle) -> bool,
    stop: unsafe extern "C" fn(Handle) -> bool,
    destroy: unsafe extern "C" fn(Handle),
    write: unsafe extern "C" fn(Handle, usize, *const u8, usize) -> bool,
    read: unsafe extern "C" fn(Handle, usize, &mut usize, &mut bool) -> *const u8,
}

fn c_text(text: String) -> Result<CString, Error> {
    CString::new(text).map_err(|_| Error("a text cannot have a NUL in it".into()))
}

/// From beside this crate or, where that is gone, from where the system looks for libraries.
fn load(name: &str) -> Result<Functions, Error> {
    const NOW: c_int = 2;
    let beside = format!("{}/../lib{name}.so", env!("CARGO_MANIFEST_DIR"));
    let file = c_text(if Path::new(&beside).exists() { beside } else { format!("lib{name}.so") })?;
    // SAFETY: the library was built with this crate, so each function has the type of its field.
    unsafe {
        let library = dlopen(file.as_ptr(), NOW);
        let checked = |found: *mut c_void| match found.is_null() {
            true => Err(Error(CStr::from_ptr(dlerror()).to_string_lossy().into())),
            false => Ok(found),
        };
        checked(library)?;
        let find = |verb| checked(dlsym(library, c_text(format!("{name}_{verb}"))?.as_ptr()));
        Ok(Functions {
            create: transmute_copy(&find("create")?),
            error: transmute_copy(&find("error")?),
            advance_to: transmute_copy(&find("advance_to")?),
            next_event: transmute_copy(&find("next_event")?),
            has_ended: transmute_copy(&find("has_ended")?),
            stop: transmute_copy(&find("stop")?),
            destroy: transmute_copy(&find("destroy")?),
            write: transmute_copy(&find("write")?),
            read: transmute_copy(&find("read")?),
        })
    }
}

/// What every reactor can do. To drop it runs its shutdown reactions.
pub struct Instance {
    functions: &'static Functions,
    handle: Handle,
    message: Vec<u8>,
}

// SAFETY: any thread may call an instance, one at a time.
unsafe impl Send for Instance {}

impl Instance {
    pub(crate) fn new(name: &str, parameters: &[(&str, &str)]) -> Result<Self, Error> {
        static FUNCTIONS: OnceLock<Result<Functions, Error>> = OnceLock::new();
        let functions = FUNCTIONS.get_or_init(|| load(name)).as_ref().map_err(Error::clone)?;
        let texts = parameters.iter().map(|(name, value)| c_text(format!("{name}={value}")));
        let texts = texts.collect::<Result<Vec<_>, _>>()?;
        let list = Vec::from_iter(texts.iter().map(|text| text.as_ptr()).chain([null()]));
        // SAFETY: the list has C strings, and ends with null.
        let this = Self { functions, handle: unsafe { (functions.create)(list.as_ptr()) }, message: vec![] };
        this.check(false).map(|()| this)
    }

    fn check(&self, has_succeeded: bool) -> Result<(), Error> {
        // SAFETY: the handle is live, and its error is null or a C string.
        unsafe {
            let error = if has_succeeded { null() } else { (self.functions.error)(self.handle) };
            if error.is_null() { Ok(()) } else { Err(Error(CStr::from_ptr(error).to_string_lossy().into())) }
        }
    }

    /// Runs all events up to and at this time from the start. The inputs that were set are present at it.
    pub fn advance_to(&mut self, time: Duration) -> Result<(), Error> {
        let nanos = i64::try_from(time.as_nanos()).unwrap_or(i64::MAX);
        // SAFETY: the handle is live.
        self.check(unsafe { (self.functions.advance_to)(self.handle, nanos) })
    }

    /// The time of its next event, if it has one.
    pub fn next_event(&self) -> Option<Duration> {
        // SAFETY: the handle is live.
        let nanos = unsafe { (self.functions.next_event)(self.handle) };
        (nanos < i64::MAX).then(|| Duration::from_nanos(nanos.unsigned_abs()))
    }

    /// Whether it has stopped, or failed.
    pub fn has_ended(&self) -> bool {
        // SAFETY: the handle is live.
        unsafe { (self.functions.has_ended)(self.handle) }
    }

    /// Runs its shutdown reactions. Its outputs can still be read.
    pub fn stop(&mut self) -> Result<(), Error> {
        // SAFETY: the handle is live.
        self.check(unsafe { (self.functions.stop)(self.handle) })
    }

    pub(crate) fn write(&mut self, input: usize, value: &impl Wire) -> Result<(), Error> {
        self.message.clear();
        value.put(&mut self.message);
        let (bytes, size) = (self.message.as_ptr(), self.message.len());
        // SAFETY: the handle is live, and the message has that many bytes.
        self.check(unsafe { (self.functions.write)(self.handle, input, bytes, size) })
    }

    fn message_of(&self, output: usize) -> Option<(&[u8], bool)> {
        let (mut size, mut is_new) = (0, false);
        // SAFETY: the bytes last until the next advance, which takes `&mut self`.
        unsafe {
            let bytes = (self.functions.read)(self.handle, output, &mut size, &mut is_new);
            (!bytes.is_null()).then(|| (std::slice::from_raw_parts(bytes, size), is_new))
        }
    }

    pub(crate) fn read<T: Wire>(&self, output: usize) -> Option<T> {
        self.message_of(output).map(|(mut bytes, _)| T::take(&mut bytes))
    }

    pub(crate) fn is_new(&self, output: usize) -> bool {
        self.message_of(output).is_some_and(|(_, is_new)| is_new)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and is never used again.
        unsafe { (self.functions.destroy)(self.handle) }
    }
}

/// The position of a multiport's channel.
pub(crate) fn channel(first: usize, width: usize, channel: usize) -> usize {
    assert!(channel < width, "the port has {width} channels");
    first + channel
}
