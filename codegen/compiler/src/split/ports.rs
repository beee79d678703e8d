//! Makes the channels of every port, and the members of every reactor.

use lfc_model::{Diagnostic, Direction, PortRef, Span};
use lfc_program::{ActionId, Member, Port, PortId, Program, ReactorId};

use crate::split::instances::Tree;
use crate::split::parameters;
use crate::split::reporter::Reporter;

lfc_program::index_types! {
    ChannelId => Channel;
}

pub struct Channel {
    /// The reactor that declares the port, and the port's position there.
    pub declared_by: (ReactorId, usize),
    /// `None` if connections bypass it.
    pub port: Option<PortId>,
}

#[derive(Default)]
pub(crate) struct Channels {
    pub all: Vec<Channel>,
    /// For each reactor and each of its ports, the first channel. The others follow it.
    first: Vec<Vec<usize>>,
    pub stand_ins: Vec<StandIn>,
}

/// Joins a child's port and the port that stands in for it in the partition and module of `parent`.
pub(crate) struct StandIn {
    pub from: ChannelId,
    pub to: ChannelId,
    pub parent: ReactorId,
    pub span: Span,
}

/// Each reactor's actions are given the ids that they get when made in the reactors' order.
pub(crate) fn create(tree: &Tree, program: &mut Program, reporter: &mut Reporter) -> Channels {
    let mut channels = Channels::default();
    let mut actions = (0..).map(ActionId);
    for id in tree.ids() {
        channels.add_own_ports(tree, id, program);
        if program.reactors[id].partition.is_some() {
            let own = actions.by_ref().take(tree.class(id).reactor.actions.len());
            program.reactors[id].members.extend(own.map(Member::Action));
        }
    }
    for id in tree.ids() {
        if program.reactors[id].partition.is_some() {
            for &(child, port) in &tree.class(id).child_ports {
                check_equal_widths(tree, id, child, port, reporter);
                channels.add_child_port(tree, id, child, port, program);
            }
        }
    }
    channels
}

fn channel_name(port: &lfc_model::Port, index: usize) -> String {
    match port.width {
        Some(_) => format!("{}[{index}]", port.name),
        None => port.name.text.clone(),
    }
}

/// Code sees the port of a bank as a rectangle.
fn check_equal_widths(tree: &Tree, id: ReactorId, child: usize, port: usize, out: &mut Reporter) {
    let width = |member: &ReactorId| tree.instance(*member).port_width(port);
    if !tree.instance(id).bank(child).is_sorted_by(|a, b| width(a) == width(b)) {
        let class = tree.class(id);
        let (_, name) = class.port(tree.classes, Some(child), port);
        out.add(
            Diagnostic::error(format!("reactions cannot use `{name}`, since its width varies"))
                .label(class.reactor.children[child].name.span, "among the members of this bank")
                .help("connect it to a multiport"),
        );
    }
}

impl Channels {
    fn add_own_ports(&mut self, tree: &Tree, reactor: ReactorId, program: &mut Program) {
        let has_ports = program.reactors[reactor].partition.is_some();
        let mut first = vec![];
        for (member, declaration) in tree.class(reactor).reactor.ports.iter().enumerate() {
            first.push(self.all.len());
            let (mut ports, hold) =
                (vec![], parameters::of_hold(&tree.class(reactor).reactor, member));
            for index in 0..tree.instance(reactor).port_width(member) {
                let port = has_ports.then(|| {
                    let (name, device) = (channel_name(declaration, index), declaration.device);
                    PortId::push(
                        &mut program.ports,
                        Port { reactor, member: member as u32, name, device, hold },
                    )
                });
                ports.extend(port);
                self.all.push(Channel { declared_by: (reactor, member), port });
            }
            if has_ports {
                program.reactors[reactor].members.push(Member::Ports(ports));
            }
        }
        self.first.push(first);
    }

    fn add_child_port(
        &mut self,
        tree: &Tree,
        parent: ReactorId,
        child: usize,
        port: usize,
        program: &mut Program,
    ) {
        let member = program.reactors[parent].members.len() as u32;
        let span = tree.class(parent).reactor.children[child].name.span;
        let mut ports = vec![];
        for &inner in tree.instance(parent).bank(child) {
            let declaration = &tree.class(inner).reactor.ports[port];
            for index in 0..tree.instance(inner).port_width(port) {
                let real = self.channel(inner, port, index);
                let place =
                    |id: ReactorId| (program.reactors[id].partition, program.reactors[id].module);
                // What is held must outlast whatever the parent does with the value.
                if place(inner) == place(parent) && declaration.hold.is_none() {
                    ports.extend(self.all[real].port);
                    continue;
                }
                let channel = channel_name(declaration, index);
                let name = format!("{}.{channel}", program.reactors[inner].name);
                let own =
                    Port { reactor: parent, member, name, device: declaration.device, hold: None };
                let id = PortId::push(&mut program.ports, own);
                ports.push(id);
                let channel = Channel { declared_by: (inner, port), port: Some(id) };
                let stand_in = ChannelId::push(&mut self.all, channel);
                let (from, to) = match declaration.direction {
                    Direction::Input => (stand_in, real),
                    Direction::Output => (real, stand_in),
                };
                self.stand_ins.push(StandIn { from, to, parent, span });
            }
        }
        program.reactors[parent].members.push(Member::Ports(ports));
    }

    fn channel(&self, reactor: ReactorId, port: usize, index: usize) -> ChannelId {
        ChannelId::new(self.first[reactor.index()][port] + index)
    }

    /// The channels that a reference in `reactor` stands for, in the order in which they connect.
    pub(crate) fn of(
        &self,
        tree: &Tree,
        reactor: ReactorId,
        reference: &PortRef,
    ) -> Vec<ChannelId> {
        let own = [reactor];
        let owners = reference.child.map_or(&own[..], |child| tree.instance(reactor).bank(child));
        let mut channels = vec![];
        for &owner in owners {
            let indices = 0..tree.instance(owner).port_width(reference.port);
            channels.extend(indices.map(|it| (it, self.channel(owner, reference.port, it))));
        }
        if reference.interleaved {
            channels.sort_by_key(|&(index, _)| index);
        }
        channels.into_iter().map(|(_, channel)| channel).collect()
    }
}
