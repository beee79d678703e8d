//! A graph with everything in its place: the page's, or the inside of a box.

use lfc_model::Diagnostic;
use svg::Node as _;
use svg::node::element::{Circle, Group, Title};

use crate::diagram::card::Card;
use crate::diagram::graph::{Diagram, Edge, End, Graph, Pin};
use crate::diagram::hooks;
use crate::diagram::layout::{self, LABEL_LINE, Layout, Route};
use crate::diagram::point::{Point, point};
use crate::diagram::shapes::{self, group_at};
use crate::diagram::style;

pub(crate) struct Scene<'a> {
    graph: &'a Graph,
    /// The pins of the box around it.
    border: &'a [Pin],
    cards: Vec<Card<'a>>,
    pub layout: Layout,
}

impl<'a> Scene<'a> {
    /// Boxes are laid out from the inside, since that decides their size and where their pins are.
    pub(crate) fn new(
        diagram: &'a Diagram,
        graph: &'a Graph,
        border: &'a [Pin],
    ) -> Result<Self, Diagnostic> {
        let mut cards = vec![];
        for node in &graph.nodes {
            let inside = node.inside.map(|it| Self::new(diagram, &diagram.graphs[it], &node.pins));
            cards.push(Card::new(node, inside.transpose()?));
        }
        let layout = layout::arrange(&cards, &graph.edges, border)?;
        Ok(Self { graph, border, cards, layout })
    }

    /// Moves the outputs of the border to the right.
    pub(crate) fn widen(&mut self, width: f64) {
        let gain = width - self.layout.width;
        for (edge, route) in self.graph.edges.iter().zip(&mut self.layout.routes) {
            let tip = route.points.last_mut().filter(|_| edge.to.node.is_none());
            tip.into_iter().for_each(|tip| tip.x += gain);
        }
        self.layout.width = width;
    }

    pub(crate) fn draw(&self, corner: Point) -> Group {
        let mut group = group_at(corner);
        self.cards
            .iter()
            .zip(&self.layout.cards)
            .for_each(|(card, &at)| group.append(card.draw(at)));
        // Where edges share a stretch, the most serious cycle shows.
        let mut edges: Vec<_> = self.graph.edges.iter().zip(&self.layout.routes).collect();
        edges.sort_by_key(|(edge, _)| edge.cycle);
        let bands =
            edges.iter().filter_map(|(edge, route)| shapes::band(&route.points, edge.cycle));
        bands.for_each(|band| group.append(band));
        edges.iter().for_each(|(edge, route)| {
            group.append(hooks::linked(self.connection(edge, route), edge.span))
        });
        group
    }

    fn connection(&self, edge: &Edge, route: &Route) -> Group {
        let stroke = style::stroke(edge.cycle);
        let (from, to) = (self.name(edge.from), self.name(edge.to));
        let sign = if edge.physical { "~>" } else { "->" };
        // Shown under the pointer, since a long edge is hard to follow.
        let title = Title::new(format!("{from} {sign} {to} ({})", stroke.meaning));
        let arrow = shapes::arrow(&route.points, edge.cycle, edge.physical);
        let mut group = Group::new().set("class", "connection").add(title).add(arrow);
        for at in &route.junctions {
            let dot =
                Circle::new().set("cx", at.x).set("cy", at.y).set("r", stroke.width / 2.0 + 2.4);
            group.append(dot.set("fill", stroke.colour));
        }
        for (index, line) in route.label.iter().enumerate() {
            let y = route.label_top.y + (index as f64 + 0.5) * LABEL_LINE;
            group.append(line.draw(point(route.label_top.x, y), "middle"));
        }
        group
    }

    fn name(&self, End { node, pin }: End) -> String {
        match node.map(|index| &self.graph.nodes[index]) {
            Some(node) => format!("{}.{}", node.name, node.pins[pin].name),
            None => self.border[pin].name.clone(),
        }
    }
}
