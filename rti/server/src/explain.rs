//! Tells people why a federation is not moving.

use std::time::{Duration, Instant};

use lfc_program::{Plan, ReactionId, short_list};
use lfc_protocol::{Activity, ChannelId, MemberId, STALL};

/// How long federates have to say what they are doing.
const ANSWER_WITHIN: Duration = Duration::from_secs(1);

pub struct Inquiry {
    /// Of those that have been asked, while one is open.
    answers: Vec<(MemberId, Option<Activity>)>,
    asked_at: Option<Instant>,
    /// It doubles each time, so that a program whose every tag is slow is not drowned in notes.
    pause: Duration,
}

impl Inquiry {
    pub fn new() -> Self {
        Self { answers: vec![], asked_at: None, pause: STALL / 2 }
    }

    /// Returns whether to ask these federates now.
    pub fn open(&mut self, federates: impl Iterator<Item = MemberId>) -> bool {
        let is_due = self.asked_at.is_none_or(|time| time.elapsed() >= self.pause);
        if is_due {
            (self.asked_at, self.pause) = (Some(Instant::now()), 2 * self.pause);
            self.answers = federates.map(|id| (id, None)).collect();
        }
        is_due
    }

    pub fn answer(&mut self, from: MemberId, activity: Activity) {
        if let Ok(index) = self.answers.binary_search_by_key(&from, |it| it.0) {
            self.answers[index].1 = Some(activity);
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.asked_at.filter(|_| !self.answers.is_empty()).map(|time| time + ANSWER_WITHIN)
    }

    /// The explanation, once all have answered or the time is up. Causes come before their effects.
    pub fn conclude(&mut self, plan: &Plan) -> Option<String> {
        if self.deadline()? > Instant::now() && self.answers.iter().any(|it| it.1.is_none()) {
            return None;
        }
        let mut answers = std::mem::take(&mut self.answers);
        answers.sort_by_key(|it| it.1.is_some_and(|it| !matches!(it, Activity::Runs { .. })));
        let lines = answers.into_iter().filter_map(|(id, activity)| {
            Some(format!("`{}` {}", plan.program.processes[id].name, describe(plan, activity)?))
        });
        let lines = short_list(lines, "\n  ");
        let heading = format!("a federate has made no progress for {} s", STALL.as_secs());
        (!lines.is_empty()).then(|| format!("{heading}\n  {lines}"))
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
            let reaction = program.reactions.get(ReactionId(reaction).index())?;
            let (number, name) = (reaction.index + 1, program.reactor_name(reaction.reactor));
            format!("is at {tag} in reaction {number} of `{name}` ({})", reaction.location)
        }
        Activity::AwaitsInput { tag, channel } => {
            format!("waits at {tag} for {}", connection(channel)?)
        }
        Activity::AwaitsRoom { tag, channel } => {
            format!("waits at {tag} for its receiver to catch up on {}", connection(channel)?)
        }
        Activity::AwaitsStop => "waits for the others to agree on a stop".into(),
        Activity::AwaitsTime(_) | Activity::Rests => return None,
    })
}
