//! Goes through one partition's part of a recording.

use std::collections::{HashMap, HashSet};
use std::iter::Peekable;

use lfc_program::{ConnectionId, Kind, PartitionId, Plan, ReactionId, Route, SourceId, WatchdogId};
use lfc_protocol::Tag;
use lfc_recording::{Entries, Event, Replay, Thing};

pub struct Replayer {
    plan: &'static Plan,
    replay: &'static Replay,
    entries: Peekable<Entries<'static>>,
    /// The channels whose senders run too.
    pub live: HashSet<ConnectionId>,
    /// Where the part ends, if it is complete.
    pub last_tag: Option<Tag>,
    // These two are of the current tag.
    scripts: HashMap<ReactionId, Script>,
    /// Each with the position of the reaction that it came before.
    expiries: Vec<(WatchdogId, u32)>,
}

/// What one run of a reaction learned of physical time.
#[derive(Default)]
pub struct Script {
    pub readings: std::vec::IntoIter<i64>,
    /// The checks at which its deadline was missed, in order.
    pub misses: Vec<u32>,
}

impl Replayer {
    pub fn new(
        plan: &'static Plan,
        replay: &'static Replay,
        partition: PartitionId,
        is_alone: bool,
    ) -> Result<Self, String> {
        let (program, part) = (&plan.program, replay.part(&plan.program, partition)?);
        let mut live = HashSet::new();
        if !is_alone {
            let logical =
                plan.wiring.channels.iter().filter(|&&id| !program.connections[id].physical);
            live = &logical.copied().collect() - &replay.irregular_channels(plan, partition);
        }
        replay.check_inputs(program, part, |id| live.contains(&id))?;
        let entries = replay.recording.entries(part).peekable();
        let part = &replay.recording.parts[part];
        let (scripts, expiries) = Default::default();
        let last_tag = part.reached.filter(|_| part.is_complete);
        Ok(Self { plan, replay, entries, live, last_tag, scripts, expiries })
    }

    /// Skips what this run makes for itself.
    pub fn next_tag(&mut self) -> Tag {
        while let Some(entry) = self.entries.peek() {
            match (&entry.event, self.replay.thing(entry)) {
                (Event::Input { .. }, Some(Thing::Connection(id))) if self.live.contains(&id) => {}
                (Event::Reached | Event::Output(_) | Event::End, _) | (_, None) => {}
                _ => return entry.tag,
            }
            self.entries.next();
        }
        Tag::FOREVER
    }

    pub fn begin_tag(&mut self) {
        self.scripts.clear();
    }

    /// The next input or expiry of this tag. What reactions will ask for is set aside.
    pub fn next_event(&mut self, tag: Tag) -> Option<(Thing, Event<'static>)> {
        while self.next_tag() == tag {
            let entry = self.entries.next()?;
            match (self.replay.thing(&entry)?, entry.event) {
                (Thing::Reaction(id), Event::Clock(readings)) => {
                    self.scripts.entry(id).or_default().readings = readings.into_iter();
                }
                (Thing::Reaction(id), Event::Missed(check)) => {
                    self.scripts.entry(id).or_default().misses.push(check);
                }
                (thing @ Thing::Watchdog(id), event @ Event::Expired(next)) => {
                    self.expiries.push((id, next));
                    self.expiries.sort_by_key(|&(_, next)| next);
                    return Some((thing, event));
                }
                (thing, event @ Event::Input { .. }) => return Some((thing, event)),
                _ => {}
            }
        }
        None
    }

    pub fn source(&self, thing: Thing) -> Option<SourceId> {
        let wiring = &self.plan.wiring;
        match thing {
            Thing::Action(id) => Some(wiring.action(id)),
            Thing::Watchdog(id) => Some(wiring.source(Kind::Watchdog(id))),
            Thing::Connection(id) => match wiring.route(id) {
                Route::Queued(source) | Route::Sent(_, source) => Some(source),
                Route::Shared | Route::Copied => None,
            },
            Thing::Reaction(_) => None,
        }
    }

    pub fn take_script(&mut self, id: ReactionId) -> Script {
        self.scripts.remove(&id).unwrap_or_default()
    }

    /// Those whose handlers ran before this reaction, or with none, all that are left.
    pub fn take_expiries(&mut self, before: Option<ReactionId>) -> Vec<WatchdogId> {
        let program = &self.plan.program;
        let is_due = |&mut (id, next): &mut (WatchdogId, u32)| {
            before.map(|id| &program.reactions[id]).is_none_or(|reaction| {
                reaction.reactor == program.watchdogs[id].reactor && next <= reaction.index
            })
        };
        self.expiries.extract_if(.., is_due).map(|(id, _)| id).collect()
    }
}
