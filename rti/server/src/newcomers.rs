//! The processes that have called the RTI, and wait to be let into the run.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use lfc_program::{Plan, ProcessId};
use lfc_protocol::{FromRti, MemberId, Peer, ToRti};
use lfc_transport::quic::Identity;

use crate::alerts::{Alerts, End, watch_process};
use crate::connections::Connections;
use crate::console::{printable, say};
use crate::startup::{clock_reply, federate_of};

/// One life of a member.
#[derive(Clone, Copy)]
pub(crate) struct Contact {
    address: SocketAddr,
    listener: Option<u128>,
    /// That of its process, on its host.
    pub process_id: Option<u32>,
    /// Whether it may have been started by hand beside a launcher.
    is_transient: bool,
    /// Whether it has met its peers.
    pub is_ready: bool,
}

impl Contact {
    pub(crate) fn as_peer(&self, id: MemberId, secret: u128) -> Peer {
        Peer { id, address: self.address, listener: self.listener, secret }
    }

    /// Whether that is the end of this life, and not of another.
    pub(crate) fn has_ended(&self, end: &End) -> bool {
        end.id.is_none() || end.id == self.process_id || end.is_launched && !self.is_transient
    }
}

pub(crate) struct Newcomers<'a> {
    plan: &'a Plan,
    fingerprint: u64,
    alerts: Alerts,
    /// If so, it tells of the ends of the processes that it has started.
    has_launcher: bool,
    /// What transients have sent ahead of their request to join.
    interfaces: BTreeMap<MemberId, Vec<(String, String)>>,
    pub waiting: BTreeMap<MemberId, Contact>,
}

impl<'a> Newcomers<'a> {
    pub(crate) fn new(plan: &'a Plan, alerts: Alerts, has_launcher: bool) -> Self {
        let (interfaces, waiting) = Default::default();
        Self { plan, fingerprint: plan.fingerprint(), alerts, has_launcher, interfaces, waiting }
    }

    /// `link` is that of the member `from`, on which the frame has come.
    pub(crate) fn handle(
        &mut self,
        connections: &mut Connections,
        link: Identity,
        from: MemberId,
        frame: ToRti,
    ) {
        let federate = federate_of(self.plan, from);
        let is_transient = self.plan.returns(federate).is_transient;
        let refusal = match (frame, self.waiting.get_mut(&from)) {
            (ToRti::Interface(interface), None) if is_transient => {
                self.interfaces.insert(from, interface);
                None
            }
            (ToRti::Join { fingerprint, listener, process }, None) => {
                let misfit =
                    self.misfit(from, fingerprint).inspect(|reason| say("warning", reason));
                if let Some(mut address) = connections.address_of(link).filter(|_| misfit.is_none())
                {
                    connections
                        .send_on(link, &FromRti::Welcome(lfc_transport::system::own_process()));
                    // A socket on every address of IPv6 sees those of IPv4 in its own form.
                    address.set_ip(address.ip().to_canonical());
                    let process_id = process.as_ref().map(|key| key.id);
                    self.waiting.insert(
                        from,
                        Contact { address, listener, process_id, is_transient, is_ready: false },
                    );
                    if let Some(key) = process.filter(|_| is_transient || !self.has_launcher) {
                        let id = self.plan.program.processes_by_federate()[federate.index()];
                        tokio::spawn(watch_process(id, key, self.alerts.clone()));
                    }
                }
                misfit
            }
            (_, None) => Some("it did not ask to join".into()),
            (ToRti::Ready, Some(contact)) => {
                contact.is_ready = true;
                None
            }
            (ToRti::ClockProbe(probe), Some(_)) => {
                connections.send_on(link, &clock_reply(probe));
                None
            }
            (_, Some(_)) => Some("it spoke out of turn".into()),
        };
        if let Some(reason) = refusal {
            self.forget(from);
            connections.abort(link, &reason);
        }
    }

    /// Why a process cannot take part, if it cannot.
    fn misfit(&mut self, member: MemberId, fingerprint: u64) -> Option<String> {
        let id = federate_of(self.plan, member);
        let name = &self.plan.program.federates[id].name;
        match self.interfaces.remove(&member) {
            _ if fingerprint == self.fingerprint => None,
            Some(interface) => {
                let difference = printable(&self.plan.difference(id, &interface)?);
                Some(format!(
                    "this build of federate `{name}` does not fit the run:\n  {difference}"
                ))
            }
            None => Some(format!(
                "federate `{name}` and the RTI differ in their build, or in `--timeout`, \
                 `--fast`, `--speed`, `--deadlines` or a parameter; give every process the same flags"
            )),
        }
    }

    pub(crate) fn forget(&mut self, member: MemberId) {
        self.interfaces.remove(&member);
        self.waiting.remove(&member);
    }

    /// Forgets those that have ended with a process.
    pub(crate) fn note_end(&mut self, process: ProcessId, end: &End) {
        for member in members_of(self.plan, process) {
            if self.waiting.get(&member).is_some_and(|contact| contact.has_ended(end)) {
                self.forget(member);
            }
        }
    }

    /// Whether all the members of one such process are waiting.
    pub(crate) fn has_all_of(&self, process: ProcessId) -> bool {
        let ids: Option<Vec<_>> = members_of(self.plan, process)
            .map(|it| Some(self.waiting.get(&it)?.process_id))
            .collect();
        ids.is_some_and(|ids| ids.iter().all(|id| *id == ids[0]))
    }
}

pub(crate) fn members_of(plan: &Plan, process: ProcessId) -> impl Iterator<Item = MemberId> {
    let federates = plan.program.processes[process].group.federates.iter();
    federates.flat_map(|&id| plan.program.partitions_of(id)).map(|id| id.index())
}

/// Only the two ends of a link are told it.
pub(crate) fn new_secret() -> Result<u128, String> {
    let mut secret = [0; _];
    getrandom::fill(&mut secret).map_err(|error| format!("no randomness: {error}"))?;
    Ok(u128::from_le_bytes(secret))
}
