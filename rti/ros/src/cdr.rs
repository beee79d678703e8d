//! Turns a value between the wire format and CDR, in which ROS sends and stores messages.
//!
//! After a header of four bytes, CDR has the same items in the same order. But each number is at a
//! multiple of its size, a count has 32 bits, and text ends with a NUL.

use lfc_program::Number;

use crate::definition::{Field, Kind, Shape};
use crate::layout::Layout;

const LITTLE_ENDIAN: [u8; 4] = [0, 1, 0, 0];
const HEADER: usize = LITTLE_ENDIAN.len();
const ENDS_EARLY: &str = "it ends too soon";

/// The fields that lead to the fault, the innermost first, and its cause.
struct Fault(Vec<String>, String);

impl<T: Into<String>> From<T> for Fault {
    fn from(cause: T) -> Self {
        Self(vec![], cause.into())
    }
}

/// One direction.
trait Turn {
    fn count(&mut self) -> Result<usize, Fault>;
    fn numbers(&mut self, size: usize, count: usize) -> Result<(), Fault>;
    fn flags(&mut self, count: usize) -> Result<(), Fault>;
    /// Returns its length.
    fn text(&mut self) -> Result<usize, Fault>;
}

struct Encoder<'a> {
    rest: &'a [u8],
    out: Vec<u8>,
}

struct Decoder<'a> {
    body: &'a [u8],
    at: usize,
    is_big_endian: bool,
    out: Vec<u8>,
}

impl Layout {
    /// From the wire format. It fails where the value is beyond a bound of the message.
    pub fn to_cdr(&self, value: &[u8]) -> Result<Vec<u8>, String> {
        let mut encoder = Encoder { rest: value, out: Vec::with_capacity(value.len() + 64) };
        encoder.out.extend(LITTLE_ENDIAN);
        self.turn(&mut encoder).map_err(explain).map(|()| encoder.out)
    }

    /// To the wire format. The bytes may be anything. As ROS does, it overlooks any after the end.
    pub fn read_cdr(&self, message: &[u8]) -> Result<Vec<u8>, String> {
        let Some((&[0, order @ (0 | 1), _, _], body)) = message.split_first_chunk() else {
            return Err("it is not in plain CDR".into());
        };
        let mut decoder = Decoder {
            body,
            at: 0,
            is_big_endian: order == 0,
            out: Vec::with_capacity(body.len() + 64),
        };
        self.turn(&mut decoder).map_err(explain).map(|()| decoder.out)
    }

    fn turn(&self, turn: &mut impl Turn) -> Result<(), Fault> {
        self.fields.iter().try_for_each(|(field, nested)| {
            turn_field(field, nested.as_ref(), turn).map_err(|mut fault| {
                fault.0.push(field.name.clone());
                fault
            })
        })
    }
}

fn explain(Fault(mut path, cause): Fault) -> String {
    path.reverse();
    format!("`{}`: {cause}", path.join("."))
}

fn within(count: usize, bound: Option<u32>, what: &str) -> Result<usize, Fault> {
    match bound.unwrap_or(u32::MAX - 1) {
        most if count > most as usize => {
            Err(format!("it has {count} {what}, and the most is {most}").into())
        }
        _ => Ok(count),
    }
}

fn turn_field(field: &Field, nested: Option<&Layout>, turn: &mut impl Turn) -> Result<(), Fault> {
    let count = match field.shape {
        Shape::One => 1,
        Shape::Fixed(length) => length as usize,
        Shape::List(bound) => within(turn.count()?, bound, "items")?,
    };
    match (&field.kind, nested) {
        _ if count == 0 => Ok(()),
        (Kind::Primitive(it), _) => match it.number.map(Number::size) {
            Some(size) => turn.numbers(size, count),
            None => turn.flags(count),
        },
        (Kind::Text(bound), _) => {
            (0..count).try_for_each(|_| within(turn.text()?, *bound, "bytes").map(drop))
        }
        (_, nested) => (0..count).try_for_each(|_| nested.expect("a message has one").turn(turn)),
    }
}

impl Encoder<'_> {
    fn put(&mut self, alignment: usize, bytes: &[u8]) {
        self.out.resize(HEADER + (self.out.len() - HEADER).next_multiple_of(alignment), 0);
        self.out.extend_from_slice(bytes);
    }
}

impl Turn for Encoder<'_> {
    fn count(&mut self) -> Result<usize, Fault> {
        let count = lfc_program::Portable::String.take_count(&mut self.rest).ok_or(ENDS_EARLY)?;
        self.put(4, &(count as u32).to_le_bytes());
        Ok(count)
    }

    fn numbers(&mut self, size: usize, count: usize) -> Result<(), Fault> {
        let bytes = self.rest.split_off(..size * count).ok_or(ENDS_EARLY)?;
        self.put(size, bytes);
        Ok(())
    }

    fn flags(&mut self, count: usize) -> Result<(), Fault> {
        self.numbers(1, count)
    }

    fn text(&mut self) -> Result<usize, Fault> {
        let text = lfc_program::take_text(&mut self.rest).ok_or(ENDS_EARLY)?;
        check_text(text)?;
        self.put(4, &(text.len() as u32 + 1).to_le_bytes());
        self.out.extend(text.iter().chain(&[0]));
        Ok(text.len())
    }
}

fn check_text(text: &[u8]) -> Result<(), Fault> {
    match str::from_utf8(text) {
        Ok(text) if text.contains('\0') => Err("the text has a NUL in it".into()),
        Ok(_) => Ok(()),
        Err(_) => Err("the text is not UTF-8".into()),
    }
}

impl<'a> Decoder<'a> {
    fn take(&mut self, size: usize, count: usize) -> Result<&'a [u8], Fault> {
        let rest = self.body.get(self.at.next_multiple_of(size)..).ok_or(ENDS_EARLY)?;
        let bytes = rest.get(..size * count).ok_or(ENDS_EARLY)?;
        self.at = self.body.len() - rest.len() + bytes.len();
        Ok(bytes)
    }

    fn take_count(&mut self) -> Result<usize, Fault> {
        let bytes = self.take(4, 1)?.try_into().expect("it has four");
        Ok(if self.is_big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) }
            as usize)
    }
}

impl Turn for Decoder<'_> {
    fn count(&mut self) -> Result<usize, Fault> {
        self.take_count().inspect(|&count| self.out.extend((count as u64).to_le_bytes()))
    }

    fn numbers(&mut self, size: usize, count: usize) -> Result<(), Fault> {
        let (bytes, start) = (self.take(size, count)?, self.out.len());
        self.out.extend_from_slice(bytes);
        if self.is_big_endian {
            self.out[start..].chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        Ok(())
    }

    fn flags(&mut self, count: usize) -> Result<(), Fault> {
        let bytes = self.take(1, count)?;
        self.out.extend_from_slice(bytes);
        if bytes.iter().all(|&it| it <= 1) {
            Ok(())
        } else {
            Err("a `bool` is neither 0 nor 1".into())
        }
    }

    fn text(&mut self) -> Result<usize, Fault> {
        let count = self.take_count()?;
        // Some write empty text with no NUL.
        let ([text @ .., 0] | text @ []) = self.take(1, count)? else {
            return Err("the text does not end with a NUL".into());
        };
        check_text(text)?;
        self.out.extend((text.len() as u64).to_le_bytes().iter().chain(text));
        Ok(text.len())
    }
}
