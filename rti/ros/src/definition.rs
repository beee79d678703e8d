//! Reads a `.msg` or a `.srv` file.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;

use lfc_program::{Number, Portable};

/// ROS gives this field to a message that has none.
const FILLER: &str = "uint8 structure_needs_at_least_one_member";

/// A number or a `bool`.
#[derive(Debug, PartialEq)]
pub struct Primitive {
    /// As ROS spells it.
    pub name: &'static str,
    /// `None` for `bool`.
    pub number: Option<Number>,
    /// In a type's description.
    pub(crate) id: u8,
}

const PRIMITIVES: [Primitive; 13] = {
    const fn number(name: &'static str, number: Number, id: u8) -> Primitive {
        Primitive { name, number: Some(number), id }
    }
    use Number::*;
    [
        Primitive { name: "bool", number: None, id: 15 },
        number("byte", U8, 16),
        number("char", U8, 3),
        number("int8", I8, 2),
        number("uint8", U8, 3),
        number("int16", I16, 4),
        number("uint16", U16, 5),
        number("int32", I32, 6),
        number("uint32", U32, 7),
        number("int64", I64, 8),
        number("uint64", U64, 9),
        number("float32", F32, 10),
        number("float64", F64, 11),
    ]
};

/// The type of a field's items.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// A number or a `bool`.
    Primitive(&'static Primitive),
    /// With its bound.
    Text(Option<u32>),
    /// Such as `geometry_msgs/msg/Point`.
    Message(String),
}

/// How many items a field has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// It is no array.
    One,
    /// `[n]`
    Fixed(u32),
    /// `[]`, or `[<=n]`.
    List(Option<u32>),
}

/// Of a message.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// As declared.
    pub name: String,
    /// Of its items.
    pub kind: Kind,
    /// How many of them.
    pub shape: Shape,
    /// For each item: text as it is, and others as LF writes them.
    pub default: Option<Vec<String>>,
    /// In its file.
    pub place: Range<usize>,
}

/// It is a field with one item, and its value is the default.
pub type Constant = Field;

/// One message, or one half of a service.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    /// Such as `geometry_msgs/msg/Point`, or `std_srvs/srv/SetBool_Request`.
    pub name: String,
    /// At least one.
    pub fields: Vec<Field>,
    /// In their order.
    pub constants: Vec<Constant>,
}

/// Where a file is wrong, and how.
pub type Mistake = (Range<usize>, String);

impl Kind {
    /// `None` for a message.
    pub fn portable(&self) -> Option<Portable> {
        match self {
            Self::Primitive(it) => Some(it.number.map_or(Portable::Bool, Portable::Number)),
            Self::Text(_) => Some(Portable::String),
            Self::Message(_) => None,
        }
    }
}

impl Definition {
    /// `name` is such as `std_srvs/srv/SetBool`. A service gives its request, and then its response.
    pub fn parse(name: &str, text: &str) -> Result<Vec<Self>, Mistake> {
        let endings: &[_] = if name.contains("/srv/") { &["_Request", "_Response"] } else { &[""] };
        let (mut parts, mut offset) = (vec![vec![]], 0);
        for line in text.split_inclusive('\n') {
            let (code, start) = (
                split_outside_quotes(line, '#')[0].trim(),
                offset + line.len() - line.trim_start().len(),
            );
            let place = start..start + code.len();
            offset += line.len();
            match code {
                "" => {}
                "---" if parts.len() < endings.len() => parts.push(vec![]),
                "---" => return Err((place, "only a service has `---`, and it has one".into())),
                _ => parts.last_mut().expect("there is one").push((code, place)),
            }
        }
        if parts.len() < endings.len() {
            return Err((
                0..0,
                "a service needs `---` between its request and its response".into(),
            ));
        }
        parts
            .into_iter()
            .zip(endings)
            .map(|(lines, ending)| Self::of_lines(format!("{name}{ending}"), lines))
            .collect()
    }

    fn of_lines(name: String, lines: Vec<(&str, Range<usize>)>) -> Result<Self, Mistake> {
        let (package, mut names) = (name.split('/').next().unwrap_or_default(), HashSet::new());
        let (mut fields, mut constants) = (vec![], vec![]);
        for (code, place) in lines {
            let (field, is_constant) =
                parse_line(code, package, place.clone()).map_err(|it| (place.clone(), it))?;
            if !names.insert(field.name.clone()) {
                return Err((place, format!("`{}` is declared twice", field.name)));
            }
            if is_constant { &mut constants } else { &mut fields }.push(field);
        }
        if fields.is_empty() {
            fields.extend(parse_line(FILLER, package, 0..0).map(|it| it.0));
        }
        Ok(Self { name, fields, constants })
    }

    /// Its name, and then a line for each field, as [`lfc_program::Struct::ros`] has them.
    pub fn summary(&self) -> String {
        self.fields.iter().fold(self.name.clone(), |text, field| format!("{text}\n{field}"))
    }

    pub(crate) fn from_summary(summary: &str) -> Option<Self> {
        let (name, lines) = summary.split_once('\n')?;
        Self::of_lines(name.into(), lines.lines().map(|line| (line, 0..0)).collect()).ok()
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let limit = |bound: &Option<u32>| bound.map(|it| format!("<={it}")).unwrap_or_default();
        match &self.kind {
            Kind::Primitive(it) => f.write_str(it.name)?,
            Kind::Text(bound) => write!(f, "string{}", limit(bound))?,
            Kind::Message(name) => f.write_str(&name.replace("/msg/", "/"))?,
        }
        match &self.shape {
            Shape::One => write!(f, " {}", self.name),
            Shape::Fixed(length) => write!(f, "[{length}] {}", self.name),
            Shape::List(bound) => write!(f, "[{}] {}", limit(bound), self.name),
        }
    }
}

/// A quote counts only at the start of a word, since text needs none.
fn split_outside_quotes(text: &str, separator: char) -> Vec<&str> {
    let (mut parts, mut start, mut quote, mut last) = (vec![], 0, None, ' ');
    for (at, letter) in text.char_indices() {
        match quote {
            Some(open) if letter == open && last != '\\' => quote = None,
            None if "\"'".contains(letter) && !last.is_alphanumeric() => quote = Some(letter),
            None if letter == separator => {
                parts.push(&text[std::mem::replace(&mut start, at + 1)..at])
            }
            _ => {}
        }
        last = letter;
    }
    parts.push(&text[start..]);
    parts
}

/// Whether ROS takes it for a package, a type or a field.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|it: char| it.is_ascii_alphabetic())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
}

/// Also gives whether it is a constant.
fn parse_line(code: &str, package: &str, place: Range<usize>) -> Result<(Field, bool), String> {
    let (ty, rest) = code.split_once(char::is_whitespace).ok_or("write a type, and then a name")?;
    let rest = rest.trim_start();
    let (name, rest) =
        rest.split_at(rest.find(|it: char| it.is_whitespace() || it == '=').unwrap_or(rest.len()));
    if !is_name(name) {
        return Err(format!("`{name}` is not a name"));
    }
    let (item, shape) = match ty.strip_suffix(']').and_then(|it| it.split_once('[')) {
        None => (ty, Shape::One),
        Some((item, "")) => (item, Shape::List(None)),
        Some((item, size)) if size.starts_with("<=") => {
            (item, Shape::List(Some(parse_size(&size[2..])?)))
        }
        Some((item, size)) => (item, Shape::Fixed(parse_size(size)?)),
    };
    let (kind, value) = (parse_kind(item, package)?, rest.trim().strip_prefix('='));
    let written = value.map(str::trim).or(Some(rest.trim()).filter(|it| !it.is_empty()));
    if value.is_some() && shape != Shape::One {
        return Err("a constant cannot be an array".into());
    }
    let default = written.map(|it| parse_default(it, &kind, shape)).transpose()?;
    Ok((Field { name: name.into(), kind, shape, default, place }, value.is_some()))
}

fn parse_size(text: &str) -> Result<u32, String> {
    text.parse()
        .ok()
        .filter(|&it| it > 0)
        .ok_or_else(|| format!("`{text}` is not a size of 1 or more"))
}

fn parse_kind(text: &str, package: &str) -> Result<Kind, String> {
    if let Some(primitive) = PRIMITIVES.iter().find(|it| it.name == text) {
        return Ok(Kind::Primitive(primitive));
    }
    if let Some(bound) = text.strip_prefix("string<=") {
        return Ok(Kind::Text(Some(parse_size(bound)?)));
    }
    let is_type =
        |name: &str| is_name(name) && name.starts_with(|it: char| it.is_ascii_uppercase());
    match Vec::from_iter(text.split('/'))[..] {
        ["string"] => Ok(Kind::Text(None)),
        _ if text.starts_with("wstring") => Err("`wstring` is not supported; use `string`".into()),
        ["time" | "duration"] => {
            Err(format!("`{text}` is ROS 1's; use a type of `builtin_interfaces`"))
        }
        [name] if is_type(name) => Ok(Kind::Message(format!("{package}/msg/{name}"))),
        [package, name] | [package, "msg", name] if is_name(package) && is_type(name) => {
            Ok(Kind::Message(format!("{package}/msg/{name}")))
        }
        _ => Err(format!("`{text}` is not a type")),
    }
}

fn parse_default(text: &str, kind: &Kind, shape: Shape) -> Result<Vec<String>, String> {
    let items = match (shape, text.strip_prefix('[').and_then(|it| it.strip_suffix(']'))) {
        (Shape::One, _) => vec![text],
        (_, Some(inside)) if inside.trim().is_empty() => vec![],
        (_, Some(inside)) => split_outside_quotes(inside, ','),
        (_, None) => return Err("the default of an array is in `[]`".into()),
    };
    match shape {
        Shape::Fixed(length) if items.len() != length as usize => {
            Err(format!("the default needs {length} items"))
        }
        Shape::List(Some(most)) if items.len() > most as usize => {
            Err(format!("the default has over {most} items"))
        }
        _ => items.into_iter().map(|it| parse_item(it.trim(), kind)).collect(),
    }
}

fn parse_item(text: &str, kind: &Kind) -> Result<String, String> {
    let Kind::Primitive(Primitive { name, number, .. }) = kind else {
        let unquote = |quote: &str| {
            Some(
                text.strip_prefix(quote)?
                    .strip_suffix(quote)?
                    .replace(&format!("\\{quote}"), quote),
            )
        };
        let text = unquote("\"").or_else(|| unquote("'")).unwrap_or_else(|| text.into());
        return matches!(kind, Kind::Text(_))
            .then_some(text)
            .ok_or("a message cannot have a value".into());
    };
    let lower = text.to_ascii_lowercase();
    let value = match number.map(Number::range) {
        None => ["true", "1", "false", "0"]
            .iter()
            .position(|it| *it == lower)
            .map(|at| (at < 2).to_string()),
        Some(None) => text.parse().ok().map(|it: f64| format!("{it:?}")),
        Some(Some(range)) => {
            let with_radix =
                |(prefix, radix)| i128::from_str_radix(lower.strip_prefix(prefix)?, radix).ok();
            let number =
                [("0x", 16), ("0b", 2), ("0o", 8), ("", 10)].into_iter().find_map(with_radix);
            number.filter(|it| range.contains(it)).map(|it| it.to_string())
        }
    };
    value.ok_or_else(|| format!("`{text}` is not a `{name}`"))
}
