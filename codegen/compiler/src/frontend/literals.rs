//! The values of numbers, times and strings.

use std::iter::Peekable;
use std::str::CharIndices;

use lfc_model::{Diagnostic, Span};
use lfc_program::units::{self, FOREVER, NEVER, UNITS, Unfit};

use crate::frontend::report::Report;
use crate::frontend::syntax::Node;

/// An `integer` node that gives a width or a length.
pub(crate) fn count(node: Node, what: &str, report: &Report) -> Option<u32> {
    let refuse = |problem| Diagnostic::error(format!("this {what} {problem}")).at(node.span());
    parse_count(node.text()).map_err(|problem| report.add(refuse(problem))).ok()
}

/// The digits of an `integer` node, in a form that every language reads alike.
pub(crate) fn integer(node: Node, report: &Report) -> Option<String> {
    let text = node.text();
    let Ok(value) = text.parse::<i128>() else { return Some(text.into()) };
    let octal = i128::from_str_radix(text, 8).ok().filter(|&it| it != value);
    let Some(octal) = octal.filter(|_| text.trim_start_matches('-').starts_with('0')) else {
        return Some(value.to_string());
    };
    let error =
        Diagnostic::error(format!("`{text}` is {octal} in C, and {value} in other languages"));
    report.fail(error.at(node.span()).help(format!("write `{octal}` or `{value}`")))
}

/// The digits of a `float` node for an `f32`. Some languages round them to an `f64` first.
pub(crate) fn single(text: &str) -> String {
    match (text.parse::<f32>(), text.parse::<f64>()) {
        (Ok(once), Ok(wide)) if once != wide as f32 => format!("{:?}", f64::from(once)),
        _ => text.into(),
    }
}

/// An error is the end of a sentence.
pub(crate) fn parse_count(digits: &str) -> Result<u32, &'static str> {
    digits.parse().map_err(|_| if digits.starts_with('-') { "is negative" } else { "is too large" })
}

pub(crate) fn time_limit(word: &str) -> Option<i64> {
    match word {
        "forever" => Some(FOREVER),
        "never" => Some(NEVER),
        _ => None,
    }
}

/// The nanoseconds of a `time` node.
pub(crate) fn time(node: Node, report: &Report) -> Option<i64> {
    let (amount, unit) = (node.field("amount"), node.field("unit"));
    let Some(size) = units::nanoseconds(unit.text()) else {
        return report.fail(unknown_unit(node, amount, unit));
    };
    let error = match units::times(amount.text(), size) {
        Ok(nanos) => return Some(nanos),
        Err(Unfit::TooFine) => Diagnostic::error("this time has a fraction of a nanosecond"),
        Err(_) => Diagnostic::error("this time is too long"),
    };
    let error = error.at(node.span());
    report.fail(error.note("times are 64-bit counts of nanoseconds, which last 292 years"))
}

fn unknown_unit(time: Node, amount: Node, unit: Node) -> Diagnostic {
    let word = unit.text();
    let is_prefix = amount.text() == "0" && word.starts_with(['x', 'X', 'b', 'o']);
    let is_suffix = word.starts_with('_')
        || word.trim_end_matches(char::is_numeric).chars().all(|it| "fFuUlLin".contains(it));
    if amount.span().end == unit.span().start && (is_prefix || is_suffix) {
        let error = Diagnostic::error("Lingua Franca has only plain decimal numbers");
        let code = format!("{{= {} =}}", time.text());
        return error.at(time.span()).help(format!("write it as code: `{code}`")).fix(None, code);
    }
    let long_names = [("nano", "ns"), ("micro", "us"), ("milli", "ms")];
    let meant = long_names.into_iter().find(|(prefix, _)| word.starts_with(prefix));
    let error = Diagnostic::error(format!("unknown time unit `{word}`")).at(unit.span());
    match meant {
        Some((_, short)) => error.write_instead(short),
        None => error
            .help("the units are `ns`, `us`, `ms`, `s`, `min`, `h`, `d` and `week`")
            .suggest(word, UNITS.iter().flat_map(|(_, names)| names.iter().copied())),
    }
}

/// The error for a number that stands where a time should.
pub(crate) fn missing_unit(number: &str, span: Span) -> Diagnostic {
    let error = Diagnostic::error("this time has no unit").at(span);
    error.help(format!("add one, as in `{number} ms` or `{number} s`"))
}

/// The text of a `string` or `char` node, with its escapes resolved.
pub(crate) fn string(node: Node, report: &Report) -> String {
    let (written, span) = (node.text(), node.span());
    let quotes = if written.starts_with(r#"""""#) { 3 } else { 1 };
    let inside = &written[quotes..written.len() - quotes];
    let mut characters = inside.char_indices().peekable();
    // Bytes, since C spells a character beyond ASCII with several escapes.
    let mut bytes = vec![];
    while let Some((start, character)) = characters.next() {
        if character != '\\' {
            bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
        } else if let Some(escaped) = escape(&mut characters) {
            bytes.extend(escaped);
        } else {
            let end = characters.peek().map_or(inside.len(), |&(offset, _)| offset);
            bytes.extend(inside[start..end].bytes());
            let (start, end) = (span.start + quotes + start, span.start + quotes + end);
            report.add(
                Diagnostic::warning("unknown escape in a string")
                    .label(Span { start, end, ..span }, "this is kept as it is")
                    .help(r"write `\\` for a backslash"),
            );
        }
    }
    String::from_utf8(bytes).unwrap_or_else(|_| {
        let error = Diagnostic::error("the escapes in this string are not UTF-8").at(span);
        report.add(error.help("write raw bytes as code, in `{= =}`"));
        String::new()
    })
}

/// Reads what follows a backslash. These are the escapes of C, Rust and TypeScript together.
fn escape(characters: &mut Peekable<CharIndices>) -> Option<Vec<u8>> {
    let encode = |code: u32| Some(char::from_u32(code)?.to_string().into_bytes());
    if characters.peek()?.1.is_digit(8) {
        return Some(vec![digits(characters, 8, 3)?.try_into().ok()?]);
    }
    let byte = match characters.next()?.1 {
        'n' => b'\n',
        'r' => b'\r',
        't' => b'\t',
        'a' => 0x07,
        'b' => 0x08,
        'v' => 0x0b,
        'f' => 0x0c,
        'e' => 0x1b,
        same @ ('\\' | '"' | '\'' | '?') => same as u8,
        '\n' => return Some(vec![]),
        'x' => digits(characters, 16, 2)?.try_into().ok()?,
        'u' if characters.next_if(|&(_, next)| next == '{').is_some() => {
            let code = digits(characters, 16, 6)?;
            return characters.next_if(|&(_, next)| next == '}').and(encode(code));
        }
        'u' => return encode(digits(characters, 16, 4)?),
        'U' => return encode(digits(characters, 16, 8)?),
        _ => return None,
    };
    Some(vec![byte])
}

/// The value of the next digits, of which there must be at least one.
fn digits(characters: &mut Peekable<CharIndices>, radix: u32, most: usize) -> Option<u32> {
    let next = || characters.next_if(|(_, next)| next.is_digit(radix))?.1.to_digit(radix);
    std::iter::from_fn(next).take(most).reduce(|value, digit| value * radix + digit)
}
