//! Lines of text. The font is monospaced, so their widths are known without the font's file.

use svg::node::element::{Text, Title};
use unicode_width::UnicodeWidthStr;

use crate::diagram::point::Point;

pub(crate) const FAMILY: &str = "'DejaVu Sans Mono', Menlo, Consolas, 'Liberation Mono', monospace";
/// Of a character in the widest of those fonts, in ems.
const ADVANCE: f64 = 0.61;
/// A longer line is cut, and shows in full when the pointer is over it.
const MOST_CHARACTERS: usize = 56;

#[derive(Clone, Copy)]
pub(crate) struct Font {
    pub size: f64,
    pub bold: bool,
    pub colour: &'static str,
}

pub(crate) struct Line {
    shown: String,
    full: String,
    font: Font,
    /// By which a page finds it, to write in it.
    attribute: Option<(&'static str, String)>,
}

impl Font {
    pub(crate) fn line(self, text: &str) -> Line {
        let full = plain(text);
        let shown = match full.chars().count() > MOST_CHARACTERS {
            true => full.chars().take(MOST_CHARACTERS - 1).chain(['…']).collect(),
            false => full.clone(),
        };
        Line { shown, full, font: self, attribute: None }
    }

    /// Room for so many characters, which a page fills.
    pub(crate) fn blank(self, characters: usize, attribute: (&'static str, String)) -> Line {
        let shown = " ".repeat(characters);
        Line { full: shown.clone(), shown, font: self, attribute: Some(attribute) }
    }
}

/// On one line, and without the characters that XML has no way to write.
pub(crate) fn plain(text: &str) -> String {
    let is_blank =
        |c: char| c.is_whitespace() || c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.split(is_blank).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

impl Line {
    pub(crate) fn width(&self) -> f64 {
        (self.shown.width() as f64 * self.font.size * ADVANCE).ceil()
    }

    /// `at` is half way up the line, at its `start`, `middle` or `end`.
    pub(crate) fn draw(&self, at: Point, anchor: &str) -> Text {
        let Font { size, bold, colour } = self.font;
        // Not every viewer knows `dominant-baseline`.
        let baseline = (at.y + 0.35 * size).round();
        let mut text = Text::new(&self.shown).set("x", at.x).set("y", baseline);
        text = text.set("font-size", size).set("fill", colour).set("text-anchor", anchor);
        if bold {
            text = text.set("font-weight", "bold");
        }
        if let Some((name, value)) = &self.attribute {
            text = text.set(*name, value.as_str());
        }
        if self.shown == self.full { text } else { text.add(Title::new(&self.full)) }
    }
}
