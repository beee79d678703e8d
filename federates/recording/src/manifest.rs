//! What a recording says of the run as a whole. It names everything as the source does, so that it
//! still fits a program that has been edited.

use lfc_program::{
    ActionId, ConnectionId, PartitionId, Plan, Portable, Program, ReactionId, ReactorId, Route,
    Step, WatchdogId,
};
use serde::{Deserialize, Serialize};

use crate::Replay;

/// Like the entries, this is the stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// Tells the chunks of this run from those of another. A sealed recording has 0.
    pub run: i64,
    /// The time of the first tag, as reactions saw it.
    pub start: i64,
    /// The run's `--id`.
    pub id: Option<String>,
    /// The main parameters that the command line set.
    pub arguments: Vec<(String, String)>,
    /// The federates or enclaves that took part.
    pub parts: Vec<String>,
    /// In an order in which, at one tag, causes come before their effects.
    pub subjects: Vec<Subject>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    /// Of an action, a watchdog or a port, as `a.b.in`, or of a reaction, as `a.b.2`.
    pub name: String,
    /// The port at which a connection starts.
    pub origin: Option<String>,
    /// Of its values, if that is portable.
    pub ty: Option<Portable>,
}

/// A subject, in the program at hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Thing {
    Action(ActionId),
    Watchdog(WatchdogId),
    Connection(ConnectionId),
    Reaction(ReactionId),
}

impl Thing {
    /// As [`Subject::name`].
    pub fn name(self, program: &Program) -> String {
        let (reactor, name) = match self {
            Self::Action(id) => (program.actions[id].reactor, program.actions[id].name.clone()),
            Self::Watchdog(id) => {
                (program.watchdogs[id].reactor, program.watchdogs[id].name.clone())
            }
            Self::Reaction(id) => {
                (program.reactions[id].reactor, (program.reactions[id].index + 1).to_string())
            }
            Self::Connection(id) => return program.port_path(program.connections[id].to),
        };
        program.path(reactor, Some(&name))
    }
}

impl Subject {
    /// Equal for the same subject in two versions of a program.
    pub(crate) fn key(&self) -> (&str, Option<&str>) {
        (&self.name, self.origin.as_deref())
    }
}

impl Manifest {
    /// `run` is when the run really starts.
    pub fn new(plan: &Plan, parts: &[PartitionId], run: i64, replay: Option<&Replay>) -> Self {
        let given = plan.program.parameters.iter().zip(&plan.options.arguments);
        let arguments = given.filter_map(|(parameter, argument)| {
            Some((parameter.name.clone(), argument.as_ref()?.text.clone()))
        });
        Self {
            run,
            start: replay.map_or(run, |replay| replay.recording.manifest.start),
            id: plan.options.flags.id.clone(),
            arguments: arguments.collect(),
            parts: parts.iter().map(|&id| part_name(&plan.program, id)).collect(),
            subjects: subjects(plan).into_iter().map(|(_, subject)| subject).collect(),
        }
    }
}

/// Names leave the main reactor's out, since that changes with the name of the file.
pub fn part_name(program: &Program, id: PartitionId) -> String {
    let root = program.reactors.iter().position(|reactor| reactor.partition == Some(id));
    match root.map(ReactorId::new).filter(|&root| program.reactors[root].parent.is_some()) {
        Some(root) => program.path(root, None),
        None => "main".into(),
    }
}

/// In the order of a manifest.
pub fn subjects(plan: &Plan) -> Vec<(Thing, Subject)> {
    let (program, wiring) = (&plan.program, &plan.wiring);
    let actions = ActionId::all(&program.actions).map(|(id, _)| Thing::Action(id));
    let watchdogs = WatchdogId::all(&program.watchdogs).map(|(id, _)| Thing::Watchdog(id));
    let steps = wiring.nodes.iter().filter_map(|node| match node.step {
        Step::Reaction(id) => Some(Thing::Reaction(id)),
        Step::Connection(id) => {
            let is_sent = matches!(wiring.route(id), Route::Sent(..));
            (is_sent || program.connections[id].physical).then_some(Thing::Connection(id))
        }
    });
    let describe = |thing: Thing| {
        let (origin, ty) = match thing {
            Thing::Action(id) => (None, program.actions[id].stored.ty.clone()),
            Thing::Connection(id) => {
                let connection = &program.connections[id];
                (Some(program.port_path(connection.from)), connection.stored.ty.clone())
            }
            Thing::Watchdog(_) | Thing::Reaction(_) => (None, None),
        };
        (thing, Subject { name: thing.name(program), origin, ty })
    };
    actions.chain(watchdogs).chain(steps).map(describe).collect()
}
