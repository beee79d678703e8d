//! Goes through one partition's part of a recording.

use std::collections::{HashMap, VecDeque};

use lfc_program::{Kind, Plan, Program, ReactionId, Route, SourceId, WatchdogId};
use lfc_protocol::Tag;
use lfc_records::recording::{Entries, Entry, Event, Fit, Replay, StoredEntry, SubjectId};

pub(crate) struct Replayer {
    plan: &'static Plan,
    replay: &'static Replay,
    pub fit: Fit<'static>,
    entries: Entries<'static>,
    /// The entry that comes before those, in both its forms.
    next: Option<(Entry<'static>, StoredEntry<'static>)>,
    // The rest is of the current tag.
    scripts: HashMap<ReactionId, Script>,
    /// Each with the position of the reaction that it came before.
    expiries: Vec<(WatchdogId, u32)>,
    /// Whether a reaction requested a stop.
    pub has_stop: bool,
}

/// What one run of a reaction learned of physical time.
#[derive(Default)]
pub(crate) struct Script {
    readings: std::vec::IntoIter<i64>,
    /// The entries that have the readings after those, which may be too many to hold decoded.
    batches: VecDeque<StoredEntry<'static>>,
    /// The checks at which its deadline was missed, in order.
    pub misses: Vec<u32>,
    /// Whether it ran past its hang limit.
    pub hangs: bool,
    /// Whether the deadline was met at every other check. If not, the run may have had none of those.
    pub is_whole: bool,
}

impl Script {
    pub(super) fn new(readings: Vec<i64>, misses: Vec<u32>, is_whole: bool) -> Self {
        Self { readings: readings.into_iter(), misses, is_whole, ..Self::default() }
    }

    /// As [`Event::Clock`] has it.
    pub(crate) fn next_reading(&mut self) -> Option<i64> {
        while self.readings.len() == 0 {
            if let Event::Clock(readings) = self.batches.pop_front()?.decode()?.event {
                self.readings = readings.into_iter();
            }
        }
        self.readings.next()
    }
}

impl Replayer {
    pub(crate) fn new(plan: &'static Plan, replay: &'static Replay, fit: Fit<'static>) -> Self {
        let mut entries = fit.part.map(|part| replay.recording.entries(part)).unwrap_or_default();
        let (next, (scripts, expiries, has_stop)) =
            (entries.next_with_stored(), Default::default());
        Self { plan, replay, fit, entries, next, scripts, expiries, has_stop }
    }

    /// Where the part ends, if it is complete.
    pub(crate) fn last_tag(&self) -> Option<Tag> {
        let part = &self.replay.recording.parts[self.fit.part?];
        part.reached.filter(|_| part.is_complete)
    }

    /// The state that the part starts from, and the tag before that.
    pub(crate) fn snapshot(&self) -> Option<(Tag, &'static [u8])> {
        self.replay.recording.snapshot(self.fit.part?)
    }

    /// Its first and last tags, where those are not the run's.
    pub(crate) fn span(&self) -> (Option<Tag>, Option<Tag>) {
        let Some(at) = self.fit.part else { return (None, None) };
        let part = &self.replay.recording.parts[at];
        (part.joined.or(part.is_absent.then_some(Tag::FOREVER)), self.replay.early_end(at))
    }

    fn take_entry(&mut self) -> Option<(Entry<'static>, StoredEntry<'static>)> {
        std::mem::replace(&mut self.next, self.entries.next_with_stored())
    }

    /// Skips what this run makes for itself.
    pub(crate) fn next_tag(&mut self) -> Tag {
        while let Some((entry, _)) = &self.next {
            match (&entry.event, self.replay.subject_id(entry)) {
                (_, Some(SubjectId::Connection(id))) if self.fit.live.contains(&id) => {}
                (Event::Clock(_), Some(SubjectId::Connection(_))) => {}
                (
                    Event::Input { .. }
                    | Event::Clock(_)
                    | Event::Missed(_)
                    | Event::Expired(_)
                    | Event::Kept { .. }
                    | Event::Hung,
                    Some(_),
                )
                | (Event::Stop, _) => return entry.tag,
                _ => {}
            }
            self.take_entry();
        }
        Tag::FOREVER
    }

    pub(crate) fn begin_tag(&mut self) {
        self.scripts.clear();
        self.has_stop = false;
    }

    /// The next input of this tag, or what a watchdog did. What reactions will ask for is set aside.
    pub(crate) fn next_event(&mut self, tag: Tag) -> Option<(SubjectId, Event<'static>)> {
        while self.next_tag() == tag {
            let (entry, stored) = self.take_entry()?;
            self.has_stop |= entry.event == Event::Stop;
            let Some(subject_id) = self.replay.subject_id(&entry) else { continue };
            match (subject_id, &entry.event) {
                (SubjectId::Reaction(id), Event::Clock(_)) => {
                    self.scripts.entry(id).or_default().batches.push_back(stored);
                }
                (SubjectId::Reaction(id), &Event::Missed(check)) => {
                    self.scripts.entry(id).or_default().misses.push(check);
                }
                (SubjectId::Reaction(id), Event::Hung) => {
                    self.scripts.entry(id).or_default().hangs = true
                }
                (SubjectId::Watchdog(id), &Event::Expired(next)) => {
                    let next = self.replay.expiry(&entry, next);
                    self.expiries.push((id, next));
                    self.expiries.sort_by_key(|&(_, next)| next);
                    return Some((subject_id, Event::Expired(next)));
                }
                (_, Event::Input { .. } | Event::Clock(_) | Event::Kept { .. }) => {
                    return Some((subject_id, entry.event));
                }
                _ => {}
            }
        }
        None
    }

    pub(crate) fn take_script(&mut self, id: ReactionId) -> Script {
        Script { is_whole: true, ..self.scripts.remove(&id).unwrap_or_default() }
    }

    pub(crate) fn take_expiries(&mut self, before: Option<ReactionId>) -> Vec<WatchdogId> {
        take_expiries(&self.plan.program, &mut self.expiries, before)
    }
}

/// The queue through which its events come.
pub(super) fn source_of(Plan { wiring, .. }: &Plan, subject_id: SubjectId) -> Option<SourceId> {
    match subject_id {
        SubjectId::Action(id) => Some(wiring.action(id)),
        SubjectId::Watchdog(id) => Some(wiring.source(Kind::Watchdog(id))),
        SubjectId::Connection(id) => match wiring.route(id) {
            Route::Queued(source) | Route::Sent(_, source) => Some(source),
            Route::Shared | Route::Copied => None,
        },
        SubjectId::Reaction(_) | SubjectId::Port(_) => None,
    }
}

/// Those whose handlers ran before this reaction, or with none, all that are left.
pub(super) fn take_expiries(
    program: &Program,
    expiries: &mut Vec<(WatchdogId, u32)>,
    before: Option<ReactionId>,
) -> Vec<WatchdogId> {
    let is_due = |&mut (id, next): &mut (WatchdogId, u32)| {
        before.map(|id| &program.reactions[id]).is_none_or(|reaction| {
            reaction.reactor == program.watchdogs[id].reactor && next <= reaction.index
        })
    };
    expiries.extract_if(.., is_due).map(|(id, _)| id).collect()
}
