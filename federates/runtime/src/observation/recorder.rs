//! Gathers one partition's entries in memory, from where the [`Saver`](super::saver::Saver) takes them.

use std::collections::HashMap;

use lfc_program::{Encoding, Plan, Program, ReactionId, ReactorId, WatchdogId};
use lfc_protocol::Tag;
use lfc_records::recording::{Choice, Entry, Event, PartWriter, SubjectId, Value};

use super::saver::LargeValue;
use crate::message::Message;

/// A recording of chosen ports says only this often how far it has come, in logical nanoseconds.
const REACHED_EVERY: i64 = 1_000_000_000;

pub(crate) struct Recorder {
    plan: &'static Plan,
    /// Its position among the manifest's.
    pub part: u32,
    writer: PartWriter,
    subjects: Subjects,
    /// Whether it has only the chosen subjects, and not what a replay needs.
    is_partial: bool,
    /// If so, the time from which a tag is worth an entry of its own.
    reached_due: i64,
    tag: Tag,
    positions: Positions,
    /// Counts the entries after which no reaction may run until they are saved.
    pub urgent: u64,
    large_values: u64,
    /// Those that the writer's entries refer to.
    large_inputs: Vec<LargeValue>,
    has_joined: bool,
    has_ended: bool,
}

/// The positions of a manifest's subjects, by kind and id. Every entry needs one, so nothing is hashed.
pub(super) struct Subjects([Vec<u32>; 5]);

impl Subjects {
    pub(super) fn new(subject_ids: &[SubjectId]) -> Self {
        let mut kinds = <[Vec<u32>; 5]>::default();
        for (&subject_id, number) in subject_ids.iter().zip(0..) {
            let (kind, index) = Self::place(subject_id);
            let numbers = &mut kinds[kind];
            numbers.resize(numbers.len().max(index + 1), u32::MAX);
            numbers[index] = number;
        }
        Self(kinds)
    }

    fn place(subject_id: SubjectId) -> (usize, usize) {
        match subject_id {
            SubjectId::Action(id) => (0, id.index()),
            SubjectId::Watchdog(id) => (1, id.index()),
            SubjectId::Connection(id) => (2, id.index()),
            SubjectId::Reaction(id) => (3, id.index()),
            SubjectId::Port(id) => (4, id.index()),
        }
    }

    #[inline]
    pub(super) fn number(&self, subject_id: SubjectId) -> u32 {
        let (kind, index) = Self::place(subject_id);
        self.0[kind][index]
    }

    #[inline]
    pub(super) fn has(&self, subject_id: SubjectId) -> bool {
        let (kind, index) = Self::place(subject_id);
        self.0[kind].get(index).is_some_and(|&number| number != u32::MAX)
    }
}

/// For each reactor with watchdogs, how far it has come among its reactions at this tag.
#[derive(Default)]
pub(super) struct Positions(HashMap<ReactorId, u32>);

impl Positions {
    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    pub(super) fn note_job(&mut self, program: &Program, id: ReactionId) {
        let reaction = &program.reactions[id];
        if !program.reactors[reaction.reactor].watchdogs.is_empty() {
            self.0.insert(reaction.reactor, reaction.index + 1);
        }
    }

    /// As [`Event::Expired`] has it.
    pub(super) fn of(&self, program: &Program, id: WatchdogId) -> u32 {
        self.0.get(&program.watchdogs[id].reactor).copied().unwrap_or(0)
    }
}

impl Recorder {
    /// Its large values are numbered from `life` on.
    pub(crate) fn new(plan: &'static Plan, choice: &Choice, part: u32, life: u64) -> Self {
        Self {
            plan,
            part,
            writer: PartWriter::new(part),
            subjects: Subjects::new(&choice.subject_ids),
            is_partial: choice.is_partial(),
            reached_due: 0,
            tag: Tag::START,
            positions: Positions::default(),
            urgent: 0,
            large_values: life,
            large_inputs: vec![],
            has_joined: false,
            has_ended: false,
        }
    }

    /// How many it has handed over.
    pub(super) fn chunks(&self) -> u32 {
        self.writer.position().0
    }

    /// For a recovery from a snapshot, up to which an earlier life has written all.
    pub(super) fn go_on_from(&mut self, tag: Tag, chunks: u32) {
        (self.tag, self.writer) = (tag, PartWriter::from_chunk(self.part, chunks));
    }

    /// For the replay of a recording that starts with this snapshot.
    pub(super) fn begin_with(&mut self, tag: Tag, state: &[u8]) {
        self.tag = tag;
        self.add(None, Event::Restored(state));
    }

    pub(super) fn note_first_tag(&mut self, tag: Tag) {
        if !std::mem::replace(&mut self.has_joined, true) {
            self.add(None, Event::Joined(tag));
        }
    }

    pub(crate) fn add(&mut self, subject_id: Option<SubjectId>, event: Event) {
        // A watchdog's handler may outlast the last tag.
        if self.has_ended || (self.is_partial && !self.admit(subject_id, &event)) {
            return;
        }
        let is_needed = !matches!(event, Event::Output(_) | Event::Set(_) | Event::Ran);
        let subject = subject_id.map_or(0, |subject_id| self.subjects.number(subject_id));
        self.writer.add(&Entry { tag: self.tag, subject, event });
        self.urgent += u64::from(is_needed || self.writer.is_full());
    }

    /// Whether a recording of chosen ports takes it.
    fn admit(&mut self, subject_id: Option<SubjectId>, event: &Event) -> bool {
        match (subject_id, event) {
            (_, Event::Clock(_) | Event::Initializer(_) | Event::Restored(_)) => false,
            (Some(subject_id), _) => self.subjects.has(subject_id),
            (None, Event::Reached) if self.tag.time < self.reached_due => false,
            (None, _) => {
                self.reached_due = self.tag.time.saturating_add(REACHED_EVERY);
                true
            }
        }
    }

    /// Adds the event that `event` makes of a large value, without reading that. Unless it is an
    /// input, it is returned, and the caller must have it stored.
    pub(super) fn add_large(
        &mut self,
        subject_id: SubjectId,
        (encoding, message): (Encoding, Message),
        event: impl FnOnce(Value) -> Event,
    ) -> Option<LargeValue> {
        let (number, size) = (self.large_values, message.len() as u64);
        self.large_values += 1;
        let event = event(Value::Pending { encoding, size, number });
        let is_input = matches!(event, Event::Input { .. });
        let is_kept = !matches!(event, Event::Set(_)) || self.plan.options.records_whole_values();
        self.add(Some(subject_id), event);
        let value = LargeValue { ids: vec![(self.part, number)], message, is_kept };
        if !is_input {
            return Some(value);
        }
        if !self.large_inputs.last_mut().is_some_and(|last| last.absorb(&value)) {
            self.large_inputs.push(value);
        }
        None
    }

    /// Whether it holds so much that it must not wait for the next reaction.
    pub(super) fn is_full(&self) -> bool {
        self.writer.is_full() || !self.large_inputs.is_empty()
    }

    /// Gives its entries to `writer`, and returns their large inputs.
    pub(super) fn hand_over(&mut self, writer: &mut PartWriter) -> Vec<LargeValue> {
        self.writer.hand_over(writer);
        std::mem::take(&mut self.large_inputs)
    }

    pub(crate) fn begin_tag(&mut self, tag: Tag) {
        self.tag = tag;
        self.positions.clear();
        self.add(None, Event::Reached);
    }

    pub(crate) fn begin_job(&mut self, id: ReactionId) {
        self.add(Some(SubjectId::Reaction(id)), Event::Ran);
        self.positions.note_job(&self.plan.program, id);
    }

    pub(crate) fn add_expiry(&mut self, id: WatchdogId) {
        let next = self.positions.of(&self.plan.program, id);
        self.add(Some(SubjectId::Watchdog(id)), Event::Expired(next));
    }

    pub(crate) fn end_in_hang(&mut self, id: ReactionId) {
        self.add(Some(SubjectId::Reaction(id)), Event::Hung);
        self.has_ended = true;
    }

    pub(crate) fn end(&mut self) {
        self.add(None, Event::End);
        self.has_ended = true;
    }
}
