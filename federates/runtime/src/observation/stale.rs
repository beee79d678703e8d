//! A replay takes physical events from its recording, and so hides any edit to what makes them. This
//! compares them with what the program makes now, and says where that differs.

use std::collections::{BTreeMap, HashMap, VecDeque};

use lfc_program::{ActionId, ConnectionId};
use lfc_protocol::Tag;
use lfc_records::recording::{Replay, SubjectId, Value};

use super::report_inexact;
use super::storage::{Storage, Taken, with_value};
use crate::federate::Federate;
use crate::slots::{self, Slot, Type};

/// As [`lfc_records::recording::Fit::expected`].
type Expected = BTreeMap<SubjectId, VecDeque<(Tag, Value<'static>)>>;

pub(crate) struct StaleInputs {
    federate: &'static Federate,
    replay: &'static Replay,
    storage: &'static Storage,
    /// What has been found stale is taken out.
    expected: Expected,
    /// They wait for the driver, since not every thread can encode a value.
    events: Vec<(SubjectId, Option<slots::Value>)>,
    spare_slots: HashMap<SubjectId, Slot>,
}

impl StaleInputs {
    pub(crate) fn new(
        federate: &'static Federate,
        replay: &'static Replay,
        storage: &'static Storage,
        expected: Expected,
    ) -> Self {
        Self { federate, replay, storage, expected, events: vec![], spare_slots: HashMap::new() }
    }

    pub(crate) fn expect_nothing(&mut self) {
        self.expected.clear();
    }

    pub(crate) fn awaits_events(&self) -> bool {
        // Actions come first.
        self.expected
            .keys()
            .next()
            .is_some_and(|subject_id| matches!(subject_id, SubjectId::Action(_)))
    }

    pub(crate) fn note_event(&mut self, action: ActionId, value: Option<slots::Value>) {
        if self.expected.contains_key(&SubjectId::Action(action)) {
            self.events.push((SubjectId::Action(action), value));
        }
    }

    pub(crate) fn note_message(&mut self, id: ConnectionId, tag: Tag, taken: &Taken) {
        let Some(expected) = self.expected.get_mut(&SubjectId::Connection(id)) else { return };
        match expected.pop_front() {
            Some((then, old)) if then == tag && with_value(taken, |it| old.is_same_as(it)) => {}
            old => {
                self.expected.remove(&SubjectId::Connection(id));
                self.warn_of_messages(id, old.map_or(tag, |(then, _)| then.min(tag)));
            }
        }
    }

    /// Calls `found` with what [`lfc_records::recording::Event::Stale`] has, for each action that turns out to
    /// be. `end` is the last tag, once that is over.
    pub(crate) fn check(
        &mut self,
        end: Option<Tag>,
        mut found: impl FnMut(SubjectId, Option<Value>),
    ) {
        let (program, instances) = (&self.federate.plan.program, self.federate.instances());
        for (subject_id, value) in std::mem::take(&mut self.events) {
            let Some(expected) = self.expected.get_mut(&subject_id) else { continue };
            let spare = *self.spare_slots.entry(subject_id).or_insert_with(|| {
                let own = self.storage.slot(instances, subject_id);
                Slot::all(self.federate, &[(own.signal(), Type(own.ty()), Type(own.ty()).layout())])
                    [0]
            });
            let taken = self.storage.take_undelivered(instances, subject_id, spare, value);
            let old = expected.pop_front().map(|(_, old)| old);
            if old.is_some_and(|old| with_value(&taken, |live| old.is_same_as(live))) {
                continue;
            }
            self.expected.remove(&subject_id);
            with_value(&taken, |live| found(subject_id, Some(live.abridged())));
            let name = subject_id.name(program);
            let Some(subject) = self.replay.subject(subject_id) else {
                report_inexact(
                    self.federate.process,
                    format!("`{name}` is new, so the recording has none of its events"),
                );
                continue;
            };
            let shown = |value: Value| self.replay.recording.show(value, subject.ty.as_ref());
            self.federate.process.warn(format!(
                "the replay uses the recorded input `{name}`, but the live one now differs: it was \
                 {}, and is {}",
                old.map_or("absent".into(), shown),
                with_value(&taken, shown)
            ));
        }
        let Some(end) = end else { return };
        for (subject_id, expected) in std::mem::take(&mut self.expected) {
            match (subject_id, expected.front().filter(|(tag, _)| *tag <= end)) {
                (_, None) => {}
                (SubjectId::Connection(id), Some(&(tag, _))) => self.warn_of_messages(id, tag),
                (_, Some(_)) => {
                    found(subject_id, None);
                    self.federate.process.warn(format!(
                        "the replay uses the recorded input `{}`, but its code or parameters have \
                         changed, so the live one may differ",
                        subject_id.name(program)
                    ));
                }
            }
        }
    }

    fn warn_of_messages(&self, id: ConnectionId, tag: Tag) {
        let name = self.federate.plan.program.connection_name(id);
        self.federate.process.warn(format!(
            "the replay uses the recorded messages of {name}, but the live ones now differ, from {tag}"
        ));
    }
}
