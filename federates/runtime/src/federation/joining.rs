//! From a ticket in the run's folder to the start time, with links to the RTI and to each peer.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;
use std::time::{Duration, Instant};

use lfc_program::{Plan, Transport};
use lfc_protocol::codec::MAX_PAYLOAD;
use lfc_protocol::{FromRti, MemberId, Peer, ToRti};
use lfc_quic::{Endpoint, Identity, Limits, Ticket};
use lfc_shm::Door;

use super::clock_sync::Synchronizer;
use super::links::Links;
use super::{out_of_turn, rti_lost};
use crate::failure::say;

const LOOK_AGAIN: Duration = Duration::from_millis(20);
const RETRY: Duration = Duration::from_secs(1);
/// After this long a federate says what it is waiting for.
const EXPLAIN_AFTER: Duration = Duration::from_secs(5);

pub struct Joined {
    pub links: Links,
    pub clock: Synchronizer,
    pub start: i64,
}

pub fn join(plan: &Plan, own: MemberId) -> Result<Joined, String> {
    let (program, flags) = (&plan.program, &plan.options.flags);
    let run_dir = flags.run_dir.as_deref().ok_or_else(|| {
        format!(
            "this is one federate of a program: run `{}`, or give it and `RTI` the same \
             `--run-dir DIR`",
            program.name
        )
    })?;
    let path = Ticket::path(run_dir, &program.processes[own].name);
    let (mut links, rti) = reach_rti(plan, &path)?;
    let door = (flags.transport == Transport::Auto).then(Door::open).and_then(Result::ok);
    let name = door.as_ref().map(|door| door.name);
    let process = lfc_quic::own_process();
    links.tell_rti(&ToRti::Join { fingerprint: plan.fingerprint(), door: name, process });
    links.rti_process = match next_from_rti(&mut links)? {
        FromRti::Welcome(process) => process.as_ref().and_then(lfc_quic::watch_process),
        other => return Err(out_of_turn(&other)),
    };
    match next_from_rti(&mut links)? {
        FromRti::Peers(mut peers) => {
            // The RTI sees those on its own host at loopback.
            for peer in peers.iter_mut().filter(|peer| peer.address.ip().is_loopback()) {
                peer.address.set_ip(rti.ip());
            }
            meet_peers(plan, own, &mut links, door, peers)?
        }
        other => return Err(out_of_turn(&other)),
    }

    let shares_host = rti.ip().is_loopback();
    let mut clock = Synchronizer::new(&plan.options.settings.clock_sync, own, shares_host);
    loop {
        links.tell_rti(&if clock.needs_probe() { clock.probe() } else { ToRti::Ready });
        match next_from_rti(&mut links)? {
            FromRti::ClockReply { probe, time } => clock.handle_reply(probe, time),
            FromRti::Start(start) => return Ok(Joined { links, clock, start }),
            other => return Err(out_of_turn(&other)),
        }
    }
}

/// Sends, sleeps until there may be news, and takes that in.
fn attend(links: &mut Links, door: Option<&Door>, until: Option<Instant>) {
    links.transmit();
    let (mut files, due) = links.prepare_to_sleep();
    door.inspect(|door| files.add(door.as_fd().as_raw_fd()));
    files.sleep(due.into_iter().chain(until).min());
    links.end_sleep(&files);
    links.read_rings();
    links.read_socket();
}

fn check_rti(links: &mut Links) -> Result<(), String> {
    let mut losses = links.arrived.closed.extract_if(.., |(peer, _)| *peer == Identity::Rti);
    losses.next().map_or(Ok(()), |(_, error)| Err(rti_lost(error)))
}

fn next_from_rti(links: &mut Links) -> Result<FromRti, String> {
    loop {
        if let Some(frame) = links.arrived.from_rti.pop_front() {
            return Ok(frame);
        }
        check_rti(links)?;
        attend(links, None, None);
    }
}

/// A ticket may be left from an earlier run, so it keeps looking for a newer one as it tries.
fn reach_rti(plan: &Plan, path: &Path) -> Result<(Links, SocketAddr), String> {
    let (begun, limit) = (Instant::now(), plan.options.settings.join_limit());
    let mut attempt: Option<(Ticket, Links, SocketAddr)> = None;
    let mut has_called = false;
    let (mut obstacle, mut told) = (format!("no RTI has written {}", path.display()), None);
    loop {
        if let Some(limit) = limit.filter(|&limit| begun.elapsed() >= limit) {
            return Err(format!("cannot join within {limit:?} (`--join-limit`): {obstacle}"));
        }
        if begun.elapsed() >= EXPLAIN_AFTER
            && told.replace(obstacle.clone()).as_ref() != Some(&obstacle)
        {
            say("note", format!("still trying to join: {obstacle}"));
        }
        let ticket =
            Ticket::read(path).map_err(|e| format!("cannot read {}: {e}", path.display()))?;
        if let Some(ticket) = ticket.filter(|new| attempt.as_ref().is_none_or(|old| old.0 != *new))
        {
            // In a cluster, the RTI's name may not be known yet.
            match plan.options.flags.rti_address() {
                Ok(address) => {
                    let (links, rti) = call(plan, &ticket, address.unwrap_or(ticket.rti))?;
                    if !has_called {
                        obstacle = format!("no RTI at {rti}: {}", lfc_quic::Error::NoAnswer);
                    }
                    (attempt, has_called) = (Some((ticket, links, rti)), true);
                }
                Err(error) => {
                    obstacle = error;
                    std::thread::sleep(RETRY);
                }
            }
        }
        let Some((ticket, mut links, rti)) = attempt.take() else {
            std::thread::sleep(LOOK_AGAIN);
            continue;
        };
        attend(&mut links, None, Some(Instant::now() + LOOK_AGAIN));
        if links.arrived.opened.contains(&Identity::Rti) {
            return Ok((links, rti));
        }
        match links.arrived.closed.pop() {
            Some((_, error)) => {
                obstacle = format!("no RTI at {rti}: {error}");
                std::thread::sleep(RETRY);
            }
            None => attempt = Some((ticket, links, rti)),
        }
    }
}

fn call(plan: &Plan, ticket: &Ticket, mut rti: SocketAddr) -> Result<(Links, SocketAddr), String> {
    let (loopback, any): (IpAddr, IpAddr) = match rti {
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST.into(), Ipv4Addr::UNSPECIFIED.into()),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST.into(), Ipv6Addr::UNSPECIFIED.into()),
    };
    // Where the RTI listens on every interface, peers on other hosts may call.
    let own = if rti.ip().is_loopback() { loopback } else { any };
    if rti.ip().is_unspecified() {
        rti.set_ip(loopback);
    }
    // The protocol's own flow control bounds the backlog.
    let silence = plan.options.settings.silence_limit();
    let limits = Limits { body: MAX_PAYLOAD, backlog: usize::MAX, silence };
    let endpoint = Endpoint::bind((own, 0).into(), &ticket.credentials, limits);
    let mut endpoint = endpoint.map_err(|error| error.to_string())?;
    let calling = endpoint.connect(rti, Identity::Rti);
    calling.map_err(|error| format!("cannot call the RTI at {rti}: {error}"))?;
    Ok((Links::new(endpoint), rti))
}

/// Of two federates that share a channel, the earlier calls the later: at its door if that is on
/// this host, and otherwise over QUIC.
fn meet_peers(
    plan: &Plan,
    own: MemberId,
    links: &mut Links,
    door: Option<Door>,
    mut missing: Vec<Peer>,
) -> Result<(), String> {
    let unreachable = |peer: &Peer, error: &lfc_quic::Error| {
        let name = &plan.program.processes[peer.id].name;
        format!("cannot reach federate `{name}` at {}: {error}", peer.address)
    };
    for peer in missing.iter().filter(|peer| peer.id > own) {
        match door.as_ref().and(peer.door).and_then(|name| lfc_shm::call(name, peer.secret).ok()) {
            Some(link) => links.add_shared(peer.id, link),
            None => {
                let calling = links.endpoint.connect(peer.address, Identity::Federate(peer.id));
                calling.map_err(|error| unreachable(peer, &error))?;
            }
        }
    }
    loop {
        let identify = |secret| Some(missing.iter().find(|peer| peer.secret == secret)?.id);
        let answer = || door.as_ref()?.answer(identify).transpose();
        for caller in std::iter::from_fn(answer) {
            let (id, link) = caller.map_err(|error| {
                format!("cannot share memory with a federate: {error}; try `--transport quic`")
            })?;
            links.add_shared(id, link);
        }
        missing.retain(|peer| {
            let is_open = links.arrived.opened.contains(&Identity::Federate(peer.id));
            !is_open && links.shared(peer.id).is_none()
        });
        if missing.is_empty() {
            return Ok(());
        }
        check_rti(links)?;
        for (lost, error) in &links.arrived.closed {
            if let Some(peer) = missing.iter().find(|peer| Identity::Federate(peer.id) == *lost) {
                return Err(unreachable(peer, error));
            }
        }
        attend(links, door.as_ref(), None);
    }
}
