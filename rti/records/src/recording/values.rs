//! Stored values as people read them.

use lfc_program::{Encoding, Number, Portable, Scalar, take_presence, take_text, units};

use crate::recording::Value;

/// Of a list, and of a string or of bytes with no type.
const MOST_ITEMS: usize = 8;
const MOST_BYTES: usize = 64;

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
            show_first(ty, bytes).unwrap_or_else(|| show_bytes(bytes))
        }
        (Value::Bytes(_, bytes), _) => show_bytes(bytes),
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
            let from = if same < MOST_BYTES { 0 } else { same };
            if from > 0 {
                *path += &format!("[{from}..]");
            }
            Some([one, other].map(|text| show_text(&text[from..])))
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
            Some([one, other].map(|it| show_number(tensor.item, &it[at * size..][..size])))
        }
        Portable::Optional(item) if both.iter().all(|bytes| bytes.starts_with(&[1])) => {
            descend(item, both.map(|bytes| &bytes[1..]), path)
        }
        _ => Some([show_first(ty, both[0])?, show_first(ty, both[1])?]),
    }
}

/// The value that the bytes start with.
fn show_first(ty: &Portable, mut bytes: &[u8]) -> Option<String> {
    let mut bytes = ty.take(&mut bytes)?;
    Some(match ty {
        Portable::Bool => (bytes != [0]).to_string(),
        Portable::Number(number) => show_number(*number, bytes),
        Portable::Time => units::format(i64::from_le_bytes(bytes.try_into().ok()?)),
        Portable::String => show_text(take_text(&mut bytes)?),
        Portable::Array(item, _) | Portable::List(item) => {
            let count = ty.take_count(&mut bytes)?;
            show_items(item, count, bytes)?
        }
        Portable::Struct(definition) => {
            let fields = definition.fields.iter().map(|field| {
                let value = show_first(&field.ty, field.ty.take(&mut bytes)?)?;
                Some(format!("{}: {value}", field.name))
            });
            format!("{{ {} }}", fields.collect::<Option<Vec<_>>>()?.join(", "))
        }
        Portable::Enum(definition) => definition.take(&mut bytes)?.into(),
        Portable::Optional(item) if take_presence(&mut bytes)? => show_first(item, bytes)?,
        Portable::Optional(_) => "none".into(),
        Portable::Tensor(tensor) => {
            let (shape, elements) = tensor.take(&mut bytes)?;
            let count = elements.len() / tensor.item.size();
            let elements = show_items(&Portable::Number(tensor.item), count, elements)?;
            if shape.len() == 1 { elements } else { format!("{elements} of shape {shape:?}") }
        }
    })
}

fn show_items(item: &Portable, count: usize, mut bytes: &[u8]) -> Option<String> {
    let items = (0..count.min(MOST_ITEMS)).map(|_| show_first(item, item.take(&mut bytes)?));
    let rest = (count > MOST_ITEMS).then(|| Some(format!("... {count} in all")));
    Some(format!("[{}]", items.chain(rest).collect::<Option<Vec<_>>>()?.join(", ")))
}

/// The number with the fewest digits that is still this `f16`.
fn shortest_f16(real: f64, bytes: &[u8]) -> f64 {
    let is_same = |&short: &f64| {
        let mut written = vec![];
        Number::F16.write(Scalar::Float(short), &mut written);
        written == bytes
    };
    (0..5)
        .filter_map(|digits| format!("{real:.digits$e}").parse().ok())
        .find(is_same)
        .unwrap_or(real)
}

fn show_number(number: Number, bytes: &[u8]) -> String {
    let real = match number.read(bytes) {
        Scalar::Integer(integer) => return integer.to_string(),
        Scalar::Float(real) if number == Number::F16 => format!("{:?}", shortest_f16(real, bytes)),
        Scalar::Float(real) if number == Number::F32 => format!("{:?}", real as f32),
        Scalar::Float(real) => format!("{real:?}"),
    };
    // Values are compared bit for bit, and there are many of these.
    if real == "NaN" { format!("NaN ({})", show_bytes(bytes)) } else { real }
}

fn show_text(bytes: &[u8]) -> String {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(MOST_BYTES)]);
    format!("{start:?}{}", if bytes.len() > MOST_BYTES { "..." } else { "" })
}

fn show_bytes(bytes: &[u8]) -> String {
    let text = bytes.strip_suffix(&[0]).unwrap_or(bytes);
    if !text.is_empty() && text.iter().all(|byte| byte.is_ascii_graphic() || *byte == b' ') {
        return show_text(text);
    }
    let hex: String = bytes.iter().take(MOST_BYTES / 2).map(|it| format!(" {it:02x}")).collect();
    let more = if bytes.len() > MOST_BYTES / 2 { " ..." } else { "" };
    format!("{} bytes:{hex}{more}", bytes.len())
}
