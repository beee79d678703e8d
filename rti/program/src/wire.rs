//! Reads the wire format, which `docs/types.md` gives. Each function takes what it reads off the
//! front of the bytes, and returns `None` if they end too soon.

use crate::{Number, Portable};

/// A number of any type, with nothing lost but a NaN's bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// Of any width and sign.
    Integer(i128),
    /// Of either width.
    Float(f64),
}

impl Number {
    /// `bytes` are just those of one.
    #[inline]
    pub fn read(self, bytes: &[u8]) -> Scalar {
        let is_negative = !self.is_unsigned() && bytes[self.size() - 1] >= 0x80;
        let mut wide = [if is_negative { 0xff } else { 0 }; 16];
        wide[..self.size()].copy_from_slice(bytes);
        match (self, i128::from_le_bytes(wide)) {
            (Self::F32, bits) => Scalar::Float(f32::from_bits(bits as u32).into()),
            (Self::F64, bits) => Scalar::Float(f64::from_bits(bits as u64)),
            (_, integer) => Scalar::Integer(integer),
        }
    }

    /// The value is of a type that [widens to](Self::widens_to) this one.
    #[inline]
    pub fn write(self, value: Scalar, out: &mut Vec<u8>) {
        let real = || match value {
            Scalar::Integer(integer) => integer as i64 as f64,
            Scalar::Float(real) => real,
        };
        match (self, value) {
            (Self::F32, _) => out.extend((real() as f32).to_le_bytes()),
            (Self::F64, _) | (_, Scalar::Float(_)) => out.extend(real().to_le_bytes()),
            (_, Scalar::Integer(integer)) => out.extend(&integer.to_le_bytes()[..self.size()]),
        }
    }
}

impl Portable {
    /// The bytes of one value.
    pub fn take<'a>(&self, bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
        let mut rest = *bytes;
        match self {
            Self::Bool | Self::Number(_) | Self::Time => _ = rest.split_off(..self.wire_size()?)?,
            Self::String => _ = take_text(&mut rest)?,
            Self::Array(item, _) | Self::List(item) => {
                let count = self.take_count(&mut rest)?;
                match item.wire_size() {
                    Some(size) => _ = rest.split_off(..size.checked_mul(count)?)?,
                    None => (0..count).try_for_each(|_| item.take(&mut rest).map(drop))?,
                }
            }
            Self::Struct(definition) => {
                definition.fields.iter().try_for_each(|it| it.ty.take(&mut rest).map(drop))?;
            }
        }
        bytes.split_off(..bytes.len() - rest.len())
    }

    /// How many items follow, of an array, a list or a string.
    pub fn take_count(&self, bytes: &mut &[u8]) -> Option<usize> {
        if let Self::Array(_, length) = self {
            return Some(*length as usize);
        }
        let count = u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?);
        // Every item takes a byte or more.
        usize::try_from(count).ok().filter(|&count| count <= bytes.len())
    }
}

/// The contents of a `string` or of `bytes`. They are not checked to be UTF-8.
pub fn take_text<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let count = Portable::String.take_count(bytes)?;
    bytes.split_off(..count)
}
