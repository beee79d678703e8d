//! What only a recording needs to know of a program: how to keep the values of its inner ports, and
//! how to know its code again after an edit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{ParameterId, PortId, Program, ReactionId, Stored};

/// What only recording and replay need to know of a program.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recordable {
    /// Reactors that are alike share one.
    pub classes: Vec<RecordableClass>,
    /// For each reactor, a position among those. It means nothing for one with no partition.
    pub class_of: Vec<u32>,
    /// For each action.
    pub producers: Vec<Producer>,
    /// Whether any code asks when a message arrived, so that this is worth recording.
    pub reads_arrivals: bool,
    /// The `@unit` of a port, or of one that it is connected to.
    pub units: BTreeMap<PortId, String>,
}

/// What a [`Recordable`] has of the reactors of one class.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RecordableClass {
    /// For each member that is a port. One that only shares another's slot has no encodings.
    pub members: Vec<Stored>,
    /// For each member, where the federate saves its state, and otherwise empty.
    pub saved: Vec<Stored>,
    /// A digest of the names and types of the state that it saves. Its code does not count.
    pub state: u64,
    /// In their order in the class.
    pub reactions: Vec<Signature>,
}

/// What tells a reaction from the others of its reactor. Recordings hold it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    /// `None` for a reaction that has none.
    pub name: Option<String>,
    /// As written, without spaces, and sorted.
    pub triggers: Vec<String>,
    /// Whether it can be late, which a recording must then say.
    pub has_deadline: bool,
    /// A digest of its mode, sources and effects.
    pub header: u64,
    /// A digest of its body and handlers.
    pub code: u64,
}

/// What the values of an action are made by.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Producer {
    /// A digest of the code that can schedule it, and of the arguments which that code reads.
    pub code: u64,
    /// The parameters that reach that code.
    pub parameters: Vec<ParameterId>,
}

impl Program {
    /// How a recording keeps the values of a port, and how a viewer gets them.
    pub fn stored(&self, id: PortId) -> &Stored {
        let (port, Recordable { classes, class_of, .. }) = (&self.ports[id], &self.recordable);
        &classes[class_of[port.reactor.index()] as usize].members[port.member as usize]
    }

    /// How a federate that saves its state keeps the value that is left in a port's slot.
    pub fn saved(&self, id: PortId) -> &Stored {
        static NOTHING: Stored = Stored { ty: None, encodings: Vec::new() };
        let (port, Recordable { classes, class_of, .. }) = (&self.ports[id], &self.recordable);
        let class = &classes[class_of[port.reactor.index()] as usize];
        class.saved.get(port.member as usize).unwrap_or(&NOTHING)
    }

    /// Of a port's values.
    pub fn unit(&self, id: PortId) -> Option<&str> {
        self.recordable.units.get(&id).map(String::as_str)
    }

    /// What a replay knows a reaction by, after an edit.
    pub fn signature(&self, id: ReactionId) -> &Signature {
        let (reaction, Recordable { classes, class_of, .. }) =
            (&self.reactions[id], &self.recordable);
        &classes[class_of[reaction.reactor.index()] as usize].reactions[reaction.index as usize]
    }
}
