//! What the picture shows: a node for each instantiation, and so one for a whole bank, and an edge
//! for all the channels that join two pins in the same way.

use std::collections::{BTreeMap, BTreeSet};

use lfc_model::{Direction, LanguageRef, Span};
use lfc_program::ReactorId;

use crate::diagram::cycles::Cycle;

pub(crate) const MOST_NODES: usize = 1_000;
pub(crate) const MOST_EDGES: usize = 1_000;

pub(crate) struct Diagram {
    /// That of the page, and then one for the inside of each open node.
    pub graphs: Vec<Graph>,
}

#[derive(Default)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

#[derive(Default)]
pub(crate) struct Node {
    pub name: String,
    /// Only the source tells it.
    pub class: Option<Class>,
    /// How many reactors it stands for, if it is a bank.
    pub bank: Option<Tally>,
    /// Its host and how it can come back, or that it is an enclave.
    pub place: Option<String>,
    /// Each has a name, and the schedules that it has in the members of a bank.
    pub timers: Vec<(String, BTreeSet<String>)>,
    pub physical_actions: Vec<String>,
    pub pins: Vec<Pin>,
    pub on_loop: bool,
    /// One of the diagram's graphs.
    pub inside: Option<usize>,
    /// The federates or enclaves whose state a page shows on it.
    pub watched_parts: Vec<String>,
    /// Where a click on it leads, in an editor.
    pub span: Option<Span>,
}

pub(crate) struct Class {
    pub name: String,
    pub language: Option<LanguageRef>,
}

/// A port of the node's reactor, or one that its reactions use.
pub(crate) struct Pin {
    pub name: String,
    pub direction: Direction,
    /// Of a multiport. The members of a bank can differ in it.
    pub widths: BTreeSet<usize>,
    pub device: bool,
    /// The ports that a click on it offers, on a page.
    pub watched_ports: Vec<String>,
    /// Where a click on it leads, in an editor.
    pub span: Option<Span>,
}

pub(crate) struct Edge {
    pub from: End,
    pub to: End,
    pub ty: Option<String>,
    pub timing: Option<String>,
    pub physical: bool,
    pub channels: Tally,
    pub cycle: Cycle,
    /// The ports at the ends of its channels, whose rate a page shows on it.
    pub watched_channels: Vec<[String; 2]>,
    /// Where a click on it leads, in an editor.
    pub span: Option<Span>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct End {
    /// `None` for the node that the graph is inside of.
    pub node: Option<usize>,
    pub pin: usize,
}

/// A count for each reactor that a graph is the inside of.
#[derive(Default)]
pub(crate) struct Tally(BTreeMap<ReactorId, usize>);

impl Tally {
    pub(crate) fn add(&mut self, frame: ReactorId) {
        *self.0.entry(frame).or_default() += 1;
    }

    pub(crate) fn include(&mut self, frame: ReactorId) {
        self.0.entry(frame).or_default();
    }

    pub(crate) fn counts(&self) -> BTreeSet<usize> {
        self.0.values().copied().collect()
    }

    pub(crate) fn is_plural(&self) -> bool {
        self.0.values().any(|&count| count > 1)
    }
}

impl Diagram {
    pub(crate) fn top(&self) -> &Graph {
        &self.graphs[0]
    }

    /// A picture in a file is the same however its source is laid out.
    pub(crate) fn unlink(&mut self) {
        for Graph { nodes, edges } in &mut self.graphs {
            edges.iter_mut().for_each(|edge| edge.span = None);
            for node in nodes {
                node.span = None;
                node.pins.iter_mut().for_each(|pin| pin.span = None);
            }
        }
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.graphs.iter().flat_map(|graph| &graph.nodes)
    }

    pub(crate) fn edges(&self) -> impl Iterator<Item = &Edge> {
        self.graphs.iter().flat_map(|graph| &graph.edges)
    }
}
