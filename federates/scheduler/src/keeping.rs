//! `@keep`: of the physical events that are due, only the newest wait.

use std::collections::BTreeMap;

use lfc_program::{
    ActionId, ConnectionId, Effect, Kind, PartitionId, Plan, Route, SignalId, SourceId,
};

use serde::{Deserialize, Serialize};

use crate::events::{Event, Origin};
use crate::{Fault, Host, PayloadOf, Scheduler};

/// What a reaction can ask about a value with `@keep`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kept {
    /// How many were dropped between it and the one that was delivered before.
    pub skipped: u64,
    /// The physical time at which it was sent or scheduled. In a simulation, the logical time.
    pub sent: i64,
}

#[derive(Default)]
pub(crate) struct Keepers {
    by_source: BTreeMap<SourceId, Keeper>,
    /// For each port and action, where its values come from. Empty until a reaction asks.
    suppliers: Vec<Supplier>,
}

pub(crate) struct Keeper {
    limit: usize,
    /// Since the last delivery.
    pub skipped: u64,
    pub latest: Option<Kept>,
}

#[derive(Clone, Copy)]
enum Supplier {
    Nothing,
    Source(SourceId),
    /// It gets a copy of this one's values.
    Signal(SignalId),
    /// A reaction, several connections, or one that misses values while its mode is not current.
    Other,
}

impl Keepers {
    pub(crate) fn new(plan: &Plan, partition: PartitionId) -> Self {
        let (program, wiring) = (&plan.program, &plan.wiring);
        let keepers = SourceId::all(&wiring.sources).filter_map(|(id, source)| {
            let signal = &wiring.signals[source.signal];
            let limit = match (source.connection, signal.kind) {
                _ if signal.partition != partition => None,
                (Some(connection), _) => program.connections[connection].keep,
                (None, Kind::Action(action)) => program.actions[action].keep,
                _ => None,
            };
            Some((id, Keeper { limit: limit? as usize, skipped: 0, latest: None }))
        });
        Self { by_source: keepers.collect(), suppliers: vec![] }
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = SourceId> {
        self.by_source.keys().copied()
    }

    pub(crate) fn of(&mut self, source: SourceId) -> Option<&mut Keeper> {
        self.by_source.get_mut(&source)
    }
}

fn suppliers(Plan { program, wiring, .. }: &Plan) -> Vec<Supplier> {
    let connections = ConnectionId::all(&program.connections).filter_map(|(id, connection)| {
        let supplier = match wiring.route(id) {
            Route::Shared => return None,
            Route::Copied if connection.mode.is_some() => Supplier::Other,
            Route::Copied => Supplier::Signal(wiring.port(connection.from)),
            Route::Queued(source) | Route::Sent(_, source) => Supplier::Source(source),
        };
        Some((wiring.port(connection.to), supplier))
    });
    let actions = ActionId::all(&program.actions).map(|(id, _)| wiring.action(id));
    let actions = actions.map(|id| (wiring.sources[id].signal, Supplier::Source(id)));
    let effects = program.reactions.iter().flat_map(|reaction| &reaction.effects);
    let written = effects.filter_map(|effect| match *effect {
        Effect::Port(port) => Some((wiring.port(port), Supplier::Other)),
        _ => None,
    });
    let mut all = vec![Supplier::Nothing; wiring.signals.len()];
    for (signal, supplier) in connections.chain(actions).chain(written) {
        let known = &mut all[signal.index()];
        *known = if matches!(known, Supplier::Nothing) { supplier } else { Supplier::Other };
    }
    all
}

impl<H: Host> Scheduler<'_, H> {
    /// Changes the count of an action's `@keep`.
    pub fn keep_at_most(&mut self, action: ActionId, count: usize) {
        if let Some(keeper) = self.keepers.of(self.plan.wiring.action(action)) {
            keeper.limit = count;
        }
    }

    /// Of the latest value that a port or an action has had, if any.
    pub fn latest(&mut self, mut signal: SignalId) -> Result<Option<Kept>, Fault> {
        if self.keepers.suppliers.is_empty() {
            self.keepers.suppliers = suppliers(self.plan);
        }
        let keeper = loop {
            match self.keepers.suppliers[signal.index()] {
                Supplier::Nothing => return Ok(None),
                Supplier::Signal(origin) => signal = origin,
                Supplier::Source(source) => break self.keepers.by_source.get(&source),
                Supplier::Other => break None,
            }
        };
        keeper.map(|it| it.latest).ok_or_else(|| {
            Fault("only what has `@keep` has a latest value and an age; put it on the action, or on the input's one connection, and pass it on through no mode".into())
        })
    }

    /// Adds a physical event, and drops those that it leaves too old.
    #[inline(never)]
    pub(crate) fn add_kept(&mut self, source: SourceId, event: Event<PayloadOf<H>>, kept: Kept) {
        let origin = Origin::Kept { kept, arrival: self.host.now() };
        self.events.add(source, Event { origin, ..event });
        if !self.is_repeating() {
            self.skip_old(source);
        }
    }

    /// What comes from this partition, and has skipped nothing on the way.
    pub(crate) fn sent_now(&self) -> Kept {
        Kept { skipped: 0, sent: self.host.now().max(self.tag.time) }
    }

    /// Events that are not yet due do not count, or else a delay would let none through.
    fn skip_old(&mut self, source: SourceId) {
        let now = self.host.now().max(self.tag.time);
        let keeper = self.keepers.by_source.get_mut(&source).expect("it has `@keep`");
        while self.events.tag_at_position(source, keeper.limit).time <= now {
            let event = self.events.take_head(source);
            keeper.skipped = keeper.skipped.saturating_add(event.skipped()).saturating_add(1);
            self.log.iter_mut().for_each(|log| log.withdraw(source, event.tag));
        }
    }

    /// Before the delivery of the next event, which is this source's. Returns false if newer ones have
    /// become due since it was added, so that it is gone.
    pub(crate) fn admit(&mut self, source: SourceId) -> bool {
        if !self.keepers.by_source.contains_key(&source) {
            return true;
        }
        let own = match self.events.peek().origin {
            Origin::Kept { kept, .. } => {
                self.skip_old(source);
                kept
            }
            _ => self.simulated(source),
        };
        if self.events.head(source) != self.tag {
            return false;
        }
        let keeper = self.keepers.by_source.get_mut(&source).expect("it has `@keep`");
        let skipped = own.skipped.saturating_add(std::mem::take(&mut keeper.skipped));
        keeper.latest = Some(Kept { skipped, ..own });
        if self.is_observed {
            self.host.note_kept(source, Kept { skipped, ..own });
        }
        true
    }

    /// A simulation has made the source's connection a logical one.
    pub(crate) fn simulated(&self, source: SourceId) -> Kept {
        let connection = self.plan.wiring.sources[source].connection;
        let delay =
            connection.map(|id| self.plan.program.connections[id].delay(|it| self.time(it)));
        Kept { skipped: 0, sent: self.tag.time - delay.map_or(0, |delay| delay.nanos()) }
    }
}
