//! How a Python value lives in one of the runtime's slots, and leaves it as a message.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;
use std::sync::{Mutex, PoisonError};

use lfc_abi::{c_string, raw};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::{IntoPyObjectExt, ffi, intern};

use crate::interpreter::enter;
use crate::message::{Message, bytes_of, write};
use crate::module::Program;

macro_rules! plain_kinds {
    ($($variant:ident $name:literal $ty:ty),+) => {
        /// What a slot holds.
        #[derive(Clone, Copy, PartialEq)]
        pub(crate) enum Kind {
            /// Of a member with no type: a token for the object itself.
            Object,
            /// A token for a [`Sealed`].
            Sealed,
            // These are inline, as in C.
            $($variant),+
        }

        impl Kind {
            /// By the spelling of a portable type.
            pub(crate) fn of(ty: Option<&str>) -> Self {
                match ty {
                    None => Self::Object,
                    $(Some($name) => Self::$variant,)+
                    Some("time") => Self::I64,
                    Some(_) => Self::Sealed,
                }
            }

            fn inline_size(self) -> usize {
                match self {
                    $(Self::$variant => size_of::<$ty>(),)+
                    _ => 0,
                }
            }

            /// In the first of the bytes.
            fn to_inline(self, value: &Bound<PyAny>) -> PyResult<u64> {
                let mut bytes = 0u64;
                // SAFETY: each of the types fits there.
                unsafe {
                    match self {
                        $(Self::$variant => (&raw mut bytes).cast::<$ty>().write(value.extract()?),)+
                        _ => {}
                    }
                }
                Ok(bytes)
            }

            /// # Safety
            /// It points to a value of this kind.
            unsafe fn read_inline(self, py: Python, value: *const u8) -> PyResult<Bound<PyAny>> {
                // SAFETY: the caller vouches for it.
                unsafe {
                    match self {
                        $(Self::$variant => value.cast::<$ty>().read().into_bound_py_any(py),)+
                        _ => Ok(py.None().into_bound(py)),
                    }
                }
            }
        }
    };
}

plain_kinds!(
    Bool "bool" bool, I8 "i8" i8, I16 "i16" i16, I32 "i32" i32, I64 "i64" i64, U8 "u8" u8,
    U16 "u16" u16, U32 "u32" u32, U64 "u64" u64, F32 "f32" f32, F64 "f64" f64
);

/// A value of a portable type, which each reader decodes for itself.
struct Sealed {
    message: Message,
    /// What checking it has made, for the first reader, with the address of the codec that made it.
    decoded: Mutex<Option<(usize, Py<PyAny>)>>,
    /// What [`Slot::load_once`] has given to each reader.
    given: Mutex<Vec<(usize, Py<PyAny>)>>,
}

/// A value on its way into a slot or an event.
pub(crate) struct Packed {
    pub inline: u64,
    /// Null, or one that nobody refers to yet.
    pub token: *mut raw::Token,
}

// SAFETY: any thread may take the token.
unsafe impl Send for Packed {}

impl Packed {
    fn object(object: Bound<PyAny>) -> Self {
        unsafe extern "C" fn release(object: *mut c_void) {
            // SAFETY: the token has held this reference.
            enter(|_| unsafe { ffi::Py_DECREF(object.cast()) });
        }
        Self { inline: 0, token: raw::lfrt_token_new(object.into_ptr().cast(), 1, Some(release)) }
    }

    pub(crate) fn sealed(message: Message, decoded: Option<(usize, Py<PyAny>)>) -> Self {
        unsafe extern "C" fn release(sealed: *mut c_void) {
            // SAFETY: it is the box below.
            let sealed = unsafe { Box::from_raw(sealed.cast::<Sealed>()) };
            let unread = sealed.decoded.into_inner().unwrap_or_default();
            for (_, value) in
                sealed.given.into_inner().unwrap_or_default().into_iter().chain(unread)
            {
                enter(|py| value.drop_ref(py));
            }
        }
        let size = message.size();
        let sealed = Box::new(Sealed { message, decoded: decoded.into(), given: Mutex::default() });
        let token = raw::lfrt_token_new(Box::into_raw(sealed).cast(), 1, Some(release));
        // SAFETY: the token is new.
        unsafe { (*token).footprint = size };
        Self { inline: 0, token }
    }
}

/// One of the runtime's slots, and how one member sees it.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub raw: *mut raw::Slot,
    pub kind: Kind,
}

// SAFETY: the scheduler gives threads their turns at a slot.
unsafe impl Send for Slot {}
// SAFETY: the same.
unsafe impl Sync for Slot {}

impl Slot {
    fn inline(self) -> *mut u8 {
        self.raw.cast::<u8>().wrapping_add(raw::Slot::value_offset(self.kind.inline_size().max(1)))
    }

    /// That of its port or action.
    pub(crate) fn name(self) -> String {
        // SAFETY: the slot is live, and the name is a C string.
        unsafe { CStr::from_ptr(raw::lfrt_slot_name(self.raw)) }.to_string_lossy().into()
    }

    /// `codec` is the member's `Codec`.
    pub(crate) fn pack(
        self,
        federate: Option<&raw::Federate>,
        codec: &Py<PyAny>,
        value: &Bound<PyAny>,
    ) -> PyResult<Packed> {
        let py = value.py();
        let packed = match self.kind {
            Kind::Object => Ok(Packed::object(value.clone())),
            Kind::Sealed => codec
                .bind(py)
                .call_method1(intern!(py, "encode"), (value,))
                .and_then(|it| Ok(Packed::sealed(Message::gather(federate, it.cast()?)?, None))),
            plain => plain.to_inline(value).map(|inline| Packed { inline, token: ptr::null_mut() }),
        };
        packed.map_err(|cause| {
            let refusal =
                codec.bind(py).call_method1("refusal", (self.name(), value, cause.value(py)));
            refusal.map_or_else(|error| error, PyErr::from_value)
        })
    }

    /// Leaves presence alone.
    ///
    /// # Safety
    /// It is this thread's turn to write the slot, and the value is of its kind.
    pub(crate) unsafe fn store(self, Packed { inline, token }: Packed) {
        // SAFETY: the caller vouches for it. The slot's one reference passes to the new token.
        unsafe {
            self.inline().copy_from((&raw const inline).cast(), self.kind.inline_size());
            (*self.raw).length = 1;
            if !token.is_null() {
                raw::lfrt_token_retain(token);
                raw::lfrt_token_release(std::mem::replace(&mut (*self.raw).token, token));
            }
        }
    }

    /// # Safety
    /// It is of the kind `Sealed`, has been set, and is not set again while the result is in use.
    pub(crate) unsafe fn message<'a>(self) -> &'a Message {
        // SAFETY: the caller vouches for it, and the slot keeps its token.
        unsafe { &(*(*(*self.raw).token).value.cast::<Sealed>()).message }
    }

    /// Its latest value, or `None`.
    ///
    /// # Safety
    /// It is this thread's turn at the slot.
    pub(crate) unsafe fn load<'py>(self, codec: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = codec.py();
        // SAFETY: the caller vouches for the slot, which keeps its token, whose value is of its kind.
        unsafe {
            match (self.kind, (*self.raw).token.as_ref().map(|token| token.value)) {
                (Kind::Object, Some(object)) => Ok(Bound::from_borrowed_ptr(py, object.cast())),
                (Kind::Sealed, Some(sealed)) => {
                    let Sealed { message, decoded, .. } = &*sealed.cast::<Sealed>();
                    let is_ours = |it: &mut (usize, _)| it.0 == codec.as_ptr().addr();
                    let unread = decoded.lock().ok().and_then(|mut it| it.take_if(is_ours));
                    unread.map_or_else(|| unpack(codec, message), |it| Ok(it.1.into_bound(py)))
                }
                (kind, _) => kind.read_inline(py, self.inline()),
            }
        }
    }

    /// The same, but a reader gets the same object each time, until the value is replaced.
    ///
    /// # Safety
    /// As for [`Self::load`].
    pub(crate) unsafe fn load_once<'py>(
        self,
        reader: &Bound<'py, PyAny>,
        codec: &Py<PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, reader) = (reader.py(), reader.as_ptr().addr());
        // SAFETY: the caller vouches for the slot.
        let load = || unsafe { self.load(codec.bind(py)) };
        // SAFETY: likewise, and it keeps its token.
        let token = unsafe { (*self.raw).token.as_ref() };
        let Some(token) = token.filter(|_| self.kind == Kind::Sealed) else { return load() };
        // SAFETY: the token's value is of the slot's kind.
        let given = unsafe { &(*token.value.cast::<Sealed>()).given };
        let given = || given.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = given().iter().find(|it| it.0 == reader) {
            return Ok(value.bind(py).clone());
        }
        load().inspect(|value| given().push((reader, value.clone().unbind())))
    }
}

fn unpack<'py>(codec: &Bound<'py, PyAny>, message: &Message) -> PyResult<Bound<'py, PyAny>> {
    codec.call_method1(intern!(codec.py(), "decode"), (message.to_python(codec.py())?,))
}

/// What `lfrt_type::data` points to.
pub(crate) struct Member {
    kind: Kind,
    program: &'static Program,
    /// Its position among the program's codecs.
    codec: usize,
}

pub(crate) fn describe(kind: Kind, program: &'static Program, codec: usize) -> raw::Type {
    raw::Type {
        size: kind.inline_size(),
        align: kind.inline_size().max(1),
        encode: Some(encode),
        decode: Some(decode),
        data: ptr::from_ref(Box::leak(Box::new(Member { kind, program, codec }))).cast(),
        duplicate: None,
        assign: None,
        is_shareable: None,
    }
}

impl Member {
    /// # Safety
    /// The slot's type is from [`describe`].
    pub(crate) unsafe fn of(raw: *const raw::Slot) -> (&'static Self, Slot) {
        // SAFETY: that function leaks it.
        let member = unsafe { &*(*(*raw).value_type).data.cast::<Self>() };
        (member, Slot { raw: raw.cast_mut(), kind: member.kind })
    }

    /// Runs `work` with the codec of the message at hand. Returns null, or why it has failed.
    pub(crate) fn with_codec(
        &self,
        encoding: u32,
        work: impl FnOnce(Bound<PyAny>) -> PyResult<()>,
    ) -> *const c_char {
        thread_local!(static REASON: Cell<CString> = Cell::default());
        let outcome = self.program.enter(|py| {
            let mut codec = self.program.codec(py, self.codec);
            if encoding == raw::SKETCH {
                codec = codec.and_then(|it| it.call_method0(intern!(py, "sketcher")));
            } else if self.kind == Kind::Object && encoding != raw::NATIVE {
                let mut size = 0;
                // SAFETY: it gives this many bytes of a type's spelling.
                let ty =
                    unsafe { std::slice::from_raw_parts(raw::lfrt_message_type(&mut size), size) };
                let ty = (encoding == raw::PORTABLE).then(|| String::from_utf8_lossy(ty));
                codec = codec.and_then(|it| it.call_method1(intern!(py, "towards"), (ty,)));
            }
            codec.and_then(work).map_err(|error| error.value(py).to_string())
        });
        let Err(reason) = outcome.map_err(|reason| c_string(&reason)) else { return ptr::null() };
        let pointer = reason.as_ptr();
        REASON.set(reason);
        pointer
    }
}

unsafe extern "C" fn encode(
    slot: *const raw::Slot,
    encoding: u32,
    to: *mut raw::Writer,
) -> *const c_char {
    // SAFETY: the runtime passes a slot of this type that has been set, and a writer.
    unsafe {
        let (member, slot) = Member::of(slot);
        match slot.kind {
            Kind::Object => {
                let mut message = None;
                let failure = member.with_codec(encoding, |codec| {
                    let pieces =
                        codec.call_method1(intern!(codec.py(), "encode"), (slot.load(&codec)?,))?;
                    message = Some(Message::gather(None, pieces.cast()?)?);
                    Ok(())
                });
                message.inspect(|message| message.write(to));
                return failure;
            }
            Kind::Sealed => slot.message().write(to),
            plain => write(to, std::slice::from_raw_parts(slot.inline(), plain.inline_size())),
        }
    }
    ptr::null()
}

unsafe extern "C" fn decode(
    slot: *mut raw::Slot,
    encoding: u32,
    parts: *const raw::Part,
    count: usize,
) -> *const c_char {
    // SAFETY: the runtime passes a slot of this type to write, and that many parts.
    unsafe {
        let ((member, slot), parts) = (Member::of(slot), std::slice::from_raw_parts(parts, count));
        if matches!(slot.kind, Kind::Object | Kind::Sealed) {
            let message = Message::receive(parts);
            return member.with_codec(encoding, |codec| {
                let value = unpack(&codec, &message)?;
                slot.store(match slot.kind {
                    Kind::Object => Packed::object(value),
                    _ => Packed::sealed(message, Some((codec.as_ptr().addr(), value.unbind()))),
                });
                Ok(())
            });
        }
        let bytes = bytes_of(parts[0]);
        if count > 1
            || bytes.len() != slot.kind.inline_size()
            || (slot.kind == Kind::Bool && bytes[0] > 1)
        {
            return c"the message is not of the port's type".as_ptr();
        }
        slot.inline().copy_from(bytes.as_ptr(), bytes.len());
        (*slot.raw).length = 1;
    }
    ptr::null()
}

/// For a call that needs a time.
pub(crate) fn nanoseconds(time: &Bound<PyAny>) -> PyResult<i64> {
    // `SEC(0.5)` is whole, but `period / 2` is a `float`.
    time.extract().or_else(|error: PyErr| match time.extract::<f64>() {
        Ok(real) if real.is_finite() => Ok(real.round() as i64),
        _ => Err(PyValueError::new_err(format!(
            "a time is a number of nanoseconds: {}",
            error.value(time.py())
        ))),
    })
}
