//! Tells people which stage and connection put a run behind the clock, and what would help.

use std::collections::{BTreeMap, BTreeSet};

use lfc_protocol::{Activity, ChannelId, LAG, MemberId, Status, Tag};

use crate::{Plan, ReactionId, short_list};

/// Remembers what has been said, so that each cause gets one note.
#[derive(Default)]
pub struct LagNotes {
    causes: BTreeSet<MemberId>,
    victims: BTreeSet<MemberId>,
}

/// For each member that runs, how it stands, or `None` if it does not answer.
type Statuses = BTreeMap<MemberId, Option<Status>>;

impl LagNotes {
    /// Whether this member has been found behind before.
    pub fn has_explained(&self, member: MemberId) -> bool {
        self.victims.contains(&member)
    }

    /// A note for each new cause. The statuses may come from other processes, and name anything.
    pub fn explain(&mut self, plan: &Plan, statuses: &Statuses) -> Vec<String> {
        let mut by_cause = BTreeMap::<_, Vec<_>>::new();
        // Those below a slow stage are often less behind than it is, by their delays.
        for (&id, status) in statuses {
            if let Some(status) = status.filter(|it| it.is_behind(LAG / 2)) {
                by_cause.entry(cause_of(plan, statuses, id)).or_default().push((id, status));
                self.victims.insert(id);
            }
        }
        let new = by_cause.into_iter().filter(|(cause, _)| self.causes.insert(*cause));
        new.filter_map(|(cause, victims)| note(plan, cause, *statuses.get(&cause)?, &victims))
            .collect()
    }
}

/// Follows the waits to the member that waits for nobody.
fn cause_of(plan: &Plan, statuses: &Statuses, mut id: MemberId) -> MemberId {
    let mut seen = BTreeSet::from([id]);
    while let Some(Some(Status { holder: Some(channel), .. })) = statuses.get(&id)
        && let Some(channel) = plan.lookahead.graph.channels.get(*channel)
        && let other = (if channel.to == id { channel.from } else { channel.to })
        && seen.insert(other)
    {
        id = other;
    }
    id
}

fn note(
    plan: &Plan,
    cause: MemberId,
    status: Option<Status>,
    victims: &[(MemberId, Status)],
) -> Option<String> {
    let program = &plan.program;
    let connection = |channel: ChannelId| {
        let id = *plan.wiring.channels.get(channel)?;
        Some(format!("{} ({})", program.connection_name(id), program.connections[id].location))
    };
    let lines = victims.iter().filter_map(|(id, status)| {
        let (name, lag) = (&program.partitions[*id].name, status.lag? / 1_000_000);
        let reason = match (status.activity, status.holder) {
            (Activity::AwaitsRoom { channel, .. }, _) => {
                format!("it waits for room on {}", connection(channel)?)
            }
            (_, Some(channel)) => format!("it waits for {}", connection(channel)?),
            (_, None) => format!("messages pile up on {}", connection(status.backlog?)?),
        };
        Some(format!("`{name}` is {lag} ms behind: {reason}"))
    });
    let (mut is_starting, name) = (false, &program.partitions[cause].name);
    let state = match status.map(|it| it.activity) {
        Some(Activity::Runs { tag, reaction }) => {
            program.reactions.get(reaction as usize)?;
            is_starting = tag == Tag::START;
            format!("is at {tag} in {}", program.describe_reaction(ReactionId(reaction)))
        }
        Some(_) => "was slow to answer".into(),
        None => "does not answer".into(),
    };
    let help = match is_starting {
        true => "with `start: ready`, the clock starts when the startup reactions are over",
        false => {
            "where the newest value will do, connect with `@keep(1)` and `~>`; \
             `@absent_after` limits the wait for a `->`"
        }
    };
    Some(format!(
        "`{name}` puts the run behind the clock\n  {}\n  `{name}` {state}\n  help: {help}",
        short_list(lines, "\n  ")
    ))
}
