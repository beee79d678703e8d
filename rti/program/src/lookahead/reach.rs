//! Finds the channels that each cause can lead to, in time and memory that are linear in the program.

use std::collections::VecDeque;

use lfc_protocol::{Channel, ChannelId, ChannelKind, Delay};
use petgraph::Direction::Incoming;
use petgraph::algo::kosaraju_scc;
use petgraph::visit::EdgeRef;

use super::Reach;
use super::causes::{Causes, Vertex};

/// Returns a reach for each vertex. One that would be wider than `widest` is just a junction, which
/// is added to `channels` and feeds the rest.
pub(crate) fn find(
    causes: &Causes,
    ends: Vec<(Vertex, ChannelId, Delay)>,
    widest: usize,
    channels: &mut Vec<Channel>,
) -> Vec<Reach> {
    let graph = &causes.graph;
    let mut reaches = vec![Reach::new(); graph.node_count()];
    for (vertex, channel, delay) in ends {
        reaches[vertex.index()].push((channel, delay));
    }
    let mut junctions: Vec<Option<ChannelId>> = vec![None; graph.node_count()];
    let mut is_settled = vec![true; graph.node_count()];
    let mut cycle_of = vec![usize::MAX; graph.node_count()];
    // Effects come before their causes, so only within a cycle does a vertex need a second look.
    for (number, cycle) in kosaraju_scc(graph).into_iter().enumerate() {
        for vertex in &cycle {
            (cycle_of[vertex.index()], is_settled[vertex.index()]) = (number, false);
        }
        let mut open = VecDeque::from(cycle);
        while let Some(vertex) = open.pop_front() {
            let at = vertex.index();
            is_settled[at] = true;
            let mut reach = junctions[at].map_or(&reaches[at], |id| &channels[id].feeds).clone();
            for edge in graph.edges(vertex) {
                let further = reaches[edge.target().index()].iter();
                reach.extend(further.map(|&(id, delay)| (id, edge.weight().then(delay))));
            }
            reach.sort_unstable();
            reach.dedup_by_key(|&mut (id, _)| id);
            if let Some(junction) = junctions[at] {
                reach.retain(|&(id, _)| id != junction);
                channels[junction].feeds = reach;
                continue;
            }
            if reach.len() > widest {
                let member = channels[reach[0].0].from;
                let junction = Channel::new(member, member, ChannelKind::Junction);
                junctions[at] = Some(channels.len());
                let feeds = std::mem::replace(&mut reach, vec![(channels.len(), Delay::NONE)]);
                channels.push(Channel { feeds, ..junction });
            }
            if reach != reaches[at] {
                reaches[at] = reach;
                let earlier = graph.neighbors_directed(vertex, Incoming);
                let in_cycle = earlier.filter(|cause| cycle_of[cause.index()] == number);
                open.extend(
                    in_cycle.filter(|cause| std::mem::take(&mut is_settled[cause.index()])),
                );
            }
        }
    }
    reaches
}
