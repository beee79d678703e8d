//! Tells ROS's tools which nodes a participant has, and which readers and writers are whose.

use std::collections::BTreeMap;

use lfc_ros_messages::names::Node;

use crate::dds::Participant;
use crate::interface::{Guid, Qos};

pub(crate) struct Graph {
    writer: Guid,
    /// Each with its readers, and then its writers.
    nodes: BTreeMap<Node, [Vec<Guid>; 2]>,
}

impl Graph {
    pub(crate) fn new(dds: &Participant) -> Result<Self, String> {
        let (deadline, lifespan, lease) = (i64::MAX, i64::MAX, i64::MAX);
        let qos = Qos { is_reliable: true, is_durable: true, depth: 1, deadline, lifespan, lease };
        let writer = dds.add(
            true,
            "ros_discovery_info",
            "rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_",
            &qos,
        )?;
        Ok(Self { writer, nodes: BTreeMap::new() })
    }

    pub(crate) fn add(
        &mut self,
        dds: &Participant,
        node: &Node,
        sides: [Option<Guid>; 2],
    ) -> Result<(), String> {
        self.nodes
            .entry(node.clone())
            .or_default()
            .iter_mut()
            .zip(sides)
            .for_each(|(all, new)| all.extend(new));
        let padding = vec![0; crate::environment::guid_size() - size_of::<Guid>()];
        let count = |cdr: &mut Vec<u8>, count: usize| {
            cdr.resize(cdr.len().next_multiple_of(4), 0);
            cdr.extend((count as u32).to_le_bytes());
        };
        let mut cdr = [&[0, 1, 0, 0], &dds.guid[..], &padding].concat();
        count(&mut cdr, self.nodes.len());
        for (Node { namespace, name, .. }, sides) in &self.nodes {
            for text in [if namespace.is_empty() { "/" } else { namespace }, name] {
                count(&mut cdr, text.len() + 1);
                cdr.extend(text.bytes().chain([0]));
            }
            for guids in sides {
                count(&mut cdr, guids.len());
                cdr.extend(guids.iter().flat_map(|guid| guid.iter().chain(&padding)));
            }
        }
        dds.write(&self.writer, &cdr, None).map(drop)
    }
}
