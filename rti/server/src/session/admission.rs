//! Lets processes into a run that is under way. It takes one at a time, so that the peers which a
//! newcomer must have links to can only become fewer while it makes them.

use std::collections::BTreeSet;

use lfc_program::ProcessId;
use lfc_protocol::{FromRti, MemberId, Order, Presence};
use lfc_transport::quic::Identity;

use super::{LOST_FOR_GOOD, Member, Session};
use crate::newcomers::{members_of, new_secret};
use crate::startup::returns_of;

pub(super) struct Admission {
    process: ProcessId,
    meetings: Vec<Meeting>,
    /// Whether its members have been told of their peers.
    is_introduced: bool,
}

/// A link that is to be made.
struct Meeting {
    newcomer: MemberId,
    peer: MemberId,
    secret: u128,
    /// Whether the peer has dropped its old link, and has called or is listening.
    is_prepared: bool,
}

impl Session<'_, '_> {
    /// Call it with no event left to handle.
    pub(super) fn admit_newcomers(&mut self) {
        while !self.newcomers.waiting.is_empty() {
            if self.admission.is_none() {
                let waiting = self.newcomers.waiting.keys().map(|&id| self.process_of(id));
                let mut waiting = BTreeSet::from_iter(waiting).into_iter();
                let next = waiting.find(|&id| self.newcomers.has_all_of(id) && self.make_room(id));
                self.admission = next.and_then(|process| self.call_peers(process));
            }
            let Some(mut admission) = self.admission.take() else { return };
            if !self.introduce(&mut admission) {
                self.admission = Some(admission);
                return;
            }
            self.welcome(admission.process);
        }
    }

    /// Returns whether the process can be let in now. A transient takes the place of its last life.
    fn make_room(&mut self, process: ProcessId) -> bool {
        let returns = returns_of(self.plan, process);
        let there: Vec<_> =
            members_of(self.plan, process).filter(|&id| self.is_there(id)).collect();
        let is_ending =
            self.coordinator.is_stopping() || there.iter().any(|&id| self.members[id].is_done);
        let federates = &self.plan.program.processes[process].group.federates;
        if !returns.is_transient && federates.iter().any(|id| self.lost.contains(id)) {
            self.refuse(process, LOST_FOR_GOOD);
        } else if !returns.is_exact() && is_ending {
            self.refuse(process, "the run is ending");
        } else if there.is_empty() {
            return true;
        } else if returns.is_transient {
            for id in
                there.into_iter().filter(|&id| !self.coordinator.is_lost(id)).collect::<Vec<_>>()
            {
                if !std::mem::replace(&mut self.members[id].is_dismissed, true) {
                    self.coordinator.dismiss(id);
                }
            }
        } else if self.children.is_some() {
            self.refuse(process, "this federate has already joined");
        }
        // With no launcher, whoever starts it again may know of its end before the RTI does.
        false
    }

    pub(super) fn refuse(&mut self, process: ProcessId, reason: &str) {
        for id in members_of(self.plan, process) {
            self.newcomers.forget(id);
            self.connections.abort(Identity::Newcomer(id), reason);
        }
    }

    /// One that has left for good comes back only because it shares a process.
    fn stays_out(&self, id: MemberId) -> bool {
        self.members[id].is_released && !self.transients.contains(&id)
    }

    fn call_peers(&mut self, process: ProcessId) -> Option<Admission> {
        for &id in &self.transients {
            // It would not answer.
            if self.members[id].is_released && !self.coordinator.is_lost(id) {
                self.coordinator.lose(id);
            }
        }
        // They must hear of the end of its last life first.
        self.send_orders();
        let mut meetings = vec![];
        for newcomer in members_of(self.plan, process).filter(|&id| !self.stays_out(id)) {
            for peer in self.coordinator.linked_peers(newcomer) {
                match new_secret() {
                    Ok(secret) => {
                        meetings.push(Meeting { newcomer, peer, secret, is_prepared: false })
                    }
                    Err(error) => {
                        self.connections.abort(Identity::Newcomer(newcomer), &error);
                        return None;
                    }
                }
            }
        }
        for &Meeting { newcomer, peer, secret, .. } in &meetings {
            let contact = self.newcomers.waiting[&newcomer];
            self.connections.send(peer, &FromRti::Meet(contact.as_peer(newcomer, secret)));
        }
        Some(Admission { process, meetings, is_introduced: false })
    }

    /// Returns whether the process has all its links.
    fn introduce(&mut self, admission: &mut Admission) -> bool {
        let gone: Vec<_> = admission
            .meetings
            .extract_if(.., |it| !self.is_there(it.peer) || self.members[it.peer].is_released)
            .collect();
        for Meeting { newcomer, peer, .. } in gone {
            if self.is_there(peer) {
                self.coordinator.lose(peer);
            }
            if admission.is_introduced {
                self.connections.send_on(Identity::Newcomer(newcomer), &FromRti::Gone(peer));
            }
        }
        if !admission.is_introduced && admission.meetings.iter().all(|it| it.is_prepared) {
            admission.is_introduced = true;
            for id in members_of(self.plan, admission.process) {
                let own = admission.meetings.iter().filter(|it| it.newcomer == id);
                let peers = own.filter_map(|it| {
                    Some(self.members[it.peer].contact?.as_peer(it.peer, it.secret))
                });
                self.connections
                    .send_on(Identity::Newcomer(id), &FromRti::RunningPeers(peers.collect()));
            }
        }
        let mut members = members_of(self.plan, admission.process);
        admission.is_introduced && members.all(|id| self.newcomers.waiting[&id].is_ready)
    }

    fn welcome(&mut self, process: ProcessId) {
        self.note_admission(process);
        let has_crashed = self.restarts.get(&process).is_some_and(|it| it.has_crashed);
        for id in members_of(self.plan, process) {
            let (stays_out, recovers) =
                (self.stays_out(id), self.coordinator.presence(id) == Presence::Away);
            let has_run = self.members[id].contact.is_some();
            let restarts = self.members[id].restarts + u32::from(has_run);
            let completed = self.members[id].completed.filter(|_| recovers);
            self.members[id] = Member {
                contact: self.newcomers.waiting.remove(&id),
                completed,
                restarts,
                ..Member::default()
            };
            self.connections.promote(id);
            match &self.collector {
                Some(it) if recovers => it
                    .resumed_part(id)
                    .into_iter()
                    .for_each(|part| self.connections.send_part(id, part)),
                Some(it) => {
                    it.resumed_clock().iter().for_each(|part| self.connections.send_part(id, part))
                }
                None => {}
            }
            self.connections.send(
                id,
                &FromRti::Enter { start: self.start, recovers, has_crashed, has_run, restarts },
            );
            if stays_out {
                self.connections.send(id, &FromRti::Order(Order::Refusal));
                self.release(id);
            } else {
                self.coordinator.welcome(id);
            }
        }
    }

    pub(super) fn note_meeting(&mut self, peer: MemberId, secret: u128) {
        let meetings = self.admission.iter_mut().flat_map(|it| &mut it.meetings);
        meetings
            .filter(|it| (it.peer, it.secret) == (peer, secret))
            .for_each(|it| it.is_prepared = true);
    }

    /// What a peer says before it is prepared is about the newcomer's last life.
    pub(super) fn note_failed_meeting(&mut self, peer: MemberId, newcomer: MemberId, cause: &str) {
        let mut meetings = self.admission.iter().flat_map(|it| &it.meetings);
        if meetings.any(|it| (it.peer, it.newcomer) == (peer, newcomer) && it.is_prepared) {
            self.refuse(self.process_of(newcomer), cause);
            self.check_admission();
        }
    }

    /// Call it whenever a newcomer may have gone, since the next may be there a moment later.
    pub(super) fn check_admission(&mut self) {
        let Some(admission) = self.admission.take_if(|it| !self.newcomers.has_all_of(it.process))
        else {
            return;
        };
        members_of(self.plan, admission.process).for_each(|id| self.newcomers.forget(id));
        for Meeting { newcomer, peer, .. } in admission.meetings {
            self.connections.send(peer, &FromRti::Gone(newcomer));
        }
    }

    /// Keeps the run from ending for lack of events while somebody is on the way in.
    pub(super) fn note_expected(&mut self) {
        let restarting = self.restarts.iter().filter(|(_, it)| it.is_awaited());
        let restarting = restarting.flat_map(|(&id, _)| members_of(self.plan, id));
        let joining = self
            .expected
            .iter()
            .copied()
            .filter(|&id| self.coordinator.presence(id) == Presence::Joining);
        let coming = restarting.chain(self.newcomers.waiting.keys().copied()).chain(joining);
        let expected: BTreeSet<_> =
            coming.filter(|&id| self.coordinator.is_lost(id) && !self.stays_out(id)).collect();
        self.expected.difference(&expected).for_each(|&id| self.coordinator.expect(id, false));
        expected.iter().for_each(|&id| self.coordinator.expect(id, true));
        self.expected = expected;
    }

    /// Whether the run goes on although nobody takes part in it just now.
    pub(super) fn awaits_only_newcomers(&self) -> bool {
        !self.expected.is_empty()
            && !self.coordinator.is_stopping()
            && (0..self.members.len()).all(|id| self.coordinator.is_lost(id))
    }
}
