//! The subjects of a recording, in the program at hand.

use std::collections::{HashMap, HashSet};

use lfc_program::{
    ActionId, ConnectionId, Effect, NodeId, PartitionId, Plan, PortId, Program, ReactionId,
    ReactorId, Route, Step, WatchdogId,
};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::recording::Subject;

/// What in the running program a [`Subject`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SubjectId {
    /// Its events from outside are recorded.
    Action(ActionId),
    /// Its expiries are recorded.
    Watchdog(WatchdogId),
    /// One that is physical, or leads to another partition.
    Connection(ConnectionId),
    /// What it learns of physical time is recorded.
    Reaction(ReactionId),
    /// One that a reaction sets, and whose values no such connection always carries.
    Port(PortId),
}

impl SubjectId {
    /// Of a connection, the one at its destination.
    pub(crate) fn reactor(self, program: &Program) -> ReactorId {
        match self {
            Self::Action(id) => program.actions[id].reactor,
            Self::Watchdog(id) => program.watchdogs[id].reactor,
            Self::Connection(id) => program.ports[program.connections[id].to].reactor,
            Self::Reaction(id) => program.reactions[id].reactor,
            Self::Port(id) => program.ports[id].reactor,
        }
    }

    /// The one in whose part its entries are.
    pub fn partition(self, program: &Program) -> PartitionId {
        program.partition_of(self.reactor(program))
    }

    /// As [`Subject::name`].
    pub fn name(self, program: &Program) -> String {
        let name = match self {
            Self::Action(id) => &program.actions[id].name,
            Self::Watchdog(id) => &program.watchdogs[id].name,
            Self::Connection(id) => &program.ports[program.connections[id].to].name,
            Self::Reaction(id) => &(program.reactions[id].index + 1).to_string(),
            Self::Port(id) => &program.ports[id].name,
        };
        program.path(self.reactor(program), Some(name))
    }

    /// Describes it for a manifest.
    pub fn subject(self, plan: &Plan) -> Subject {
        let program = &plan.program;
        let mut subject = Subject { name: self.name(program), ..Subject::default() };
        match self {
            Self::Action(id) => {
                let producer = &program.recordable.producers[id.index()];
                let given = producer.parameters.iter();
                let given = given.filter_map(|&id| plan.options.arguments.given(id));
                let add = |digest, text: &str| xxh3_64_with_seed(text.as_bytes(), digest);
                subject.producer = Some(given.map(|it| &*it.text).fold(producer.code, add));
                subject.ty = program.actions[id].stored.ty.clone();
                let input = program.actions[id].input;
                subject.unit = input.and_then(|port| program.unit(port)).map(String::from);
            }
            Self::Watchdog(_) => {}
            Self::Connection(id) => {
                subject.origin = Some(program.port_path(program.connections[id].from));
                subject.ty = program.connections[id].stored.ty.clone();
                let ends = [program.connections[id].to, program.connections[id].from];
                subject.unit = ends.into_iter().find_map(|it| program.unit(it)).map(String::from);
            }
            Self::Reaction(id) => subject.signature = Some(program.signature(id).clone()),
            Self::Port(id) => {
                subject.ty = program.stored(id).ty.clone();
                subject.unit = program.unit(id).map(String::from);
            }
        }
        subject
    }
}

pub(crate) fn is_recorded(plan: &Plan, id: ConnectionId) -> bool {
    plan.program.connections[id].physical || matches!(plan.wiring.route(id), Route::Sent(..))
}

/// In the order of a manifest.
pub fn subject_ids(plan: &Plan) -> Vec<SubjectId> {
    let (program, wiring) = (&plan.program, &plan.wiring);
    let carried: HashSet<_> = ConnectionId::all(&program.connections)
        .filter(|&(id, connection)| is_recorded(plan, id) && connection.mode.is_none())
        .map(|(_, connection)| wiring.port(connection.from))
        .collect();
    let inner_ports = |id: ReactionId| {
        program.reactions[id].effects.iter().filter_map(|effect| match *effect {
            Effect::Port(port) if !carried.contains(&wiring.port(port)) => Some(port),
            _ => None,
        })
    };
    let mut last_writers = HashMap::new();
    for (node, it) in NodeId::all(&wiring.nodes) {
        if let Step::Reaction(id) = it.step {
            last_writers.extend(inner_ports(id).map(|port| (port, node)));
        }
    }

    let actions = ActionId::all(&program.actions).map(|(id, _)| SubjectId::Action(id));
    let watchdogs = WatchdogId::all(&program.watchdogs).map(|(id, _)| SubjectId::Watchdog(id));
    let mut subject_ids: Vec<_> = actions.chain(watchdogs).collect();
    for (node, it) in NodeId::all(&wiring.nodes) {
        match it.step {
            Step::Connection(id) if is_recorded(plan, id) => {
                subject_ids.push(SubjectId::Connection(id))
            }
            Step::Connection(_) => {}
            Step::Reaction(id) => {
                subject_ids.push(SubjectId::Reaction(id));
                for port in inner_ports(id) {
                    if last_writers.get(&port) == Some(&node) {
                        last_writers.remove(&port);
                        subject_ids.push(SubjectId::Port(port));
                    }
                }
            }
        }
    }
    subject_ids
}
