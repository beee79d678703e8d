//! The wire format of the portable types, which `docs/types.md` states.

use std::mem::MaybeUninit;
use std::slice;
use std::time::Duration;

use crate::device_messages::{Arrived, Outgoing};
use crate::message::{Failure, MESSAGE_LIMIT, Sink, Source};
use crate::shapes::Declared;

/// A portable type.
///
/// # Safety
/// If `IS_BLOCK` is set, a value in memory is exactly its bytes on the wire, and any bytes are a
/// value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the portable type that its name stands for",
    note = "`Duration`, `Option`, `String` and `Vec` on a port must be the standard library's"
)]
pub unsafe trait Wire: Sized {
    /// Whether any number of values cross in one copy.
    const IS_BLOCK: bool = false;
    /// The fewest bytes that a value takes.
    const LEAST_SIZE: usize;
    /// Whether [`Self::conform`] has anything to do.
    const HAS_TENSORS: bool = false;
    /// How many of those are on the GPU, on a `@device` port.
    const DEVICE_ARRAYS: usize = 0;

    /// Appends the value to a message.
    fn encode(&self, message: &mut dyn Sink) -> Result<(), Failure>;
    /// Takes a value from the front of a message. Fixed dimensions are left to [`Self::conform`].
    fn decode(message: &mut Source) -> Result<Self, Failure>;

    /// Checks the shapes of its tensors, and copies each to the host or the GPU, as it is declared.
    fn conform(&mut self, _declared: Declared) -> Result<(), Failure> {
        Ok(())
    }

    /// [`Self::encode`], from one `@device` port to another.
    fn encode_on_device(&self, message: &mut Outgoing) -> Result<(), Failure> {
        self.encode(message)
    }

    /// [`Self::decode`], likewise.
    fn decode_on_device(message: &mut Source, _arrays: &mut Arrived) -> Result<Self, Failure> {
        Self::decode(message)
    }
}

/// The items as they are on the wire, if that is how they are in memory.
fn as_block<T: Wire>(items: &[T]) -> Option<&[u8]> {
    // SAFETY: a block has no padding.
    T::IS_BLOCK.then(|| unsafe { slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) })
}

/// Fills all of `place`, or fails. `T` is a block.
fn take_block<T: Wire>(place: &mut [MaybeUninit<T>], message: &mut Source) -> Result<(), Failure> {
    // SAFETY: these are the bytes of the slice.
    let bytes = unsafe { slice::from_raw_parts_mut(place.as_mut_ptr().cast(), size_of_val(place)) };
    message.take_into(bytes)
}

fn decode_items<T: Wire>(count: usize, message: &mut Source) -> Result<Vec<T>, Failure> {
    // The count comes from another process, so it is checked before memory is reserved for it.
    if count > message.remaining().checked_div(T::LEAST_SIZE).unwrap_or(MESSAGE_LIMIT) {
        return Err(format!("the message is too short for its {count} items"));
    }
    let mut items = Vec::<T>::new();
    // An optional can be far larger in memory than on the wire.
    items.try_reserve_exact(count).map_err(|_| format!("there is no memory for {count} items"))?;
    if T::IS_BLOCK {
        take_block(&mut items.spare_capacity_mut()[..count], message)?;
        // SAFETY: their bytes have been written, and any are values.
        unsafe { items.set_len(count) };
    }
    while items.len() < count {
        items.push(T::decode(message)?);
    }
    Ok(items)
}

fn conform_items<T: Wire>(items: &mut [T], declared: Declared) -> Result<(), Failure> {
    if !T::HAS_TENSORS {
        return Ok(());
    }
    items.iter_mut().try_for_each(|item| item.conform(declared.of_items()))
}

macro_rules! numbers {
    ($($number:ty),+) => {$(
        // SAFETY: a number has no padding and no invalid bytes, and the wire is little-endian.
        unsafe impl Wire for $number {
            const IS_BLOCK: bool = cfg!(target_endian = "little");
            const LEAST_SIZE: usize = size_of::<Self>();

            fn encode(&self, message: &mut dyn Sink) -> Result<(), Failure> {
                message.put(&self.to_le_bytes());
                Ok(())
            }

            #[inline]
            fn decode(message: &mut Source) -> Result<Self, Failure> {
                message.take().map(Self::from_le_bytes)
            }
        }
    )+};
}

numbers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64);
#[cfg(feature = "f16")]
numbers!(half::f16);

const _: () = assert!(size_of::<usize>() == 8, "`usize` crosses as `u64`");

// SAFETY: not a block.
unsafe impl Wire for bool {
    const LEAST_SIZE: usize = 1;

    fn encode(&self, message: &mut dyn Sink) -> Result<(), Failure> {
        u8::from(*self).encode(message)
    }

    fn decode(message: &mut Source) -> Result<Self, Failure> {
        match u8::decode(message)? {
            byte @ (0 | 1) => Ok(byte == 1),
            byte => Err(format!("{byte} is not a `bool`")),
        }
    }
}

/// In saved state, this and then seconds and nanoseconds stand for a time such as `Duration::MAX`.
const LONG_TIME: i64 = -1;

// SAFETY: not a block.
unsafe impl Wire for Duration {
    const LEAST_SIZE: usize = 8;

    fn encode(&self, message: &mut dyn Sink) -> Result<(), Failure> {
        let nanos = i64::try_from(self.as_nanos());
        if nanos.is_err() && message.is_state() {
            return [LONG_TIME as u64, self.as_secs()]
                .encode(message)
                .and(self.subsec_nanos().encode(message));
        }
        nanos.map_err(|_| format!("{self:?} is too long for a `time`"))?.encode(message)
    }

    fn decode(message: &mut Source) -> Result<Self, Failure> {
        let nanos = i64::decode(message)?;
        if nanos == LONG_TIME && message.is_state {
            let (seconds, rest) = (u64::decode(message)?, u32::decode(message)?);
            let time = Self::from_secs(seconds).checked_add(Self::from_nanos(rest.into()));
            return time.ok_or_else(|| "a time is too long for a `Duration`".into());
        }
        let negative = |_| format!("a `Duration` cannot hold the negative time {nanos} ns");
        nanos.try_into().map(Self::from_nanos).map_err(negative)
    }
}

// SAFETY: not a block.
unsafe impl Wire for String {
    const LEAST_SIZE: usize = 8;

    fn encode(&self, message: &mut dyn Sink) -> Result<(), Failure> {
        self.len().encode(message)?;
        message.put(self.as_bytes());
        Ok(())
    }

    fn decode(message: &mut Source) -> Result<Self, Failure> {
        Self::from_utf8(Vec::decode(message)?)
            .map_err(|error| format!("the string is not valid UTF-8: {error}"))
    }
}

// SAFETY: not a block.
unsafe impl<T: Wire> Wire for Vec<T> {
    const LEAST_SIZE: usize = 8;
    const HAS_TENSORS: bool = T::HAS_TENSORS;

    fn encode(&self, message: &mut dyn Sink) -> Result<(), Failure> {
        self.len().encode(message)?;
        match as_block(self) {
            Some(bytes) => message.put_items(bytes, None),
            None => self.iter().try_for_each(|item| item.encode(message))?,
        }
        Ok(())
    }

    fn decode(message: &mut Source) -> Result<Self, Failure> {
        decode_items(usize::decode(message)?, message)
    }

    fn conform(&mut self, declared: Declared) -> Result<(), Failure> {
        conform_items(self, declared)
    }
}

// SAFETY: an array has nothing between its items, in memory or on the wire.
unsafe impl<T: Wire, const N: usize> Wire for [T; N] {
    const IS_BLOCK: bool = T::IS_BLOCK;
    const LEAST_SIZE: usize = N * T::LEAST_SIZE;
    const HAS_TENSORS: bool = T::HAS_TENSORS;

    fn encode(&self, message: &mut dyn Sink) -> Result<(), Failure> {
        match as_block(self) {
            Some(bytes) => message.put(bytes),
            None => self.iter().try_for_each(|item| item.encode(message))?,
        }
        Ok(())
    }

    fn decode(message: &mut Source) -> Result<Self, Failure> {
        if Self::IS_BLOCK {
            let mut array = MaybeUninit::<Self>::uninit();
            take_block(slice::from_mut(&mut array), message)?;
            // SAFETY: its bytes have been written, and any are a value.
            return Ok(unsafe { array.assume_init() });
        }
        Ok(decode_items(N, message)?.try_into().ok().expect("as many items as were asked for"))
    }

    fn conform(&mut self, declared: Declared) -> Result<(), Failure> {
        conform_items(self, declared)
    }
}

// SAFETY: not a block.
unsafe impl<T: Wire> Wire for Option<T> {
    const LEAST_SIZE: usize = 1;
    const HAS_TENSORS: bool = T::HAS_TENSORS;

    fn encode(&self, message: &mut dyn Sink) -> Result<(), Failure> {
        self.is_some().encode(message)?;
        self.as_ref().map_or(Ok(()), |value| value.encode(message))
    }

    fn decode(message: &mut Source) -> Result<Self, Failure> {
        match u8::decode(message)? {
            0 => Ok(None),
            1 => T::decode(message).map(Some),
            byte => Err(format!(
                "{byte} tells neither that an optional has a value nor that it has none"
            )),
        }
    }

    fn conform(&mut self, declared: Declared) -> Result<(), Failure> {
        conform_items(self.as_mut_slice(), declared)
    }
}

/// Takes one of an enum's variants from the front of a message.
pub fn decode_variant<T: Copy>(
    name: &str,
    variants: &[T],
    message: &mut Source,
) -> Result<T, Failure> {
    let position = u32::decode(message)?;
    let variant = variants.get(position as usize).copied();
    variant.ok_or_else(|| format!("{position} is no variant of `{name}`"))
}

/// Makes an enum portable, given all of its variants in order.
#[doc(hidden)]
#[macro_export]
macro_rules! portable_enum {
    ($name:ident { $($variant:ident),+ }) => {
        // SAFETY: not a block.
        unsafe impl $crate::glue::Wire for $name {
            const LEAST_SIZE: ::core::primitive::usize = 4;

            fn encode(
                &self,
                message: &mut dyn $crate::glue::Sink,
            ) -> ::core::result::Result<(), $crate::glue::Failure> {
                $crate::glue::Wire::encode(&(*self as ::core::primitive::u32), message)
            }

            fn decode(
                message: &mut $crate::glue::Source,
            ) -> ::core::result::Result<Self, $crate::glue::Failure> {
                $crate::glue::decode_variant(::core::stringify!($name), &[$(Self::$variant),+], message)
            }
        }
    };
}

/// Makes a struct portable, given all of its fields in order, each with any dimensions that it has.
#[doc(hidden)]
#[macro_export]
macro_rules! portable_struct {
    ($name:ident { $($field:ident: $ty:ty $(= [$($size:tt),+])?),* }) => {
        // SAFETY: not a block.
        unsafe impl $crate::glue::Wire for $name {
            const LEAST_SIZE: ::core::primitive::usize = 0 $(+ <$ty as $crate::glue::Wire>::LEAST_SIZE)*;
            const HAS_TENSORS: ::core::primitive::bool =
                false $(|| <$ty as $crate::glue::Wire>::HAS_TENSORS)*;
            const DEVICE_ARRAYS: ::core::primitive::usize =
                0 $(+ <$ty as $crate::glue::Wire>::DEVICE_ARRAYS)*;

            fn encode(
                &self,
                message: &mut dyn $crate::glue::Sink,
            ) -> ::core::result::Result<(), $crate::glue::Failure> {
                $($crate::glue::Wire::encode(&self.$field, message)?;)*
                Ok(())
            }

            fn decode(
                message: &mut $crate::glue::Source,
            ) -> ::core::result::Result<Self, $crate::glue::Failure> {
                Ok(Self { $($field: $crate::glue::Wire::decode(message)?),* })
            }

            // Being inline, these three are compiled only for a struct that needs them.
            #[inline]
            fn encode_on_device(
                &self,
                message: &mut $crate::glue::Outgoing,
            ) -> ::core::result::Result<(), $crate::glue::Failure> {
                $($crate::glue::Wire::encode_on_device(&self.$field, message)?;)*
                Ok(())
            }

            #[inline]
            fn decode_on_device(
                message: &mut $crate::glue::Source,
                arrays: &mut $crate::glue::Arrived,
            ) -> ::core::result::Result<Self, $crate::glue::Failure> {
                Ok(Self { $($field: $crate::glue::Wire::decode_on_device(message, arrays)?),* })
            }

            #[inline]
            fn conform(
                &mut self,
                declared: $crate::glue::Declared,
            ) -> ::core::result::Result<(), $crate::glue::Failure> {
                $(
                    let dimensions = $crate::dimensions![$($($size),+)?];
                    let of_field = $crate::glue::Declared { dimensions, ..declared };
                    $crate::glue::conform_field(::core::stringify!($field), &mut self.$field, of_field)?;
                )*
                Ok(())
            }
        }
    };
}

/// [`Wire::conform`], with the field's name in its failure.
pub fn conform_field(name: &str, field: &mut impl Wire, declared: Declared) -> Result<(), Failure> {
    field
        .conform(declared)
        .map_err(|failure| format!("in `{}`, {failure}", name.trim_start_matches("r#")))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Keeps each write apart.
    impl Sink for Vec<Vec<u8>> {
        fn put(&mut self, bytes: &[u8]) {
            self.push(bytes.to_vec());
        }
    }

    fn writes(value: &impl Wire) -> Vec<Vec<u8>> {
        let mut writes = vec![];
        value.encode(&mut writes).unwrap();
        writes
    }

    #[derive(Debug)]
    struct Scan {
        ok: bool,
        age: Duration,
        names: [String; 2],
        points: Vec<[f32; 3]>,
    }
    portable_struct!(Scan { ok: bool, age: Duration, names: [String; 2], points: Vec<[f32; 3]> });

    #[derive(Clone, Copy)]
    enum Phase {
        Idle,
        Seeking,
    }
    portable_enum!(Phase { Idle, Seeking });

    fn random_scan(random: &mut fastrand::Rng) -> Scan {
        let count = random.usize(..4);
        Scan {
            ok: random.bool(),
            age: Duration::from_nanos(random.i64(0..) as u64),
            names: [0, count].map(|length| (0..length).map(|_| random.char(..)).collect()),
            points: (0..count).map(|_| [(); 3].map(|()| f32::from_bits(random.u32(..)))).collect(),
        }
    }

    #[test]
    fn values_are_packed_and_little_endian() {
        let scan = Scan {
            ok: true,
            age: Duration::from_nanos(0x0102),
            names: ["é".into(), String::new()],
            points: vec![[-0.0, 0.0, 1.0]],
        };
        let count = |low, high| [low, high, 0, 0, 0, 0, 0, 0];
        let point = [0, 0, 0, 0x80, 0, 0, 0, 0, 0, 0, 0x80, 0x3f];
        let parts: [&[u8]; _] =
            [&[1], &count(2, 1), &count(2, 0), &[0xc3, 0xa9], &count(0, 0), &count(1, 0), &point];
        assert_eq!(writes(&scan).concat(), parts.concat());
    }

    #[test]
    fn an_enum_is_its_position_and_an_optional_starts_with_a_byte() {
        assert_eq!(writes(&[Some(Phase::Seeking), None]).concat(), [1, 1, 0, 0, 0, 0]);
    }

    #[test]
    fn numeric_arrays_are_one_block() {
        assert_eq!(writes(&vec![[1.5f64; 3]; 1000]).len(), ["count", "items"].len());
    }

    #[test]
    fn values_keep_every_bit_and_damaged_messages_never_panic() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let scans: Vec<_> = (0..random.usize(..3)).map(|_| random_scan(&mut random)).collect();
            let mut bytes = writes(&scans).concat();
            let decoded = Vec::<Scan>::decode(&mut Source::new(&bytes)).unwrap();
            assert_eq!(format!("{decoded:?}"), format!("{scans:?}"), "seed {seed}");
            assert_eq!(writes(&decoded).concat(), bytes, "seed {seed}");

            let place = random.usize(..bytes.len());
            assert!(Vec::<Scan>::decode(&mut Source::new(&bytes[..place])).is_err(), "seed {seed}");
            bytes[place] = random.u8(..);
            if let Ok(other) = Vec::<Scan>::decode(&mut Source::new(&bytes)) {
                assert!(bytes.starts_with(&writes(&other).concat()), "seed {seed}");
            }
        }
    }

    #[test]
    fn what_rust_cannot_hold_is_refused() {
        fn failure<T: Wire>(sent: impl Wire) -> Failure {
            T::decode(&mut Source::new(&writes(&sent).concat())).err().unwrap()
        }
        assert!(failure::<Duration>(-5i64).contains("negative time -5 ns"));
        assert!(failure::<String>(vec![b'a', 0xff]).contains("not valid UTF-8"));
        assert!(failure::<Option<u8>>([2u8, 0]).contains("2 tells neither"));
        assert!(failure::<Phase>(2u32).contains("2 is no variant of `Phase`"));
        assert!(failure::<bool>(2u8).contains("2 is not a `bool`"));
        assert!(failure::<Vec<f64>>(u64::MAX).contains("too short"));
        assert!(failure::<Vec<[u8; 0]>>(u64::MAX).contains("too short"));
        assert!(Duration::MAX.encode(&mut Vec::new()).unwrap_err().contains("too long"));
    }
}
