//! What an editor and the page of `lfc-multi watch` look for in a diagram. For the page, each
//! attribute is a list of names, parted by spaces, since a bank or a multiport is drawn once.

use lfc_model::{Direction, Span};
use svg::node::element::{Group, Rectangle};

use crate::diagram::graph::{Edge, Node, Pin};
use crate::diagram::point::{Point, point};
use crate::diagram::shapes::{PIN, rectangle};
use crate::diagram::style::ASIDE;
use crate::diagram::text::{Font, Line};

/// `does not answer` fits, and `lag 12.3 ms`.
const STATE_CHARACTERS: usize = 15;
/// `12.3 kHz` fits.
const RATE_CHARACTERS: usize = 8;
const BUTTON_HEIGHT: f64 = 20.0;

/// Room for a federate's lag.
pub(crate) fn state(node: &Node) -> Option<Line> {
    let parts = &node.watched_parts;
    (!parts.is_empty()).then(|| ASIDE.blank(STATE_CHARACTERS, ("data-parts", parts.join(" "))))
}

/// Room for a connection's rate. Each channel is `from>to`.
pub(crate) fn rate(edge: &Edge) -> Option<Line> {
    let channels: Vec<_> = edge.watched_channels.iter().map(|ends| ends.join(">")).collect();
    let font = Font { bold: true, ..ASIDE };
    (!channels.is_empty())
        .then(|| font.blank(RATE_CHARACTERS, ("data-channels", channels.join(" "))))
}

/// Covers a pin, and its caption, which `reach`es so far into the box.
pub(crate) fn button(pin: &Pin, centre: Point, reach: f64) -> Option<Rectangle> {
    let width = reach + PIN + 4.0;
    let left = match pin.direction {
        Direction::Input => centre.x - PIN,
        Direction::Output => centre.x + PIN - width,
    };
    (!pin.watched_ports.is_empty()).then(|| {
        let area = rectangle(point(left, centre.y - BUTTON_HEIGHT / 2.0), width, BUTTON_HEIGHT);
        area.set("rx", 5).set("fill", "none").set("data-ports", pin.watched_ports.join(" "))
    })
}

/// Says where in the source it is written, as the file's position and two offsets.
pub(crate) fn linked(element: impl svg::Node, span: Option<Span>) -> Box<dyn svg::Node> {
    match span {
        Some(Span { source, start, end }) => Box::new(
            Group::new()
                .set("data-source", format!("{} {start} {end}", source.index()))
                .add(element),
        ),
        None => Box::new(element),
    }
}
