//! Goes through the log of a federate's earlier lives, as it recovers.

use std::collections::{HashMap, VecDeque};

use lfc_program::{ConnectionId, Plan, ReactionId, SourceId, Step, WatchdogId};
use lfc_protocol::Tag;
use lfc_records::recording::journal::{Past, Record};
use lfc_records::recording::{Entry, Event, SubjectId, Value};
use lfc_scheduler::Kept;

use super::replayer::{Script, take_expiries};
use super::storage::Taken;

pub(super) struct Recall {
    plan: &'static Plan,
    subject_ids: &'static [SubjectId],
    pub past: Past,
    /// The last tag that an earlier life began, and the first stage of it that none did.
    pub horizon: (Tag, u64),
    /// That of the first record which is after the current tag.
    position: usize,
    /// What watchdogs' handlers read of the clock, when each connection's messages arrived, and under
    /// `None`, what initializers read.
    pub readings: HashMap<Option<SubjectId>, VecDeque<i64>>,

    // The rest is of the current tag. Values are known by the positions of their records.
    tag: Tag,
    inputs: VecDeque<(SubjectId, usize, Option<Kept>)>,
    outputs: HashMap<ConnectionId, usize>,
    runs: HashMap<ReactionId, PastRun>,
    expiries: Vec<(WatchdogId, u32)>,
    physical_tags: HashMap<SourceId, VecDeque<Tag>>,
}

#[derive(Default)]
struct PastRun {
    readings: Vec<i64>,
    misses: Vec<u32>,
    has_returned: bool,
}

/// An event from outside, as the log has it.
pub(super) struct Input {
    pub subject_id: SubjectId,
    pub late: Option<Tag>,
    pub kept: Option<Kept>,
    pub taken: Taken,
}

impl Recall {
    pub(super) fn new(
        plan: &'static Plan,
        subject_ids: &'static [SubjectId],
        past: Past,
        horizon: (Tag, u64),
    ) -> Self {
        let mut readings = HashMap::<_, VecDeque<_>>::new();
        for record in past.records() {
            let Record::Entry(Entry { subject, event, .. }) = record else { continue };
            match (subject_ids.get(subject as usize), event) {
                (_, Event::Initializer(reading)) => {
                    readings.entry(None).or_default().push_back(reading)
                }
                (Some(SubjectId::Reaction(_)), _) => {}
                (Some(&id), Event::Clock(times)) => {
                    readings.entry(Some(id)).or_default().extend(times)
                }
                _ => {}
            }
        }
        let horizon = past.snapshot().map_or(horizon, |it| horizon.max((it.tag, u64::MAX)));
        let (inputs, outputs, runs, expiries, physical_tags) = Default::default();
        let (position, tag) = (0, Tag::START);
        Self {
            plan,
            subject_ids,
            past,
            horizon,
            position,
            readings,
            tag,
            inputs,
            outputs,
            runs,
            expiries,
            physical_tags,
        }
    }

    pub(super) fn next_tag(&self) -> Tag {
        self.past.record_at(self.position).map_or(Tag::FOREVER, |(record, _)| record.tag())
    }

    /// Sets the tag's records aside, for what will ask for them.
    pub(super) fn begin_tag(&mut self, tag: Tag) {
        self.tag = tag;
        self.runs.clear();
        self.physical_tags.clear();
        let mut kept = HashMap::new();
        while let Some((record, next)) =
            self.past.record_at(self.position).filter(|it| it.0.tag() <= tag)
        {
            let here = std::mem::replace(&mut self.position, next);
            let Entry { subject, event, .. } = match record {
                Record::Entry(entry) => entry,
                Record::PhysicalTag { source, given, .. } => {
                    self.physical_tags.entry(SourceId(source)).or_default().push_back(given);
                    continue;
                }
                Record::Checked { reaction, .. } => {
                    self.runs.entry(ReactionId(reaction)).or_default().has_returned = true;
                    continue;
                }
            };
            let Some(&subject_id) = self.subject_ids.get(subject as usize) else { continue };
            match (subject_id, event) {
                (_, Event::Kept { skipped, sent }) => {
                    _ = kept.insert(subject_id, Kept { skipped, sent })
                }
                (_, Event::Input { .. }) => {
                    self.inputs.push_back((subject_id, here, kept.remove(&subject_id)))
                }
                (SubjectId::Connection(id), Event::Output(_)) => _ = self.outputs.insert(id, here),
                (SubjectId::Watchdog(id), Event::Expired(next)) => self.expiries.push((id, next)),
                (SubjectId::Reaction(id), Event::Ran) => _ = self.runs.entry(id).or_default(),
                (SubjectId::Reaction(id), Event::Clock(readings)) => {
                    self.runs.entry(id).or_default().readings.extend(readings);
                }
                (SubjectId::Reaction(id), Event::Missed(check)) => {
                    self.runs.entry(id).or_default().misses.push(check);
                }
                _ => {}
            }
        }
    }

    /// The log has all that happened at such a tag.
    pub(super) fn is_before_horizon(&self) -> bool {
        self.tag < self.horizon.0
    }

    pub(super) fn end_with_current_tag(&mut self) {
        self.horizon = self.horizon.min((self.tag, u64::MAX));
    }

    fn event_at(&self, position: usize) -> Option<Event<'_>> {
        match self.past.record_at(position)?.0 {
            Record::Entry(entry) => Some(entry.event),
            _ => None,
        }
    }

    pub(super) fn next_input(&mut self) -> Option<Input> {
        let (subject_id, position, kept) = self.inputs.pop_front()?;
        let Event::Input { late, value } = self.event_at(position)? else { return None };
        let taken = match value {
            Value::Bytes(encoding, bytes) => {
                Ok(Some((encoding, std::borrow::Cow::from(bytes).into())))
            }
            Value::None => Ok(None),
            _ => Err("its value could not be stored".into()),
        };
        Some(Input { subject_id, late, kept, taken })
    }

    pub(super) fn next_physical_tag(&mut self, source: SourceId) -> Option<Tag> {
        self.physical_tags.get_mut(&source)?.pop_front()
    }

    /// `None` if no earlier life has begun this run of the reaction.
    pub(super) fn take_script(&mut self, id: ReactionId) -> Option<Script> {
        let is_over = self.is_before_horizon();
        let run = self.runs.remove(&id).or_else(|| is_over.then(PastRun::default))?;
        Some(Script::new(run.readings, run.misses, is_over || run.has_returned))
    }

    pub(super) fn take_expiries(&mut self, before: Option<ReactionId>) -> Vec<WatchdogId> {
        take_expiries(&self.plan.program, &mut self.expiries, before)
    }

    /// Returns whether an earlier life has sent it. The error says what that did instead.
    pub(super) fn compare(&mut self, id: ConnectionId, value: Value) -> Result<bool, String> {
        match self.outputs.remove(&id).and_then(|position| self.event_at(position)) {
            Some(Event::Output(old)) if old.is_same_as(value) => Ok(true),
            Some(_) => Err(self.explain(id, "has another value than before")),
            None if self.was_passed(id) => {
                Err(self.explain(id, "is present, and was absent before"))
            }
            None => Ok(false),
        }
    }

    /// Whether an earlier life had got past sending on the connection, at the current tag.
    fn was_passed(&self, id: ConnectionId) -> bool {
        let is_it =
            |node: &&lfc_program::Node| matches!(node.step, Step::Connection(it) if it == id);
        let stage = self.plan.wiring.nodes.iter().find(is_it).map_or(u32::MAX, |node| node.stage);
        (self.tag, u64::from(stage) + 1) < self.horizon
    }

    /// Call it when the current tag is over.
    pub(super) fn check_outputs(&mut self) -> Result<(), String> {
        let first = self.outputs.drain().min_by_key(|&(_, position)| position);
        first.map_or(Ok(()), |(id, _)| Err(self.explain(id, "is absent, and was present before")))
    }

    fn explain(&self, id: ConnectionId, predicate: &str) -> String {
        let program = &self.plan.program;
        format!(
            "it cannot recover, since it is not deterministic: at {}, `{}` {predicate}\n  \
             a reaction must take random numbers, files and the like from a physical action",
            self.tag,
            program.port_path(program.connections[id].from)
        )
    }
}
