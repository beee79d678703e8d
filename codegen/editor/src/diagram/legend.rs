//! Explains the colours and marks that a diagram uses, and no others.

use std::collections::BTreeSet;

use svg::Node as _;
use svg::node::element::Group;

use crate::diagram::cycles::Cycle;
use crate::diagram::graph::Diagram;
use crate::diagram::point::point;
use crate::diagram::shapes::{self, PIN, group_at, rectangle};
use crate::diagram::style::{self, ASIDE, BODY};

const ROW: f64 = 22.0;
const ARROW: f64 = 34.0;
const GAP: f64 = 22.0;

/// A mark that starts at the origin and is centred on its height, its width, and its meaning.
type Entry = (Group, f64, &'static str);

/// Returns the legend, in rows that fit `width`, and its height.
pub(crate) fn draw(diagram: &Diagram, width: f64) -> (Group, f64) {
    let (mut legend, mut at) = (Group::new().set("class", "legend"), point(0.0, ROW / 2.0));
    for (mark, mark_width, meaning) in entries(diagram) {
        let (line, indent) = (ASIDE.line(meaning), mark_width + 7.0);
        if at.x > 0.0 && at.x + indent + line.width() > width {
            at = point(0.0, at.y + ROW);
        }
        legend.append(group_at(at).add(mark).add(line.draw(point(indent, 0.0), "start")));
        at.x += indent + line.width() + GAP;
    }
    (legend, at.y + ROW / 2.0)
}

fn entries(diagram: &Diagram) -> Vec<Entry> {
    let classes = diagram.nodes().filter_map(|node| node.class.as_ref());
    let languages: BTreeSet<_> = classes.map(|class| style::language(class.language)).collect();
    let swatch = |(name, colour): (&'static str, &str)| {
        let swatch = rectangle(point(0.0, -7.0), 14.0, 14.0).set("rx", 3).set("fill", colour);
        (Group::new().add(swatch), 14.0, name)
    };
    let mut entries: Vec<_> = languages.into_iter().map(swatch).collect();

    let pins = || diagram.nodes().flat_map(|node| &node.pins);
    let pin = |device, multiport, meaning| {
        (Group::new().add(shapes::pin(point(PIN / 2.0, 0.0), device, multiport)), PIN, meaning)
    };
    if pins().any(|pin| !pin.widths.is_empty()) {
        entries.push(pin(false, true, "multiport[width]"));
    }
    if pins().any(|pin| pin.device) {
        entries.push(pin(true, false, "@device port"));
    }
    let has_bank = diagram.nodes().any(|node| node.bank.is_some());
    if has_bank || diagram.edges().any(|edge| edge.channels.is_plural()) {
        let sign = BODY.line("×n");
        let mark = Group::new().add(sign.draw(point(0.0, 0.0), "start"));
        entries.push((mark, sign.width(), "members of a bank, or channels"));
    }

    let arrow = |cycle, dashed, meaning| {
        let (route, mut mark) = ([point(0.0, 0.0), point(ARROW, 0.0)], Group::new());
        shapes::band(&route, cycle).into_iter().for_each(|band| mark.append(band));
        (mark.add(shapes::arrow(&route, cycle, dashed)), ARROW, meaning)
    };
    if diagram.edges().any(|edge| edge.physical) {
        entries.push(arrow(Cycle::None, true, "physical connection"));
    }
    let mut cycles: BTreeSet<_> = diagram.edges().map(|edge| edge.cycle).collect();
    cycles.extend(diagram.nodes().any(|node| node.on_loop).then_some(Cycle::CausalityLoop));
    cycles.remove(&Cycle::None);
    entries.extend(cycles.into_iter().map(|it| arrow(it, false, style::stroke(it).meaning)));
    entries
}
