//! Has ELK's layered algorithm place the cards and labels and route the edges. It speaks JSON:
//! <https://eclipse.dev/elk/documentation/tooldevelopers/graphdatastructure/jsonformat.html>

use std::collections::HashMap;
use std::thread;

use lfc_model::{Diagnostic, Direction};
use serde_json::{Value, json};

use crate::diagram::card::{Card, ROW, caption};
use crate::diagram::graph::{Edge, End, Pin};
use crate::diagram::hooks;
use crate::diagram::point::{Point, point};
use crate::diagram::shapes::PIN;
use crate::diagram::style::{ASIDE, BODY};
use crate::diagram::text::{Font, Line};
use crate::diagram::wording::range;

pub(crate) const LABEL_LINE: f64 = 15.0;
/// A layout that is this wide, and this many times as wide as high, is wrapped into rows.
const WIDE: f64 = 2400.0;
const THIN: f64 = 8.0;
/// ELK recurses along paths.
const STACK_BYTES: usize = 256 << 20;

pub(crate) struct Layout {
    pub width: f64,
    pub height: f64,
    /// The top left corner of each card.
    pub cards: Vec<Point>,
    pub routes: Vec<Route>,
    /// How far down each pin of the box around it is.
    pub border: Vec<f64>,
}

pub(crate) struct Route {
    pub points: Vec<Point>,
    /// Where it parts from, or joins, another at the same pin.
    pub junctions: Vec<Point>,
    pub label: Vec<Line>,
    /// The middle of the label's upper edge.
    pub label_top: Point,
}

pub(crate) fn arrange(
    cards: &[Card],
    edges: &[Edge],
    border: &[Pin],
) -> Result<Layout, Diagnostic> {
    let nodes = cards.iter().enumerate().map(node).chain(border.iter().enumerate().map(terminal));
    let mut graph = json!({
        "id": "program",
        "layoutOptions": {
            "elk.algorithm": "layered",
            "elk.direction": "RIGHT",
            "elk.padding": "[top=0,left=0,bottom=0,right=0]",
            "elk.separateConnectedComponents": border.is_empty(),
            "elk.spacing.componentComponent": 32,
            "elk.spacing.edgeEdge": 14,
            "elk.spacing.edgeLabel": 4,
            "elk.spacing.edgeNode": 18,
            "elk.spacing.nodeNode": 28,
            "elk.spacing.nodeSelfLoop": 20,
            "elk.layered.spacing.edgeEdgeBetweenLayers": 14,
            "elk.layered.spacing.edgeNodeBetweenLayers": 20,
            "elk.layered.spacing.nodeNodeBetweenLayers": 16,
            "elk.layered.cycleBreaking.strategy": "GREEDY_MODEL_ORDER",
            "elk.layered.edgeLabels.sideSelection": "ALWAYS_UP",
        },
        "children": Value::from_iter(nodes),
        "edges": Value::from_iter(edges.iter().enumerate().map(edge)),
    });
    let mut placed = run(&graph)?;
    let (width, height) = (number(&placed["width"]), number(&placed["height"]));
    if border.is_empty() && width > WIDE && width > THIN * height {
        graph["layoutOptions"]["elk.layered.wrapping.strategy"] = "MULTI_EDGE".into();
        graph["layoutOptions"]["elk.aspectRatio"] = 2.5.into();
        give_each_edge_its_ports(&mut graph, edges);
        placed = run(&graph).ok().filter(edges_reach_their_ports).unwrap_or(placed);
    }

    let route = |(edge, placed): (&Edge, &Value)| {
        let (section, label) = (&placed["sections"][0], &placed["labels"][0]);
        let points = [&section["startPoint"]].into_iter().chain(items(&section["bendPoints"]));
        let corner = position(label);
        Route {
            points: points.chain([&section["endPoint"]]).map(position).collect(),
            junctions: items(&placed["junctionPoints"]).map(position).collect(),
            label: self::label(edge),
            label_top: point(corner.x + number(&label["width"]) / 2.0, corner.y),
        }
    };
    let mut corners: Vec<_> = items(&placed["children"]).map(position).collect();
    let terminals = corners.split_off(cards.len());
    Ok(Layout {
        width: number(&placed["width"]),
        height: number(&placed["height"]),
        cards: corners,
        border: terminals.iter().map(|corner| corner.y + ROW / 2.0).collect(),
        routes: edges.iter().zip(items(&placed["edges"])).map(route).collect(),
    })
}

/// When it wraps, ELK loses the ends of edges that share a port.
fn give_each_edge_its_ports(graph: &mut Value, edges: &[Edge]) {
    for (index, edge) in edges.iter().enumerate() {
        for (side, end) in [("sources", edge.from), ("targets", edge.to)] {
            let ports = &mut graph["children"][end.node.expect("there is no border")]["ports"];
            let (id, mut copy) = (format!("{side} {index}"), ports[end.pin].clone());
            copy["id"] = id.as_str().into();
            ports.as_array_mut().expect("a list of ports").push(copy);
            graph["edges"][index][side] = json!([id]);
        }
    }
}

/// Even so, it loses some, and one long row is better than a wrong picture.
fn edges_reach_their_ports(placed: &Value) -> bool {
    let mut ports = HashMap::new();
    for node in items(&placed["children"]) {
        let corner = position(node);
        for port in items(&node["ports"]) {
            let at = position(port);
            ports.insert(port["id"].as_str(), point(corner.x + at.x, corner.y + at.y));
        }
    }
    items(&placed["edges"]).all(|edge| {
        [("sources", "startPoint"), ("targets", "endPoint")].iter().all(|&(side, end)| {
            let (port, end) = (ports[&edge[side][0].as_str()], position(&edge["sections"][0][end]));
            (port.x - end.x).abs().max((port.y - end.y).abs()) <= PIN + 1.0
        })
    })
}

fn run(graph: &Value) -> Result<Value, Diagnostic> {
    let input = graph.to_string();
    let work = move || elkrs::create_elk().layout_json(&input);
    let outcome = match thread::Builder::new().stack_size(STACK_BYTES).spawn(work) {
        Ok(thread) => thread.join().unwrap_or_else(|_| Err("the layout library failed".into())),
        Err(error) => Err(error.to_string()),
    };
    outcome.map_err(|cause| Diagnostic::error(format!("cannot lay out the diagram: {cause}")))
}

fn node((index, card): (usize, &Card)) -> Value {
    let port = |(pin, centre): (usize, &Point)| {
        let is_input = card.node.pins[pin].direction == Direction::Input;
        json!({
            "id": port_id(End { node: Some(index), pin }),
            "x": centre.x - PIN / 2.0,
            "y": centre.y - PIN / 2.0,
            "width": PIN,
            "height": PIN,
            "layoutOptions": {
                "elk.port.side": if is_input { "WEST" } else { "EAST" },
                "elk.port.borderOffset": -PIN / 2.0,
            },
        })
    };
    json!({
        "id": format!("node {index}"),
        "width": card.width,
        "height": card.height,
        "layoutOptions": { "elk.portConstraints": "FIXED_POS" },
        "ports": Value::from_iter(card.pins.iter().enumerate().map(port)),
    })
}

/// A node at the far left or right, which keeps room for the name of a pin of the box around.
fn terminal((index, pin): (usize, &Pin)) -> Value {
    let width = caption(pin).width() + 5.0;
    let (layer, alignment, side, x) = match pin.direction {
        Direction::Input => ("FIRST_SEPARATE", "LEFT", "EAST", width),
        Direction::Output => ("LAST_SEPARATE", "RIGHT", "WEST", 0.0),
    };
    let id = port_id(End { node: None, pin: index });
    json!({
        "id": format!("terminal {index}"),
        "width": width,
        "height": ROW,
        "layoutOptions": {
            "elk.portConstraints": "FIXED_POS",
            "elk.layered.layering.layerConstraint": layer,
            "elk.alignment": alignment,
        },
        "ports": [{ "id": id, "x": x, "y": ROW / 2.0, "layoutOptions": { "elk.port.side": side } }],
    })
}

fn edge((index, edge): (usize, &Edge)) -> Value {
    let lines = label(edge);
    let (width, height) = (lines.iter().map(Line::width), lines.len() as f64 * LABEL_LINE);
    // ELK passes over a label with no text.
    let label =
        width.reduce(f64::max).map(|it| json!({ "text": "-", "width": it, "height": height }));
    json!({
        "id": format!("edge {index}"),
        "sources": [port_id(edge.from)],
        "targets": [port_id(edge.to)],
        "labels": Value::from_iter(label),
        // A cycle reads best if the edge that leads back is the one with the delay.
        "layoutOptions": {
            "elk.layered.priority.direction": if edge.timing.is_some() || edge.physical { 1 } else { 3 },
        },
    })
}

fn label(edge: &Edge) -> Vec<Line> {
    let channels = range(&edge.channels.counts()).filter(|_| edge.channels.is_plural());
    let channels = channels.map(|count| format!("×{count}"));
    let carries: Vec<_> = [edge.ty.clone(), channels].into_iter().flatten().collect();
    let carries =
        (!carries.is_empty()).then(|| Font { size: ASIDE.size, ..BODY }.line(&carries.join(" ")));
    let timing = edge.timing.as_ref().map(|it| Font { bold: true, ..ASIDE }.line(it));
    carries.into_iter().chain(timing).chain(hooks::rate(edge)).collect()
}

fn port_id(End { node, pin }: End) -> String {
    format!("pin {pin} of {node:?}")
}

// ELK leaves out empty lists.

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// To half a pixel, which keeps the file short.
fn number(value: &Value) -> f64 {
    (value.as_f64().unwrap_or_default() * 2.0).round() / 2.0
}

fn position(value: &Value) -> Point {
    point(number(&value["x"]), number(&value["y"]))
}
