//! Many microsteps at one time: reactions that wait until it has settled, and loops that never let it.

use std::collections::HashMap;
use std::sync::Arc;

use lfc_program::{NodeId, Plan, SourceId, units};
use lfc_protocol::Tag;

use crate::events::Event;
use crate::{Fault, Host, Job, Payload, Scheduler};

/// A loop gets a warning after this many microsteps, unless the program has a limit.
const MANY: u32 = 100_000;
/// The highest limit where time settles, since a loop must end before it does.
const MOST_BEFORE_SETTLING: u32 = Tag::ROUND / 10 * 9;

pub(crate) struct Microsteps {
    /// No tag with a lesser microstep needs [`Scheduler::check_microsteps`].
    pub watched_from: u32,
    limit: u32,
    /// Whether the count starts anew each time that time settles.
    has_rounds: bool,
    /// As [`Plan::microstep_loops`], once they are needed.
    loops: Option<HashMap<SourceId, Arc<str>>>,
}

impl Microsteps {
    pub(crate) fn new(Plan { program, options, .. }: &Plan) -> Self {
        let has_rounds =
            options.settings.settles || program.reactions.iter().any(|it| it.is_settled);
        let given = options.settings.microstep_limit;
        let most = if has_rounds { MOST_BEFORE_SETTLING } else { u32::MAX };
        let limit = given.unwrap_or(most).min(most);
        let watched_from = given.map_or(MANY, |_| limit).saturating_add(1);
        Self { watched_from, limit, has_rounds, loops: None }
    }
}

impl<H: Host> Scheduler<'_, H> {
    /// At the start of a tag. Only a partition that is on the loop speaks of it.
    #[cold]
    pub(crate) fn check_microsteps(&mut self) -> Result<(), Fault> {
        let Microsteps { watched_from, limit, has_rounds, loops } = &mut self.microsteps;
        let count = if *has_rounds { self.tag.microstep % Tag::ROUND } else { self.tag.microstep };
        if count < *watched_from {
            return Ok(());
        }
        let loops = loops.get_or_insert_with(|| self.plan.microstep_loops()).iter();
        let due = loops.filter(|&(&source, _)| self.events.head(source) == self.tag);
        let Some((_, names)) = due.min() else { return Ok(()) };
        let time =
            if self.tag.time == 0 { "the start".into() } else { units::format(self.tag.time) };
        let news = |count| {
            format!(
                "time has stood at {time} for over {count} microsteps, in the loop through {names}"
            )
        };
        if count > *limit {
            let remedy = "let the loop end sooner, or give it a delay that takes time";
            return Err(Fault(format!(
                "{}, which is the `microstep-limit`; {remedy}",
                news(*limit)
            )));
        }
        self.host.warn(format!("{}; `microstep-limit` sets how many are allowed", news(MANY)));
        *watched_from = limit.saturating_add(1);
        Ok(())
    }

    /// Whether a `@settled` reaction is to run now. If not, its source brings it back then.
    #[cold]
    pub(crate) fn has_settled(
        &mut self,
        node: NodeId,
        job: Job,
        source: SourceId,
    ) -> Result<bool, Fault> {
        let Some(tag) = self.tag.settled() else {
            let reaction = self.plan.program.describe_reaction(job.reaction);
            return Err(Fault(format!(
                "time does not settle: {reaction} is triggered again and again"
            )));
        };
        if tag == self.tag {
            return Ok(true);
        }
        self.take_lateness(node);
        if self.events.event_at(source, tag).is_none() {
            self.events.add(source, Event::new(tag, Payload::None));
        }
        Ok(false)
    }
}
