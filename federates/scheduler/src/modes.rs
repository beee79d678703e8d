//! Modal reactors: which modes are active, and what a change of mode does to their contents.

use std::collections::BTreeMap;

use lfc_program::{Kind, ModeId, PartitionId, Plan, ReactorId, SourceId};
use lfc_protocol::Tag;

use crate::events::Event;
use crate::{Host, Payload, Scheduler};

pub(crate) struct Modes {
    states: Vec<State>,
    /// The changes that end the current tag, each with whether it resets its mode. A parent's comes
    /// before its children's.
    pub pending: BTreeMap<ReactorId, (ModeId, bool)>,
}

#[derive(Clone, Default)]
struct State {
    /// Whether it is its reactor's current mode.
    chosen: bool,
    /// Whether it is chosen, as are all modes around it.
    active: bool,
    started: bool,
    /// What it is the innermost mode around.
    sources: Vec<SourceId>,
    reactors: Vec<ReactorId>,
}

impl Modes {
    pub(crate) fn new(plan: &Plan, partition: PartitionId) -> Self {
        let program = &plan.program;
        let mut states = vec![State::default(); program.modes.len()];
        for (id, source) in SourceId::all(&plan.wiring.sources) {
            source.mode.inspect(|mode| states[mode.index()].sources.push(id));
        }
        for (id, reactor) in ReactorId::all(&program.reactors) {
            reactor.mode.inspect(|mode| states[mode.index()].reactors.push(id));
            let around = reactor.mode.is_none_or(|mode| states[mode.index()].active);
            for &mode in reactor.modes.iter().filter(|_| reactor.partition == Some(partition)) {
                let state = &mut states[mode.index()];
                state.chosen = program.modes[mode].initial;
                state.active = state.chosen && around;
            }
        }
        Self { states, pending: BTreeMap::new() }
    }

    #[inline]
    pub(crate) fn is_active(&self, mode: Option<ModeId>) -> bool {
        mode.is_none_or(|mode| self.states[mode.index()].active)
    }

    pub(crate) fn has_started(&self, mode: Option<ModeId>) -> bool {
        mode.is_none_or(|mode| self.states[mode.index()].started)
    }

    /// Whether the mode is chosen, active and started.
    pub(crate) fn save(&self, mode: ModeId) -> [bool; 3] {
        let State { chosen, active, started, .. } = self.states[mode.index()];
        [chosen, active, started]
    }

    pub(crate) fn restore(&mut self, mode: ModeId, saved: [bool; 3]) {
        let state = &mut self.states[mode.index()];
        [state.chosen, state.active, state.started] = saved;
    }

    pub(crate) fn note_start(&mut self, mode: ModeId) {
        self.states[mode.index()].started = true;
    }
}

impl<H: Host> Scheduler<'_, H> {
    /// Takes effect when the current tag ends. Of several calls, the last counts.
    pub fn set_mode(&mut self, mode: ModeId, history: bool) {
        self.modes.pending.insert(self.plan.program.modes[mode].reactor, (mode, !history));
    }

    #[inline(never)]
    pub(crate) fn change_modes(&mut self) {
        let mut changed = Vec::new();
        while let Some((reactor, (next, resets))) = self.modes.pending.pop_first() {
            for &mode in &self.plan.program.reactors[reactor].modes {
                self.modes.states[mode.index()].chosen = mode == next;
            }
            if resets {
                self.reset(next);
            }
            changed.push(reactor);
        }
        changed.into_iter().for_each(|reactor| self.update_activity(reactor));
    }

    /// Starts the mode afresh, and with it the initial modes of the reactors inside.
    fn reset(&mut self, mode: ModeId) {
        let (program, wiring) = (&self.plan.program, &self.plan.wiring);
        let state = self.modes.states[mode.index()].clone();
        for source in state.sources {
            self.events.clear(source, Some(self.tag));
            let first = match wiring.signals[wiring.sources[source].signal].kind {
                Kind::Timer(timer) => self.time(program.timers[timer].offset),
                Kind::Reset(_) => 0,
                Kind::Startup(_) if !state.started => 0,
                _ => continue,
            };
            let tag = Tag::at(self.tag.time.saturating_add(first.max(0)));
            self.events.add(source, Event::new(tag, Payload::None));
        }
        let owner = program.modes[mode].reactor;
        let position = program.reactors[owner].modes.iter().position(|&other| other == mode);
        self.host.reset_state(owner, position);
        for reactor in state.reactors {
            self.host.reset_state(reactor, None);
            let mut modes = program.reactors[reactor].modes.iter();
            if let Some(&initial) = modes.find(|&&mode| program.modes[mode].initial) {
                self.set_mode(initial, false);
            }
        }
    }

    /// Stops or starts time in the reactor's modes, and in all modes inside them.
    fn update_activity(&mut self, reactor: ReactorId) {
        let reactor = &self.plan.program.reactors[reactor];
        let around = self.modes.is_active(reactor.mode);
        for &mode in &reactor.modes {
            let state = &mut self.modes.states[mode.index()];
            let was_active = std::mem::replace(&mut state.active, state.chosen && around);
            for &source in &state.sources {
                let wiring = &self.plan.wiring;
                match state.active {
                    true => self.events.resume(source, self.tag),
                    // What waits for this time to settle has no meaning at a later one.
                    false
                        if matches!(
                            wiring.signals[wiring.sources[source].signal].kind,
                            Kind::Settled(_)
                        ) =>
                    {
                        self.events.clear(source, Some(self.tag));
                    }
                    false => self.events.pause(source, self.tag),
                }
            }
            if state.active != was_active {
                state.reactors.clone().into_iter().for_each(|inner| self.update_activity(inner));
            }
        }
    }
}
