//! From a ticket in the run's folder to the start time, with links to the RTI and to each peer.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::time::Duration;

use lfc_program::Plan;
use lfc_protocol::{FromRti, MemberId, ToRti};
use lfc_quic::{Endpoint, Identity, Link, Ticket};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::clock_sync::Synchronizer;
use super::{out_of_turn, rti_lost};
use crate::failure::say;

const LOOK_AGAIN: Duration = Duration::from_millis(20);
const RETRY: Duration = Duration::from_secs(1);
/// After this long a federate says what it is waiting for.
const EXPLAIN_AFTER: Duration = Duration::from_secs(5);

pub struct Joined {
    pub endpoint: Endpoint,
    pub rti: Link,
    pub peers: Vec<(MemberId, Link)>,
    pub clock: Synchronizer,
    pub start: i64,
}

pub async fn join(plan: &Plan, own: MemberId) -> Result<Joined, String> {
    let (program, flags) = (&plan.program, &plan.options.flags);
    let run_dir = flags.run_dir.as_deref().ok_or_else(|| {
        format!(
            "this is one federate of a program: run `{}`, or give it and `RTI` the same \
             `--run-dir DIR`",
            program.name
        )
    })?;
    let path = Ticket::path(run_dir, &program.processes[own].name);
    let explain = async {
        sleep(EXPLAIN_AFTER).await;
        say("note", format!("waiting for the RTI that writes {}", path.display()));
        std::future::pending().await
    };
    let (endpoint, mut rti) = tokio::select! {
        reached = reach_rti(&path, flags.rti_address()?) => reached?,
        never = explain => never,
    };
    rti.sender.send(&ToRti::Join(plan.fingerprint()));
    let addresses = match rti.receiver.receive().await.map_err(rti_lost)? {
        FromRti::Peers(addresses) if addresses.len() == program.processes.len() => addresses,
        other => return Err(out_of_turn(&other)),
    };
    let peers = tokio::select! {
        peers = meet_peers(plan, own, &endpoint, &addresses) => peers?,
        frame = rti.receiver.receive() => return Err(out_of_turn(&frame.map_err(rti_lost)?)),
    };

    let shares_host = rti.sender.remote_address().ip().is_loopback();
    let mut clock = Synchronizer::new(&plan.options.settings.clock_sync, own, shares_host);
    loop {
        match clock.needs_probe() {
            true => clock.probe(&rti.sender),
            false => rti.sender.send(&ToRti::Ready),
        }
        match rti.receiver.receive().await.map_err(rti_lost)? {
            FromRti::ClockReply { probe, time } => clock.handle_reply(probe, time),
            FromRti::Start(start) => return Ok(Joined { endpoint, rti, peers, clock, start }),
            other => return Err(out_of_turn(&other)),
        }
    }
}

/// A ticket may be left from an earlier run, so it keeps looking for a newer one as it tries.
async fn reach_rti(path: &Path, address: Option<SocketAddr>) -> Result<(Endpoint, Link), String> {
    let mut ticket = next_ticket(path, None).await?;
    loop {
        ticket = tokio::select! {
            reached = call(&ticket, address.unwrap_or(ticket.rti)) => return reached,
            newer = next_ticket(path, Some(&ticket)) => newer?,
        };
    }
}

async fn next_ticket(path: &Path, known: Option<&Ticket>) -> Result<Ticket, String> {
    loop {
        match Ticket::read(path).map_err(|e| format!("cannot read {}: {e}", path.display()))? {
            Some(ticket) if Some(&ticket) != known => return Ok(ticket),
            _ => sleep(LOOK_AGAIN).await,
        }
    }
}

async fn call(ticket: &Ticket, mut rti: SocketAddr) -> Result<(Endpoint, Link), String> {
    let (loopback, any): (IpAddr, IpAddr) = match rti {
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST.into(), Ipv4Addr::UNSPECIFIED.into()),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST.into(), Ipv6Addr::UNSPECIFIED.into()),
    };
    if rti.ip().is_unspecified() {
        rti.set_ip(loopback);
    }
    let own = if rti.ip().is_loopback() { loopback } else { any };
    let endpoint = Endpoint::bind((own, 0).into(), &ticket.credentials);
    let endpoint = endpoint.map_err(|error| error.to_string())?;
    loop {
        match endpoint.connect(rti, Identity::Rti).await {
            Ok(link) => return Ok((endpoint, link)),
            Err(error) => say("warning", format!("cannot reach the RTI at {rti} yet: {error}")),
        }
        sleep(RETRY).await;
    }
}

/// Of two federates that share a channel, the earlier calls the later.
async fn meet_peers(
    plan: &Plan,
    own: MemberId,
    endpoint: &Endpoint,
    addresses: &[SocketAddr],
) -> Result<Vec<(MemberId, Link)>, String> {
    let graph = &plan.lookahead.graph;
    let senders = graph.inputs[own].iter().map(|&id| graph.channels[id].from);
    let receivers = graph.outputs[own].iter().map(|&id| graph.channels[id].to);
    let mut missing: BTreeSet<_> = senders.chain(receivers).collect();

    let (mut calls, mut answers, mut peers) = (JoinSet::new(), JoinSet::new(), vec![]);
    for &id in missing.range(own..) {
        let (endpoint, address) = (endpoint.clone(), addresses[id]);
        calls.spawn(async move { (id, endpoint.connect(address, Identity::Federate(id)).await) });
    }
    while !missing.is_empty() {
        let (id, link) = tokio::select! {
            Some(caller) = endpoint.next_caller() => {
                answers.spawn(caller.verify());
                continue;
            }
            Some(Ok((id, link))) = calls.join_next() => {
                let (name, address) = (&plan.program.processes[id].name, addresses[id]);
                (id, link.map_err(|e| format!("cannot reach federate `{name}` at {address}: {e}"))?)
            }
            Some(answer) = answers.join_next() => match answer {
                Ok(Ok((Identity::Federate(id), link))) => (id, link),
                _ => continue,
            },
        };
        if missing.remove(&id) {
            peers.push((id, link));
        }
    }
    Ok(peers)
}
