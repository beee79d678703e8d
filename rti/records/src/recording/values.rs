//! Stored values as people read them.

use lfc_program::{Encoding, Number, Portable, Scalar, take_text, units};

use crate::recording::Value;

/// Of a list, and of a string or of bytes with no type.
const MOST_ITEMS: usize = 8;
const MOST_BYTES: usize = 64;

/// For people: a long value is cut short, and one of no portable type is shown as bytes.
pub fn show(value: Value, ty: Option<&Portable>) -> String {
    match (value, ty) {
        (Value::None | Value::Bytes(_, []), _) => "present".into(),
        (Value::Unstored, _) => "present, with a value that was not stored".into(),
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
            let at = one.iter().zip(other).position(|(a, b)| a != b)?;
            Some((format!("byte {at}"), [one, other].map(|it| format!("{:#04x}", it[at]))))
        }
        _ => None,
    }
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
            for index in 0..counts[0].min(counts[1]) {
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
            let items =
                (0..count.min(MOST_ITEMS)).map(|_| show_first(item, item.take(&mut bytes)?));
            let rest = (count > MOST_ITEMS).then(|| Some(format!("... {count} in all")));
            format!("[{}]", items.chain(rest).collect::<Option<Vec<_>>>()?.join(", "))
        }
        Portable::Struct(definition) => {
            let fields = definition.fields.iter().map(|field| {
                let value = show_first(&field.ty, field.ty.take(&mut bytes)?)?;
                Some(format!("{}: {value}", field.name))
            });
            format!("{{ {} }}", fields.collect::<Option<Vec<_>>>()?.join(", "))
        }
        _ => todo!(),
    })
}

fn show_number(number: Number, bytes: &[u8]) -> String {
    let real = match number.read(bytes) {
        Scalar::Integer(integer) => return integer.to_string(),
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
