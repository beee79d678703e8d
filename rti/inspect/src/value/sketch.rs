//! What Python and TypeScript tell of a value that has no portable type.

use lfc_program::Encoding;
use lfc_program::inspection::Sample;
use serde::Serialize;
use serde_json::Value as Json;

use crate::value::TextStyle;

/// Plain data, which its process has cut short if it was large.
#[derive(Debug, Serialize)]
pub struct Sketch(Json);

impl Sketch {
    /// `None` if the sample has another encoding.
    pub fn of(sample: &Sample) -> Option<Self> {
        let bytes = (sample.encoding == Some(Encoding::Sketch)).then_some(&sample.bytes)?;
        serde_json::from_slice(bytes).ok().map(Self)
    }

    /// The part at a path such as `.pose.x[2]`, if this value has one.
    pub fn pick(self, path: &str) -> Option<Self> {
        let steps = path.split(['.', '[', ']', ',']).map(str::trim).filter(|it| !it.is_empty());
        let part = steps.into_iter().try_fold(self.0, |mut value, step| {
            let part = match &mut value {
                Json::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
                value => value.get_mut(step),
            };
            part.map(Json::take)
        });
        part.map(Self)
    }

    /// One line, with no control character.
    pub fn text(&self, style: TextStyle) -> String {
        let mut text = lfc_program::printable(&self.0.to_string());
        if text.len() > style.most_bytes {
            text.truncate(text.floor_char_boundary(style.most_bytes));
            text.push_str("...");
        }
        text
    }

    /// Each number and `bool` with its path, but none from a list of more than `most_items`.
    pub fn numbers(&self, most_items: usize) -> Vec<(String, f64)> {
        let (mut numbers, mut left) = (vec![], vec![(String::new(), &self.0)]);
        while let Some((path, value)) = left.pop() {
            match value {
                &Json::Bool(value) => numbers.push((path, value.into())),
                Json::Number(number) => numbers.extend(number.as_f64().map(|it| (path, it))),
                Json::Array(items) if items.len() <= most_items => {
                    let items = items.iter().enumerate().rev();
                    left.extend(items.map(|(at, item)| (format!("{path}[{at}]"), item)));
                }
                Json::Object(fields) => {
                    let dot = if path.is_empty() { "" } else { "." };
                    let fields = fields.iter().rev();
                    left.extend(fields.map(|(name, it)| (format!("{path}{dot}{name}"), it)));
                }
                _ => {}
            }
        }
        numbers
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn parts_are_picked_plotted_and_shown_as_text() {
        let sketch =
            || Sketch(json!({"b": [1, {"c": 2.5}], "a": true, "long": [1, 2, 3], "s": "\u{9b}"}));
        assert_eq!(sketch().pick(".b[1].c").unwrap().0, json!(2.5));
        assert!(sketch().pick(".b[2]").is_none() && sketch().pick(".a.x").is_none());
        let numbers =
            [("b[0]", 1.0), ("b[1].c", 2.5), ("a", 1.0)].map(|(it, x)| (it.to_owned(), x));
        assert_eq!(sketch().numbers(2), numbers);
        assert_eq!(sketch().pick("s").unwrap().text(TextStyle::WHOLE), r#""\u{9b}""#);
        assert_eq!(sketch().text(TextStyle { most_bytes: 4, ..TextStyle::BRIEF }), r#"{"b"..."#);
    }
}
