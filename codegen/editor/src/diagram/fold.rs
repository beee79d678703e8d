//! Folds parts into nodes, and links into edges.

use std::collections::{BTreeSet, HashMap};
use std::iter::successors;

use lfc_compiler::split::Outline;
use lfc_model::{Diagnostic, Direction, Span, Type};
use lfc_program::{PortId, ReactorId, Step};

use crate::diagram::building::{Builder, Course};
use crate::diagram::cycles::Loop;
use crate::diagram::graph::{Class, Diagram, End, Graph, MOST_EDGES, MOST_NODES, Node, Pin, Tally};
use crate::diagram::links::{self, Link};
use crate::diagram::parts::{MAIN, Part, Parts};
use crate::diagram::wording;

pub(crate) fn diagram(outline: &Outline, depth: usize) -> Result<Diagram, Diagnostic> {
    let (program, parts) = (&outline.program, Parts::new(outline, depth));
    let mut folder = Folder::new(outline, &parts);
    for part in ReactorId::all(&program.reactors).flat_map(|(id, _)| parts.of(id)) {
        folder.add_member(part);
        within(folder.nodes.len(), MOST_NODES, "boxes")?;
    }
    folder.add_timers();

    let found = Loop::of(program);
    for link in links::all(program, &parts, &found) {
        folder.add_link(&link);
        within(folder.built.edge_count(), MOST_EDGES, "arrows")?;
    }
    for step in &found.steps {
        if let Step::Reaction(id) = *step {
            folder.node(parts.around(program.reactions[id].reactor)).on_loop = true;
        } else if let Step::Connection(id) = *step {
            let reactor = program.ports[program.connections[id].to].reactor;
            if !parts.is_open(reactor) {
                folder.node(parts.around(reactor)).on_loop = true;
            }
        }
    }
    folder.count_empty_members();
    Ok(Diagram { graphs: folder.built.graphs })
}

fn within(count: usize, most: usize, of: &str) -> Result<(), Diagnostic> {
    if count <= most {
        return Ok(());
    }
    Err(Diagnostic::error(format!("a diagram can have at most {most} {of}"))
        .help("show fewer levels with `--depth`, or use banks and multiports, which count once"))
}

/// Its keys name the reactors in `firsts`.
struct Folder<'a> {
    outline: &'a Outline,
    parts: &'a Parts<'a>,
    /// For each reactor, the first one that the same chain of instantiations made.
    firsts: Vec<ReactorId>,
    built: Builder<ReactorId>,
    /// The graph, and the position in it.
    nodes: HashMap<Part, (usize, usize)>,
    /// By part, the reactor that declares the port, the port, and whether it is an input.
    pins: HashMap<(Part, ReactorId, usize, bool), usize>,
}

impl<'a> Folder<'a> {
    fn new(outline: &'a Outline, parts: &'a Parts) -> Self {
        let (mut firsts, mut seen) = (Vec::<ReactorId>::new(), HashMap::new());
        for (id, reactor) in ReactorId::all(&outline.program.reactors) {
            let statement = reactor.parent.map(|it| (firsts[it.reactor.index()], it.child));
            firsts.push(*seen.entry(statement).or_insert(id));
        }
        let (nodes, pins) = Default::default();
        Self { outline, parts, firsts, built: Builder::new(MAIN), nodes, pins }
    }

    fn add_member(&mut self, part: Part) {
        let frame = self.parts.frame(part);
        self.node(part).bank.iter_mut().for_each(|members| members.add(frame));
        if let Part::Whole(id) = part {
            for (port, declaration) in self.outline.class(id).reactor.ports.iter().enumerate() {
                self.end(part, (id, port), declaration.direction);
            }
        }
    }

    fn add_timers(&mut self) {
        for timers in self.outline.program.timers.chunk_by(|a, b| a.reactor == b.reactor) {
            let id = timers[0].reactor;
            if let Some(part) = self.parts.of(id).find(|&it| it == self.parts.around(id)) {
                for (timer, (_, schedules)) in timers.iter().zip(&mut self.node(part).timers) {
                    schedules.insert(wording::schedule(timer));
                }
            }
        }
    }

    fn add_link(&mut self, link: &Link) {
        let (outline, frame) = (self.outline, self.parts.frame(link.from.0));
        let from = self.end(link.from.0, outline.declaration(link.from.1), Direction::Output);
        let to = self.end(link.to.0, outline.declaration(link.to.1), Direction::Input);
        let timing = link.connection.and_then(wording::timing);
        let physical = link.connection.is_some_and(|it| it.physical);
        let graph = self.inside(frame);
        let edge = self.built.edge(graph, Course { from, to, timing, physical }, || {
            let ty = wording::carried(type_of(outline, link.from.1), type_of(outline, link.to.1));
            (ty, link.connection.and_then(|_| statement(outline, frame, link.to.1)))
        });
        edge.channels.add(frame);
        edge.cycle = edge.cycle.max(link.cycle);
    }

    /// In some members of a bank, an inner bank or a multiport may have the width 0.
    fn count_empty_members(&mut self) {
        for (id, _) in ReactorId::all(&self.outline.program.reactors) {
            let Some(&graph) = self.built.insides.get(&self.firsts[id.index()]) else { continue };
            let Graph { nodes, edges } = &mut self.built.graphs[graph];
            let banks = nodes.iter_mut().filter_map(|node| node.bank.as_mut());
            banks
                .chain(edges.iter_mut().map(|edge| &mut edge.channels))
                .for_each(|it| it.include(id));
        }
    }

    fn first(&self, part: Part) -> Part {
        match part {
            Part::Whole(id) => Part::Whole(self.firsts[id.index()]),
            Part::Code(id) => Part::Code(self.firsts[id.index()]),
            Part::Border(id) => Part::Border(self.firsts[id.index()]),
        }
    }

    fn inside(&mut self, frame: ReactorId) -> usize {
        self.built.inside(self.firsts[frame.index()])
    }

    fn position(&mut self, part: Part) -> (usize, usize) {
        if let Some(&position) = self.nodes.get(&self.first(part)) {
            return position;
        }
        let mut node = empty_node(self.outline, self.parts, part);
        if let Part::Whole(id) = part {
            node.inside = self.parts.is_open(id).then(|| self.inside(id));
        }
        let graph = self.inside(self.parts.frame(part));
        let position = self.built.add_node(graph, node);
        self.nodes.insert(self.first(part), position);
        position
    }

    fn node(&mut self, part: Part) -> &mut Node {
        let (graph, index) = self.position(part);
        &mut self.built.graphs[graph].nodes[index]
    }

    fn end(
        &mut self,
        part: Part,
        (reactor, port): (ReactorId, usize),
        direction: Direction,
    ) -> End {
        let (Part::Whole(owner) | Part::Code(owner)) = part else {
            // A reactor's pins are in the order of its ports.
            return End { node: None, pin: port };
        };
        let (outline, (graph, node)) = (self.outline, self.position(part));
        let declaration = &outline.class(reactor).reactor.ports[port];
        let is_input = direction == Direction::Input;
        let key = (self.first(part), self.firsts[reactor.index()], port, is_input);
        let pins = &mut self.built.graphs[graph].nodes[node].pins;
        let pin = *self.pins.entry(key).or_insert_with(|| {
            let mut names = path(outline, owner, reactor);
            names.push(&declaration.name.text);
            let (name, device) = (names.join("."), declaration.device);
            pins.push(Pin {
                name,
                direction,
                widths: BTreeSet::new(),
                device,
                watched_ports: vec![],
                span: Some(declaration.name.span),
            });
            pins.len() - 1
        });
        if declaration.width.is_some() {
            pins[pin].widths.insert(outline.port_width(reactor, port));
        }
        End { node: Some(node), pin }
    }
}

fn empty_node(outline: &Outline, parts: &Parts, part: Part) -> Node {
    let (Part::Whole(id) | Part::Code(id) | Part::Border(id)) = part;
    let (class, frame) = (outline.class(id), parts.frame(part));
    let (reactor, is_code) = (&class.reactor, frame == id);
    let statements = outwards(outline, id).take_while(|&it| it != frame);
    let is_bank =
        statements.filter_map(|it| outline.instantiation(it)).any(|it| it.width.is_some());
    // Those of an open reactor are with its reactions.
    let has_triggers = part == parts.around(id);
    let timers = reactor.timers.iter().filter(|_| has_triggers);
    let actions = reactor.actions.iter().filter(|action| has_triggers && action.physical);
    Node {
        name: match part {
            Part::Code(MAIN) => "main".into(),
            Part::Code(_) => "(reactions)".into(),
            _ => path(outline, frame, id).join("."),
        },
        class: Some(Class {
            name: class.name.clone(),
            language: reactor.language.filter(|_| is_code).or(class.language),
        }),
        bank: is_bank.then(Tally::default),
        place: place(outline, id, frame),
        timers: timers.map(|timer| (timer.name.text.clone(), BTreeSet::new())).collect(),
        physical_actions: actions.map(|action| action.name.text.clone()).collect(),
        span: Some(
            outline
                .instantiation(id)
                .filter(|_| !is_code)
                .map_or(reactor.name.span, |it| it.name.span),
        ),
        ..Node::default()
    }
}

fn place(outline: &Outline, id: ReactorId, frame: ReactorId) -> Option<String> {
    let program = &outline.program;
    let partition = program.reactors[id].partition;
    let partition = partition.filter(|_| partition != program.reactors[frame].partition)?;
    let federate = program.partitions[partition].federate;
    if program.partitions_of(federate).next() != Some(partition) {
        return Some("enclave".into());
    }
    if !program.federated {
        return None;
    }
    let process = program.processes.iter().find(|it| it.group.federates.contains(&federate))?;
    let name = process.is_named().then(|| format!("in {}", process.group.name));
    let host = process.group.host.as_ref().map(|host| format!("at {host}"));
    let place = name.into_iter().chain(host).reduce(|name, host| format!("{name} {host}"));
    let federate = &program.federates[federate];
    let restart = federate.restart.map(|it| if it.is_exact { "exact" } else { "fresh" });
    (place.into_iter().chain(federate.is_transient.then(|| "transient".into())))
        .chain(restart.map(|kind| format!("{kind} restart")))
        .reduce(|one, other| format!("{one}, {other}"))
}

/// A reactor, and then those around it.
fn outwards(outline: &Outline, id: ReactorId) -> impl Iterator<Item = ReactorId> {
    successors(Some(id), |&it| Some(outline.program.reactors[it].parent?.reactor))
}

/// The names that lead from `outer` down to `inner`.
fn path(outline: &Outline, outer: ReactorId, inner: ReactorId) -> Vec<&str> {
    let between = outwards(outline, inner).take_while(|&it| it != outer);
    let mut names: Vec<_> =
        between.filter_map(|it| Some(outline.instantiation(it)?.name.text.as_str())).collect();
    names.reverse();
    names
}

/// The connection that leads to a port, if it is written in the reactor around that.
fn statement(outline: &Outline, frame: ReactorId, to: PortId) -> Option<Span> {
    let (reactor, port) = outline.declaration(to);
    let parent = outline.program.reactors[reactor].parent.filter(|_| reactor != frame);
    let (owner, child) = parent.map_or((frame, None), |it| (it.reactor, Some(it.child as usize)));
    let mut connections = outline.class(owner).reactor.connections.iter();
    Some(connections.find(|it| it.to.iter().any(|it| (it.child, it.port) == (child, port)))?.span)
}

fn type_of(outline: &Outline, port: PortId) -> Option<&Type> {
    let (reactor, index) = outline.declaration(port);
    outline.class(reactor).reactor.ports[index].ty.as_ref()
}
