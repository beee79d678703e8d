//! Draws a program as SVG: `parts` chooses the boxes, `links` finds what joins them, `fold` folds
//! banks, `scene` sizes and places everything, and `page` adds the heading and the legend.
//! With no source at hand, `sketch` stands in for the first three.

mod building;
mod card;
mod cycles;
mod fold;
mod graph;
mod hooks;
mod layout;
mod legend;
mod links;
mod page;
mod parts;
mod point;
mod scene;
mod shapes;
mod sketch;
mod style;
mod text;
mod wording;

use std::num::NonZeroUsize;

use lfc_compiler::split::Outline;
use lfc_model::Diagnostic;

use crate::diagram::scene::Scene;
pub use crate::diagram::sketch::Sketch;

/// `depth` is how many levels of reactors to show. By default that is the federates of a
/// federation, and all levels of another program. The same input always gives the same text.
pub fn draw(outline: &Outline, depth: Option<NonZeroUsize>) -> Result<String, Diagnostic> {
    compose(outline, depth, false)
}

/// For an editor, with the attribute `data-source` on all that a click can lead from.
pub fn draw_linked(outline: &Outline, depth: Option<NonZeroUsize>) -> Result<String, Diagnostic> {
    compose(outline, depth, true)
}

fn compose(
    outline: &Outline,
    depth: Option<NonZeroUsize>,
    is_linked: bool,
) -> Result<String, Diagnostic> {
    let default = if outline.program.federated { 1 } else { usize::MAX };
    let mut diagram = fold::diagram(outline, depth.map_or(default, NonZeroUsize::get))?;
    if !is_linked {
        diagram.unlink();
    }
    let scene = Scene::new(&diagram, diagram.top(), &[])?;
    Ok(page::compose(&outline.program, &diagram, &scene))
}

/// For the page of `lfc-multi watch`, with the attributes by which that finds ports, rates and
/// states. `shows_insides` opens as many levels as the limits on a diagram's size allow.
pub fn draw_sketch(sketch: &Sketch, shows_insides: bool) -> Result<String, Diagnostic> {
    let diagram = sketch::diagram(sketch, shows_insides)?;
    Ok(page::bare(&Scene::new(&diagram, diagram.top(), &[])?))
}
