//! Folds a sketch's reactors into nodes, and its connections into edges. All whose paths differ only
//! in their indices become one.

use std::collections::{BTreeSet, HashMap, HashSet};

use lfc_model::Direction::{self, Input, Output};
use lfc_program::ReactorId;

use crate::diagram::building::{Builder, Course};
use crate::diagram::graph::{Diagram, End, Node, Pin};
use crate::diagram::sketch::directions::{directions, opposite};
use crate::diagram::sketch::names::{Connection, MAIN, Sketch, split, without_indices};

pub(super) fn diagram(sketch: &Sketch, depth: usize) -> Diagram {
    let shown: Vec<_> = sketch.reactors.iter().filter(|it| sketch.level(it) <= depth).collect();
    let directions = directions(sketch);
    let starts = sketch.connections.iter().filter(|it| directions[it.from] == Some(Input));
    let owners = starts.map(|it| sketch.owner(it.from)).filter(|it| sketch.level(it) < depth);
    let frames = shown.iter().map(|it| sketch.frame(it)).chain(owners).chain([MAIN]);
    let open = frames.map(without_indices).collect();
    let mut folder = Folder {
        sketch,
        directions,
        shown: shown.iter().zip(1..).map(|(it, id)| (it.as_str(), ReactorId(id))).collect(),
        open,
        built: Builder::new(MAIN.into()),
        nodes: HashMap::new(),
        pins: HashMap::new(),
    };
    shown.iter().for_each(|reactor| folder.add_member(reactor));
    folder.add_pins();
    sketch.connections.iter().for_each(|it| _ = folder.add_connection(it));
    let mut seen = HashSet::new();
    for (reactor, port, side) in &sketch.uses {
        if seen.insert((reactor, port, *side == Input)) {
            folder.add_use(reactor, *port, *side);
        }
    }
    // Where the main reactor is the only part, the page tells how it stands.
    if let Some(name) =
        sketch.parts.get(MAIN).filter(|_| sketch.parts.len() > 1 || shown.is_empty())
    {
        let (graph, node) = folder.position(MAIN, true);
        folder.built.graphs[graph].nodes[node].watched_parts.push(name.clone());
    }
    Diagram { graphs: folder.built.graphs }
}

/// Its `String` keys are paths without indices.
struct Folder<'a> {
    sketch: &'a Sketch,
    directions: Vec<Option<Direction>>,
    /// The reactors that have a box, each with a number to count its contents by.
    shown: HashMap<&'a str, ReactorId>,
    open: HashSet<String>,
    built: Builder<String>,
    /// By reactor, and whether it is the box of its reactions: the graph, and the position in it.
    nodes: HashMap<(String, bool), (usize, usize)>,
    /// By graph and node, port, and whether it is an input.
    pins: HashMap<((usize, usize), String, bool), usize>,
}

impl<'a> Folder<'a> {
    fn add_member(&mut self, reactor: &str) {
        let (frame, (graph, node)) = (self.sketch.frame(reactor), self.position(reactor, false));
        let (id, is_bank) = (self.id(frame), reactor[frame.len()..].contains('['));
        let node = &mut self.built.graphs[graph].nodes[node];
        if is_bank {
            node.bank.get_or_insert_default().add(id);
        }
        node.watched_parts.extend(self.sketch.parts.get(reactor).cloned());
    }

    fn add_pins(&mut self) {
        let mut widths = HashMap::<_, usize>::new();
        for (index, port) in self.sketch.ports.iter().enumerate() {
            let (owner, name) = split(&port.path);
            if let Some(direction) =
                self.directions[index].filter(|_| self.shown.contains_key(owner))
            {
                let position = self.position(owner, false);
                let pin = self.pin(position, index, name, direction);
                self.built.graphs[position.0].nodes[position.1].pins[pin]
                    .watched_ports
                    .push(port.path.clone());
                if name.contains('[') {
                    *widths.entry((position, pin, owner)).or_default() += 1;
                }
            }
        }
        for (((graph, node), pin, _), width) in widths {
            self.built.graphs[graph].nodes[node].pins[pin].widths.insert(width);
        }
    }

    fn add_connection(&mut self, connection: &Connection) -> Option<()> {
        let (frame, from) = self.end(connection.from, Output)?;
        let (_, to) = self.end(connection.to, Input).filter(|it| it.0 == frame)?;
        self.add_edge(frame, [from, to], connection);
        Some(())
    }

    fn add_use(&mut self, reactor: &str, port: usize, side: Direction) -> Option<()> {
        let (frame, outer) = self.end(port, opposite(side)).filter(|it| it.0 == reactor)?;
        let path = &self.sketch.ports[port].path;
        let position = self.position(reactor, true);
        let pin = self.pin(position, port, path[frame.len()..].trim_start_matches('.'), side);
        self.built.graphs[position.0].nodes[position.1].pins[pin].watched_ports.push(path.clone());
        let inner = End { node: Some(position.1), pin };
        let ends = if side == Input { [outer, inner] } else { [inner, outer] };
        self.add_edge(
            frame,
            ends,
            &Connection { from: port, to: port, timing: None, physical: false },
        );
        Some(())
    }

    fn add_edge(&mut self, frame: &str, [from, to]: [End; 2], connection: &Connection) {
        let (id, graph) = (self.id(frame), self.inside(frame));
        let ports = [connection.from, connection.to].map(|it| &self.sketch.ports[it]);
        let (timing, physical) = (connection.timing.clone(), connection.physical);
        let ty = || (ports.iter().find_map(|port| port.ty.clone()), None);
        let edge = self.built.edge(graph, Course { from, to, timing, physical }, ty);
        edge.channels.add(id);
        edge.watched_channels.push(ports.map(|port| port.path.clone()));
    }

    /// Where an edge starts (`Output`) or ends (`Input`) at a port, and in which reactor it is
    /// drawn, if it can be seen.
    fn end(&mut self, port: usize, side: Direction) -> Option<(&'a str, End)> {
        let (owner, name) = split(&self.sketch.ports[port].path);
        let direction = self.directions[port].filter(|_| self.shown.contains_key(owner))?;
        let position = self.position(owner, false);
        let pin = self.pin(position, port, name, direction);
        if direction == side {
            Some((self.sketch.frame(owner), End { node: Some(position.1), pin }))
        } else {
            self.open.contains(&without_indices(owner)).then_some((owner, End { node: None, pin }))
        }
    }

    fn id(&self, frame: &str) -> ReactorId {
        self.shown.get(frame).copied().unwrap_or(ReactorId(0))
    }

    fn inside(&mut self, frame: &str) -> usize {
        self.built.inside(without_indices(frame))
    }

    fn position(&mut self, reactor: &str, is_code: bool) -> (usize, usize) {
        let key = (without_indices(reactor), is_code);
        if let Some(&position) = self.nodes.get(&key) {
            return position;
        }
        let frame = if is_code { reactor } else { self.sketch.frame(reactor) };
        let name = match (is_code, reactor) {
            (true, MAIN) => "main".into(),
            (true, _) => "(reactions)".into(),
            (false, _) => without_indices(reactor[frame.len()..].trim_start_matches('.')),
        };
        let inside = (!is_code && self.open.contains(&key.0)).then(|| self.inside(reactor));
        let graph = self.inside(frame);
        let position = self.built.add_node(graph, Node { name, inside, ..Node::default() });
        self.nodes.insert(key, position);
        position
    }

    fn pin(
        &mut self,
        position: (usize, usize),
        port: usize,
        name: &str,
        direction: Direction,
    ) -> usize {
        let (name, device) = (without_indices(name), self.sketch.ports[port].device);
        let pins = &mut self.built.graphs[position.0].nodes[position.1].pins;
        *self.pins.entry((position, name.clone(), direction == Input)).or_insert_with(|| {
            let (widths, watched_ports) = (BTreeSet::new(), vec![]);
            pins.push(Pin { name, direction, widths, device, watched_ports, span: None });
            pins.len() - 1
        })
    }
}
