//! Takes the values of actions and connections out of their slots for a recording, and puts them back.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::Path;

use lfc_program::{Encoding, Kind, Plan, PortId, ProcessId, ReactorId, Stored, unstorable_file};
use lfc_recording::{Thing, Value};

use crate::host::set_current_connection;
use crate::message::{Message, Writer};
use crate::process;
use crate::slots::{Slot, Type};

pub struct Storage {
    plan: &'static Plan,
    /// The members whose bytes hold pointers.
    with_pointers: HashSet<(ReactorId, u32)>,
}

#[derive(Clone, Copy)]
pub enum End {
    Origin,
    Destination,
}

/// Where a value is.
struct Place {
    slot: Slot,
    ty: Type,
    member: (ReactorId, u32),
    stored: &'static Stored,
}

impl Storage {
    pub fn new(plan: &'static Plan, process: ProcessId, directory: &Path) -> Result<Self, String> {
        let process = &plan.program.processes[process];
        let path = directory.join(unstorable_file(&process.file_name));
        let list = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            list => list.map_err(|error| format!("cannot read {}: {error}", path.display()))?,
        };
        let mut with_pointers = HashSet::new();
        for line in list.lines() {
            let numbers =
                line.split_once(' ').and_then(|it| it.0.parse().ok().zip(it.1.parse().ok()));
            let (class, member): (u32, u32) =
                numbers.ok_or_else(|| format!("{} is damaged; build again", path.display()))?;
            let reactors = process.reactors.iter().filter(|it| it.1 == class);
            with_pointers.extend(reactors.map(|&(reactor, _)| (reactor, member)));
        }
        Ok(Self { plan, with_pointers })
    }

    /// `None` for what has no value.
    fn place(&self, thing: Thing, end: End) -> Option<Place> {
        let (program, wiring, instances) =
            (&self.plan.program, &self.plan.wiring, process::get().instances);
        match thing {
            Thing::Action(id) => {
                let action = &program.actions[id];
                let slot = instances.slot(wiring.signal(Kind::Action(id)));
                let member = (action.reactor, action.member);
                Some(Place { slot, ty: Type(slot.ty()), member, stored: &action.stored })
            }
            Thing::Connection(id) => {
                set_current_connection(id);
                let connection = &program.connections[id];
                let port: PortId = match end {
                    End::Origin => connection.from,
                    End::Destination => connection.to,
                };
                let (slot, ty) = (instances.slot(wiring.port(port)), instances.port_type(port));
                let member = (program.ports[port].reactor, program.ports[port].member);
                Some(Place { slot, ty, member, stored: &connection.stored })
            }
            Thing::Watchdog(_) | Thing::Reaction(_) => None,
        }
    }

    /// `None` if there is no value. The error says why it cannot be stored.
    pub fn take(&self, thing: Thing, end: End) -> Result<Option<(Encoding, Message)>, String> {
        let Some(place) = self.place(thing, end) else { return Ok(None) };
        // Only an action can be present without one.
        if matches!(thing, Thing::Action(_)) && !place.slot.has_value() {
            return Ok(None);
        }
        let mut cause = String::from("its type is not portable");
        for &encoding in &place.stored.encodings {
            let has_pointers =
                place.ty.0.duplicate.is_some() || self.with_pointers.contains(&place.member);
            if encoding == Encoding::Native && has_pointers {
                cause = "its type holds a pointer".into();
                continue;
            }
            let mut writer = Writer::new(None);
            let encoded = place.slot.encode(place.ty, encoding, &mut writer);
            match encoded.and_then(|()| writer.message.within_limit()) {
                Ok(message) => return Ok(Some((encoding, message))),
                Err(error) => cause = error,
            }
        }
        Err(cause)
    }

    /// Makes the action or the connection's destination present.
    pub fn restore(&self, thing: Thing, value: Value) -> Result<(), String> {
        let Some(Place { slot, ty, .. }) = self.place(thing, End::Destination) else {
            return Ok(());
        };
        match value {
            Value::Bytes(encoding, bytes) => return slot.decode(ty, encoding, bytes),
            Value::None => slot.write(None),
            Value::Unstored => return Err("its value was not stored".into()),
        }
        Ok(())
    }
}
