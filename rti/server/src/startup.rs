//! The time before the start, as the RTI sees it: all join, meet their peers, and set their clocks.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use lfc_program::{FederateId, Plan, short_list};
use lfc_protocol::{FromRti, MemberId, Peer, ToRti};

use crate::alerts::{Alerts, watch_process};
use crate::connections::{Connections, Event};
use crate::console::say;
use crate::failure::Failure;

/// Lets every federate hear of the start before it comes.
pub(crate) const START_DELAY: i64 = 20_000_000;
/// After this long the RTI says who it is waiting for.
const EXPLAIN_AFTER: Duration = Duration::from_secs(5);

struct Startup<'a> {
    plan: &'a Plan,
    connections: &'a mut Connections,
    /// Set where no launcher tells of the federates' ends.
    watchers: Option<Alerts>,
    fingerprint: u64,
    /// For each member that has joined, its address and its listener.
    contacts: Vec<Option<(SocketAddr, Option<u128>)>>,
    ready: Vec<bool>,
}

/// Returns the start time, when every federate has been told it.
pub(crate) async fn gather(
    plan: &Plan,
    connections: &mut Connections,
    watchers: Option<Alerts>,
) -> Result<i64, Failure> {
    let (members, settings) = (plan.program.partitions.len(), &plan.options.settings);
    let (contacts, ready) = (vec![None; members], vec![false; members]);
    let mut all =
        Startup { plan, connections, watchers, fingerprint: plan.fingerprint(), contacts, ready };
    let mut explain_at = Some(Instant::now() + EXPLAIN_AFTER);
    let limit = settings.join_limit().map(|limit| Instant::now() + limit);
    while all.ready.contains(&false) {
        if explain_at.take_if(|time| *time <= Instant::now()).is_some() {
            say("note", format!("waiting for {} to join", all.missing()));
        }
        if limit.is_some_and(|time| time <= Instant::now()) {
            let (missing, limit) = (all.missing(), settings.join_limit().unwrap_or_default());
            return Err(format!("{missing} did not join within {limit:?} (`--join-limit`)").into());
        }
        match all.connections.next_event(explain_at.into_iter().chain(limit).min()).await {
            Some(Event::Signal(signal)) => return Err(Failure::of_signal(signal, "interrupted")),
            Some(Event::Frame(from, frame)) => all.handle(from, frame)?,
            // One that was turned away may come again, with the right flags.
            Some(Event::Closed(id, _)) if all.contacts[id].is_none() => {}
            Some(Event::Closed(id, error)) => {
                return Err(all.loss(federate_of(plan, id), &error.to_string()));
            }
            Some(Event::Ended(id, how)) => return Err(all.loss(id, &how)),
            None => {}
        }
    }
    let start = now() + if settings.fast { 0 } else { START_DELAY };
    (0..members).for_each(|to| all.connections.send(to, &FromRti::Start(start)));
    Ok(start)
}

impl Startup<'_> {
    fn loss(&self, id: FederateId, cause: &str) -> Failure {
        let name = &self.plan.program.federates[id].name;
        format!("federate `{name}` is lost before the start: {cause}").into()
    }

    fn handle(&mut self, from: MemberId, frame: ToRti) -> Result<(), String> {
        let federate = federate_of(self.plan, from);
        let name = &self.plan.program.federates[federate].name;
        match (frame, self.contacts[from].is_some()) {
            (ToRti::Join { fingerprint, .. }, false) if fingerprint != self.fingerprint => {
                let reason = format!(
                    "federate `{name}` and the RTI differ in their build, or in `--timeout`, \
                     `--fast`, `--speed`, `--deadlines` or a parameter; give every process the same flags"
                );
                say("warning", &reason);
                self.connections.turn_away(from, &reason);
            }
            (ToRti::Join { listener, process, .. }, false) => {
                self.connections
                    .send(from, &FromRti::Welcome(lfc_transport::system::own_process()));
                self.contacts[from] = self.connections.address_of(from).map(|mut address| {
                    // A socket on every address of IPv6 sees those of IPv4 in its own form.
                    address.set_ip(address.ip().to_canonical());
                    (address, listener)
                });
                if let Some(alerts) = self.watchers.clone()
                    && let Some(process) =
                        process.as_ref().and_then(lfc_transport::system::watch_process)
                {
                    tokio::spawn(watch_process(federate, process, alerts));
                }
                if let Some(contacts) = self.contacts.iter().copied().collect::<Option<Vec<_>>>() {
                    self.introduce(&contacts)?;
                }
            }
            (_, false) => self.connections.turn_away(from, "it did not ask to join"),
            (ToRti::Ready, true) => self.ready[from] = true,
            (ToRti::ClockProbe(probe), true) => self.connections.send(from, &clock_reply(probe)),
            (_, true) => return Err(format!("federate `{name}` spoke out of turn")),
        }
        Ok(())
    }

    /// Tells each federate how to reach those of other processes that it shares a channel with.
    fn introduce(&mut self, contacts: &[(SocketAddr, Option<u128>)]) -> Result<(), String> {
        let mut peers = vec![vec![]; contacts.len()];
        let processes = self.plan.program.processes_by_federate();
        let process = |id| processes[federate_of(self.plan, id).index()];
        for one in 0..contacts.len() {
            let peers_of_one = self.plan.lookahead.graph.peers(one);
            for &other in peers_of_one.range(one..).filter(|&&it| process(it) != process(one)) {
                let mut secret = [0; _];
                getrandom::fill(&mut secret).map_err(|error| format!("no randomness: {error}"))?;
                let secret = u128::from_le_bytes(secret);
                for (to, id) in [(one, other), (other, one)] {
                    let (address, listener) = contacts[id];
                    peers[to].push(Peer { id, address, listener, secret });
                }
            }
        }
        for (to, peers) in peers.into_iter().enumerate() {
            self.connections.send(to, &FromRti::Peers(peers));
        }
        Ok(())
    }

    /// Those that have not called or, if all have, those that have not met their peers.
    fn missing(&self) -> String {
        let have_all_called = self.contacts.iter().all(Option::is_some);
        let is_missing = |&id: &usize| {
            if have_all_called { !self.ready[id] } else { self.contacts[id].is_none() }
        };
        let missing = (0..self.ready.len()).filter(is_missing).map(|id| federate_of(self.plan, id));
        list(self.plan, BTreeSet::from_iter(missing).into_iter())
    }
}

/// The one that a member is, or is an enclave of.
pub(crate) fn federate_of(plan: &Plan, member: MemberId) -> FederateId {
    plan.program.partitions[member].federate
}

/// "federate `a`", or "federates `a`, `b`".
pub(crate) fn list(plan: &Plan, federates: impl Iterator<Item = FederateId>) -> String {
    let names: Vec<_> =
        federates.map(|id| format!("`{}`", plan.program.federates[id].name)).collect();
    let plural = if names.len() == 1 { "" } else { "s" };
    format!("federate{plural} {}", short_list(names.into_iter(), ", "))
}

pub(crate) fn clock_reply(probe: i64) -> FromRti {
    FromRti::ClockReply { probe, time: now() }
}

/// The calendar's time when it was first asked for, and steady from then on, so that setting the
/// calendar does not move the clocks that follow this one.
pub(crate) fn now() -> i64 {
    static ORIGIN: LazyLock<(Instant, Duration)> = LazyLock::new(|| {
        // Of a few readings, the one that was interrupted least.
        let readings = (0..3).map(|_| {
            let (origin, calendar) = (Instant::now(), SystemTime::UNIX_EPOCH.elapsed());
            (origin.elapsed(), (origin, calendar.unwrap_or_default()))
        });
        readings.min().expect("there are three").1
    });
    i64::try_from((ORIGIN.1 + ORIGIN.0.elapsed()).as_nanos()).unwrap_or(i64::MAX)
}
