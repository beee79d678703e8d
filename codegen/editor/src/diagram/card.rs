//! The box of one node: its size, where its pins are, and how it looks.

use lfc_model::Direction;
use svg::Node as _;

use crate::diagram::cycles::Cycle;
use crate::diagram::graph::{Node, Pin};
use crate::diagram::hooks;
use crate::diagram::point::{Point, point};
use crate::diagram::scene::Scene;
use crate::diagram::shapes::{self, group_at, rectangle};
use crate::diagram::style::{self, ASIDE, BODY, NAME, PAPER, PLAIN_BOX};
use crate::diagram::text::{Font, Line};
use crate::diagram::wording::range;

const HEADER: f64 = 26.0;
pub(crate) const ROW: f64 = 22.0;
const LEAST_WIDTH: f64 = 84.0;
const PADDING: f64 = 11.0;
/// The least space between the two texts of a row.
const GAP: f64 = 16.0;
/// How far each of the two cards behind a bank's shows above it.
const STACK: f64 = 4.0;

pub(crate) struct Card<'a> {
    pub node: &'a Node,
    pub width: f64,
    pub height: f64,
    /// The centre of each of the node's pins.
    pub pins: Vec<Point>,
    /// Where the header starts.
    top: f64,
    rows: Vec<Row>,
    /// With its top left corner.
    inside: Option<(Scene<'a>, Point)>,
}

struct Row {
    y: f64,
    left: Option<Line>,
    right: Option<Line>,
}

impl<'a> Card<'a> {
    pub(crate) fn new(node: &'a Node, mut inside: Option<Scene<'a>>) -> Self {
        let top = if node.bank.is_some() { 2.0 * STACK } else { 0.0 };
        let mut rows = heading(node, top);
        let below = rows[rows.len() - 1].y.max(top + HEADER - 5.0);
        let corner = point(PADDING, below + 18.0);

        let mut pins = vec![point(0.0, 0.0); node.pins.len()];
        let mut add = |y, pair: [Option<usize>; 2]| {
            pair.iter().flatten().for_each(|&index| pins[index].y = y);
            let [left, right] = pair.map(|index| Some(caption(&node.pins[index?])));
            rows.push(Row { y, left, right });
        };
        let side = |direction| {
            (0..node.pins.len()).filter(move |&it| node.pins[it].direction == direction)
        };
        let mut sides = [side(Direction::Input), side(Direction::Output)];
        let height = if let Some(Scene { layout, .. }) = &inside {
            let [inputs, outputs] = sides;
            inputs.for_each(|it| add(corner.y + layout.border[it], [Some(it), None]));
            outputs.for_each(|it| add(corner.y + layout.border[it], [None, Some(it)]));
            corner.y + layout.height + PADDING
        } else {
            let mut y = below;
            while let pair @ ([Some(_), _] | [_, Some(_)]) = sides.each_mut().map(Iterator::next) {
                y += ROW;
                add(y, pair);
            }
            y + 15.0
        };

        let width_of = |row: &Row| {
            [&row.left, &row.right].into_iter().flatten().map(|it| it.width() + GAP).sum::<f64>()
                - GAP
        };
        let least = inside.as_ref().map_or(LEAST_WIDTH, |scene| scene.layout.width);
        let inner = rows.iter().map(width_of).fold(least, f64::max);
        inside.iter_mut().for_each(|scene| scene.widen(inner));
        let width = inner + 2.0 * PADDING;
        side(Direction::Output).for_each(|index| pins[index].x = width);
        Self { node, width, height, pins, top, rows, inside: inside.map(|scene| (scene, corner)) }
    }

    pub(crate) fn draw(&self, corner: Point) -> Box<dyn svg::Node> {
        let Self { node, width, height, top, .. } = *self;
        let colour = node.class.as_ref().map_or(PLAIN_BOX, |it| style::language(it.language).1);
        let shape =
            |x: f64, y: f64, height| rectangle(point(x, y), width - 2.0 * x, height).set("rx", 5);
        let blank = |x, y, height| shape(x, y, height).set("fill", PAPER).set("stroke", colour);

        let tint = if self.inside.is_some() { 0.03 } else { 0.09 };
        let mut group = group_at(corner).set("class", "reactor");
        if node.on_loop {
            let warning = style::stroke(Cycle::CausalityLoop);
            let ring = shape(-4.0, -4.0, height + 8.0).set("rx", 9).set("class", "causality-loop");
            let ring = ring.set("fill", warning.band.unwrap_or(PAPER));
            group.append(ring.set("stroke", warning.colour).set("stroke-width", 1.5));
        }
        if node.bank.is_some() {
            group = group.add(blank(2.0 * STACK, 0.0, HEADER)).add(blank(STACK, STACK, HEADER));
        }
        group = (group.add(blank(0.0, top, height - top).set("class", "outline")))
            .add(shape(0.0, top, height - top).set("fill", colour).set("fill-opacity", tint))
            .add(shape(0.0, top, HEADER).set("fill", colour))
            .add(shape(0.0, top + HEADER / 2.0, HEADER / 2.0).set("rx", 0).set("fill", colour));
        for Row { y, left, right } in &self.rows {
            left.iter().for_each(|it| group.append(it.draw(point(PADDING, *y), "start")));
            right.iter().for_each(|it| group.append(it.draw(point(width - PADDING, *y), "end")));
        }
        self.inside.iter().for_each(|(scene, corner)| group.append(scene.draw(*corner)));
        for (pin, &centre) in node.pins.iter().zip(&self.pins) {
            group.append(hooks::linked(
                shapes::pin(centre, pin.device, !pin.widths.is_empty()),
                pin.span,
            ));
            hooks::button(pin, centre, caption(pin).width() + PADDING)
                .into_iter()
                .for_each(|it| group.append(it));
        }
        hooks::linked(group, node.span)
    }
}

/// The rows above the pins.
fn heading(node: &Node, top: f64) -> Vec<Row> {
    let members = node.bank.as_ref().and_then(|members| range(&members.counts()));
    let members = members.map(|members| NAME.line(&format!("×{members}")));
    let mut rows =
        vec![Row { y: top + HEADER / 2.0, left: Some(NAME.line(&node.name)), right: members }];

    let language = node.class.as_ref().map(|class| style::language(class.language));
    let mut language =
        language.map(|(name, colour)| Font { colour, bold: true, ..ASIDE }.line(name));
    let timers = node.timers.iter().map(|(name, schedules)| match schedules.first() {
        Some(schedule) if schedules.len() == 1 => format!("timer {name}{schedule}"),
        _ => format!("timer {name}"),
    });
    let actions = node.physical_actions.iter().map(|name| format!("physical action {name}"));
    let class = node.class.iter().map(|class| class.name.clone());
    let notes = class.chain(node.place.clone()).chain(timers).chain(actions);
    for (index, note) in
        hooks::state(node).into_iter().chain(notes.map(|it| ASIDE.line(&it))).enumerate()
    {
        let y = top + HEADER + 14.0 + 16.0 * index as f64;
        rows.push(Row { y, left: Some(note), right: language.take() });
    }
    rows
}

pub(crate) fn caption(Pin { name, widths, .. }: &Pin) -> Line {
    BODY.line(&range(widths).map_or(name.clone(), |width| format!("{name}[{width}]")))
}
