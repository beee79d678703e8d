//! What the scheduler needs from its surroundings. Times count from the start of the run.

use lfc_program::{ActionId, ConnectionId, ReactionId, ReactorId, SignalId, SourceId};
use lfc_protocol::{Tag, Violation};

use crate::{Horizon, Kept, Recovery};

/// The clock, and the slots in which ports and actions keep their values.
pub trait Host {
    /// Where one port or action has its value.
    type Slot: Copy;
    /// What the driver needs to run one reaction.
    type Call: Copy;
    /// A copy of what a slot holds.
    type Value;
    /// A value as bytes.
    type Message: Clone;

    /// Physical time, in nanoseconds from the start.
    fn now(&self) -> i64;
    /// With `start: ready`, [`Self::now`] stands at 0 until this instant, counted from 1970.
    fn begin_clock(&mut self, instant: i64);
    /// The latest time that reactions can be shown.
    fn end_of_time(&self) -> i64;
    /// The nanoseconds of a [`Time::Computed`](lfc_program::Time::Computed).
    fn computed_time(&self, reactor: ReactorId, index: u32) -> i64;
    /// Whether something outside the scheduler may still bring events.
    fn is_kept_alive(&self) -> bool;
    /// Called before any reaction of the tag runs.
    fn begin_tag(&mut self, tag: Tag, is_last: bool);

    /// Of a reaction, which may be another partition's.
    fn call(&self, reaction: ReactionId) -> Self::Call;

    /// Of a port or an action.
    fn slot(&self, signal: SignalId) -> Self::Slot;
    /// Reactions set slots without telling the scheduler, which asks afterwards.
    fn is_present(&self, slot: Self::Slot) -> bool;
    /// Whether the host lists the slot when a reaction sets it, so that it need not be asked about.
    fn is_listed(&self, slot: Self::Slot) -> bool;
    /// Takes one off the list that this slot goes on, which is that of the reactor that sets it.
    fn take_listed(&mut self, slot: Self::Slot) -> Option<(Self::Slot, SignalId)>;
    /// Called once for each tag at which the slot is present, before its readers run.
    fn raise(&mut self, slot: Self::Slot);
    /// Whether it has been at this tag. This alone may be asked while reactions run.
    fn is_raised(&self, slot: Self::Slot) -> bool;
    /// Makes the slots that were raised absent.
    fn end_tag(&mut self);
    /// The slot stays as it is.
    fn read(&mut self, slot: Self::Slot) -> Self::Value;
    /// About how many bytes a value keeps alive.
    fn size_of(&self, value: &Self::Value) -> usize;
    /// In bytes.
    fn length_of(&self, message: &Self::Message) -> usize;
    /// Makes the slot present.
    fn write(&mut self, slot: Self::Slot, value: Option<Self::Value>);
    /// Notes the tag that a port's value was meant for, and when it arrived.
    fn stamp(&mut self, slot: Self::Slot, intended: Tag, arrival: i64);
    /// The value of the origin of a connection with a wire, if its destination can take it as it is.
    fn share(&mut self, connection: ConnectionId) -> Option<Self::Value>;
    /// The value of the connection's origin, as a message for its destination.
    fn encode(&mut self, connection: ConnectionId) -> Result<Self::Message, String>;
    /// Whether that may wait for a device. It is then the driver's [job](crate::Progress::Encode).
    fn may_wait_to_encode(&self, connection: ConnectionId) -> bool;
    /// If not, [`Self::readiness`] is never asked.
    fn may_be_unready(&self) -> bool {
        true
    }
    /// Whether a message can be decoded yet. After `Pending`, the host wakes the driver when it changes.
    fn readiness(&mut self, _connection: ConnectionId, _message: &Self::Message) -> Readiness {
        Readiness::Ready
    }
    /// Whether the next may wait for a device. It is then the driver's [job](crate::Progress::Decode).
    fn may_wait_to_decode(&self, connection: ConnectionId) -> bool;
    /// Makes the connection's destination present.
    fn decode(&mut self, connection: ConnectionId, message: &Self::Message) -> Result<(), String>;
    /// Makes a tunable action present, or the input that it is behind.
    fn decode_setting(&mut self, action: ActionId, message: &Self::Message) -> Result<(), String>;

    /// `mode` is a position among the reactor's modes, or `None` for the state outside them.
    fn reset_state(&mut self, reactor: ReactorId, mode: Option<usize>);
    /// Tells the user, while the run goes on.
    fn warn(&mut self, message: String);

    /// After [`Scheduler::observe`](crate::Scheduler::observe), an event from outside is delivered.
    /// Unless it has a message, its value is in its slot. `late` is as in [`Recorded`].
    fn note_input(&mut self, source: SourceId, late: Option<Tag>, message: Option<&Self::Message>);
    /// Comes before that, if the event has `@keep`.
    fn note_kept(&mut self, source: SourceId, kept: Kept);
    /// Likewise, the value of a connection's origin leaves the partition, or logical time.
    fn note_output(&mut self, connection: ConnectionId, message: Option<&Self::Message>);

    /// After [`Scheduler::replay`](crate::Scheduler::replay), the next tag of which the recording
    /// has something to say, or [`Tag::FOREVER`].
    fn next_recorded_tag(&mut self) -> Tag;
    /// Takes the next recorded event of the current tag, and makes its slot present.
    fn restore_input(&mut self) -> Result<Option<Recorded>, String>;
    /// Takes an action's live event, in whose place the recording stands.
    fn note_ignored(&mut self, _source: SourceId, _value: Option<Self::Value>) {}
    /// The recording is over, and what follows is live.
    fn note_going_live(&mut self) {}
    /// While it is observed, a reaction requests a stop for this tag.
    fn note_stop(&mut self, _caller: ReactionId, _tag: Tag) {}

    /// After [`Scheduler::inspect`](crate::Scheduler::inspect), a connection delivers a value to a
    /// slot of its destination's own. Its size is 0 if that is not known.
    fn note_arrival(&mut self, _connection: ConnectionId, _size: usize) {}
    /// Likewise, the tag's work is over. While this says so, its slots stay present.
    fn wants_look(&mut self) -> bool {
        false
    }

    /// How long a question from the coordinator, and then its decision, are likely to take.
    fn time_to_agree(&self) -> i64 {
        10_000_000
    }
    /// After [`Scheduler::keep_log`](crate::Scheduler::keep_log), this and all that the host has
    /// been told so far must outlive the process. Often neither has changed since the last call.
    fn note_horizon(&mut self, _horizon: &Horizon) {}
    /// Likewise, users' code has made an event whose tag depends on the clock. That is
    /// [`Tag::FOREVER`] if the event was dropped.
    fn note_physical_tag(&mut self, _source: SourceId, _tag: Tag) {}
    /// In a recovery, the next of those that an earlier life noted at the current tag.
    fn recall_physical_tag(&mut self, _source: SourceId) -> Option<Tag> {
        None
    }
    /// A recovery has come this far.
    fn note_recovery(&mut self, _recovery: Recovery) {}
}

/// A message may name a buffer that its sender's GPU has yet to fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    /// It can be decoded now.
    Ready,
    /// Its tag must wait for it.
    Pending,
    /// It never will be, so the message counts as never sent.
    Lost,
}

/// An event from outside, which a replay has restored.
pub struct Recorded {
    /// The queue that it came through.
    pub source: SourceId,
    /// Of a tardy message, the tag that it was meant for.
    pub late: Option<Tag>,
    /// What [`Host::note_kept`] was given, if its source is physical.
    pub kept: Option<Kept>,
}

/// What an event or a message carries.
#[derive(Clone, Debug, Default)]
pub enum Payload<Value, Message> {
    /// The event is only present.
    #[default]
    None,
    /// From this process, as it was in a slot.
    Value(Value),
    /// To be decoded when its tag comes.
    Bytes(Message),
}

/// The payload of a host's values and messages.
pub type PayloadOf<H> = Payload<<H as Host>::Value, <H as Host>::Message>;

impl<Value, Message> Payload<Value, Message> {
    #[inline(always)]
    pub(crate) fn into_value(self) -> Option<Value> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }

    /// For a channel that retains, which shares no values.
    pub(crate) fn copy(&self) -> Self
    where
        Message: Clone,
    {
        match self {
            Self::None => Self::None,
            Self::Value(_) => unreachable!("a channel that retains carries bytes"),
            Self::Bytes(message) => Self::Bytes(message.clone()),
        }
    }

    pub(crate) fn message(&self) -> Option<&Message> {
        match self {
            Self::Bytes(message) => Some(message),
            _ => None,
        }
    }
}

/// Why a run cannot go on.
#[derive(Debug, PartialEq)]
pub struct Fault(pub String);

impl From<Violation> for Fault {
    fn from(violation: Violation) -> Self {
        Self(violation.to_string())
    }
}
