//! The wire format of `docs/types.md` at its plainest, to judge the real decoders by.

use fastrand::Rng;
use lfc_program::{Number, Portable};

/// A value is its leaves in order. Those of a widened value differ only in kind.
#[derive(Debug)]
pub enum Leaf<'a> {
    Bool(u8),
    Integer(i128),
    Float(f64),
    Time(i64),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    Variant(u64),
    /// An optional with no value. One that has a value is that value.
    None,
    /// Of the items that follow, or one dimension of them.
    Count(u64),
}

/// `None` if the message is too short or too long, or has a wrong variant, shape or presence. What
/// the leaves hold is the caller's to judge.
pub fn read<'a>(ty: &Portable, mut message: &'a [u8]) -> Option<Vec<Leaf<'a>>> {
    let mut leaves = vec![];
    take(ty, &mut message, &mut leaves)?;
    message.is_empty().then_some(leaves)
}

fn take<'a>(ty: &Portable, message: &mut &'a [u8], leaves: &mut Vec<Leaf<'a>>) -> Option<()> {
    let leaf = match ty {
        Portable::Bool => Leaf::Bool(unsigned(1, message)? as u8),
        Portable::Time => Leaf::Time(unsigned(8, message)? as i64),
        Portable::Number(number) => number_from(*number, unsigned(number.size(), message)?),
        Portable::String => Leaf::Text(counted(message)?),
        list if *list == Portable::bytes() => Leaf::Bytes(counted(message)?),
        Portable::Array(item, count) => return items(item, (*count).into(), message, leaves),
        Portable::List(item) => return items(item, unsigned(8, message)?, message, leaves),
        Portable::Enum(definition) => {
            Leaf::Variant(unsigned(4, message).filter(|&it| it < definition.variants.len() as u64)?)
        }
        Portable::Optional(item) => match unsigned(1, message)? {
            0 => Leaf::None,
            1 => return take(item, message, leaves),
            _ => return None,
        },
        Portable::Tensor(tensor) => {
            let mut count = 1u64;
            for fixed in &tensor.dimensions {
                let size = u32::try_from(unsigned(8, message)?).ok()?;
                fixed
                    .is_none_or(|fixed| fixed == size)
                    .then(|| leaves.push(Leaf::Count(size.into())))?;
                count = count.saturating_mul(size.into());
            }
            return (0..count)
                .try_for_each(|_| take(&Portable::Number(tensor.item), message, leaves));
        }
        Portable::Struct(definition) => {
            return definition.fields.iter().try_for_each(|it| take(&it.ty, message, leaves));
        }
    };
    leaves.push(leaf);
    Some(())
}

fn items<'a>(
    item: &Portable,
    count: u64,
    message: &mut &'a [u8],
    leaves: &mut Vec<Leaf<'a>>,
) -> Option<()> {
    leaves.push(Leaf::Count(count));
    (0..count).try_for_each(|_| take(item, message, leaves))
}

fn unsigned(size: usize, message: &mut &[u8]) -> Option<u64> {
    message.split_off(..size).map(crate::script::number)
}

fn counted<'a>(message: &mut &'a [u8]) -> Option<&'a [u8]> {
    let size = unsigned(8, message)?;
    message.split_off(..size as usize)
}

fn number_from(number: Number, bits: u64) -> Leaf<'static> {
    let unused = 64 - 8 * number.size();
    match number {
        Number::F16 => {
            let (exponent, fraction) = ((bits >> 10 & 31) as i32, (bits & 1023) as f64 / 1024.0);
            let magnitude = match exponent {
                0 => fraction * 2f64.powi(-14),
                31 if fraction == 0.0 => f64::INFINITY,
                31 => f64::NAN,
                _ => (1.0 + fraction) * 2f64.powi(exponent - 15),
            };
            Leaf::Float(if bits >> 15 == 1 { -magnitude } else { magnitude })
        }
        Number::F32 => Leaf::Float(f32::from_bits(bits as u32).into()),
        Number::F64 => Leaf::Float(f64::from_bits(bits)),
        _ if number.is_unsigned() => Leaf::Integer(bits.into()),
        _ => Leaf::Integer(((bits << unused) as i64 >> unused).into()),
    }
}

pub fn write_random(ty: &Portable, rng: &mut Rng, message: &mut Vec<u8>) {
    match ty {
        Portable::Bool => message.push(rng.u8(..2)),
        Portable::Time => message.extend(rng.i64(0..).to_le_bytes()),
        Portable::Number(number) => message.extend(&rng.u64(..).to_le_bytes()[..number.size()]),
        Portable::String => {
            let text: String = (0..rng.usize(..4)).map(|_| rng.char('\x01'..)).collect();
            message.extend((text.len() as u64).to_le_bytes());
            message.extend(text.bytes());
        }
        Portable::Array(item, count) => (0..*count).for_each(|_| write_random(item, rng, message)),
        Portable::List(item) => {
            let count = rng.u64(..4);
            message.extend(count.to_le_bytes());
            (0..count).for_each(|_| write_random(item, rng, message));
        }
        Portable::Enum(it) => message.extend(rng.u32(..it.variants.len() as u32).to_le_bytes()),
        Portable::Optional(_) if rng.bool() => message.push(0),
        Portable::Optional(item) => {
            message.push(1);
            write_random(item, rng, message);
        }
        Portable::Tensor(tensor) => {
            let shape = tensor.dimensions.iter().map(|it| u64::from(it.unwrap_or(rng.u32(..3))));
            let count: u64 = shape.inspect(|size| message.extend(size.to_le_bytes())).product();
            (0..count).for_each(|_| write_random(&Portable::Number(tensor.item), rng, message));
        }
        Portable::Struct(definition) => {
            definition.fields.iter().for_each(|field| write_random(&field.ty, rng, message));
        }
    }
}
