//! The scheduler's surroundings in a real process.

use std::cell::Cell;

use lfc_program::{
    ActionId, ConnectionId, Encoding, Plan, PortId, Portable, ReactionId, ReactorId, SignalId,
    SourceId, Wire,
};
use lfc_protocol::Tag;
use lfc_scheduler::{Horizon, Host, Kept, Readiness, Recorded, Recovery};
use lfc_transport::shm::Pool;

use crate::context::CONTEXT;
use crate::devices;
use crate::failure::{forgiving, mismatch};
use crate::federate::Federate;
use crate::inspection::PortWatch;
use crate::instances::{Call, Instances};
use crate::message::Message;
use crate::observation::Observer;
use crate::outputs::OutputWatch;
use crate::partition::CurrentTag;
use crate::recovery::Comeback;
use crate::slots::{Slot, Type, Value};
use crate::widening::widen;
use crate::writer::Writer;

pub(crate) struct PartitionHost {
    pub federate: &'static Federate,
    pub plan: &'static Plan,
    pub instances: &'static Instances,
    pub calls: &'static [Call],
    pub current: &'static CurrentTag,
    pub observer: Option<&'static Observer>,
    pub comeback: &'static Comeback,
    /// State to reset, which waits until the scheduler is unlocked: initializers are users' code.
    pub resets: Vec<(ReactorId, Option<usize>)>,
    /// For each connection, whether its receiver shares no memory. It may be empty if none is.
    pub is_far: Vec<bool>,
    /// The large messages of the latest tag that had any, so that a port's receivers share one.
    pub encoded: Vec<(Origin, Message)>,
    /// The newest slot that is raised, which leads to the others.
    pub raised: Option<Slot>,
    /// Whether any of the program's messages may stay on a device.
    pub has_device_wires: bool,
    /// Whether the process has other federates, and may give them values as they are.
    pub can_share: bool,
    pub watch: Box<PortWatch>,
    /// Set if another program steps or tests it, and so no viewer can look.
    pub outputs: Option<Box<OutputWatch>>,
}

/// What a message was made of, and how.
type Origin = (Tag, PortId, Encoding);

thread_local! {
    static CONNECTION: Cell<ConnectionId> = const { Cell::new(ConnectionId(0)) };
}

/// During a type's `encode` or `decode`: the connection that the call is for.
pub fn current_connection() -> ConnectionId {
    CONNECTION.get()
}

pub(crate) fn set_current_connection(connection: ConnectionId) {
    CONNECTION.set(connection);
}

/// Warns that the [`current_connection`] does what `predicate` says.
pub fn warn_of_connection(predicate: &str) {
    if let Some(federate) = CONTEXT.with(|context| context.federate.get()) {
        let name = federate.plan.program.connection_name(current_connection());
        federate.process.warn(format!("{name} {predicate}"));
    }
}

impl PartitionHost {
    fn observer(&self) -> &'static Observer {
        self.observer.expect("only an observer has the scheduler observe or replay")
    }

    /// Shows its [`PortWatch`] how far the tag has come. Returns whether a tap is due.
    pub(crate) fn review(&mut self, open_stage: u64) -> bool {
        if let Some(outputs) = &mut self.outputs {
            outputs.review(self.current.get(), open_stage);
            return false;
        }
        // Viewers have seen what a recovery repeats.
        !self.comeback.is_repeating() && self.watch.review(self.current, self.raised, open_stage)
    }

    /// Where the connection's large values go.
    #[inline]
    pub(crate) fn pool(&self, connection: ConnectionId) -> Option<&'static Pool> {
        (self.is_far.get(connection.index()) != Some(&true)).then_some(&self.federate.process.pool)
    }

    /// `None` if the message is for one receiver only.
    fn origin(&self, connection: ConnectionId) -> Option<Origin> {
        let (wire, from) =
            (wire(self.plan, connection), self.plan.program.connections[connection].from);
        (wire.widening.is_none() && wire.adopted.is_none())
            .then(|| (self.current.get(), from, wire.encoding))
    }

    fn fans_out(&self, connection: ConnectionId) -> bool {
        let (wiring, from) = (&self.plan.wiring, self.plan.program.connections[connection].from);
        wiring.signals[wiring.port(from)].triggers.len() > 1
    }

    #[cold]
    fn encoded_before(&mut self, connection: ConnectionId) -> Option<Message> {
        let tag = self.current.get();
        self.encoded.retain(|(origin, _)| origin.0 == tag);
        let origin = self.origin(connection)?;
        self.encoded.iter().rev().find(|it| it.0 == origin).map(|it| it.1.clone())
    }
}

/// Also makes it the current connection.
fn wire(plan: &Plan, connection: ConnectionId) -> &Wire {
    CONNECTION.set(connection);
    plan.program.connections[connection].wire.as_ref().unwrap_or_else(|| mismatch())
}

/// The value of the connection's origin, as a message for its destination.
#[inline(always)]
pub(crate) fn encode(
    federate: &Federate,
    connection: ConnectionId,
    pool: Option<&Pool>,
) -> Result<Message, String> {
    let (plan, instances) = (federate.plan, federate.instances());
    let (port, wire) = (plan.program.connections[connection].from, wire(plan, connection));
    let (slot, mut writer) = (instances.slot(plan.wiring.port(port)), Writer::new(pool));
    slot.encode(instances.port_type(port), wire.encoding, &mut writer)?;
    match &wire.widening {
        Some((from, to)) => convert(from, to, &writer.finish(), pool)?,
        None => writer.finish(),
    }
    .within_limit()
}

#[inline(never)]
fn convert(
    from: &Portable,
    to: &Portable,
    message: &Message,
    pool: Option<&Pool>,
) -> Result<Message, String> {
    let mut writer = Writer::new(pool);
    match to {
        // Blocks stay as they are.
        Portable::Optional(item) if message.has_blocks() && from.is_message_of(item) => {
            writer.copy(&[1]);
            Ok(Message::join([&[writer.finish()], message.pieces()].concat()))
        }
        _ => {
            writer.copy(&widen(from, to, &message.to_bytes())?);
            Ok(writer.finish())
        }
    }
}

/// Makes the connection's destination present.
#[inline(always)]
pub(crate) fn decode(
    federate: &Federate,
    connection: ConnectionId,
    message: &Message,
) -> Result<(), String> {
    let (plan, instances) = (federate.plan, federate.instances());
    let port = plan.program.connections[connection].to;
    let slot = instances.slot(plan.wiring.port(port));
    let (ty, encoding) = (instances.port_type(port), wire(plan, connection).encoding);
    message.with_raw_parts(|parts| slot.decode(ty, encoding, parts))
}

impl Host for PartitionHost {
    type Slot = Slot;
    type Call = &'static Call;
    type Value = Value;
    type Message = Message;

    fn now(&self) -> i64 {
        self.federate.clock.elapsed()
    }

    fn begin_clock(&mut self, instant: i64) {
        let zero = self.federate.clock.begin(instant);
        self.observer.inspect(|observer| observer.note_begin(zero));
    }

    fn end_of_time(&self) -> i64 {
        (i64::MAX - 1).saturating_sub(self.federate.clock.shown_start())
    }

    fn computed_time(&self, reactor: ReactorId, index: u32) -> i64 {
        let times = self.instances.get(reactor).computed_times.lock();
        times.get(index as usize).copied().unwrap_or_else(|| mismatch())
    }

    fn is_kept_alive(&self) -> bool {
        self.federate.is_kept_alive()
    }

    #[inline(always)]
    fn begin_tag(&mut self, tag: Tag, is_last: bool) {
        self.current.set(tag, is_last);
        if let Some(observer) = self.observer {
            observer.begin_tag(tag);
        }
    }

    fn call(&self, reaction: ReactionId) -> &'static Call {
        &self.calls[reaction.index()]
    }

    fn slot(&self, signal: SignalId) -> Slot {
        self.instances.slot(signal)
    }

    #[inline]
    fn is_present(&self, slot: Slot) -> bool {
        slot.is_present()
    }

    fn is_listed(&self, slot: Slot) -> bool {
        slot.is_listed()
    }

    #[inline(always)]
    fn take_listed(&mut self, slot: Slot) -> Option<(Slot, SignalId)> {
        slot.take_listed().map(|set| (set, set.signal()))
    }

    #[inline(always)]
    fn raise(&mut self, slot: Slot) {
        slot.raise(self.raised.replace(slot));
    }

    #[inline(always)]
    fn is_raised(&self, slot: Slot) -> bool {
        slot.is_raised()
    }

    #[inline(always)]
    fn end_tag(&mut self) {
        let mut next = self.raised.take();
        while let Some(slot) = next {
            next = slot.lower();
        }
    }

    fn read(&mut self, slot: Slot) -> Value {
        slot.read()
    }

    fn size_of(&self, value: &Value) -> usize {
        value.size()
    }

    #[inline]
    fn length_of(&self, message: &Message) -> usize {
        message.len()
    }

    #[inline(always)]
    fn write(&mut self, slot: Slot, value: Option<Value>) {
        slot.write(value);
    }

    #[inline]
    fn stamp(&mut self, slot: Slot, intended: Tag, arrival: i64) {
        let arrival = arrival + self.federate.clock.shown_start();
        slot.stamp(
            self.federate.clock.absolute(intended),
            self.observer.map_or(arrival, |it| it.arrival(slot.signal(), arrival)),
        );
    }

    #[inline(always)]
    fn share(&mut self, connection: ConnectionId) -> Option<Value> {
        if !self.can_share {
            return None;
        }
        let (program, process) = (&self.plan.program, self.federate.process);
        let lfc_program::Connection { from, to, .. } = program.connections[connection];
        let receiver = program.partition_of(program.ports[to].reactor);
        let slot = self.instances.slot(self.plan.wiring.port(from));
        let is_here = process.router.is_here(receiver.index());
        (is_here && slot.is_shareable(self.instances.port_type(from))).then(|| slot.read())
    }

    #[inline(always)]
    fn encode(&mut self, connection: ConnectionId) -> Result<Message, String> {
        if !self.encoded.is_empty()
            && let Some(message) = self.encoded_before(connection)
        {
            return Ok(message);
        }
        let message = encode(self.federate, connection, self.pool(connection))?;
        if message.has_blocks() && self.fans_out(connection) {
            self.encoded.extend(self.origin(connection).map(|origin| (origin, message.clone())));
        }
        Ok(message)
    }

    fn may_wait_to_encode(&self, connection: ConnectionId) -> bool {
        let program = &self.plan.program;
        program.ports[program.connections[connection].from].device
    }

    #[inline(always)]
    fn may_be_unready(&self) -> bool {
        self.has_device_wires
    }

    #[inline]
    fn readiness(&mut self, connection: ConnectionId, message: &Message) -> Readiness {
        if wire(self.plan, connection).encoding != Encoding::Device {
            return Readiness::Ready;
        }
        devices::readiness(self.federate, connection, &message.to_bytes())
    }

    #[inline(always)]
    fn decode(&mut self, connection: ConnectionId, message: &Message) -> Result<(), String> {
        decode(self.federate, connection, message)
    }

    #[inline]
    fn may_wait_to_decode(&self, connection: ConnectionId) -> bool {
        let program = &self.plan.program;
        program.ports[program.connections[connection].to].device
    }

    fn decode_setting(&mut self, action: ActionId, message: &Message) -> Result<(), String> {
        let wiring = &self.plan.wiring;
        let slot = self.instances.slot(wiring.sources[wiring.action(action)].signal);
        let decode = |parts: &_| slot.decode(Type(slot.ty()), Encoding::Portable, parts);
        forgiving(|| message.with_raw_parts(decode)).inspect_err(|_| slot.set_present(false))
    }

    fn reset_state(&mut self, reactor: ReactorId, mode: Option<usize>) {
        self.resets.push((reactor, mode));
    }

    fn warn(&mut self, message: String) {
        if !self.comeback.is_repeating() {
            self.federate.process.warn(message);
        }
    }

    fn note_input(&mut self, source: SourceId, late: Option<Tag>, message: Option<&Message>) {
        self.observer().note_input(source, late, message);
    }

    fn note_kept(&mut self, source: SourceId, kept: Kept) {
        self.observer().note_kept(source, kept);
    }

    fn note_output(&mut self, connection: ConnectionId, message: Option<&Message>) {
        self.observer().note_output(connection, message);
    }

    fn next_recorded_tag(&mut self) -> Tag {
        self.observer().next_recorded_tag()
    }

    fn restore_input(&mut self) -> Result<Option<Recorded>, String> {
        self.observer().restore_input()
    }

    fn note_ignored(&mut self, source: SourceId, value: Option<Value>) {
        self.observer().note_ignored(source, value);
    }

    fn note_going_live(&mut self) {
        self.observer().note_going_live();
    }

    fn note_stop(&mut self, caller: ReactionId, tag: Tag) {
        self.observer().note_stop(caller, tag);
    }

    fn note_arrival(&mut self, connection: ConnectionId, size: usize) {
        self.watch.note_arrival(connection, size);
    }

    fn wants_look(&mut self) -> bool {
        self.review(u64::MAX)
    }

    fn note_horizon(&mut self, horizon: &Horizon) {
        self.observer().note_horizon(horizon);
    }

    fn note_physical_tag(&mut self, source: SourceId, tag: Tag) {
        self.observer().note_physical_tag(source, tag);
    }

    fn recall_physical_tag(&mut self, source: SourceId) -> Option<Tag> {
        self.observer().recall_physical_tag(source)
    }

    fn note_recovery(&mut self, recovery: Recovery) {
        self.comeback.set(recovery);
        if recovery == Recovery::CatchingUp {
            self.observer.inspect(|observer| observer.end_recall());
        }
    }
}
