//! Gathers the graphs of a diagram, with one edge for all the channels that look alike.

use std::collections::HashMap;
use std::hash::Hash;

use lfc_model::Span;

use crate::diagram::cycles::Cycle;
use crate::diagram::graph::{Edge, End, Graph, Node, Tally};

/// A `Frame` names a reactor whose inside is drawn.
pub(crate) struct Builder<Frame> {
    pub graphs: Vec<Graph>,
    pub insides: HashMap<Frame, usize>,
    edges: HashMap<(usize, Course), usize>,
}

/// What tells the edges of a graph apart.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Course {
    pub from: End,
    pub to: End,
    pub timing: Option<String>,
    pub physical: bool,
}

impl<Frame: Eq + Hash> Builder<Frame> {
    pub(crate) fn new(main: Frame) -> Self {
        let (graphs, insides) = (vec![Graph::default()], HashMap::from([(main, 0)]));
        Self { graphs, insides, edges: HashMap::new() }
    }

    pub(crate) fn edge_count(&self) -> usize {
        self.edges.len()
    }

    pub(crate) fn inside(&mut self, frame: Frame) -> usize {
        *self.insides.entry(frame).or_insert_with(|| {
            self.graphs.push(Graph::default());
            self.graphs.len() - 1
        })
    }

    /// Returns the graph, and the position in it.
    pub(crate) fn add_node(&mut self, graph: usize, node: Node) -> (usize, usize) {
        self.graphs[graph].nodes.push(node);
        (graph, self.graphs[graph].nodes.len() - 1)
    }

    /// `describe` gives a new one its type and its place in the source.
    pub(crate) fn edge(
        &mut self,
        graph: usize,
        course: Course,
        describe: impl FnOnce() -> (Option<String>, Option<Span>),
    ) -> &mut Edge {
        let edges = &mut self.graphs[graph].edges;
        let index = *self.edges.entry((graph, course.clone())).or_insert_with(|| {
            let (Course { from, to, timing, physical }, (ty, span)) = (course, describe());
            let (channels, cycle, watched_channels) = (Tally::default(), Cycle::None, vec![]);
            edges.push(Edge {
                from,
                to,
                ty,
                timing,
                physical,
                channels,
                cycle,
                watched_channels,
                span,
            });
            edges.len() - 1
        });
        &mut edges[index]
    }
}
