//! Reads the wire format, which `docs/types.md` gives. Each function takes what it reads off the
//! front of the bytes, and returns `None` if they end too soon.

use half::f16;

use crate::{Enum, Number, Portable, Tensor};

/// A number of any type, with nothing lost but a NaN's bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// Of any width and sign.
    Integer(i128),
    /// Of any width.
    Float(f64),
}

impl Scalar {
    /// The nearest.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(real) => real,
        }
    }
}

impl Number {
    /// `bytes` are just those of one.
    #[inline]
    pub fn read(self, bytes: &[u8]) -> Scalar {
        let is_negative = !self.is_unsigned() && bytes[self.size() - 1] >= 0x80;
        let mut wide = [if is_negative { 0xff } else { 0 }; 16];
        wide[..self.size()].copy_from_slice(bytes);
        match (self, i128::from_le_bytes(wide)) {
            (Self::F16, bits) => Scalar::Float(f16::from_bits(bits as u16).into()),
            (Self::F32, bits) => Scalar::Float(f32::from_bits(bits as u32).into()),
            (Self::F64, bits) => Scalar::Float(f64::from_bits(bits as u64)),
            (_, integer) => Scalar::Integer(integer),
        }
    }

    /// As [`Self::read`], but a float is the one with the fewest digits that rounds to it.
    pub fn read_shortest(self, bytes: &[u8]) -> Scalar {
        match (self, self.read(bytes)) {
            (Self::F16, Scalar::Float(real)) => {
                let mut shorter = (0..5).filter_map(|it| format!("{real:.it$e}").parse().ok());
                let is_same = |&short: &f64| f16::from_f64(short).to_le_bytes() == bytes;
                Scalar::Float(shorter.find(is_same).unwrap_or(real))
            }
            (Self::F32, Scalar::Float(real)) => {
                Scalar::Float(format!("{:e}", real as f32).parse().unwrap_or(real))
            }
            (_, exact) => exact,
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
            (Self::F16, _) => out.extend(f16::from_f64(real()).to_le_bytes()),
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
                match item.wire_size().filter(|_| !item.has_invalid_bytes()) {
                    Some(size) => _ = rest.split_off(..size.checked_mul(count)?)?,
                    None => (0..count).try_for_each(|_| item.take(&mut rest).map(drop))?,
                }
            }
            Self::Enum(definition) => _ = definition.take(&mut rest)?,
            Self::Optional(item) if take_presence(&mut rest)? => _ = item.take(&mut rest)?,
            Self::Optional(_) => {}
            Self::Tensor(tensor) => _ = tensor.take(&mut rest)?,
            Self::Struct(definition) => {
                definition.fields.iter().try_for_each(|it| it.ty.take(&mut rest).map(drop))?;
            }
        }
        bytes.split_off(..bytes.len() - rest.len())
    }

    /// Whether the bytes are just one value.
    pub fn is_value(&self, mut bytes: &[u8]) -> bool {
        self.take(&mut bytes).is_some() && bytes.is_empty()
    }

    /// Of a type of fixed size, whether some bytes of that size are no value.
    fn has_invalid_bytes(&self) -> bool {
        match self {
            Self::Bool | Self::Number(_) | Self::Time => false,
            Self::Array(item, _) => item.has_invalid_bytes(),
            Self::Struct(it) => it.fields.iter().any(|field| field.ty.has_invalid_bytes()),
            _ => true,
        }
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

impl Enum {
    /// A variant's name. It is also `None` for a number that is no variant.
    pub fn take(&self, bytes: &mut &[u8]) -> Option<&str> {
        let index = u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?);
        self.variants.get(index as usize).map(String::as_str)
    }
}

impl Tensor {
    /// A shape and the bytes of its elements. It is also `None` for a shape of another type.
    pub fn take<'a>(&self, bytes: &mut &'a [u8]) -> Option<(Vec<usize>, &'a [u8])> {
        let sizes = bytes.split_off(..8 * self.dimensions.len())?.as_chunks().0.iter();
        let shape = sizes.map(|&size| u32::try_from(u64::from_le_bytes(size)).ok());
        let shape: Vec<_> = shape.map(|size| Some(size? as usize)).collect::<Option<_>>()?;
        let size = shape.iter().fold(self.item.size(), |size, &next| size.saturating_mul(next));
        let elements = bytes.split_off(..size)?;
        self.accepts(&shape).then_some((shape, elements))
    }
}

/// Whether an optional has a value, which then follows. It is also `None` for a byte above 1.
pub fn take_presence(bytes: &mut &[u8]) -> Option<bool> {
    bytes.split_off_first().filter(|&&byte| byte <= 1).map(|&byte| byte == 1)
}

/// The contents of a `string` or of `bytes`. They are not checked to be UTF-8.
pub fn take_text<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let count = Portable::String.take_count(bytes)?;
    bytes.split_off(..count)
}
