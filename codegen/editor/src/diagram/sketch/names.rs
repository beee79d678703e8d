//! A program's structure as paths, such as `a.b[2].out`, which is all that a recording keeps of it.

use std::collections::{HashMap, HashSet};

use lfc_model::Direction::{self, Input, Output};
use lfc_program::{ConnectionId, PartitionId, PortId, Program, ReactionId, ReactorId, Step};
use lfc_records::recording::{Manifest, part_name};

use crate::diagram::cycles::{reads, writes};
use crate::diagram::wording;

/// The path of the main reactor.
pub(super) const MAIN: &str = "";

/// What can be drawn of a program without its source.
#[derive(Default)]
pub struct Sketch {
    /// Those with ports or reactions, and the federates. Others only hold these, and get no box.
    pub(super) reactors: Vec<String>,
    known_reactors: HashSet<String>,
    /// By the path of its reactor, the name of each federate or enclave.
    pub(super) parts: HashMap<String, String>,
    pub(super) ports: Vec<Port>,
    known_ports: HashMap<String, usize>,
    pub(super) connections: Vec<Connection>,
    /// Where a reactor's reactions read (`Input`) or set (`Output`) a port.
    pub(super) uses: Vec<(String, usize, Direction)>,
}

pub(super) struct Port {
    pub path: String,
    pub ty: Option<String>,
    pub device: bool,
}

pub(super) struct Connection {
    pub from: usize,
    pub to: usize,
    pub timing: Option<String>,
    pub physical: bool,
}

impl Sketch {
    /// Of a running program.
    pub fn of_program(program: &Program) -> Self {
        let mut sketch = Self::default();
        let path = |id: ReactorId| match program.reactors[id].parent {
            Some(_) => program.path(id, None),
            None => MAIN.into(),
        };
        for (id, _) in ReactorId::all(&program.reactors).filter(|(_, it)| it.partition.is_some()) {
            sketch.add_reactor(&path(id));
        }
        for (id, _) in PartitionId::all(&program.partitions) {
            sketch.add_part(&part_name(program, id));
        }
        // A port that stands in for a child's has the same path, so the two become one.
        let add = |(id, port): (PortId, &lfc_program::Port)| {
            let ty = program.stored(id).ty.as_ref().map(ToString::to_string);
            let index = sketch.add_port(&program.port_path(id), ty);
            sketch.ports[index].device |= port.device;
            index
        };
        let ports: Vec<_> = PortId::all(&program.ports).map(add).collect();
        for (_, connection) in ConnectionId::all(&program.connections) {
            let [from, to] = [connection.from, connection.to].map(|id| ports[id.index()]);
            sketch.connect(from, to, wording::timing(connection), connection.physical);
        }
        for (id, reaction) in ReactionId::all(&program.reactions) {
            let (reactor, step) = (path(reaction.reactor), Step::Reaction(id));
            for (used, side) in [(writes(program, step), Output), (reads(program, step), Input)] {
                sketch
                    .uses
                    .extend(used.iter().map(|it| (reactor.clone(), ports[it.index()], side)));
            }
        }
        sketch
    }

    /// Of a recording. It does not have the timing of connections between federates.
    pub fn of_recording(manifest: &Manifest) -> Self {
        let mut sketch = Self::default();
        manifest.parts.iter().for_each(|name| sketch.add_part(name));
        // Actions and watchdogs come first. After them, a port follows the reaction that sets it.
        let (mut setter, mut stand_ins) = (None, vec![]);
        for subject in &manifest.subjects {
            let ty = subject.ty.as_ref().map(ToString::to_string);
            if subject.signature.is_some() {
                setter = Some(split(&subject.name).0);
                sketch.add_reactor(split(&subject.name).0);
            } else if let Some(origin) = &subject.origin {
                let [from, to] = [origin, &subject.name].map(|it| sketch.add_port(it, ty.clone()));
                sketch.connect(from, to, None, false);
                stand_ins.extend((from == to).then_some(from));
            } else if let Some(reactor) = setter {
                let port = sketch.add_port(&subject.name, ty);
                sketch.uses.push((reactor.into(), port, Output));
            }
        }
        for (from, rest) in manifest.inner_connections.iter().filter_map(|it| it.split_once(" -> "))
        {
            let (to, timing) = rest.split_once(' ').map_or((rest, None), |it| (it.0, Some(it.1)));
            let [from, to] = [from, to].map(|path| sketch.add_port(path, None));
            sketch.connect(from, to, timing.map(Into::into), false);
        }
        sketch.add_triggers(manifest);
        sketch.add_setters(&stand_ins);
        sketch
    }

    /// A trigger is written once for all the members of a bank and the channels of a multiport.
    fn add_triggers(&mut self, manifest: &Manifest) {
        let mut by_spelling = HashMap::<_, Vec<_>>::new();
        for (index, port) in self.ports.iter().enumerate() {
            let (owner, name) = split(&port.path);
            by_spelling.entry((owner, without_indices(name))).or_default().push(index);
            if owner != MAIN {
                let (parent, child) = split(owner);
                let spelling = without_indices(&format!("{child}.{name}"));
                by_spelling.entry((parent, spelling)).or_default().push(index);
            }
        }
        for subject in &manifest.subjects {
            let reactor = split(&subject.name).0;
            for trigger in subject.signature.iter().flat_map(|it| &it.triggers) {
                let ports = by_spelling.get(&(reactor, trigger.clone())).into_iter().flatten();
                self.uses.extend(ports.map(|&port| (reactor.into(), port, Input)));
            }
        }
    }

    /// A port that stands in for a child's is set by the parent, unless it triggers the parent.
    fn add_setters(&mut self, stand_ins: &[usize]) {
        let read: HashSet<_> = self.uses.iter().map(|it| (it.0.clone(), it.1)).collect();
        for &port in stand_ins {
            let parent = split(split(&self.ports[port].path).0).0.to_owned();
            if !read.contains(&(parent.clone(), port)) {
                self.uses.push((parent, port, Output));
            }
        }
    }

    /// How many boxes deep its reactors go, at least 1.
    pub(super) fn levels(&self) -> usize {
        self.reactors.iter().map(|it| self.level(it)).fold(1, usize::max)
    }

    pub(super) fn owner(&self, port: usize) -> &str {
        split(&self.ports[port].path).0
    }

    pub(super) fn level(&self, reactor: &str) -> usize {
        std::iter::successors(Some(reactor), |&it| (it != MAIN).then(|| self.frame(it))).count() - 1
    }

    /// The innermost reactor with a box around a reactor, or the main one.
    pub(super) fn frame<'a>(&self, reactor: &'a str) -> &'a str {
        let mut outer = split(reactor).0;
        while outer != MAIN && !self.known_reactors.contains(outer) {
            outer = split(outer).0;
        }
        outer
    }

    fn add_reactor(&mut self, path: &str) {
        if path != MAIN && self.known_reactors.insert(path.into()) {
            self.reactors.push(path.into());
        }
    }

    fn add_part(&mut self, name: &str) {
        let path = if name == "main" { MAIN } else { name };
        self.add_reactor(path);
        self.parts.insert(path.into(), name.into());
    }

    fn add_port(&mut self, path: &str, ty: Option<String>) -> usize {
        self.add_reactor(split(path).0);
        let index = *self.known_ports.entry(path.into()).or_insert(self.ports.len());
        if index == self.ports.len() {
            self.ports.push(Port { path: path.into(), ty: None, device: false });
        }
        self.ports[index].ty = self.ports[index].ty.take().or(ty);
        index
    }

    fn connect(&mut self, from: usize, to: usize, timing: Option<String>, physical: bool) {
        if from != to {
            self.connections.push(Connection { from, to, timing, physical });
        }
    }
}

/// A path without its last name, and that name.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('.').unwrap_or((MAIN, path))
}

/// `a.out` for `a[1].out[2]`.
pub(super) fn without_indices(path: &str) -> String {
    let names = path.split('.').map(|name| name.split_once('[').map_or(name, |it| it.0));
    names.collect::<Vec<_>>().join(".")
}
