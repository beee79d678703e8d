//! Lets the parts of the runtime that speak to other systems reach a reactor's ports and actions.

use std::borrow::Cow;
use std::path::Path;
use std::time::Duration;

use lfc_abi::raw;
use lfc_program::{ActionId, Encoding, Kind, Options, Portable};
use lfc_protocol::Tag;
pub use lfc_scheduler::Refusal;

use crate::context::as_federate;
use crate::deferred;
use crate::message::Message;
use crate::partition::Partition;
use crate::slots::Slot;
use crate::writer::Writer;

/// A port or an action. Use it only in a reaction, or on a thread from [`Self::spawn`].
#[derive(Clone, Copy)]
pub struct Gate(Slot);

impl Gate {
    /// # Safety
    /// It is a slot from `lfrt_slots`.
    pub unsafe fn new(slot: *const raw::Slot) -> Self {
        // SAFETY: the caller vouches for it.
        Self(unsafe { Slot::from_raw(slot) })
    }

    fn kind(self) -> Kind {
        self.0.federate().plan.wiring.signals[self.0.signal()].kind
    }

    fn partition(self) -> &'static Partition {
        let federate = self.0.federate();
        federate
            .partition(federate.plan.wiring.signals[self.0.signal()].partition)
            .expect("it has the slot")
    }

    /// `None` unless its type is portable.
    pub fn ty(self) -> Option<&'static Portable> {
        let program = &self.0.federate().plan.program;
        match self.kind() {
            Kind::Port(port) => program.stored(port).ty.as_ref(),
            Kind::Action(action) => program.actions[action].stored.ty.as_ref(),
            _ => None,
        }
    }

    /// Tells its federate from all others of the process, and gives that one's name.
    pub fn federate(self) -> (usize, &'static str) {
        let federate = self.0.federate();
        (std::ptr::from_ref(federate).addr(), &federate.plan.program.federates[federate.id].name)
    }

    /// Those of its run.
    pub fn options(self) -> &'static Options {
        &self.0.federate().plan.options
    }

    /// The output folder.
    pub fn directory(self) -> &'static Path {
        &self.0.federate().process.directory
    }

    /// The current one.
    pub fn tag(self) -> Tag {
        self.partition().current.get()
    }

    /// Whether the federate is repeating, after a restart, what it has done before.
    pub fn is_repeating(self) -> bool {
        self.partition().comeback.is_repeating()
    }

    /// If the federate has begun after the run did, how long the run has really lasted.
    pub fn late_by(self) -> Option<Duration> {
        let is_late = self.partition().lock().scheduler.first_tag() > Tag::at(0);
        is_late.then(|| self.0.federate().clock.since_start())
    }

    /// Whether no more of its reactions will run.
    pub fn is_over(self) -> bool {
        self.0.federate().has_failed() || self.partition().lock().scheduler.has_ended()
    }

    /// Shows a warning.
    pub fn warn(self, message: &str) {
        self.0.federate().process.warn(message);
    }

    /// Starts a thread that the run waits for at its end.
    pub fn spawn(self, name: &str, body: impl FnOnce() + Send + 'static) {
        self.0.federate().spawn(name, body);
    }

    /// A port's value in the wire format, for a reaction that reads it.
    pub fn encode(self) -> Result<Vec<u8>, String> {
        let Kind::Port(owner) = self.kind() else { return Err("it is no port".into()) };
        let mut writer = Writer::new(None);
        self.0.encode(
            self.0.federate().instances().port_type(owner),
            Encoding::Portable,
            &mut writer,
        )?;
        Ok(writer.finish().into_bytes())
    }

    /// Gives a port of the same type this action's value, with no copy, in a reaction that sets it.
    pub fn pass_to(self, port: Self) {
        port.0.write(Some(self.0.read()));
    }

    fn action(self) -> ActionId {
        let Kind::Action(action) = self.kind() else {
            unreachable!("the library's reactors pass an action")
        };
        action
    }

    /// Changes the count of an action's `@keep`.
    pub fn keep(self, count: usize) {
        self.partition().lock().scheduler.keep_at_most(self.action(), count);
    }

    /// Gives a tunable action a value of its type, in the wire format. A refusal gives that back.
    pub fn offer(self, value: Vec<u8>) -> Result<Tag, (Refusal, Option<Vec<u8>>)> {
        let partition = self.partition();
        as_federate(self.0.federate(), || {
            let mut state = partition.lock();
            if let Err(refusal) = state.scheduler.check_tuning(self.action()) {
                return Err((refusal, Some(value)));
            }
            let outcome =
                state.scheduler.tune(self.action(), Some(Message::from(Cow::from(value))));
            partition.note_change(&mut state);
            drop(state);
            deferred::run();
            outcome.map_err(|refusal| (refusal, None))
        })
    }
}
