//! Writes one partition's part of a recording.

use std::collections::{HashMap, HashSet};

use lfc_program::{Plan, ReactionId, ReactorId, WatchdogId};
use lfc_protocol::Tag;
use lfc_recording::{Entry, Event, PartWriter, Thing, Value, subjects};

use super::output::Output;
use super::storage::{End, Storage};
use crate::failure::warn;

pub struct Recorder {
    plan: &'static Plan,
    output: &'static Output,
    storage: &'static Storage,
    writer: PartWriter,
    subjects: HashMap<Thing, u32>,
    tag: Tag,
    /// For each reactor with watchdogs, how far it has come among its reactions at this tag.
    progress: HashMap<ReactorId, u32>,
    warned_of: HashSet<Thing>,
    has_ended: bool,
}

impl Recorder {
    pub fn new(
        plan: &'static Plan,
        part: usize,
        output: &'static Output,
        storage: &'static Storage,
    ) -> Self {
        let numbered = (0..).zip(subjects(plan)).map(|(at, (thing, _))| (thing, at));
        Self {
            plan,
            output,
            storage,
            writer: PartWriter::new(part as u32),
            subjects: numbered.collect(),
            tag: Tag::START,
            progress: HashMap::new(),
            warned_of: HashSet::new(),
            has_ended: false,
        }
    }

    pub fn add(&mut self, thing: Option<Thing>, event: Event) {
        let subject = thing.map_or(0, |thing| self.subjects[&thing]);
        self.writer.add(&Entry { tag: self.tag, subject, event });
        if self.writer.is_full() {
            self.flush();
        }
    }

    /// Call it before users' code runs, so that the input that crashes a program is in the file.
    pub fn flush(&mut self) {
        self.writer.cut(|chunk| self.output.append(chunk));
    }

    pub fn begin_tag(&mut self, tag: Tag) {
        self.tag = tag;
        self.progress.clear();
        self.add(None, Event::Reached);
    }

    /// Adds the event that `make` makes of a value: of `message`, or else of what is in the slot.
    pub fn add_value(
        &mut self,
        thing: Thing,
        end: End,
        message: Option<&[u8]>,
        make: impl FnOnce(Value) -> Event,
    ) {
        if let (Thing::Connection(id), Some(bytes)) = (thing, message)
            && let Some(wire) = &self.plan.program.connections[id].wire
        {
            return self.add(Some(thing), make(Value::Bytes(wire.encoding, bytes)));
        }
        let taken = self.storage.take(thing, end);
        let value = match &taken {
            Ok(Some((encoding, message))) => Value::Bytes(*encoding, message.as_ref()),
            Ok(None) => Value::None,
            Err(cause) => {
                let program = &self.plan.program;
                self.warn_once(thing, || {
                    let name = thing.name(program);
                    format!("cannot record the values of `{name}`: {cause}; a replay needs them")
                });
                Value::Unstored
            }
        };
        self.add(Some(thing), make(value));
    }

    pub fn warn_once(&mut self, thing: Thing, message: impl FnOnce() -> String) {
        if self.warned_of.insert(thing) {
            warn(message());
        }
    }

    pub fn begin_job(&mut self, id: ReactionId) {
        let program = &self.plan.program;
        let reaction = &program.reactions[id];
        if !program.reactors[reaction.reactor].watchdogs.is_empty() {
            self.progress.insert(reaction.reactor, reaction.index + 1);
        }
    }

    pub fn add_expiry(&mut self, id: WatchdogId) {
        let next = self.progress.get(&self.plan.program.watchdogs[id].reactor);
        self.add(Some(Thing::Watchdog(id)), Event::Expired(next.copied().unwrap_or(0)));
        self.flush();
    }

    pub fn end(&mut self) {
        if !std::mem::replace(&mut self.has_ended, true) {
            self.add(None, Event::End);
        }
    }
}
