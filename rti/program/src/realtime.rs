//! The priority and the cores that a partition asks for. No result depends on them.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{FederateId, PartitionId, Program};

/// As many as the C library's sets of cores hold.
const CORES: u16 = 1024;

/// What `@realtime`, the `realtime` property or a deployment says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Realtime {
    /// Under `SCHED_FIFO`.
    pub priority: Option<u32>,
    /// Never empty.
    pub cores: Option<BTreeSet<u16>>,
}

impl Realtime {
    /// Linux has one more, which is left for the threads that must interrupt a reaction.
    pub const PRIORITIES: RangeInclusive<u32> = 1..=98;
    /// What a wrong priority should have been, for messages.
    pub const EXPECTED_PRIORITY: &str = "expected a number from 1 to 98";
    /// The same for cores.
    pub const EXPECTED_CORES: &str = r#"expected cores from 0 to 1023, such as 2, "2,3" or "4-7""#;

    /// Takes from `other` what this leaves out.
    pub fn or(self, other: &Self) -> Self {
        let cores = self.cores.or_else(|| other.cores.clone());
        Self { priority: self.priority.or(other.priority), cores }
    }

    /// That of the threads that must run even while a reaction never ends, such as a watchdog's.
    pub fn guard_priority(&self) -> Option<u32> {
        self.priority.map(|priority| priority + 1)
    }

    /// Reads a list as `taskset --cpu-list` does: `0,2-4,8-14:2`.
    pub fn parse_cores(text: &str) -> Option<BTreeSet<u16>> {
        let number = |text: &str| text.trim().parse().ok().filter(|&it: &u16| it < CORES);
        let mut cores = BTreeSet::new();
        for item in text.split(',') {
            let (first, rest) = item.split_once('-').unwrap_or((item, item));
            let (last, step) = rest.split_once(':').unwrap_or((rest, "1"));
            let (first, last, step) = (number(first)?, number(last)?, number(step)?);
            if first > last || step == 0 {
                return None;
            }
            cores.extend((first..=last).step_by(step.into()));
        }
        Some(cores)
    }
}

impl Program {
    /// What an enclave leaves out comes from its federate.
    pub fn realtime_of(&self, id: PartitionId) -> Realtime {
        if self.realtime.is_empty() {
            return Realtime::default();
        }
        let asked = |id| self.realtime.get(&id).cloned().unwrap_or_default();
        asked(id).or(&asked(self.own_partition(self.partitions[id].federate)))
    }

    /// What `asked` gives beats what the partition has so far.
    pub fn ask_realtime(&mut self, id: PartitionId, asked: &Realtime) {
        if *asked != Realtime::default() {
            let known = self.realtime.entry(id).or_default();
            *known = asked.clone().or(known);
        }
    }

    /// The partition of a federate that is not an enclave.
    pub fn own_partition(&self, id: FederateId) -> PartitionId {
        self.partitions_of(id).next().expect("a federate has one")
    }

    /// The highest priority that any thread of these federates has.
    pub fn highest_priority(&self, federates: &[FederateId]) -> Option<u32> {
        let asked = self.realtime.iter();
        let own = asked.filter(|(id, _)| federates.contains(&self.partitions[**id].federate));
        own.filter_map(|(_, it)| it.guard_priority()).max()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cores_are_read_as_taskset_reads_them() {
        let parse = |text| Realtime::parse_cores(text).map(Vec::from_iter);
        assert_eq!(parse("3"), Some(vec![3]));
        assert_eq!(parse("7, 2-4,3,1023"), Some(vec![2, 3, 4, 7, 1023]));
        assert_eq!(parse("0-7:3"), Some(vec![0, 3, 6]));
        for wrong in ["", "2,", "-1", "3-2", "1-", "1024", "0-4:0", "2:2", "0x3", "1 2", "1-2-3"] {
            assert_eq!(parse(wrong), None, "{wrong}");
        }
    }
}
