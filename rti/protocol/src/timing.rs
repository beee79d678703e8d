//! How soon one member's inputs and physical events can reach its outputs. A build that is swapped
//! in tells the coordinator its own, since grants rest on it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{ChannelId, ChannelKind, Delay, Graph, MemberId, Violation};

/// It names outputs by their positions, and no junctions, which differ between builds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// For each input.
    feeds: Vec<Vec<(usize, Delay)>>,
    /// For each output, as [`Channel::physical_lead`](crate::Channel::physical_lead).
    leads: Vec<Option<i64>>,
}

impl Graph {
    /// That of a member, as this graph has it.
    pub fn timing(&self, member: MemberId) -> Timing {
        let feeds = self.inputs[member]
            .iter()
            .map(|&id| self.outputs_from(self.channels[id].feeds.clone()));
        let lead = |id: ChannelId| {
            self.channels[id]
                .physical_lead
                .map(|it| (id, if it > 0 { Delay::of(it) } else { Delay::NONE }))
        };
        let mut leads = vec![None; self.outputs[member].len()];
        for (output, delay) in self.outputs_from(self.outlets(member).filter_map(lead).collect()) {
            leads[output] = Some(delay.nanos());
        }
        Timing { feeds: feeds.collect(), leads }
    }

    /// The least delay to each output, through any junctions.
    fn outputs_from(&self, mut open: Vec<(ChannelId, Delay)>) -> Vec<(usize, Delay)> {
        let is_junction = |id: ChannelId| self.channels[id].kind == ChannelKind::Junction;
        let mut least = BTreeMap::new();
        while let Some((id, delay)) = open.pop() {
            if least.get(&id).is_none_or(|&known| delay < known) {
                least.insert(id, delay);
                let further = self.channels[id].feeds.iter().filter(|_| is_junction(id));
                open.extend(further.map(|&(next, more)| (next, delay.then(more))));
            }
        }
        let outputs = least.into_iter().filter(|&(id, _)| !is_junction(id));
        outputs.map(|(id, delay)| (self.output_index[id], delay)).collect()
    }

    pub(crate) fn set_timing(&mut self, member: MemberId, timing: Timing) -> Result<(), Violation> {
        let (inputs, outputs) = (&self.inputs[member], &self.outputs[member]);
        let is_sound =
            |&(output, delay): &(usize, Delay)| output < outputs.len() && delay.nanos() >= 0;
        if (timing.feeds.len(), timing.leads.len()) != (inputs.len(), outputs.len())
            || !timing.feeds.iter().flatten().all(is_sound)
        {
            return Err(Violation("a timing does not match its sender's channels"));
        }
        for (&id, feeds) in inputs.iter().zip(timing.feeds) {
            self.channels[id].feeds =
                feeds.into_iter().map(|(at, delay)| (outputs[at], delay)).collect();
        }
        let leads = timing.leads.into_iter().chain(std::iter::repeat(None));
        for (&id, lead) in outputs.iter().chain(&self.junctions[member]).zip(leads) {
            self.channels[id].physical_lead = lead.map(|lead| lead.max(0));
        }
        Ok(())
    }
}
