//! The wire format of the portable types, which `docs/types.md` states.

use std::time::Duration;

/// Why a value cannot be sent or received. The runtime adds the port.
pub type Failure = String;

/// The most that a message holds, in bytes.
pub(crate) const MESSAGE_LIMIT: usize = 1 << 30;

/// A message being written.
pub trait Sink {
    /// Appends to it.
    fn put(&mut self, bytes: &[u8]);
}

/// A portable type.
///
/// # Safety
/// If `IS_BLOCK` is set, a value in memory is exactly its bytes on the wire, and any bytes are a
/// value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the portable type that its name stands for",
    note = "`Duration`, `String` and `Vec` on a port must be the standard library's"
)]
pub unsafe trait Wire: Sized {
    /// Whether any number of values cross in one copy.
    const IS_BLOCK: bool = false;
    /// The fewest bytes that a value takes.
    const LEAST_SIZE: usize;

    /// Appends the value to a message.
    fn encode(&self, message: &mut dyn Sink) -> Result<(), Failure>;
    /// Takes a value from the front of a message.
    fn decode(message: &mut &[u8]) -> Result<Self, Failure>;
}

fn take<'m>(message: &mut &'m [u8], size: usize) -> Result<&'m [u8], Failure> {
    message.split_off(..size).ok_or_else(|| "the message ends too soon".into())
}

fn encode_items<T: Wire>(items: &[T], message: &mut dyn Sink) -> Result<(), Failure> {
    if !T::IS_BLOCK {
        return items.iter().try_for_each(|item| item.encode(message));
    }
    // SAFETY: a block has no padding.
    message.put(unsafe { std::slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) });
    Ok(())
}

fn decode_items<T: Wire>(count: usize, message: &mut &[u8]) -> Result<Vec<T>, Failure> {
    // The count comes from another process, so it is checked before memory is reserved for it.
    if count > message.len().checked_div(T::LEAST_SIZE).unwrap_or(MESSAGE_LIMIT) {
        return Err(format!("the message is too short for its {count} items"));
    }
    let mut items = Vec::<T>::with_capacity(count);
    if T::IS_BLOCK {
        let bytes = take(message, count * size_of::<T>())?;
        // SAFETY: there is room for these bytes, and they are `count` values.
        unsafe {
            items.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            items.set_len(count);
        }
    }
    while items.len() < count {
        items.push(T::decode(message)?);
    }
    Ok(items)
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

            fn decode(message: &mut &[u8]) -> Result<Self, Failure> {
                let bytes = take(message, Self::LEAST_SIZE)?;
                Ok(Self::from_le_bytes(bytes.try_into().expect("as many bytes as were asked for")))
            }
        }
    )+};
}

numbers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64);

const _: () = assert!(size_of::<usize>() == 8, "`usize` crosses as `u64`");

// SAFETY: not a block.
unsafe impl Wire for bool {
    const LEAST_SIZE: usize = 1;

    fn encode(&self, message: &mut dyn Sink) -> Result<(), Failure> {
        u8::from(*self).encode(message)
    }

    fn decode(message: &mut &[u8]) -> Result<Self, Failure> {
        match u8::decode(message)? {
            byte @ (0 | 1) => Ok(byte == 1),
            byte => Err(format!("{byte} is not a `bool`")),
        }
    }
}

// SAFETY: not a block.
unsafe impl Wire for Duration {
    const LEAST_SIZE: usize = 8;

    fn encode(&self, message: &mut dyn Sink) -> Result<(), Failure> {
        let nanos = i64::try_from(self.as_nanos());
        nanos.map_err(|_| format!("{self:?} is too long for a `time`"))?.encode(message)
    }

    fn decode(message: &mut &[u8]) -> Result<Self, Failure> {
        let nanos = i64::decode(message)?;
        let negative = |_| format!("a `Duration` cannot hold the negative time {nanos} ns");
        nanos.try_into().map(Self::from_nanos).map_err(negative)
    }
}

// SAFETY: not a block.
unsafe impl Wire for String {
    const LEAST_SIZE: usize = 8;

    fn encode(&self, message: &mut dyn Sink) -> Result<(), Failure> {
        self.len().encode(message)?;
        encode_items(self.as_bytes(), message)
    }

    fn decode(message: &mut &[u8]) -> Result<Self, Failure> {
        Self::from_utf8(Vec::decode(message)?)
            .map_err(|error| format!("the string is not valid UTF-8: {error}"))
    }
}

// SAFETY: not a block.
unsafe impl<T: Wire> Wire for Vec<T> {
    const LEAST_SIZE: usize = 8;

    fn encode(&self, message: &mut dyn Sink) -> Result<(), Failure> {
        self.len().encode(message)?;
        encode_items(self, message)
    }

    fn decode(message: &mut &[u8]) -> Result<Self, Failure> {
        decode_items(usize::decode(message)?, message)
    }
}

// SAFETY: an array has nothing between its items, in memory or on the wire.
unsafe impl<T: Wire, const N: usize> Wire for [T; N] {
    const IS_BLOCK: bool = T::IS_BLOCK;
    const LEAST_SIZE: usize = N * T::LEAST_SIZE;

    fn encode(&self, message: &mut dyn Sink) -> Result<(), Failure> {
        encode_items(self, message)
    }

    fn decode(message: &mut &[u8]) -> Result<Self, Failure> {
        if Self::IS_BLOCK {
            let bytes = take(message, size_of::<Self>())?;
            // SAFETY: any bytes of this length are a value.
            return Ok(unsafe { bytes.as_ptr().cast::<Self>().read_unaligned() });
        }
        Ok(decode_items(N, message)?.try_into().ok().expect("as many items as were asked for"))
    }
}

/// Makes a struct portable, given all of its fields in order.
#[doc(hidden)]
#[macro_export]
macro_rules! portable_struct {
    ($name:ident { $($field:ident: $ty:ty),* }) => {
        // SAFETY: not a block.
        unsafe impl $crate::glue::Wire for $name {
            const LEAST_SIZE: ::core::primitive::usize = 0 $(+ <$ty as $crate::glue::Wire>::LEAST_SIZE)*;

            fn encode(
                &self,
                message: &mut dyn $crate::glue::Sink,
            ) -> ::core::result::Result<(), $crate::glue::Failure> {
                $($crate::glue::Wire::encode(&self.$field, message)?;)*
                Ok(())
            }

            fn decode(message: &mut &[u8]) -> ::core::result::Result<Self, $crate::glue::Failure> {
                Ok(Self { $($field: $crate::glue::Wire::decode(message)?),* })
            }
        }
    };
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
    fn numeric_arrays_are_one_block() {
        assert_eq!(writes(&vec![[1.5f64; 3]; 1000]).len(), ["count", "items"].len());
    }

    #[test]
    fn values_keep_every_bit_and_damaged_messages_never_panic() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let scans: Vec<_> = (0..random.usize(..3)).map(|_| random_scan(&mut random)).collect();
            let mut bytes = writes(&scans).concat();
            let decoded = Vec::<Scan>::decode(&mut &bytes[..]).unwrap();
            assert_eq!(format!("{decoded:?}"), format!("{scans:?}"), "seed {seed}");
            assert_eq!(writes(&decoded).concat(), bytes, "seed {seed}");

            let place = random.usize(..bytes.len());
            assert!(Vec::<Scan>::decode(&mut &bytes[..place]).is_err(), "seed {seed}");
            bytes[place] = random.u8(..);
            if let Ok(other) = Vec::<Scan>::decode(&mut &bytes[..]) {
                assert!(bytes.starts_with(&writes(&other).concat()), "seed {seed}");
            }
        }
    }

    #[test]
    fn what_rust_cannot_hold_is_refused() {
        fn failure<T: Wire>(sent: impl Wire) -> Failure {
            T::decode(&mut &writes(&sent).concat()[..]).err().unwrap()
        }
        assert!(failure::<Duration>(-5i64).contains("negative time -5 ns"));
        assert!(failure::<String>(vec![b'a', 0xff]).contains("not valid UTF-8"));
        assert!(failure::<bool>(2u8).contains("2 is not a `bool`"));
        assert!(failure::<Vec<f64>>(u64::MAX).contains("too short"));
        assert!(failure::<Vec<[u8; 0]>>(u64::MAX).contains("too short"));
        assert!(Duration::MAX.encode(&mut Vec::new()).unwrap_err().contains("too long"));
    }
}
