//! What the world does when federates are killed, leave, come back and save their state.

use lfc_program::{FederateId, Returns};
use lfc_protocol::{Continuity, MemberId, Order, Presence, Tag};
use lfc_scheduler::{Fault, Payload, Snapshot};

use crate::federate::Federate;
use crate::journal::Journal;
use crate::reactors::{Contents, Record};
use crate::world::World;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Disturbance {
    /// With all of its process, if that can come back.
    Kill(MemberId),
    /// A thread of its own has it leave.
    Leave(MemberId),
    /// The coordinator does, as for a swap.
    Dismiss(MemberId),
    Snapshot(MemberId),
    /// In real time it may be for a tag that is so far ahead.
    Checkpoint(Option<i64>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fate {
    Alive,
    /// The coordinator does not know yet.
    Killed,
    Missed,
}

/// A federate's, from one startup on.
pub(crate) struct Life {
    pub id: MemberId,
    pub record: Record,
    pub first_tag: Tag,
    /// `None` if it was killed, or never got in.
    pub last_tag: Option<Tag>,
    pub has_left: bool,
}

pub(crate) type Part = (Snapshot, Contents);
pub(crate) type Checkpoint = Vec<Part>;

impl World<'_> {
    fn returns(&self, id: MemberId) -> Returns {
        self.plan.returns(FederateId::new(id))
    }

    pub(crate) fn prepare_returns(&mut self, checkpoint: Option<&Checkpoint>) {
        (self.outcome.is_disturbed, self.resumed) = (true, checkpoint.cloned().unwrap_or_default());
        for id in 0..self.federates.len() {
            let (returns, federate) = (self.returns(id), &mut self.federates[id]);
            if returns.is_exact() {
                federate.scheduler.keep_log();
                federate.scheduler.host.journal = Some(Journal::default());
            }
            if let Some((snapshot, _)) = self.resumed.get(id) {
                federate.scheduler.recover(None, true);
                federate.is_back = true;
                self.now = self.now.max(snapshot.tag.time);
            }
        }
        if checkpoint.is_some() {
            self.coordinator.resume();
        }
        // Some transients are not there at the start.
        for id in 0..self.federates.len() {
            if self.returns(id).is_transient && self.placement.process(id) == id && self.rng.bool()
            {
                self.kill(id);
                self.miss(id);
            }
        }
    }

    pub(crate) fn disturb(&mut self, disturbance: Disturbance) -> Result<(), String> {
        match disturbance {
            Disturbance::Kill(id) | Disturbance::Leave(id) | Disturbance::Snapshot(id)
                if self.federates[id].fate != Fate::Alive => {}
            Disturbance::Kill(id) if self.returns(id).continuity() != Continuity::Unbroken => {
                self.kill(id)
            }
            Disturbance::Leave(id) => {
                self.federates[id].scheduler.leave(None).map_err(|Fault(fault)| fault)?;
                self.federates[id].wake();
            }
            Disturbance::Dismiss(id) if self.returns(id).is_transient => {
                self.coordinator.dismiss(id)
            }
            Disturbance::Snapshot(id) if self.returns(id).is_exact() => {
                self.federates[id].scheduler.request_snapshot()
            }
            Disturbance::Checkpoint(ahead) if self.plan.options.flags.checkpoint.is_some() => {
                let ahead = ahead.filter(|_| !self.plan.options.settings.fast);
                self.coordinator.request_checkpoint(ahead.map(|time| Tag::at(self.now + time)));
            }
            _ => {}
        }
        Ok(())
    }

    /// Of its frames on links, only some will arrive.
    fn kill(&mut self, victim: MemberId) {
        let is_recovering = self.coordinator.presence(victim) == Presence::Recovering;
        let is_second = self.federates.iter().any(|it| it.fate != Fate::Alive);
        self.outcome.returns.count([
            ("kills during a recovery", is_recovering),
            ("kills while another process is dead", is_second),
        ]);
        for id in self.placement.group(victim) {
            let federate = &mut self.federates[id];
            federate.fate = Fate::Killed;
            federate
                .frames
                .iter_mut()
                .for_each(|frames| frames.truncate(self.rng.usize(..=2 * frames.len())));
        }
    }

    pub(crate) fn miss(&mut self, victim: MemberId) {
        for id in self.placement.group(victim) {
            self.federates[id].fate = Fate::Missed;
            match self.returns(id) {
                returns if !returns.is_exact() => {
                    if self.coordinator.presence(id) != Presence::Absent {
                        self.coordinator.lose(id);
                    }
                    self.coordinator.expect(id, returns.restart.is_some());
                }
                _ if self.coordinator.is_lost(id) => {}
                _ => self.coordinator.await_return(id),
            }
        }
        self.poll_coordinator();
    }

    /// Not before its peers have let go of their links to its last life.
    pub(crate) fn can_restart(&self, id: MemberId) -> bool {
        let is_about_it = |order: &Option<Order>| matches!(order, Some(Order::Away(peer) | Order::Lost(peer)) if self.placement.are_together(*peer, id));
        let mut alive = self.federates.iter().filter(|it| it.fate == Fate::Alive);
        self.federates[id].fate == Fate::Missed
            && !(self.returns(id).is_exact() && self.coordinator.is_lost(id))
            && !alive.any(|it| it.orders.iter().any(is_about_it))
    }

    pub(crate) fn restart(&mut self, victim: MemberId) {
        // An exact one that has left stays away.
        let mut group = self.placement.group(victim);
        group.retain(|&id| !(self.returns(id).is_exact() && self.coordinator.is_lost(id)));
        for &id in &group {
            let journal = self.federates[id].scheduler.host.journal.take();
            if journal.is_none() {
                self.end_life(id).expect("only a journal is checked");
            }
            let new = Federate::new(self.scenario, id, self.federates[id].skew);
            let old = std::mem::replace(&mut self.federates[id], new);
            self.federates.iter_mut().for_each(|other| other.frames[id].clear());
            let Federate { scheduler, interrupts, is_back, .. } = &mut self.federates[id];
            (*interrupts, *is_back) = (old.interrupts, true);
            scheduler.host.is_kept_alive = !interrupts.is_empty();
            let Some(mut journal) = journal else {
                scheduler.join();
                continue;
            };
            journal.survive(&old.scheduler.host.record.runs, self.sabotage, &mut self.rng);
            scheduler.keep_log();
            scheduler.recover(
                journal.horizon.clone(),
                journal.snapshot.is_some() || !self.resumed.is_empty(),
            );
            self.outcome.returns.count([
                ("recoveries", true),
                ("recoveries from a snapshot", journal.snapshot.is_some()),
                ("recoveries in the first tag", old.scheduler.completed().is_none()),
                ("recoveries after the last tag", old.scheduler.has_ended()),
            ]);
            scheduler.host.journal = Some(journal);
        }
        group.into_iter().for_each(|id| self.coordinator.welcome(id));
        self.poll_coordinator();
    }

    /// Fails if a recovery has undone what others may have seen.
    pub(crate) fn end_life(&mut self, id: MemberId) -> Result<(), String> {
        let Federate { scheduler, is_back, .. } = &self.federates[id];
        let (host, has_ended) = (&scheduler.host, scheduler.has_ended() && !scheduler.is_refused());
        let committed = host.journal.iter().flat_map(|journal| &journal.committed);
        if let Some(run) = committed.into_iter().find(|run| !host.record.runs.contains(run)) {
            return Err(format!("a recovery of f{id} has not repeated {run:?}"));
        }
        let is_whole =
            has_ended && (self.federates[id].fate == Fate::Alive || host.journal.is_some());
        let (first_tag, has_left) = (scheduler.first_tag(), scheduler.has_left());
        self.outcome.returns.count([
            ("joins", first_tag > Tag::START),
            ("refusals", *is_back && scheduler.is_refused()),
            ("departures", has_left),
        ]);
        let (record, last_tag) = (host.record.clone(), is_whole.then(|| scheduler.tag()));
        self.outcome.lives.push(Life { id, record, first_tag, last_tag, has_left });
        Ok(())
    }

    pub(crate) fn save(&mut self, id: MemberId) -> Result<(), Fault> {
        let scheduler = &mut self.federates[id].scheduler;
        let snapshot = scheduler.save(|_, payload| match payload {
            Payload::Value(value) => Ok(value.to_le_bytes().into()),
            Payload::Bytes(message) => Ok(message.into()),
            Payload::None => Err("nothing is packed".into()),
        });
        let part = (snapshot.map_err(Fault)?, scheduler.host.contents());
        match (scheduler.checkpoint_tag(), &mut scheduler.host.journal) {
            (Some(tag), _) => _ = self.parts.insert((tag, id), part),
            (None, journal) => journal.as_mut().expect("nobody else asks").cut(part),
        }
        scheduler.note_saved(true);
        Ok(())
    }

    pub(crate) fn restore(&mut self, id: MemberId) -> Result<(), Fault> {
        let scheduler = &mut self.federates[id].scheduler;
        let own = scheduler.host.journal.as_ref().and_then(|journal| journal.snapshot.as_ref());
        let (snapshot, contents) = own.unwrap_or_else(|| &self.resumed[id]).clone();
        scheduler.host.restore(contents);
        scheduler.restore(snapshot, |_, bytes| match bytes[..].try_into() {
            Ok(value) => Ok(Payload::Value(u64::from_le_bytes(value))),
            Err(_) => bytes.try_into().map(Payload::Bytes).map_err(|_| "it was not packed".into()),
        })
    }

    pub(crate) fn collect_checkpoint(&mut self) {
        if let Some(tag) = self.coordinator.take_checkpoint() {
            let parts = (0..self.federates.len()).map(|id| self.parts[&(tag, id)].clone());
            self.outcome.checkpoints.push(parts.collect());
        }
    }
}
