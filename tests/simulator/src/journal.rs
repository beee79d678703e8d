//! The log of a federate that restarts exactly. What follows its last horizon may die with the process.

use fastrand::Rng;
use lfc_program::{ReactorId, SourceId, WatchdogId};
use lfc_protocol::Tag;
use lfc_scheduler::Horizon;

use crate::Sabotage;
use crate::lives::Part;
use crate::reactors::{Input, Run, Simulated};

#[derive(Default)]
pub(crate) struct Journal {
    pub snapshot: Option<Part>,
    pub horizon: Option<Horizon>,
    /// Since the snapshot.
    entries: Vec<(Tag, Entry)>,
    /// How many of those, and how many runs of reactions, came before the last horizon.
    safe: (usize, usize),
    /// The runs whose effects others may have seen, in earlier lives.
    pub committed: Vec<Run>,
    /// Whether this life has recovered from it.
    pub is_read: bool,
    /// What a recovery has yet to come to, and what it has set aside of the current tag.
    unread: Vec<(Tag, Entry)>,
    aside: Vec<(Tag, Entry)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Entry {
    Input(Input),
    PhysicalTag(SourceId, Tag),
    /// After so many runs of its reactor's reactions.
    Expiry {
        id: WatchdogId,
        reactor: ReactorId,
        runs: usize,
    },
}

impl Journal {
    pub(crate) fn add(&mut self, tag: Tag, entry: Entry) {
        self.entries.push((tag, entry));
    }

    pub(crate) fn commit(&mut self, horizon: &Horizon, runs: usize) {
        (self.horizon, self.safe) = (Some(horizon.clone()), (self.entries.len(), runs));
    }

    pub(crate) fn cut(&mut self, snapshot: Part) {
        (self.snapshot, self.safe.0) = (Some(snapshot), 0);
        self.entries.clear();
    }

    /// Leaves what the next life finds. `runs` are those of this one.
    pub(crate) fn survive(&mut self, runs: &[Run], sabotage: Option<Sabotage>, rng: &mut Rng) {
        let least = if sabotage == Some(Sabotage::LoseEndOfLog) {
            self.safe.0.saturating_sub(1)
        } else {
            self.safe.0
        };
        self.entries.truncate(rng.usize(least..=self.entries.len()));
        if sabotage == Some(Sabotage::ForgetPhysicalTags) {
            self.entries.retain(|(_, entry)| !matches!(entry, Entry::PhysicalTag(..)));
        }
        self.committed.extend(runs.iter().take(self.safe.1).cloned());
        (self.safe, self.is_read) = ((self.entries.len(), 0), true);
        (self.unread, self.aside) = (self.entries.iter().rev().copied().collect(), vec![]);
    }

    pub(crate) fn next_tag(&self) -> Tag {
        self.unread.last().map_or(Tag::FOREVER, |it| it.0)
    }

    pub(crate) fn next_input(&mut self, tag: Tag) -> Option<Input> {
        loop {
            match self.unread.pop_if(|it| it.0 <= tag)? {
                (_, Entry::Input(input)) => return Some(input),
                other => self.aside.push(other),
            }
        }
    }

    pub(crate) fn recall(&mut self, tag: Tag, source: SourceId) -> Option<Tag> {
        let is_it = |it: &mut (Tag, Entry)| matches!(it.1, Entry::PhysicalTag(of, _) if (it.0, of) == (tag, source));
        match self.aside.extract_if(.., is_it).next()? {
            (_, Entry::PhysicalTag(_, tag)) => Some(tag),
            _ => None,
        }
    }
}

/// Repeats those that came before this reactor's next reaction, or with none, all that are left.
pub(crate) fn repeat_expiries(scheduler: &mut Simulated, before: Option<ReactorId>) {
    let host = &mut scheduler.host;
    let Some(journal) = host.journal.as_mut().filter(|it| !it.aside.is_empty()) else { return };
    let so_far = host.record.runs.iter().filter(|run| Some(run.reactor) == before).count();
    let is_due = |it: &mut (Tag, Entry)| matches!(it.1, Entry::Expiry { reactor, runs, .. } if before.is_none_or(|it| it == reactor && runs <= so_far));
    for (_, entry) in journal.aside.extract_if(.., is_due).collect::<Vec<_>>() {
        if let Entry::Expiry { id, .. } = entry {
            scheduler.repeat_expiry(id);
            scheduler.end_expiry(id);
        }
    }
}
