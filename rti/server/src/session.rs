//! One run of a federation, as the RTI sees it: all join, all start, and all finish.

use std::net::SocketAddr;
use std::time::{Duration, SystemTime};

use lfc_program::Plan;
use lfc_protocol::{Coordinator, FromRti, MemberId, Peer, ToRti};

use crate::admission::{Event, Venue};

/// Lets every federate hear of the start before it comes.
const START_DELAY: i64 = 20_000_000;
/// How long the RTI stays to see that its last frame has arrived.
const FAREWELL: Duration = Duration::from_secs(5);

struct Session<'a> {
    plan: &'a Plan,
    venue: &'a mut Venue,
    fingerprint: u64,
    coordinator: Coordinator,
    /// For each federate that has joined, its address and its door.
    contacts: Vec<Option<(SocketAddr, Option<u128>)>>,
    ready: Vec<bool>,
}

/// Calls `on_finish` once every federate has completed its last tag, and before any hears of it.
pub async fn run(plan: &Plan, venue: &mut Venue, on_finish: impl FnOnce()) -> Result<(), String> {
    let federates = plan.program.processes.len();
    let mut session = Session {
        plan,
        venue,
        fingerprint: plan.fingerprint(),
        coordinator: Coordinator::new(plan.lookahead.graph.clone(), plan.options.timeout()),
        contacts: vec![None; federates],
        ready: vec![false; federates],
    };
    while !session.coordinator.all_done() {
        for (from, event) in session.venue.exchange().await {
            session.handle(from, event)?;
        }
        while let Some((to, order)) = session.coordinator.poll_order() {
            session.venue.send(to, &FromRti::Order(order));
        }
    }
    on_finish();
    session.broadcast(&FromRti::Finish);
    let all_closed = async {
        while (0..federates).any(|id| venue.address_of(id).is_some()) {
            venue.exchange().await;
        }
    };
    tokio::time::timeout(FAREWELL, all_closed).await.ok();
    Ok(())
}

impl Session<'_> {
    fn handle(&mut self, from: MemberId, event: Event) -> Result<(), String> {
        let (name, has_joined) =
            (&self.plan.program.processes[from].name, self.contacts[from].is_some());
        match event {
            Event::Frame(ToRti::Join { .. }) if has_joined => {
                return Err(format!("federate `{name}` joined twice"));
            }
            Event::Frame(ToRti::Join { fingerprint, .. }) if fingerprint != self.fingerprint => {
                let reason = format!(
                    "federate `{name}` and the RTI differ in their build, or in `--timeout`, \
                     `--fast` or a parameter; give every process the same flags"
                );
                eprintln!("warning: {reason}");
                self.venue.turn_away(from, &reason);
            }
            Event::Frame(ToRti::Join { door, .. }) => {
                self.contacts[from] = self.venue.address_of(from).map(|address| (address, door));
                if let Some(contacts) = self.contacts.iter().copied().collect::<Option<Vec<_>>>() {
                    self.introduce(&contacts)?;
                }
            }
            _ if !has_joined => self.venue.turn_away(from, "it did not ask to join"),
            Event::Frame(ToRti::Ready) => {
                self.ready[from] = true;
                if self.ready.iter().all(|&ready| ready) {
                    let delay = if self.plan.options.settings.fast { 0 } else { START_DELAY };
                    self.broadcast(&FromRti::Start(now() + delay));
                }
            }
            Event::Frame(ToRti::ClockProbe(probe)) => {
                self.venue.send(from, &FromRti::ClockReply { probe, time: now() });
            }
            Event::Frame(ToRti::Notice(notice)) => {
                let handled = self.coordinator.handle(from, notice);
                handled.map_err(|violation| format!("federate `{name}`: {violation}"))?;
            }
            Event::Closed(cause) => return Err(format!("federate `{name}` is lost: {cause}")),
        }
        Ok(())
    }

    /// Tells each federate how to reach those that it shares a channel with.
    fn introduce(&mut self, contacts: &[(SocketAddr, Option<u128>)]) -> Result<(), String> {
        let mut peers = vec![vec![]; contacts.len()];
        for one in 0..contacts.len() {
            for &other in self.plan.lookahead.graph.peers(one).range(one..) {
                let mut secret = [0; _];
                getrandom::fill(&mut secret).map_err(|error| format!("no randomness: {error}"))?;
                let secret = u128::from_le_bytes(secret);
                for (to, id) in [(one, other), (other, one)] {
                    let (address, door) = contacts[id];
                    peers[to].push(Peer { id, address, door, secret });
                }
            }
        }
        for (to, peers) in peers.into_iter().enumerate() {
            self.venue.send(to, &FromRti::Peers(peers));
        }
        Ok(())
    }

    fn broadcast(&mut self, frame: &FromRti) {
        (0..self.contacts.len()).for_each(|to| self.venue.send(to, frame));
    }
}

fn now() -> i64 {
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    i64::try_from(since_epoch.as_nanos()).unwrap_or(i64::MAX)
}
