//! Values as a command line spells them, which is the same for every language.

use crate::units::Unfit;
use crate::{Enum, Field, Number, Portable, Scalar, Struct, Tensor, short_list, units};

/// How Lingua Franca and JSON write an optional with no value.
const NONE: [&str; 2] = ["none", "null"];

/// The value in the wire format.
pub fn parse_value(ty: &Portable, text: &str) -> Result<Vec<u8>, String> {
    Reader { rest: text, wire: vec![], is_exported: false }.finish(ty)
}

/// The same, and also as an export has it: a time in nanoseconds, and its spellings of infinities.
pub fn parse_exported(ty: &Portable, text: &str) -> Result<Vec<u8>, String> {
    Reader { rest: text, wire: vec![], is_exported: true }.finish(ty)
}

/// One that is spelled as it would be inside a list, where a string has quotes.
pub(super) fn parse_nested(ty: &Portable, text: &str) -> Result<Vec<u8>, String> {
    let mut reader = Reader { rest: text, wire: vec![], is_exported: false };
    match ty {
        Portable::Bool | Portable::Number(_) | Portable::Time => reader.whole(ty),
        _ => reader.value(ty),
    }
    .map(|()| reader.wire)
}

/// `5 sec`, `5sec`, `-0.5 ms`, `0`, `forever` or `never`.
pub fn parse_time(text: &str) -> Result<i64, String> {
    let text = text.trim();
    let (amount, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    match (text, units::nanoseconds(unit).map(|size| units::times(amount.trim_end(), size))) {
        ("0", _) => Ok(0),
        ("forever", _) => Ok(units::FOREVER),
        ("never", _) => Ok(units::NEVER),
        (_, Some(Ok(nanos))) => Ok(nanos),
        (_, Some(Err(Unfit::TooLong))) => {
            Err(format!("`{text}` is more than the 292 years that a time can hold"))
        }
        (_, Some(Err(Unfit::TooFine))) => Err(format!("`{text}` has a fraction of a nanosecond")),
        _ => Err(format!("`{text}` is not a time; write a number and a unit, as in `5 ms`")),
    }
}

/// What `--help` shows in place of a value.
pub fn outline(ty: &Portable) -> String {
    match ty {
        Portable::Struct(definition) => {
            let show = |field: &Field| format!("{}: {}", field.name, field.ty);
            format!("{{{}}}", definition.fields.iter().map(show).collect::<Vec<_>>().join(", "))
        }
        Portable::Enum(definition) => definition.variants.join("|"),
        Portable::Optional(item) => format!("{}|none", outline(item)),
        _ => ty.to_string(),
    }
}

/// Follows the type, so the text cannot make it recurse deeper than the type does.
struct Reader<'a> {
    rest: &'a str,
    wire: Vec<u8>,
    is_exported: bool,
}

impl<'a> Reader<'a> {
    fn finish(mut self, ty: &Portable) -> Result<Vec<u8>, String> {
        self.whole(ty).map(|()| self.wire)
    }

    /// A value that is all of the text, where a string needs no quotes.
    fn whole(&mut self, ty: &Portable) -> Result<(), String> {
        let (text, trimmed) = (self.rest, self.rest.trim());
        match ty {
            Portable::Optional(_) if NONE.contains(&trimmed) => self.wire.push(0),
            Portable::Optional(item) => {
                self.wire.push(1);
                // Quotes are the way to give the word `none` itself.
                match serde_json::from_str::<String>(text) {
                    Ok(text) if **item == Portable::String => self.put_text(&text),
                    _ => self.whole(item)?,
                }
            }
            Portable::String => self.put_text(text),
            _ if *ty == Portable::bytes() && !trimmed.starts_with(['{', '[']) => {
                self.put_text(text)
            }
            Portable::Bool | Portable::Number(_) | Portable::Time => self.put_scalar(ty, text)?,
            _ => {
                self.value(ty)?;
                if !self.rest.trim().is_empty() {
                    return Err(self.expected("nothing more"));
                }
            }
        }
        Ok(())
    }

    fn value(&mut self, ty: &Portable) -> Result<(), String> {
        match ty {
            Portable::Bool | Portable::Number(_) | Portable::Time => {
                let word = self.word();
                self.put_scalar(ty, word)
            }
            Portable::String => self.quoted().map(|text| self.put_text(&text)),
            Portable::Array(item, length) => match self.items(ty, item)? {
                count if count == *length as usize => Ok(()),
                count => Err(format!("`{ty}` has {length} items, and this has {count}")),
            },
            Portable::List(item) => {
                let start = self.wire.len();
                self.wire.extend([0; 8]);
                let count = self.items(ty, item)? as u64;
                self.wire[start..start + 8].copy_from_slice(&count.to_le_bytes());
                Ok(())
            }
            Portable::Struct(definition) => self.fields(ty, definition),
            Portable::Enum(definition) => self.variant(definition),
            Portable::Optional(item) => {
                let start = self.rest;
                let is_present = !NONE.contains(&self.word().trim());
                self.wire.push(is_present.into());
                if is_present {
                    self.rest = start;
                    self.value(item)?;
                }
                Ok(())
            }
            Portable::Tensor(tensor) => {
                let (start, mut shape) = (self.wire.len(), tensor.dimensions.clone());
                self.rows(ty, tensor, &mut shape)?;
                // No list tells the free dimensions inside an empty one.
                let sizes =
                    shape.iter().flat_map(|size| u64::from(size.unwrap_or(0)).to_le_bytes());
                self.wire.splice(start..start, sizes);
                Ok(())
            }
        }
    }

    /// `Idle`, `Phase.Idle` or `"Idle"`.
    fn variant(&mut self, Enum { name: owner, variants }: &Enum) -> Result<(), String> {
        let word = self.word().trim();
        let name = (word.strip_prefix('"').and_then(|it| it.strip_suffix('"')))
            .or_else(|| word.strip_prefix(owner)?.strip_prefix('.'))
            .unwrap_or(word);
        let index = variants.iter().position(|it| it == name).ok_or_else(|| {
            let known = short_list(variants.iter().map(|it| format!("`{it}`")), ", ");
            format!("`{word}` is not a variant of `{owner}`, which has {known}")
        })?;
        self.wire.extend((index as u32).to_le_bytes());
        Ok(())
    }

    /// Reads the innermost dimensions of a tensor. The first list of a free one sets it in `shape`.
    fn rows(
        &mut self,
        ty: &Portable,
        tensor: &Tensor,
        shape: &mut [Option<u32>],
    ) -> Result<(), String> {
        let axis = tensor.dimensions.len() - shape.len();
        let Some((size, inner)) = shape.split_first_mut() else {
            return self.value(&Portable::Number(tensor.item));
        };
        let count = self.bracketed(ty, |reader, index| {
            reader.rows(ty, tensor, inner).map_err(|cause| format!("item {}: {cause}", index + 1))
        })?;
        match (*size.get_or_insert(count as u32), tensor.dimensions[axis]) {
            (size, _) if size as usize == count => Ok(()),
            (size, Some(_)) => {
                Err(format!("dimension {} of `{ty}` is {size}, and this has {count}", axis + 1))
            }
            (size, None) => {
                Err(format!("the first such list has {size} items, and this has {count}"))
            }
        }
    }

    fn items(&mut self, ty: &Portable, item: &Portable) -> Result<usize, String> {
        self.bracketed(ty, |reader, index| {
            reader.value(item).map_err(|cause| format!("item {}: {cause}", index + 1))
        })
    }

    /// Each is named, or else is the one at its position. None may be left out.
    fn fields(&mut self, ty: &Portable, definition: &Struct) -> Result<(), String> {
        let fields = &definition.fields;
        let mut given = vec![None; fields.len()];
        self.bracketed(ty, |reader, position| {
            let index = match reader.field_name() {
                Some(name) => (fields.iter().position(|field| field.name == name))
                    .ok_or_else(|| format!("there is no field `{name}` in {}", outline(ty)))?,
                None => position,
            };
            let too_many = || format!("there are more values than fields in {}", outline(ty));
            let Field { name, ty, .. } = fields.get(index).ok_or_else(too_many)?;
            let start = reader.wire.len();
            reader.value(ty).map_err(|cause| format!("`{name}`: {cause}"))?;
            let earlier = given[index].replace(reader.wire.split_off(start));
            earlier.map_or(Ok(()), |_| Err(format!("`{name}` is given twice")))
        })?;
        for (field, bytes) in fields.iter().zip(given) {
            self.wire.extend(bytes.ok_or_else(|| format!("`{}` has no value", field.name))?);
        }
        Ok(())
    }

    /// Reads `{a, b}` or `[a, b]`, and counts what is in it.
    fn bracketed(
        &mut self,
        ty: &Portable,
        mut each: impl FnMut(&mut Self, usize) -> Result<(), String>,
    ) -> Result<usize, String> {
        let mut brackets = [('{', '}'), ('[', ']')].into_iter();
        let Some((_, close)) = brackets.find(|&(open, _)| self.take(open)) else {
            let wanted = self.expected(&format!("`{{` or `[` to start a `{ty}`"));
            return Err(wanted + "; in a shell, put the whole value in single quotes");
        };
        let mut count = 0;
        while !self.take(close) {
            each(self, count)?;
            count += 1;
            if !self.take(',') && !self.rest.starts_with(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(count)
    }

    /// Takes `name:`, `name =` or `"name":`, if one is next.
    fn field_name(&mut self) -> Option<&'a str> {
        let text = self.rest.trim_start();
        let end = text.find(|c: char| !(c.is_alphanumeric() || "_\"".contains(c)))?;
        let (name, after) = text.split_at(end);
        let name = name.strip_prefix('"').map_or(Some(name), |name| name.strip_suffix('"'))?;
        self.rest = after.trim_start().strip_prefix([':', '='])?;
        Some(name)
    }

    fn take(&mut self, sign: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> &'a str {
        let end = self.rest.find([',', '}', ']']).unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest;
        word
    }

    /// A string as JSON spells it.
    fn quoted(&mut self) -> Result<String, String> {
        let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter();
        let Some(Ok(text)) = strings.next() else {
            return Err(self.expected("a string in double quotes"));
        };
        self.rest = &self.rest[strings.byte_offset()..];
        Ok(text)
    }

    fn expected(&self, wanted: &str) -> String {
        match self.rest.trim() {
            "" => format!("expected {wanted}, but the value ends"),
            rest => format!("expected {wanted}, but found `{rest:.20}`"),
        }
    }

    fn put_text(&mut self, text: &str) {
        self.wire.extend((text.len() as u64).to_le_bytes());
        self.wire.extend(text.as_bytes());
    }

    fn put_scalar(&mut self, ty: &Portable, text: &str) -> Result<(), String> {
        let text = match text.trim() {
            "-1e999" if self.is_exported => "-inf",
            text if self.is_exported => text.trim_matches('"'),
            text => text,
        };
        let bytes = match ty {
            Portable::Time => {
                let nanoseconds = text.parse().ok().filter(|_| self.is_exported);
                Ok(nanoseconds.map_or_else(|| parse_time(text), Ok)?.to_le_bytes().into())
            }
            Portable::Number(number) if number.is_float() => real(*number, text),
            Portable::Number(number) => integer(*number, text),
            _ => match text.to_lowercase().as_str() {
                "true" | "1" => Ok(vec![1]),
                "false" | "0" => Ok(vec![0]),
                _ => Err(": write `true` or `false`".into()),
            },
        };
        let explain = |why| format!("`{text}` is not a value of type `{ty}`{why}");
        self.wire.extend(bytes.map_err(explain)?);
        Ok(())
    }
}

/// An error is the end of a sentence.
fn integer(number: Number, text: &str) -> Result<Vec<u8>, String> {
    let range = number.range().expect("it is an integer");
    let value = text.parse().ok().filter(|value| range.contains(value));
    let refusal = || format!(": write a whole number from {} to {}", range.start(), range.end());
    Ok(value.ok_or_else(refusal)?.to_le_bytes()[..number.size()].into())
}

/// Likewise.
fn real(number: Number, text: &str) -> Result<Vec<u8>, String> {
    let value = number.parse_real(text).map_err(|problem| format!(": it is {problem}"))?;
    let mut bytes = vec![];
    number.write(Scalar::Float(value), &mut bytes);
    Ok(bytes)
}

#[cfg(test)]
mod tests;
