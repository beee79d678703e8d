//! The values of one partition as bytes: those that wait for their tags, and those that slots keep.
//!
//! A type's codec works only on a slot, and for some types only on one that the class has made. So a
//! value that waits takes a turn in the slot that it is meant for, which between tags is idle.

use std::borrow::Cow;
use std::collections::BTreeMap;

use lfc_program::{
    Effect, Encoding, Kind, PartitionId, ReactorId, SignalId, SourceId, Stored, Trigger,
};
use lfc_protocol::codec;
use lfc_scheduler::{Payload, PayloadOf};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::federate::Federate;
use crate::host::PartitionHost;
use crate::message::part;
use crate::observation::Storage;
use crate::slots::{Slot, Type};
use crate::writer::Writer;

pub(super) struct Values {
    federate: &'static Federate,
    storage: Storage,
    /// The slots whose last values a later reaction can see.
    pub kept: Vec<Kept>,
}

pub(super) struct Kept {
    pub signal: SignalId,
    /// If not, it is an output that its writer may change in place, or an action.
    pub is_read_while_absent: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Packed {
    /// It was bytes already, on its way over a connection.
    Message(ByteBuf),
    /// All its bytes are zero and it owns nothing, which a codec may not expect.
    Blank { length: usize },
    /// A length of 0 is how an action shows that its last event had no value.
    Encoded { encoding: Encoding, has_length: bool, bytes: ByteBuf },
}

impl Values {
    pub(super) fn new(federate: &'static Federate, partition: PartitionId) -> Result<Self, String> {
        let (program, wiring) = (&federate.plan.program, &federate.plan.wiring);
        let mut kept = BTreeMap::new();
        let mut keep = |signal, is_read: bool| *kept.entry(signal).or_default() |= is_read;
        for reaction in
            program.reactions.iter().filter(|it| program.partition_of(it.reactor) == partition)
        {
            let may_be_absent = reaction.triggers.len() > 1 || reaction.is_settled;
            let triggers = reaction.triggers.iter().map(|it| (it, may_be_absent));
            for (trigger, may_be_absent) in
                triggers.chain(reaction.sources.iter().map(|it| (it, true)))
            {
                match *trigger {
                    Trigger::Port(port) if may_be_absent => keep(wiring.port(port), true),
                    // An event with no value shows that of the one before.
                    Trigger::Action(id) => {
                        keep(wiring.sources[wiring.action(id)].signal, may_be_absent)
                    }
                    _ => {}
                }
            }
            for effect in &reaction.effects {
                if let Effect::Port(port) = *effect {
                    keep(wiring.port(port), false);
                }
            }
        }
        let kept = kept
            .into_iter()
            .map(|(signal, is_read_while_absent)| Kept { signal, is_read_while_absent });
        let storage = Storage::new(federate.process, federate.id)?;
        Ok(Self { federate, storage, kept: kept.collect() })
    }

    pub(super) fn save_kept(&self, signal: SignalId) -> Result<Packed, String> {
        self.encode(signal).map_err(|cause| self.explain("save", signal, cause))
    }

    pub(super) fn restore_kept(&self, signal: SignalId, packed: Packed) -> Result<(), String> {
        let decoded = self.slot(signal).as_if_present(|| self.decode(signal, packed));
        decoded.map_err(|cause| self.explain("restore", signal, cause))
    }

    /// Of an event that has a value.
    pub(super) fn pack(
        &self,
        source: SourceId,
        payload: &PayloadOf<PartitionHost>,
    ) -> Result<Vec<u8>, String> {
        let packed = match payload {
            Payload::None => unreachable!("the scheduler packs only values"),
            Payload::Bytes(message) => Packed::Message(message.to_bytes().into_owned().into()),
            Payload::Value(value) => {
                let signal = self.signal_of(source);
                let slot = self.slot(signal);
                slot.lend(|| {
                    slot.write(Some(value.clone()));
                    self.save_kept(signal)
                })?
            }
        };
        Ok(codec::encode(&packed))
    }

    pub(super) fn unpack(
        &self,
        source: SourceId,
        bytes: &[u8],
    ) -> Result<PayloadOf<PartitionHost>, String> {
        match codec::decode(bytes).map_err(|error| error.to_string())? {
            Packed::Message(bytes) => Ok(Payload::Bytes(Cow::from(bytes.into_vec()).into())),
            packed => {
                let signal = self.signal_of(source);
                let slot = self.slot(signal);
                slot.lend(|| {
                    self.restore_kept(signal, packed).map(|()| Payload::Value(slot.read()))
                })
            }
        }
    }

    /// Only the partition's own sources have values, since all that leaves it is bytes.
    fn signal_of(&self, source: SourceId) -> SignalId {
        self.federate.plan.wiring.sources[source].signal
    }

    fn slot(&self, signal: SignalId) -> Slot {
        self.federate.instances().slot(signal)
    }

    /// The member that gives the slot its type, and how its values are stored.
    fn member(&self, signal: SignalId) -> ((ReactorId, u32), &'static Stored) {
        let (program, wiring) = (&self.federate.plan.program, &self.federate.plan.wiring);
        match wiring.signals[signal].kind {
            Kind::Port(id) => {
                ((program.ports[id].reactor, program.ports[id].member), program.saved(id))
            }
            Kind::Action(id) => {
                let action = &program.actions[id];
                ((action.reactor, action.member), &action.stored)
            }
            kind => unreachable!("{kind:?} has no values"),
        }
    }

    fn encode(&self, signal: SignalId) -> Result<Packed, String> {
        let (slot, (member, stored)) = (self.slot(signal), self.member(signal));
        if slot.is_blank() {
            return Ok(Packed::Blank { length: slot.length() });
        }
        let has_pointers = slot.ty().duplicate.is_some() || self.storage.has_pointers(member);
        let mut cause = String::from("its type is not portable");
        for &encoding in &stored.encodings {
            if encoding == Encoding::Native && has_pointers {
                cause = "its type holds a pointer".into();
                continue;
            }
            let mut writer = Writer::new(None);
            match slot.encode(Type(slot.ty()), encoding, &mut writer) {
                Ok(()) => {
                    let bytes = writer.finish().into_bytes().into();
                    return Ok(Packed::Encoded { encoding, has_length: slot.length() > 0, bytes });
                }
                Err(error) => cause = error,
            }
        }
        Err(cause)
    }

    fn decode(&self, signal: SignalId, packed: Packed) -> Result<(), String> {
        let slot = self.slot(signal);
        match packed {
            Packed::Blank { length } => slot.clear(length),
            Packed::Encoded { encoding, has_length, bytes }
                if self.member(signal).1.encodings.contains(&encoding) =>
            {
                slot.decode(Type(slot.ty()), encoding, &[part(&bytes)])?;
                if !has_length {
                    slot.forget_length();
                }
            }
            _ => return Err("it was saved with another type".into()),
        }
        Ok(())
    }

    fn explain(&self, verb: &str, signal: SignalId, cause: String) -> String {
        let name = self.federate.plan.signal_path(signal);
        format!("cannot {verb} a value of `{name}`: {cause}")
    }
}
