//! Values as a command line spells them, which is the same for every language.

use std::num::ParseFloatError;
use std::str::FromStr;

use crate::{Field, Number, Portable, Struct, units};

/// The value in the wire format.
pub(crate) fn parse_value(ty: &Portable, text: &str) -> Result<Vec<u8>, String> {
    let mut reader = Reader { rest: text, wire: vec![] };
    let is_bare_text = *ty == Portable::bytes() && !text.trim_start().starts_with(['{', '[']);
    if *ty == Portable::String || is_bare_text {
        reader.put_text(text);
        return Ok(reader.wire);
    }
    match ty {
        Portable::Bool | Portable::Number(_) | Portable::Time => reader.put_scalar(ty, text)?,
        _ => {
            reader.value(ty)?;
            if !reader.rest.trim().is_empty() {
                return Err(reader.expected("nothing more"));
            }
        }
    }
    Ok(reader.wire)
}

/// `5 sec`, `5sec`, `-5 ms`, `0`, `forever` or `never`.
pub(crate) fn parse_time(text: &str) -> Result<i64, String> {
    let text = text.trim();
    let (count, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(0));
    match (text, count.trim_end().parse::<i128>(), units::nanoseconds(unit)) {
        ("0", ..) => Ok(0),
        ("forever", ..) => Ok(units::FOREVER),
        ("never", ..) => Ok(units::NEVER),
        (_, Ok(count), Some(unit)) => {
            let time = i64::try_from(count).ok().and_then(|count| count.checked_mul(unit));
            time.ok_or_else(|| format!("`{text}` is more than the 292 years that a time can hold"))
        }
        _ => Err(format!("`{text}` is not a time; write a whole number and a unit, as in `5 ms`")),
    }
}

/// What `--help` shows in place of a value.
pub(crate) fn outline(ty: &Portable) -> String {
    match ty {
        Portable::Struct(definition) => {
            let show = |field: &Field| format!("{}: {}", field.name, field.ty);
            format!("{{{}}}", definition.fields.iter().map(show).collect::<Vec<_>>().join(", "))
        }
        _ => ty.to_string(),
    }
}

/// Follows the type, so the text cannot make it recurse deeper than the type does.
struct Reader<'a> {
    rest: &'a str,
    wire: Vec<u8>,
}

impl<'a> Reader<'a> {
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
            _ => todo!(),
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
            let Field { name, ty } = fields.get(index).ok_or_else(too_many)?;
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
        let text = text.trim();
        let bytes = match ty {
            Portable::Time => Ok(parse_time(text)?.to_le_bytes().into()),
            Portable::Number(Number::F32) => real::<f32>(text).map(|it| it.to_le_bytes().into()),
            Portable::Number(Number::F64) => real::<f64>(text).map(|it| it.to_le_bytes().into()),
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

/// Rounds, but never to infinity or to zero.
fn real<T: FromStr<Err = ParseFloatError> + Into<f64> + Copy>(text: &str) -> Result<T, String> {
    let value: T = text.parse().map_err(|_| String::new())?;
    let mut digits = text.chars().take_while(|c| !c.is_alphabetic());
    match (digits.any(|c| ('1'..='9').contains(&c)), value.into()) {
        (true, 0.0) => Err(": it is too close to zero".into()),
        (true, wide) if wide.is_infinite() => Err(": it is too large".into()),
        _ => Ok(value),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    fn named(name: &str) -> Portable {
        Portable::named(name).unwrap()
    }

    fn structure(fields: impl IntoIterator<Item = (String, Portable)>) -> Portable {
        let fields = fields.into_iter().map(|(name, ty)| Field { name, ty }).collect();
        Portable::Struct(Arc::new(Struct { name: "Gains".into(), fields }))
    }

    fn random_type(random: &mut fastrand::Rng, depth: u32) -> Portable {
        let inner = |random: &mut fastrand::Rng| random_type(random, depth - 1);
        match random.u8(..if depth == 0 { 4 } else { 7 }) {
            0 => Portable::Bool,
            1 => Portable::Time,
            2 => Portable::String,
            3 => Portable::Number(random.choice(Number::ALL).unwrap()),
            4 => Portable::Array(Box::new(inner(random)), random.u32(1..4)),
            5 => Portable::List(Box::new(inner(random))),
            _ => structure((0..random.u8(1..4)).map(|it| (format!("f{it}"), inner(random)))),
        }
    }

    /// Spells a value in one of its ways, and adds its bytes to `wire`.
    fn random_value(random: &mut fastrand::Rng, ty: &Portable, wire: &mut Vec<u8>) -> String {
        let mut put = |bytes: &[u8], text: String| (wire.extend(bytes), text).1;
        let parts: Vec<String> = match ty {
            Portable::Bool => {
                let value = random.bool();
                return put(&[value.into()], value.to_string());
            }
            Portable::Time => {
                let value = random.i64(..);
                return put(&value.to_le_bytes(), units::format(value));
            }
            Portable::Number(Number::F32) => {
                let value = f32::from_bits(random.u32(..) & !(1 << 23));
                return put(&value.to_le_bytes(), format!("{value:e}"));
            }
            Portable::Number(Number::F64) => {
                let value = f64::from_bits(random.u64(..) & !(1 << 52));
                return put(&value.to_le_bytes(), format!("{value:e}"));
            }
            Portable::Number(number) => {
                let value = random.i128(number.range().unwrap());
                return put(&value.to_le_bytes()[..number.size()], value.to_string());
            }
            Portable::String => {
                let signs: Vec<_> = "a:=,}]\"\\\n é😀".chars().collect();
                let text: String = random.choose_multiple(signs, 3).into_iter().collect();
                let bytes = [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat();
                return put(&bytes, serde_json::to_string(&text).unwrap());
            }
            Portable::Array(item, length) => {
                (0..*length).map(|_| random_value(random, item, wire)).collect()
            }
            Portable::List(item) => {
                let length = random.u64(..3);
                wire.extend(length.to_le_bytes());
                (0..length).map(|_| random_value(random, item, wire)).collect()
            }
            Portable::Struct(definition) => {
                let style = random.usize(..4);
                let spell = |Field { name, ty }: &Field| {
                    let labels =
                        ["".into(), format!("{name}: "), format!("{name}="), format!("{name:?}:")];
                    labels[style].clone() + &random_value(random, ty, wire)
                };
                let mut parts: Vec<_> = definition.fields.iter().map(spell).collect();
                if style > 0 {
                    random.shuffle(&mut parts);
                }
                parts
            }
        };
        match random.bool() {
            true => format!("{{{}}}", parts.join(",")),
            false => format!(" [ {} ] ", parts.join(" , ")),
        }
    }

    #[test]
    fn each_spelling_of_a_value_gives_its_bytes_and_no_part_of_one_does() {
        for seed in 0..2000 {
            let (random, mut wire) = (&mut fastrand::Rng::with_seed(seed), vec![]);
            let ty = Portable::Array(Box::new(random_type(random, 3)), 1);
            let text = random_value(random, &ty, &mut wire);
            assert_eq!(parse_value(&ty, &text), Ok(wire), "{ty}: {text}");
            let part = &text[..text.floor_char_boundary(random.usize(..text.trim_end().len()))];
            assert!(parse_value(&ty, part).is_err(), "{ty}: {part}");
        }
    }

    #[test]
    fn what_a_type_cannot_hold_is_refused_with_the_cause() {
        let gains = structure(["kp", "ki"].map(|name| (name.into(), named("f32"))));
        let pair = Portable::Array(Box::new(named("u8")), 2);
        for (ty, text, message) in [
            (&named("f32"), "1e50", "`1e50` is not a value of type `f32`: it is too large"),
            (&named("f64"), "-1e999", "too large"),
            (&named("f32"), "0.1e-60", "too close to zero"),
            (&named("f64"), "1,5", "`1,5` is not a value"),
            (&named("u64"), "-1", "from 0 to 18446744073709551615"),
            (&named("i32"), "1.5", "a whole number"),
            (&named("bool"), "2", "`true` or `false`"),
            (&named("time"), "-99999 weeks", "292 years"),
            (&pair, "{1, 256}", "item 2: `256` is not"),
            (&pair, "{1}", "`u8[2]` has 2 items, and this has 1"),
            (&pair, "1", "single quotes"),
            (&pair, "{1, 2]", "expected `,` or `}`, but found `]`"),
            (&pair, "{1, 2} 3", "expected nothing more"),
            (&gains, "{kp: 1}", "`ki` has no value"),
            (&gains, "{1, kp: 2}", "`kp` is given twice"),
            (&gains, "{kd: 1}", "no field `kd` in {kp: f32, ki: f32}"),
            (&gains, "{1, 2, 3}", "more values than fields"),
        ] {
            let error = parse_value(ty, text).unwrap_err();
            assert!(error.contains(message), "{text}: {error}");
        }
        let holds =
            |text, value: f32| parse_value(&named("f32"), text) == Ok(value.to_le_bytes().into());
        assert!(holds("-inf", f32::NEG_INFINITY) && holds("0e5", 0.0) && holds("0.1", 0.1));
    }
}
