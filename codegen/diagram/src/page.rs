//! Puts the heading, the diagram and the legend on one sheet.

use lfc_program::Program;
use svg::Document;
use svg::node::element::Title;

use crate::graph::Diagram;
use crate::scene::Scene;
use crate::shapes::{group_at, point, rectangle};
use crate::style::{ASIDE, HEADING, PAPER, RULE};
use crate::{legend, text};

const MARGIN: f64 = 24.0;
const HEADING_HEIGHT: f64 = 56.0;
/// The legend's longest entry fits.
const LEAST_WIDTH: f64 = 280.0;

pub fn compose(program: &Program, diagram: &Diagram, scene: &Scene) -> String {
    let layout = &scene.layout;
    let (heading, summary) = (HEADING.line(&program.name), ASIDE.line(&summary(program)));
    let inner = layout.width.max(heading.width()).max(summary.width()).max(LEAST_WIDTH);
    let (legend, legend_height) = legend::draw(diagram, inner);
    let rule = MARGIN + HEADING_HEIGHT + layout.height + MARGIN;
    let (width, height) = (inner + 2.0 * MARGIN, rule + legend_height + MARGIN);

    let sheet = Document::new().set("width", width).set("height", height);
    let sheet = (sheet.set("viewBox", (0, 0, width, height)).set("font-family", text::FAMILY))
        .add(Title::new(text::plain(&program.name)))
        .add(rectangle(point(0.0, 0.0), width, height).set("fill", PAPER))
        .add(heading.draw(point(MARGIN, MARGIN + 6.0), "start"))
        .add(summary.draw(point(MARGIN, MARGIN + 26.0), "start"))
        .add(scene.draw(point(MARGIN, MARGIN + HEADING_HEIGHT)))
        .add(rectangle(point(MARGIN, rule), inner, 1.0).set("fill", RULE))
        .add(group_at(point(MARGIN, rule + 10.0)).add(legend));
    format!("{sheet}\n")
}

fn summary(program: &Program) -> String {
    let count = program.processes.len();
    let federates = format!("{count} federate{}", if count == 1 { "" } else { "s" });
    match &program.host {
        _ if !program.federated => "one process".into(),
        Some(host) => format!("{federates}, RTI at {host}"),
        None => federates,
    }
}
