//! A recording, with the program that is to repeat it.

use std::collections::{HashMap, HashSet};

use lfc_program::{ConnectionId, PartitionId, Plan, Program, units};
use lfc_protocol::Tag;

use crate::recording::matching::Matching;
use crate::recording::{
    Entry, Event, Recording, Subject, SubjectId, lives, part_name, subject_ids,
};

/// A recording, with its subjects matched to those of the program that is to repeat it.
pub struct Replay {
    /// It may be of an earlier version of the program.
    pub recording: Recording,
    /// For each of its subjects, what that is in this program.
    subject_ids: Vec<Option<SubjectId>>,
    /// The reverse.
    subjects: HashMap<SubjectId, usize>,
    matching: Matching,
    /// What the program has and the recording does not know.
    pub(crate) new_subjects: Vec<SubjectId>,
    /// The parts for which the program has no partition.
    pub(crate) removed_parts: Vec<usize>,
    /// Which to repeat, of a federate that has had several.
    pub(crate) life: u32,
}

impl Replay {
    pub(crate) fn new(mut recording: Recording, plan: &Plan) -> Self {
        let (program, own) = (&plan.program, subject_ids(plan));
        let described: Vec<_> = own.iter().map(|subject_id| subject_id.subject(plan)).collect();
        recording.adopt_types(&described);
        let matching = Matching::new(&recording.manifest.subjects, &described);
        let subject_ids: Vec<_> = matching.partners.iter().map(|at| Some(own[(*at)?])).collect();
        let subjects: HashMap<_, _> = subject_ids
            .iter()
            .enumerate()
            .filter_map(|(at, subject_id)| Some(((*subject_id)?, at)))
            .collect();
        let new_subjects =
            own.into_iter().filter(|subject_id| !subjects.contains_key(subject_id)).collect();
        let names: HashSet<_> =
            PartitionId::all(&program.partitions).map(|(id, _)| part_name(program, id)).collect();
        let parts = &recording.manifest.parts;
        let removed_parts =
            (0..parts.len()).filter(|&at| !names.contains(lives::split(&parts[at]).0)).collect();
        let life = plan.options.flags.life.unwrap_or(1);
        Self { recording, subject_ids, subjects, matching, new_subjects, removed_parts, life }
    }

    /// The position of a partition's part, unless the partition is new.
    pub fn part(&self, program: &Program, partition: PartitionId) -> Option<usize> {
        let name = part_name(program, partition);
        let chosen = self.recording.part_named(&lives::name(&name, self.life));
        chosen.or_else(|| self.recording.part_named(&name))
    }

    /// The last tag of a part whose federate was gone before the run was over.
    pub fn early_end(&self, part: usize) -> Option<Tag> {
        let (parts, part) = (&self.recording.parts, &self.recording.parts[part]);
        let is_outlasted = parts.iter().any(|it| !it.is_isolated && it.reached > part.reached);
        match part.is_complete {
            true => part.reached.filter(|_| is_outlasted && !part.is_isolated),
            // It never shut down, so that must not take the place of a tag that it had.
            false => part.reached.max(part.joined).filter(|_| part.is_followed).map(Tag::next),
        }
    }

    /// Whether a partition ended only because another was lost, which may have been ahead of it.
    pub fn was_stopped_by_loss(&self, program: &Program, partition: PartitionId) -> bool {
        let parts = &self.recording.parts;
        let Some(end) = self.part(program, partition).map(|at| parts[at].reached) else {
            return false;
        };
        let mut own =
            program.reactions.iter().filter(|it| program.partition_of(it.reactor) == partition);
        parts.iter().all(|it| !it.is_complete || it.reached <= end) && !own.any(|it| it.may_leave)
    }

    /// The channels into a partition that must be taken from the recording although their senders
    /// run too: those on which a message came late or may be lost, and those whose sender ended apart.
    pub(crate) fn irregular_channels(
        &self,
        plan: &Plan,
        own: PartitionId,
    ) -> HashSet<ConnectionId> {
        let (program, graph) = (&plan.program, &plan.lookahead.graph);
        let Some(part) = self.part(program, own) else { return HashSet::new() };
        let mut irregular = HashSet::<ConnectionId>::new();
        let mut senders = HashSet::new();
        for &channel in &graph.inputs[own.index()] {
            let sender = PartitionId::new(graph.channels[channel].from);
            let Some(sender) = self.part(program, sender) else { continue };
            senders.insert(sender);
            let [from, to] = [sender, part].map(|it| &self.recording.parts[it]);
            let is_cut = [from, to]
                .iter()
                .any(|it| it.is_isolated || it.joined.is_some() || it.is_followed || it.is_absent);
            // A replay that goes live makes again what was lost with its sender.
            if !is_cut && !from.is_complete && plan.options.live_from.is_some() {
                continue;
            }
            if is_cut || !from.is_complete || (to.is_complete && from.reached != to.reached) {
                // A channel for stops is no connection.
                irregular.extend(plan.wiring.channels.get(channel));
            }
        }
        let inputs =
            graph.inputs[own.index()].iter().filter_map(|&it| plan.wiring.channels.get(it));
        let mut bounds = inputs.flat_map(|&id| &program.connections[id].absent_after);
        if program.partitions[own].maxwait.is_some() || bounds.next().is_some() {
            irregular.extend(self.channels_out_of_step(part, senders));
        }
        irregular.retain(|&id| {
            let subject_id = SubjectId::Connection(id);
            self.subject(subject_id).is_some() && subject_id.partition(program) == own
        });
        irregular
    }

    /// Those on which the receiver did not get every message of these senders on time.
    fn channels_out_of_step(&self, receiver: usize, senders: HashSet<usize>) -> Vec<ConnectionId> {
        let mut missing = HashMap::<_, i64>::new();
        for part in senders.into_iter().chain([receiver]) {
            for entry in self.recording.entries(part) {
                let Some(SubjectId::Connection(id)) = self.subject_id(&entry) else { continue };
                *missing.entry(id).or_default() += match entry.event {
                    Event::Output(_) if part != receiver => 1,
                    Event::Input { late: None, .. } if part == receiver => -1,
                    _ => 0,
                };
            }
        }
        missing.into_iter().filter(|&(_, count)| count != 0).map(|(id, _)| id).collect()
    }

    /// Why the replay of a partition cannot be exact up to the end that is asked of it.
    pub fn shortfall(&self, plan: &Plan, partition: PartitionId) -> Option<String> {
        let at = self.part(&plan.program, partition).filter(|_| !plan.options.has_live_inputs())?;
        let (part, asked) = (&self.recording.parts[at], plan.options.asked_timeout());
        let is_reached = |time| part.reached.is_some_and(|tag| Tag::at(time) < tag);
        if let Some(shortfall) = self.recording.shortfall_of(at) {
            let shortfall = format!("the recording is incomplete: {shortfall}");
            return Some(shortfall).filter(|_| !asked.is_some_and(is_reached));
        }
        // A run that stopped before this very timeout is repeated as it was.
        let (end, asked) = (
            part.reached.filter(|_| self.early_end(at).is_none())?,
            asked.filter(|&it| Some(it) != self.recording.manifest.timeout)?,
        );
        (end < Tag::at(asked)).then(|| {
            format!("the recording ends at {end}, before the --timeout of {}", units::format(asked))
        })
    }

    /// `None` if this program has nothing that matches the entry's subject.
    pub fn subject_id(&self, entry: &Entry) -> Option<SubjectId> {
        *self.subject_ids.get(entry.subject as usize)?
    }

    /// The subject of an entry that has one.
    pub(crate) fn recorded(&self, entry: &Entry) -> &Subject {
        &self.recording.manifest.subjects[entry.subject as usize]
    }

    /// How the recording knows it, if it does.
    pub fn subject(&self, subject_id: SubjectId) -> Option<&Subject> {
        Some(&self.recording.manifest.subjects[*self.subjects.get(&subject_id)?])
    }

    /// What [`Event::Expired`] has in this entry, for the reactions of this program.
    pub fn expiry(&self, entry: &Entry, next: u32) -> u32 {
        self.matching.expiry(self.recorded(entry), next)
    }
}
