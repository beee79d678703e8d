//! A diagram of what a running program or a recording tells of itself: `names` gathers that, and
//! `fold` makes nodes and edges of it.

mod directions;
mod fold;
mod names;

use lfc_model::Diagnostic;

use crate::diagram::graph::{Diagram, MOST_EDGES, MOST_NODES};
pub use names::Sketch;

pub(crate) fn diagram(sketch: &Sketch, shows_insides: bool) -> Result<Diagram, Diagnostic> {
    let deepest = if shows_insides { sketch.levels() } else { 1 };
    let fits = |it: &Diagram| it.nodes().count() <= MOST_NODES && it.edges().count() <= MOST_EDGES;
    let mut diagrams = (1..=deepest).rev().map(|depth| fold::diagram(sketch, depth));
    diagrams.find(fits).ok_or_else(|| {
        let limits = format!("{MOST_NODES} boxes and {MOST_EDGES} arrows");
        Diagnostic::error(format!("a diagram can have at most {limits}"))
    })
}
