//! What a run records, given its `--record-port`.

use std::collections::{HashMap, HashSet};

use lfc_program::{ActionId, ConnectionId, Plan, PortId, Program, SignalId, matches, nearest};

use crate::recording::subjects::is_recorded;
use crate::recording::{SubjectId, subject_ids};

/// The subjects of the recording that a run makes.
pub struct Choice {
    /// In the order of its manifest.
    pub subject_ids: Vec<SubjectId>,
    /// The ports all of whose values follow from those subjects. `None` if nothing is left out.
    signals: Option<HashSet<SignalId>>,
}

impl Choice {
    /// As the plan's flags ask.
    pub fn new(plan: &Plan) -> Self {
        let (program, patterns) = (&plan.program, &plan.options.flags.record_port);
        if patterns.is_empty() || patterns.iter().any(|it| it == "*") {
            return Self::all(plan);
        }
        let is_named = |name: String| patterns.iter().any(|pattern| matches(pattern, &name));
        let ports = PortId::all(&program.ports).map(|(id, _)| id);
        let ports: HashSet<_> = ports.filter(|&id| is_named(program.port_path(id))).collect();
        let signals = with_upstream(plan, ports.iter().map(|&id| plan.wiring.port(id)).collect());

        let is_needed = |port| signals.contains(&plan.wiring.port(port));
        let mut chosen = HashSet::new();
        // What a connection carries has no subject as a port, so one of them must stand for that.
        let mut carriers = HashMap::new();
        for (id, it) in ConnectionId::all(&program.connections) {
            let is_chosen = is_needed(it.to) || ports.contains(&it.from);
            chosen.extend(is_chosen.then_some(id));
            if is_recorded(plan, id) && it.mode.is_none() && is_needed(it.from) {
                let carrier = carriers.entry(plan.wiring.port(it.from)).or_insert(id);
                if is_chosen {
                    *carrier = id;
                }
            }
        }
        chosen.extend(carriers.into_values());
        let mut subject_ids = subject_ids(plan);
        subject_ids.retain(|&subject_id| match subject_id {
            SubjectId::Action(_) => is_named(subject_id.name(program)),
            SubjectId::Connection(id) => chosen.contains(&id),
            SubjectId::Port(id) => is_needed(id),
            SubjectId::Watchdog(_) | SubjectId::Reaction(_) => false,
        });
        Self { subject_ids, signals: Some(signals) }
    }

    pub(crate) fn all(plan: &Plan) -> Self {
        Self { subject_ids: subject_ids(plan), signals: None }
    }

    /// Fails for a pattern that no port or action fits.
    pub(crate) fn check(program: &Program, patterns: &[String]) -> Result<(), String> {
        let names = || {
            let actions = ActionId::all(&program.actions).map(|it| SubjectId::Action(it.0));
            let ports = PortId::all(&program.ports).map(|it| SubjectId::Port(it.0));
            ports.chain(actions).map(|subject_id| subject_id.name(program))
        };
        let is_known = |pattern: &str| pattern == "*" || names().any(|it| matches(pattern, &it));
        let Some(unknown) = patterns.iter().find(|pattern| !is_known(pattern)) else {
            return Ok(());
        };
        let nearest = nearest(unknown, names()).map(|it| format!("; the nearest is `{it}`"));
        Err(format!(
            "--record-port: this program has no port or action `{}`{}",
            unknown.escape_debug(),
            nearest.unwrap_or_default()
        ))
    }

    /// Whether anything is left out, so that the recording cannot be replayed.
    pub fn is_partial(&self) -> bool {
        self.signals.is_some()
    }

    /// Whether the recording tells all of this port's values.
    pub(crate) fn covers(&self, plan: &Plan, port: PortId) -> bool {
        self.signals.as_ref().is_none_or(|signals| signals.contains(&plan.wiring.port(port)))
    }
}

/// Adds the ports that feed these within a partition, since values are recorded where they are set.
fn with_upstream(plan: &Plan, mut pending: Vec<SignalId>) -> HashSet<SignalId> {
    let mut origins = HashMap::<_, Vec<_>>::new();
    for (_, it) in
        ConnectionId::all(&plan.program.connections).filter(|it| !is_recorded(plan, it.0))
    {
        origins.entry(plan.wiring.port(it.to)).or_default().push(plan.wiring.port(it.from));
    }
    let mut signals = HashSet::new();
    while let Some(signal) = pending.pop() {
        signals.insert(signal);
        pending.extend(origins.remove(&signal).unwrap_or_default());
    }
    signals
}
