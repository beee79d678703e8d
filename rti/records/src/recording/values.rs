//! Stored values as people read them.

use lfc_program::{Encoding, Portable, take_text};

use crate::recording::{TextStyle, Value};

/// Values are compared bit for bit, so two NaNs may differ.
const STYLE: TextStyle = TextStyle { shows_bits_of_nan: true, ..TextStyle::BRIEF };

pub(crate) fn show(value: Value, ty: Option<&Portable>) -> String {
    match (value, ty) {
        (Value::None | Value::Bytes(_, []), _) => "present".into(),
        (Value::Unstored | Value::Pending { .. } | Value::Shared { .. } | Value::Lost, _) => {
            "present, with a value that was not stored".into()
        }
        (Value::Digest { size, hash, .. }, _) => {
            format!("{size} bytes, with the digest {hash:032x}")
        }
        (Value::Bytes(Encoding::Portable, bytes), Some(ty)) => {
            STYLE.value(ty, bytes).unwrap_or_else(|| STYLE.bytes(bytes))
        }
        (Value::Bytes(_, bytes), _) => STYLE.bytes(bytes),
    }
}

/// The way to the first part in which two values differ, and that part of each. `None` for values
/// that have no parts.
pub(crate) fn first_difference(
    values: [Value; 2],
    ty: Option<&Portable>,
) -> Option<(String, [String; 2])> {
    use Encoding::Portable;
    match (values, ty) {
        ([Value::Bytes(Portable, one), Value::Bytes(Portable, other)], Some(ty)) => {
            let mut path = String::new();
            let shown = descend(ty, [one, other], &mut path)?;
            (!path.is_empty()).then_some((path, shown))
        }
        ([Value::Bytes(_, one), Value::Bytes(_, other)], _) => {
            let at = first_unequal(one, other)?;
            Some((format!("byte {at}"), [one, other].map(|it| format!("{:#04x}", it[at]))))
        }
        _ => None,
    }
}

/// Compares whole blocks first, which is far quicker.
fn first_unequal(one: &[u8], other: &[u8]) -> Option<usize> {
    const BLOCK: usize = 4096;
    let start = BLOCK * one.chunks(BLOCK).zip(other.chunks(BLOCK)).position(|(a, b)| a != b)?;
    Some(start + one[start..].iter().zip(&other[start..]).position(|(a, b)| a != b)?)
}

fn descend(ty: &Portable, mut both: [&[u8]; 2], path: &mut String) -> Option<[String; 2]> {
    let take_both = |ty: &Portable, [one, other]: &mut [&'_ [u8]; 2]| -> Option<bool> {
        Some(ty.take(one)? == ty.take(other)?)
    };
    match ty {
        Portable::Struct(definition) => {
            for field in &definition.fields {
                let start = both;
                if !take_both(&field.ty, &mut both)? {
                    *path += &format!(".{}", field.name);
                    return descend(&field.ty, start, path);
                }
            }
            None
        }
        Portable::Array(item, _) | Portable::List(item) => {
            let counts = [ty.take_count(&mut both[0])?, ty.take_count(&mut both[1])?];
            let (count, size) = (counts[0].min(counts[1]), item.wire_size().unwrap_or(0));
            let items = [both[0].get(..count * size)?, both[1].get(..count * size)?];
            let first = first_unequal(items[0], items[1]).unwrap_or(count * size);
            let first = first.checked_div(size).unwrap_or(0);
            both = both.map(|bytes| &bytes[first * size..]);
            for index in first..count {
                let start = both;
                if !take_both(item, &mut both)? {
                    *path += &format!("[{index}]");
                    return descend(item, start, path);
                }
            }
            *path += ".length";
            Some(counts.map(|count| count.to_string())).filter(|[one, other]| one != other)
        }
        Portable::String => {
            let [one, other] = [take_text(&mut both[0])?, take_text(&mut both[1])?];
            let same = one.iter().zip(other).take_while(|(a, b)| a == b).count();
            let from = if same < STYLE.most_bytes { 0 } else { same };
            if from > 0 {
                *path += &format!("[{from}..]");
            }
            Some([one, other].map(|text| STYLE.string(&text[from..])))
        }
        Portable::Tensor(tensor) => {
            let [(shape, one), (other_shape, other)] =
                [tensor.take(&mut both[0])?, tensor.take(&mut both[1])?];
            if shape != other_shape {
                *path += ".shape";
                return Some([shape, other_shape].map(|shape| format!("{shape:?}")));
            }
            let size = tensor.item.size();
            let at = first_unequal(one, other)? / size;
            let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>();
            let index = (0..shape.len()).map(|axis| at / stride(axis) % shape[axis]);
            *path += &format!("{:?}", index.collect::<Vec<_>>());
            Some([one, other].map(|it| STYLE.number(tensor.item, &it[at * size..][..size])))
        }
        Portable::Optional(item) if both.iter().all(|bytes| bytes.starts_with(&[1])) => {
            descend(item, both.map(|bytes| &bytes[1..]), path)
        }
        _ => Some([STYLE.value(ty, both[0])?, STYLE.value(ty, both[1])?]),
    }
}
