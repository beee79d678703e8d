//! One viewer's hold on one port: the driver encodes the values, and the viewer's thread fetches them.

use std::time::{Duration, Instant};

use lfc_program::inspection::Viewed;
use lfc_program::{ConnectionId, Encoding, Node, Plan, PortId, Program, SignalId, Step};
use lfc_protocol::Tag;
use parking_lot::Mutex;

use super::backlog::{Backlog, Taken};
use crate::failure::forgiving;
use crate::federate::Federate;
use crate::host::set_current_connection;
use crate::message::Message;
use crate::observation::Storage;

pub(crate) struct Tap {
    federate: &'static Federate,
    pub(super) signal: SignalId,
    pub(super) settled_at: u64,
    owner: PortId,
    typed_by: Option<ConnectionId>,
    /// To be tried in order.
    encodings: Vec<Encoding>,
    storage: Storage,
    /// Neither thread holds it for longer than it takes to move a few words.
    pub(super) backlog: Mutex<Backlog>,
}

impl Tap {
    /// The port is one of the federate's.
    pub(super) fn new(
        federate: &'static Federate,
        port: PortId,
        spacing: Duration,
    ) -> Result<Self, String> {
        let (plan, signal) = (federate.plan, federate.plan.wiring.port(port));
        let Viewed { owner, ty, typed_by } = plan.viewed(port);
        Ok(Self {
            federate,
            signal,
            settled_at: settled_at(plan, signal),
            owner,
            typed_by,
            encodings: encodings(&plan.program, owner, ty.is_some()),
            storage: Storage::new(federate.process, federate.id)?,
            backlog: Mutex::new(Backlog::new(spacing)),
        })
    }

    /// Whether the port's present value is to be taken. If not, it counts as missed.
    pub(super) fn admit(&self) -> bool {
        self.backlog.lock().admit(Instant::now())
    }

    /// On the driver's thread, with nothing locked, since it may wait for a device.
    pub(crate) fn take_sample(&self, tag: Tag) {
        let (instances, begun) = (self.federate.instances(), Instant::now());
        self.typed_by.into_iter().for_each(set_current_connection);
        let copy = forgiving(|| self.storage.copy(instances, self.owner, &self.encodings));
        let (encoding, message) = copy.ok().flatten().unzip();
        let taken = Taken { tag, missed: 0, encoding, message: message.unwrap_or(Message::EMPTY) };
        let is_on_device = self.federate.plan.program.ports[self.owner].device;
        let mut backlog = self.backlog.lock();
        if is_on_device || taken.is_large() {
            backlog.rest_after(begun..Instant::now());
        }
        backlog.add(taken);
    }
}

fn encodings(program: &Program, owner: PortId, has_type: bool) -> Vec<Encoding> {
    let (stored, reactor) =
        (program.stored(owner), &program.reactors[program.ports[owner].reactor]);
    let module = reactor.module.map(|id| &program.modules[id]);
    let can_sketch = stored.ty.is_none()
        && module.is_some_and(|it| it.is_interpreted || it.binding.is_some())
        && !stored.encodings.contains(&Encoding::Proto);
    // An interpreter's own encoding would run users' code, and no viewer could read it.
    let others = if can_sketch { &[Encoding::Sketch] } else { &stored.encodings[..] };
    let others = others.iter().copied().filter(|&it| it != Encoding::Portable);
    has_type.then_some(Encoding::Portable).into_iter().chain(others).collect()
}

/// The first stage before which a port has its value for the tag.
pub(crate) fn settled_at(plan: &Plan, signal: SignalId) -> u64 {
    let (wiring, own) = (&plan.wiring, &plan.wiring.signals[signal]);
    let writes = |node: &&Node| match node.step {
        Step::Reaction(_) => node.outputs.contains(&signal),
        Step::Connection(id) => {
            let connection = &plan.program.connections[id];
            connection.is_instant() && wiring.port(connection.to) == signal
        }
    };
    let writers = wiring.nodes.iter().filter(|node| node.partition == own.partition).filter(writes);
    let after_writers = writers.map(|node| u64::from(node.stage) + 1).max().unwrap_or(0);
    // A reader comes before a writer only if their modes exclude each other.
    after_writers.min(own.first_reader.into())
}
