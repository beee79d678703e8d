//! Signals become present, from events and from the ports that reactions set, and make nodes ready.
//!
//! Every reaction passes through here, so what is rare is kept out of line.

use lfc_program::{NodeId, SignalId};
use lfc_protocol::Tag;

use crate::ready::{Group, Ready};
use crate::scheduler::Phase;
use crate::tables::Output;
use crate::{Host, Scheduler};

/// Raises an output that is newly set. Returns false, and leaves it, if one group is not enough.
#[inline(always)]
fn collect<H: Host>(output: &Output<H::Slot>, host: &mut H, ready: &mut Ready) -> bool {
    let slot = output.slot;
    if host.is_present(slot) && !host.is_raised(slot) {
        if !ready.try_add(output.only()) {
            return false;
        }
        host.raise(slot);
    }
    true
}

impl<H: Host> Scheduler<'_, H> {
    #[inline(always)]
    pub(crate) fn slot(&self, signal: SignalId) -> H::Slot {
        self.tables.lines[signal.index()].slot.expect("it is a port or an action of this partition")
    }

    /// False between tags.
    pub fn is_present(&self, signal: SignalId) -> bool {
        match self.tables.lines[signal.index()].slot {
            Some(slot) => self.host.is_raised(slot),
            None => self.phase == Phase::InTag && self.raised_at[signal.index()] == self.tag,
        }
    }

    /// Makes a signal present.
    #[inline(always)]
    pub(crate) fn raise(&mut self, id: SignalId) {
        self.raise_with(self.tables.lines[id.index()].slot, id);
    }

    #[inline(always)]
    fn raise_with(&mut self, slot: Option<H::Slot>, id: SignalId) {
        match slot {
            Some(slot) if self.host.is_raised(slot) => return,
            Some(slot) => self.host.raise(slot),
            None => self.raised_at[id.index()] = self.tag,
        }
        if !self.ready.try_add(self.tables.only[id.index()]) {
            self.trigger_all(id);
        }
    }

    #[inline(never)]
    fn trigger_all(&mut self, id: SignalId) {
        let (line, wiring) = (&self.tables.lines[id.index()], &self.plan.wiring);
        line.triggers.iter().for_each(|&group| self.ready.add(group));
        if line.has_modal_triggers {
            let triggers = wiring.signals[id].triggers.iter();
            let active = triggers.filter(|&&node| self.modes.is_active(wiring.nodes[node].mode));
            active.for_each(|&node| self.ready.add(Group::of(node)));
        }
    }

    /// Raises a signal, where `late` is the tag that it was meant for, if that has passed.
    #[inline(always)]
    pub(crate) fn raise_late(&mut self, id: SignalId, late: Option<Tag>) {
        if let Some(intended) = late.filter(|_| !self.is_present(id)) {
            self.mark_triggers_late(id, intended);
        }
        self.raise(id);
    }

    #[cold]
    fn mark_triggers_late(&mut self, id: SignalId, intended: Tag) {
        let wiring = &self.plan.wiring;
        for &node in &wiring.signals[id].triggers {
            if self.modes.is_active(wiring.nodes[node].mode) {
                let earliest = self.late.entry(node).or_insert(intended);
                *earliest = intended.min(*earliest);
            }
        }
    }

    /// Raises the ports that the last jobs have set.
    #[inline(always)]
    pub(crate) fn collect_outputs(&mut self) {
        let Some(node) = self.take_running() else { return };
        if self.also_running.is_empty() && self.late.is_empty() {
            return self.collect_outputs_of(node);
        }
        self.collect_all_outputs(node);
    }

    #[inline(never)]
    fn collect_all_outputs(&mut self, first: NodeId) {
        self.also_running.push(first);
        while let Some(node) = self.also_running.pop() {
            match self.take_lateness(node) {
                None => self.collect_outputs_of(node),
                Some(intended) => self.collect_late_outputs_of(node, intended),
            }
        }
    }

    /// The loop makes no call, which keeps it in registers.
    #[inline(always)]
    pub(crate) fn collect_outputs_of(&mut self, node: NodeId) {
        let task = &self.tables.tasks[node.index()];
        if let Some(first) = &task.first_output {
            if !collect(first, &mut self.host, &mut self.ready) {
                return self.collect_any_outputs(node);
            }
            for output in &task.other_outputs {
                if !collect(output, &mut self.host, &mut self.ready) {
                    return self.collect_any_outputs(node);
                }
            }
        }
        if let Some(slot) = task.listed {
            std::hint::cold_path();
            self.collect_listed(slot);
        }
    }

    #[inline(never)]
    fn collect_any_outputs(&mut self, node: NodeId) {
        let (mut next, mut position) = (self.tables.tasks[node.index()].first_output, 0);
        while let Some(Output { slot, signal, .. }) = next {
            if self.host.is_present(slot) {
                self.raise_with(Some(slot), signal);
            }
            next = self.tables.tasks[node.index()].other_outputs.get(position).copied();
            position += 1;
        }
        if let Some(slot) = self.tables.tasks[node.index()].listed {
            self.collect_listed(slot);
        }
    }

    #[inline(always)]
    fn collect_listed(&mut self, slot: H::Slot) {
        while let Some((set, signal)) = self.host.take_listed(slot) {
            self.raise_with(Some(set), signal);
        }
    }

    /// Those of a reaction that did not deal with a late input are late too.
    #[cold]
    fn collect_late_outputs_of(&mut self, node: NodeId, intended: Tag) {
        if let Some(slot) = self.tables.tasks[node.index()].listed {
            while self.host.take_listed(slot).is_some() {}
        }
        for &signal in &self.plan.wiring.nodes[node].outputs {
            let slot = self.slot(signal);
            if self.host.is_present(slot) {
                self.host.stamp(slot, intended, self.host.now());
                self.raise_late(signal, Some(intended));
            }
        }
    }
}
