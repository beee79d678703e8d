//! The ways in which a port's values become messages, and the callbacks that the runtime gets.

use std::cell::Cell;
use std::ffi::{CString, c_char};

use lfc_abi::raw;

use crate::message::{Failure, Sink, Source, Writer};
use crate::reactor::guard;
use crate::slot::Slot;
use crate::wire::Wire;

/// Some encodings of `T`. A pair has those of both its halves, and `()` has none.
pub trait Codec<T> {
    /// Whether it has this one.
    fn has(encoding: u32) -> bool;
    /// Writes a message.
    fn encode(value: &T, encoding: u32, message: &mut dyn Sink) -> Result<(), Failure>;
    /// Takes a value from the front of a message.
    fn decode(encoding: u32, message: &mut Source) -> Result<T, Failure>;
}

impl<T> Codec<T> for () {
    fn has(_: u32) -> bool {
        false
    }

    fn encode(_: &T, encoding: u32, _: &mut dyn Sink) -> Result<(), Failure> {
        Err(not_built_for(encoding))
    }

    fn decode(encoding: u32, _: &mut Source) -> Result<T, Failure> {
        Err(not_built_for(encoding))
    }
}

fn not_built_for(encoding: u32) -> Failure {
    format!("this executable lacks encoding {encoding}, so it is from another build of the program")
}

impl<T, A: Codec<T>, B: Codec<T>> Codec<T> for (A, B) {
    fn has(encoding: u32) -> bool {
        A::has(encoding) || B::has(encoding)
    }

    fn encode(value: &T, encoding: u32, message: &mut dyn Sink) -> Result<(), Failure> {
        (if A::has(encoding) { A::encode } else { B::encode })(value, encoding, message)
    }

    fn decode(encoding: u32, message: &mut Source) -> Result<T, Failure> {
        (if A::has(encoding) { A::decode } else { B::decode })(encoding, message)
    }
}

/// The wire format that every language knows.
pub struct Portable;

impl<T: Wire> Codec<T> for Portable {
    fn has(encoding: u32) -> bool {
        encoding == raw::PORTABLE
    }

    fn encode(value: &T, _: u32, message: &mut dyn Sink) -> Result<(), Failure> {
        value.encode(message)
    }

    fn decode(_: u32, message: &mut Source) -> Result<T, Failure> {
        T::decode(message)
    }
}

/// The empty message that [`Serde`] makes of `()`, with no need of a crate from a registry. A generic
/// reactor knows `()` only as a type with a default.
pub struct Signal;

impl<T: Default> Codec<T> for Signal {
    fn has(encoding: u32) -> bool {
        encoding == raw::NATIVE
    }

    fn encode(_: &T, _: u32, _: &mut dyn Sink) -> Result<(), Failure> {
        Ok(())
    }

    fn decode(_: u32, _: &mut Source) -> Result<T, Failure> {
        Ok(T::default())
    }
}

#[cfg(feature = "bincode")]
pub use by_serde::{Serde, Serializable};

#[cfg(feature = "bincode")]
mod by_serde {
    use bincode::config::{self, Config};
    use bincode::enc::write::Writer;
    use bincode::error::EncodeError;

    use super::{Codec, Failure, Sink, Source, raw};
    use crate::message::MESSAGE_LIMIT;

    /// Rust's own types, between Rust federates.
    pub struct Serde;

    /// A type that [`Serde`] can carry.
    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot cross between federates",
        note = "add `#[derive(serde::Serialize, serde::Deserialize)]` to it, or use a portable type"
    )]
    pub trait Serializable: serde::Serialize + serde::de::DeserializeOwned {}

    #[diagnostic::do_not_recommend]
    impl<T: serde::Serialize + serde::de::DeserializeOwned> Serializable for T {}

    fn format() -> impl Config {
        config::standard().with_fixed_int_encoding().with_limit::<MESSAGE_LIMIT>()
    }

    struct Output<'m>(&'m mut dyn Sink);

    impl Writer for Output<'_> {
        fn write(&mut self, bytes: &[u8]) -> Result<(), EncodeError> {
            self.0.put(bytes);
            Ok(())
        }
    }

    impl<T: Serializable> Codec<T> for Serde {
        fn has(encoding: u32) -> bool {
            encoding == raw::NATIVE
        }

        fn encode(value: &T, _: u32, message: &mut dyn Sink) -> Result<(), Failure> {
            bincode::serde::encode_into_writer(value, Output(message), format())
                .map_err(|error| format!("the value cannot be serialized: {error}"))
        }

        fn decode(_: u32, message: &mut Source) -> Result<T, Failure> {
            let message = message.part();
            let (value, size) = bincode::serde::decode_from_slice(message, format())
                .map_err(|error| format!("the message is not of the port's type: {error}"))?;
            *message = &message[size..];
            Ok(value)
        }
    }
}

/// `serializer "proto"`.
#[cfg(feature = "proto")]
pub struct Proto;

#[cfg(feature = "proto")]
impl<T: prost::Message + Default> Codec<T> for Proto {
    fn has(encoding: u32) -> bool {
        encoding == raw::PROTO
    }

    fn encode(value: &T, _: u32, message: &mut dyn Sink) -> Result<(), Failure> {
        message.put(&value.encode_to_vec());
        Ok(())
    }

    fn decode(_: u32, message: &mut Source) -> Result<T, Failure> {
        T::decode(message.part()).map_err(|error| error.to_string())
    }
}

/// How the runtime is to keep and send values of type `T`.
pub(crate) fn describe<T, C: Codec<T>>() -> raw::Type {
    raw::Type {
        size: Slot::<T>::INLINE_SIZE,
        align: Slot::<T>::INLINE_ALIGN,
        encode: Some(encode::<T, C>),
        decode: Some(decode::<T, C>),
        data: std::ptr::null(),
        duplicate: None,
        assign: None,
        is_shareable: Some(is_shareable::<T, C>),
    }
}

unsafe extern "C" fn encode<T, C: Codec<T>>(
    slot: *const raw::Slot,
    encoding: u32,
    writer: *mut raw::Writer,
) -> *const c_char {
    // SAFETY: the runtime passes a slot of this type that has been set.
    let value = unsafe { &*Slot::<T>::new(slot).value() };
    explain(
        guard("a serializer", || C::encode(value, encoding, &mut Writer(writer)))
            .unwrap_or_else(has_panicked),
    )
}

pub(crate) fn has_panicked() -> Result<(), Failure> {
    Err("its code panicked".into())
}

/// The runtime asks only of portable types. It weighs a queue by its tokens, so this tells the size.
unsafe extern "C" fn is_shareable<T, C: Codec<T>>(slot: *const raw::Slot) -> bool {
    struct Counter(usize);

    impl Sink for Counter {
        fn put(&mut self, bytes: &[u8]) {
            self.0 += bytes.len();
        }
    }

    // SAFETY: the runtime passes a slot of this type that has been set. The size differs only until
    // the value is first shared, so no other thread is reading it when it is written.
    unsafe {
        let (token, mut counter) = ((*slot).token, Counter(0));
        let is_shareable = !token.is_null()
            && C::encode(&*(*token).value.cast(), raw::PORTABLE, &mut counter).is_ok();
        if is_shareable && (*token).element_size != counter.0 {
            (*token).element_size = counter.0;
        }
        is_shareable
    }
}

unsafe extern "C" fn decode<T, C: Codec<T>>(
    slot: *mut raw::Slot,
    encoding: u32,
    parts: *const raw::Part,
    count: usize,
) -> *const c_char {
    // SAFETY: the runtime passes a slot of this type to write, and `count` parts.
    let (mut slot, mut message) = unsafe {
        (Slot::<T>::new(slot), Source::of_parts(std::slice::from_raw_parts(parts, count)))
    };
    explain(
        guard("a deserializer", || {
            slot.store(C::decode(encoding, &mut message)?);
            match message.remaining() {
                0 => slot.conform_new_value(),
                extra => Err(format!("the message is {extra} bytes longer than the port's type")),
            }
        })
        .unwrap_or_else(has_panicked),
    )
}

/// Null for success, or else a reason that lasts until this thread's next failure.
pub(crate) fn explain(outcome: Result<(), Failure>) -> *const c_char {
    thread_local!(static REASON: Cell<CString> = Cell::default());
    let Err(failure) = outcome else { return std::ptr::null() };
    let reason = c_string(&failure);
    let pointer = reason.as_ptr();
    REASON.set(reason);
    pointer
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).expect("no NUL is left")
}

#[cfg(all(test, feature = "bincode"))]
mod tests {
    use super::*;

    type Both = (Portable, Serde);

    #[test]
    fn a_pair_picks_the_encoding_that_is_asked_for() {
        for (encoding, writes) in [(raw::PORTABLE, 2), (raw::NATIVE, 4)] {
            let mut message = Vec::new();
            Both::encode(&vec![7u16, 8, 9], encoding, &mut message).unwrap();
            assert_eq!(message.len(), writes);
            assert_eq!(
                Both::decode(encoding, &mut Source::new(&message.concat())),
                Ok(vec![7u16, 8, 9])
            );
        }
    }

    #[test]
    fn serde_refuses_a_length_beyond_the_limit() {
        let outcome: Result<String, _> = Serde::decode(raw::NATIVE, &mut Source::new(&[0x7f; 8]));
        assert!(outcome.unwrap_err().contains("not of the port's type"));
    }
}
