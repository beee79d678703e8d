//! One reader or writer, and what is known of its peers.

use std::collections::HashSet;
use std::sync::Arc;

use lfc_ros_messages::Layout;

use crate::dds::{Participant, Peer};
use crate::interface::{Guid, Qos};

pub(crate) struct Side {
    pub guid: Guid,
    pub layout: Arc<Layout>,
    /// As DDS has it.
    topic: String,
    matched: HashSet<Guid>,
    /// Those with another type. DDS may match them all the same.
    misfits: HashSet<Guid>,
}

impl Side {
    pub(crate) fn new(
        dds: &Participant,
        is_writer: bool,
        topic: String,
        layout: Arc<Layout>,
        qos: &Qos,
    ) -> Result<Self, String> {
        let guid = dds.add(is_writer, &topic, &layout.dds_name(), qos)?;
        Ok(Self { guid, layout, topic, matched: HashSet::new(), misfits: HashSet::new() })
    }

    /// Those that it exchanges messages with.
    pub(crate) fn peers(&self) -> impl Iterator<Item = &Guid> {
        self.matched.difference(&self.misfits)
    }

    /// Whether one of those is of the same participant as this.
    pub(crate) fn reaches(&self, guid: &Guid) -> bool {
        self.peers().any(|peer| peer[..12] == guid[..12])
    }

    pub(crate) fn is_misfit(&self, guid: &Guid) -> bool {
        self.misfits.contains(guid)
    }

    pub(crate) fn note_match(&mut self, guid: Guid) {
        self.matched.insert(guid);
    }

    pub(crate) fn forget(&mut self, guid: &Guid) {
        self.matched.remove(guid);
        self.misfits.remove(guid);
    }

    /// Says what is wrong with the type of a peer on its topic.
    pub(crate) fn examine(&mut self, guid: Guid, peer: &Peer) -> Option<String> {
        (peer.topic == self.topic).then_some(())?;
        let (own, hash) = (
            &self.layout.name,
            peer.user_data.split_once("typehash=RIHS01_").and_then(|it| it.1.get(..64)),
        );
        let fault = if peer.ty != self.layout.dds_name() {
            let other = peer.ty.replace("::dds_::", "/").replace("::", "/");
            format!("a peer has the type `{}`, and this has `{own}`", other.trim_end_matches('_'))
        } else if !self.layout.hash().ends_with(hash?) {
            format!(
                "a peer has another definition of `{own}`; set AMENT_PREFIX_PATH to its own, and build again"
            )
        } else {
            return None;
        };
        self.misfits.insert(guid);
        Some(fault)
    }
}
