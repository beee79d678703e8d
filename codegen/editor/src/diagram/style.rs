//! Colours, fonts and strokes.

use lfc_model::LanguageRef;

use crate::diagram::cycles::Cycle;
use crate::diagram::text::Font;

pub(crate) const PAPER: &str = "#ffffff";
pub(crate) const INK: &str = "#1f2328";
pub(crate) const GREY: &str = "#59636e";
pub(crate) const RULE: &str = "#d1d9e0";
/// Of a box whose language is not known.
pub(crate) const PLAIN_BOX: &str = "#3b6299";

pub(crate) const HEADING: Font = Font { size: 16.0, bold: true, colour: INK };
pub(crate) const NAME: Font = Font { size: 13.0, bold: true, colour: PAPER };
pub(crate) const BODY: Font = Font { size: 12.0, bold: false, colour: INK };
pub(crate) const ASIDE: Font = Font { size: 11.0, bold: false, colour: GREY };

/// The name and colour of a node's language.
pub(crate) fn language(language: Option<LanguageRef>) -> (&'static str, &'static str) {
    language.map_or(("no code", "#767676"), |it| (it.name(), it.traits().colour))
}

/// The kinds differ in more than colour, for print and for the colour-blind.
pub(crate) struct Stroke {
    pub colour: &'static str,
    pub width: f64,
    /// The colour of a wide band under the line.
    pub band: Option<&'static str>,
    /// For the legend.
    pub meaning: &'static str,
}

pub(crate) fn stroke(cycle: Cycle) -> Stroke {
    let (colour, width, band, meaning) = match cycle {
        Cycle::None => (GREY, 1.2, None, "connection"),
        Cycle::Delayed => ("#7a3fd1", 2.4, None, "cycle with a delay"),
        Cycle::ZeroDelay => ("#c26a00", 1.6, Some("#ffe7b8"), "zero-delay cycle"),
        Cycle::CausalityLoop => ("#d1242f", 3.0, Some("#ffd3d1"), "causality loop"),
    };
    Stroke { colour, width, band, meaning }
}
