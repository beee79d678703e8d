//! NumPy's files, as `numpy.lib.format` describes them.

use crate::Numbers;

const ENDS_EARLY: &str = "it ends early";
const DAMAGED: &str = "its header is damaged";

struct Header<'a> {
    /// As Python writes it, such as `'<f8'`.
    element: &'a str,
    is_fortran: bool,
    shape: Vec<usize>,
}

pub(crate) fn parse(name: &str, bytes: &[u8]) -> Result<Numbers, String> {
    array(bytes)
        .map_err(|cause| format!("Cannot read '{name}' as a .npy file: {}", crate::visible(&cause)))
}

/// The rows are those of the first axis.
fn array(bytes: &[u8]) -> Result<Numbers, String> {
    let (header, data) = split(bytes)?;
    let header = String::from_utf8_lossy(header);
    let Header { element, is_fortran, shape } = Header::parse(&header).ok_or(DAMAGED)?;
    let count = shape.iter().try_fold(1, |count: usize, &length| count.checked_mul(length));
    let count = count.ok_or(DAMAGED)?;
    let values = match element.trim_matches(['\'', '"']) {
        "<f8" => elements(data, count, f64::from_le_bytes),
        ">f8" => elements(data, count, f64::from_be_bytes),
        "<f4" => elements(data, count, |bytes| f32::from_le_bytes(bytes).into()),
        ">f4" => elements(data, count, |bytes| f32::from_be_bytes(bytes).into()),
        "<i8" => elements(data, count, |bytes| i64::from_le_bytes(bytes) as f64),
        ">i8" => elements(data, count, |bytes| i64::from_be_bytes(bytes) as f64),
        "<i4" => elements(data, count, |bytes| i32::from_le_bytes(bytes).into()),
        ">i4" => elements(data, count, |bytes| i32::from_be_bytes(bytes).into()),
        _ => Err(format!("its type is {element:.40}, and not float64, float32, int64 or int32")),
    }?;
    let values = match is_fortran {
        true => (0..count).map(|index| values[fortran_index(index, &shape)]).collect(),
        false => values,
    };
    let rows = shape.first().filter(|_| count > 0).map_or(1, |&length| length);
    Ok(Numbers { values, rows, columns: count / rows, warning: None })
}

/// The header's text, and the elements.
fn split(bytes: &[u8]) -> Result<(&[u8], &[u8]), String> {
    let (length, rest) = match bytes.strip_prefix(b"\x93NUMPY") {
        Some(&[1, 0, a, b, ref rest @ ..]) => (u16::from_le_bytes([a, b]).into(), rest),
        Some(&[2 | 3, 0, a, b, c, d, ref rest @ ..]) => (u32::from_le_bytes([a, b, c, d]), rest),
        Some([major, minor, _, _, _, _, ..]) => {
            return Err(format!("its version is {major}.{minor}, and not 1.0, 2.0 or 3.0"));
        }
        Some(_) => return Err(ENDS_EARLY.into()),
        None => return Err("it does not begin as one; write it with `numpy.save`".into()),
    };
    Ok(rest.split_at_checked(length as usize).ok_or(ENDS_EARLY)?)
}

impl<'a> Header<'a> {
    /// Reads `{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }`, in any order.
    fn parse(text: &'a str) -> Option<Self> {
        let entries = text.trim().strip_prefix('{')?.strip_suffix('}')?;
        let entries = items(entries).map(|entry| entry.split_once(':'));
        let entries: Vec<_> = entries.collect::<Option<_>>()?;
        let value = |key: &str| {
            let entry = entries.iter().find(|it| it.0.trim_matches(['\'', '"', ' ']) == key);
            entry.map(|(_, value)| value.trim())
        };
        let lengths = items(value("shape")?.strip_prefix('(')?.strip_suffix(')')?);
        // Python 2 wrote an `L` after a long integer.
        let lengths = lengths.map(|length| length.trim_end_matches('L').parse().ok());
        Some(Self {
            element: value("descr")?,
            is_fortran: match value("fortran_order")? {
                "True" => true,
                "False" => false,
                _ => return None,
            },
            shape: lengths.collect::<Option<_>>()?,
        })
    }
}

/// Splits at the commas that are in no brackets. The last item may have one after it.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |character| {
        depth += i64::from("([".contains(character)) - i64::from(")]".contains(character));
        character == ',' && depth == 0
    };
    text.trim().split_terminator(is_separator).map(str::trim)
}

fn elements<const BYTES: usize>(
    data: &[u8],
    count: usize,
    widen: impl Fn([u8; BYTES]) -> f64,
) -> Result<Vec<f64>, String> {
    match data.as_chunks() {
        (elements, _) if elements.len() < count => Err(ENDS_EARLY.into()),
        (elements, []) if elements.len() == count => {
            Ok(elements.iter().copied().map(widen).collect())
        }
        _ => Err("there is more after its array; save each array in a file of its own".into()),
    }
}

/// Where an element is stored if the first index changes fastest.
fn fortran_index(mut in_c_order: usize, shape: &[usize]) -> usize {
    let mut stored = 0;
    for length in shape.iter().rev() {
        stored = stored * length + in_c_order % length;
        in_c_order /= length;
    }
    stored
}
