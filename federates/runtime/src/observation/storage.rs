//! Takes the values of ports and actions out of their slots for a recording, and puts them back.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::ErrorKind;

use lfc_program::{Encoding, FederateId, Part, PortId, ReactorId, Stored, unstorable_file};
use lfc_records::recording::{Recording, SubjectId, Value};
use lfc_transport::shm::Pool;

use crate::host::set_current_connection;
use crate::instances::Instances;
use crate::message::{Message, part};
use crate::process::Process;
use crate::slots::{self, Slot, Type};
use crate::writer::Writer;

const HAS_POINTERS: &str = "its type holds a pointer";

pub(crate) struct Storage {
    process: &'static Process,
    /// The members whose bytes hold pointers.
    with_pointers: HashSet<(ReactorId, u32)>,
}

#[derive(Clone, Copy)]
pub(crate) enum End {
    Origin,
    Destination,
}

/// A value as bytes, or `None` for an event that has none. The error says why it cannot be stored.
pub(crate) type Taken = Result<Option<(Encoding, Message)>, String>;

pub(crate) fn with_value<T>(taken: &Taken, then: impl FnOnce(Value) -> T) -> T {
    match taken {
        Ok(Some((encoding, message))) => then(Value::Bytes(*encoding, &message.to_bytes())),
        Ok(None) => then(Value::None),
        Err(_) => then(Value::Unstored),
    }
}

/// The same with only what it takes to compare it, which copies nothing.
pub(crate) fn with_digest<T>(taken: &Taken, then: impl FnOnce(Value) -> T) -> T {
    match taken {
        Ok(Some((encoding, message))) if message.has_blocks() => {
            then(Value::digest_of(*encoding, message.parts()))
        }
        _ => with_value(taken, |value| then(value.abridged())),
    }
}

/// The reverse of [`with_value`], for a value of a recording.
pub(crate) fn from_value(recording: &Recording, value: Value) -> Taken {
    match (value, recording.load(value)) {
        (_, Some((encoding, bytes))) => Ok(Some((encoding, Cow::from(bytes).into()))),
        (Value::Bytes(encoding, bytes), _) => Ok(Some((encoding, Cow::from(bytes).into()))),
        (Value::None, _) => Ok(None),
        _ => Err("its value was not stored".into()),
    }
}

/// Where a value is.
struct Place {
    slot: Slot,
    ty: Type,
    member: (ReactorId, u32),
    stored: &'static Stored,
}

impl Storage {
    pub(crate) fn new(process: &'static Process, federate: FederateId) -> Result<Self, String> {
        let (program, mut with_pointers) = (&process.plan.program, HashSet::new());
        for Part { module, reactors } in &program.federates[federate].parts {
            let path = process.directory.join(unstorable_file(&program.modules[*module].name));
            let list = match std::fs::read_to_string(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
                list => list.map_err(|error| format!("cannot read {}: {error}", path.display()))?,
            };
            for line in list.lines() {
                let numbers =
                    line.split_once(' ').and_then(|it| it.0.parse().ok().zip(it.1.parse().ok()));
                let (class, member): (u32, u32) =
                    numbers.ok_or_else(|| format!("{} is damaged; build again", path.display()))?;
                let reactors = reactors.iter().filter(|it| it.class == class);
                with_pointers.extend(reactors.map(|it| (it.reactor, member)));
            }
        }
        Ok(Self { process, with_pointers })
    }

    pub(crate) fn has_pointers(&self, member: (ReactorId, u32)) -> bool {
        self.with_pointers.contains(&member)
    }

    /// `None` for what has no value.
    fn place(&self, instances: &Instances, subject_id: SubjectId, end: End) -> Option<Place> {
        let (program, wiring) = (&self.process.plan.program, &self.process.plan.wiring);
        let of_port = |port: PortId, stored| {
            let (slot, ty) = (instances.slot(wiring.port(port)), instances.port_type(port));
            let member = (program.ports[port].reactor, program.ports[port].member);
            Some(Place { slot, ty, member, stored })
        };
        match subject_id {
            SubjectId::Action(id) => {
                let action = &program.actions[id];
                let slot = instances.slot(wiring.sources[wiring.action(id)].signal);
                let member = (action.reactor, action.member);
                Some(Place { slot, ty: Type(slot.ty()), member, stored: &action.stored })
            }
            SubjectId::Connection(id) => {
                set_current_connection(id);
                let connection = &program.connections[id];
                match end {
                    End::Origin => of_port(connection.from, &connection.stored),
                    End::Destination => of_port(connection.to, &connection.stored),
                }
            }
            SubjectId::Port(port) => of_port(port, program.stored(port)),
            SubjectId::Watchdog(_) | SubjectId::Reaction(_) => None,
        }
    }

    /// Of an action or a port.
    pub(crate) fn slot(&self, instances: &Instances, subject_id: SubjectId) -> Slot {
        self.place(instances, subject_id, End::Origin).expect("it has values").slot
    }

    pub(crate) fn take(&self, instances: &Instances, subject_id: SubjectId, end: End) -> Taken {
        match self.place(instances, subject_id, end) {
            // Only an action can be present without a value.
            Some(place)
                if !matches!(subject_id, SubjectId::Action(_)) || place.slot.has_value() =>
            {
                self.encode(&place)
            }
            _ => Ok(None),
        }
    }

    /// Of an action's event that is never delivered. `spare` is a slot like the action's own.
    pub(crate) fn take_undelivered(
        &self,
        instances: &Instances,
        action: SubjectId,
        spare: Slot,
        value: Option<slots::Value>,
    ) -> Taken {
        let Some(place) = self.place(instances, action, End::Origin).filter(|_| value.is_some())
        else {
            return Ok(None);
        };
        // Such a value needs a slot that its class has constructed.
        if place.ty.0.assign.is_some() {
            return Err(HAS_POINTERS.into());
        }
        spare.write(value);
        let taken = self.encode(&Place { slot: spare, ..place });
        spare.write(None);
        taken
    }

    /// A port's value in the first of these encodings that works. It holds no block of the pool.
    pub(crate) fn copy(
        &self,
        instances: &Instances,
        port: PortId,
        encodings: &[Encoding],
    ) -> Taken {
        let place = self.place(instances, SubjectId::Port(port), End::Origin);
        self.encode_as(&place.expect("a port has values"), encodings, None)
    }

    fn encode(&self, place: &Place) -> Taken {
        self.encode_as(place, &place.stored.encodings, Some(&self.process.pool))
    }

    fn encode_as(&self, place: &Place, encodings: &[Encoding], pool: Option<&Pool>) -> Taken {
        let mut cause = String::from("its type is not portable");
        for &encoding in encodings {
            let has_pointers =
                place.ty.0.duplicate.is_some() || self.with_pointers.contains(&place.member);
            if encoding == Encoding::Native && has_pointers {
                cause = HAS_POINTERS.into();
                continue;
            }
            let mut writer = Writer::new(pool);
            let encoded = place.slot.encode(place.ty, encoding, &mut writer);
            match encoded.and_then(|()| writer.finish().within_limit()) {
                Ok(message) => return Ok(Some((encoding, message))),
                Err(error) => cause = error,
            }
        }
        Err(cause)
    }

    /// Makes the action or the connection's destination present.
    pub(crate) fn restore(
        &self,
        instances: &Instances,
        subject_id: SubjectId,
        taken: &Taken,
    ) -> Result<(), String> {
        let Some(Place { slot, ty, .. }) = self.place(instances, subject_id, End::Destination)
        else {
            return Ok(());
        };
        match taken.as_ref()? {
            Some((encoding, message)) => {
                return slot.decode(ty, *encoding, &[part(&message.to_bytes())]);
            }
            None => slot.write(None),
        }
        Ok(())
    }
}
