//! Tells people why a federation is behind the clock, or is not moving.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use lfc_program::{LagNotes, Plan, ReactionId, short_list};
use lfc_protocol::{Activity, ChannelId, MemberId, STALL, Status};

/// How long federates have to say what they are doing.
const ANSWER_WITHIN: Duration = Duration::from_secs(1);

pub(crate) struct Inquiry {
    /// Of those that have been asked, while one is open.
    answers: BTreeMap<MemberId, Option<Status>>,
    /// Whether it is to explain a stall, besides any lag.
    concerns_stall: bool,
    pub lags: LagNotes,
    asked_at: Instant,
    /// For each federate, when it last said that a tag is over.
    moved_at: Vec<Option<Instant>>,
    /// Those that have said since then that they make no progress.
    stalled: BTreeSet<MemberId>,
    noted_at: Option<Instant>,
    /// It doubles each time, so that a program whose every tag is slow is not drowned in notes.
    pause: Duration,
}

impl Inquiry {
    pub(crate) fn new(federates: usize) -> Self {
        Self {
            answers: BTreeMap::new(),
            concerns_stall: false,
            lags: LagNotes::default(),
            asked_at: Instant::now(),
            moved_at: vec![None; federates],
            stalled: BTreeSet::new(),
            noted_at: None,
            pause: STALL / 2,
        }
    }

    pub(crate) fn note_progress(&mut self, federate: MemberId) {
        self.moved_at[federate] = Some(Instant::now());
        self.stalled.remove(&federate);
    }

    /// Returns whether it is time to explain another.
    pub(crate) fn note_stall(&mut self, stalled: MemberId) -> bool {
        self.stalled.insert(stalled);
        self.concerns_stall |= self.noted_at.is_none_or(|time| time.elapsed() >= self.pause);
        self.concerns_stall
    }

    /// Returns whether to ask these federates now. If not, they have been asked.
    pub(crate) fn open(&mut self, federates: impl Iterator<Item = MemberId>) -> bool {
        let is_new = self.answers.is_empty();
        if is_new {
            self.asked_at = Instant::now();
            self.answers = federates.map(|id| (id, None)).collect();
        }
        is_new
    }

    pub(crate) fn answer(&mut self, from: MemberId, status: Status) {
        self.answers.entry(from).and_modify(|answer| *answer = Some(status));
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        (!self.answers.is_empty()).then_some(self.asked_at + ANSWER_WITHIN)
    }

    /// The explanations, once all have answered or the time is up.
    pub(crate) fn conclude(&mut self, plan: &Plan) -> Vec<String> {
        let is_early = |time| time > Instant::now() && self.answers.values().any(Option::is_none);
        if self.deadline().is_none_or(is_early) {
            return vec![];
        }
        let mut notes = self.lags.explain(plan, &self.answers);
        if std::mem::take(&mut self.concerns_stall) {
            notes.extend(self.explain_stall(plan));
        }
        self.answers.clear();
        notes
    }

    /// Causes come before their effects.
    fn explain_stall(&mut self, plan: &Plan) -> Option<String> {
        // One that is lost has not been asked.
        let mut stalled = self.answers.keys().filter(|id| self.stalled.contains(id));
        if stalled.all(|&id| self.follows_progress(plan, id)) {
            return None;
        }
        let answers = self.answers.iter().map(|(&id, it)| (id, it.map(|it| it.activity)));
        let mut answers: Vec<_> = answers.collect();
        (self.noted_at, self.pause) = (Some(self.asked_at), 2 * self.pause);
        answers.sort_by_key(|it| it.1.is_some_and(|it| !matches!(it, Activity::Runs { .. })));
        let lines = answers.into_iter().filter_map(|(id, activity)| {
            Some(format!("`{}` {}", plan.program.partitions[id].name, describe(plan, activity)?))
        });
        let lines = short_list(lines, "\n  ");
        let heading = format!("a federate has made no progress for {} s", STALL.as_secs());
        (!lines.is_empty()).then(|| format!("{heading}\n  {lines}"))
    }

    /// Whether a federate only waits, perhaps through others, for one that is getting on. A sender
    /// that is far ahead of a slow receiver does so for long.
    fn follows_progress(&self, plan: &Plan, stalled: MemberId) -> bool {
        let graph = &plan.lookahead.graph;
        let (mut seen, mut open) = (BTreeSet::from([stalled]), vec![stalled]);
        while let Some(id) = open.pop() {
            let has_moved = self.moved_at[id].is_some_and(|time| time.elapsed() < STALL);
            if has_moved && !self.stalled.contains(&id) {
                return true;
            }
            let Some(answer) = self.answers.get(&id) else { continue };
            let ends = |&channel: &ChannelId| graph.channels.get(channel);
            let awaited: Vec<_> = match &answer.map(|it| it.activity) {
                Some(
                    Activity::AwaitsInput { channel, .. } | Activity::AwaitsNoStop { channel, .. },
                ) => Vec::from_iter(ends(channel).map(|it| it.from)),
                Some(Activity::AwaitsRoom { channel, .. }) => {
                    Vec::from_iter(ends(channel).map(|it| it.to))
                }
                // With no work of its own, it passes on what its senders promise.
                Some(Activity::Rests) => {
                    graph.inputs[id].iter().filter_map(ends).map(|it| it.from).collect()
                }
                _ => vec![],
            };
            open.extend(awaited.into_iter().filter(|&other| seen.insert(other)));
        }
        false
    }
}

/// `None` if there is nothing to say, or the answer names what the program does not have.
fn describe(plan: &Plan, activity: Option<Activity>) -> Option<String> {
    let program = &plan.program;
    let connection = |id: ChannelId| {
        let connection = &program.connections[*plan.wiring.channels.get(id)?];
        let [from, to] = [connection.from, connection.to].map(|port| program.port_name(port));
        Some(format!("`{from}` -> `{to}` ({})", connection.location))
    };
    let Some(activity) = activity else { return Some("does not answer".into()) };
    Some(match activity {
        Activity::Runs { tag, reaction } => {
            program.reactions.get(reaction as usize)?;
            format!("is at {tag} in {}", program.describe_reaction(ReactionId(reaction)))
        }
        Activity::AwaitsInput { tag, channel } => {
            format!("waits at {tag} for {}", connection(channel)?)
        }
        Activity::AwaitsRoom { tag, channel } => {
            format!("waits at {tag} for its receiver to catch up on {}", connection(channel)?)
        }
        Activity::AwaitsNoStop { tag, channel } => {
            let from = &program.partitions[plan.lookahead.graph.channels.get(channel)?.from].name;
            format!("waits at {tag} to hear from `{from}` that no reaction requests a stop")
        }
        Activity::AwaitsBegin => "waits for the others to finish their first tag".into(),
        Activity::AwaitsStop => "waits for the others to agree on a stop".into(),
        Activity::AwaitsTime(_) | Activity::Rests => return None,
    })
}
