//! From a ticket in the run's folder to the start time, with links to the RTI and to each peer.

use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lfc_program::{Plan, Transport};
use lfc_protocol::codec::MAX_PAYLOAD;
use lfc_protocol::{FromRti, MemberId, Peer, ToRti};
use lfc_transport::quic::{Endpoint, Identity, Limits, Route, Ticket, resolve};
use lfc_transport::shm::{Listener, Pool};

use super::clock_sync::Synchronizer;
use super::links::Links;
use super::{out_of_turn, rti_lost};
use crate::federate::Federate;
use crate::process::Process;

const LOOK_AGAIN: Duration = Duration::from_millis(20);
const RETRY: Duration = Duration::from_secs(1);
/// After this long a federate says what it is waiting for.
const EXPLAIN_AFTER: Duration = Duration::from_secs(5);
/// How long a federate that gives up tries to tell the RTI so.
pub(super) const LAST_WORDS: Duration = Duration::from_secs(2);

pub(crate) struct Joined {
    pub links: Links,
    /// Enclaves go by their federate's clock.
    pub clock: Option<Synchronizer>,
    pub start: i64,
    pub entry: Entry,
    /// With `--resume`, what it gets of the checkpoint.
    pub part: Option<Vec<u8>>,
}

/// How a partition enters the run.
#[derive(Clone, Copy)]
pub(crate) enum Entry {
    AtStart,
    Afresh,
    Recovering { has_crashed: bool, has_run: bool },
}

/// `position` is among the federate's partitions.
pub(crate) fn join(federate: &'static Federate, position: usize) -> Result<Joined, String> {
    let (plan, own) = (federate.plan, federate.partitions()[position].id.index());
    let (program, flags) = (&plan.program, &plan.options.flags);
    let run_dir = flags.run_dir.as_deref().ok_or_else(|| {
        format!(
            "this is one federate of a program: run `{}`, or give it and `RTI` the same \
             `--run-dir DIR`",
            program.name
        )
    })?;
    let path = Ticket::path(run_dir, &program.federates[federate.id].name);
    let port = plan.program.udp_port(federate.partitions()[position].id);
    let mut links = reach_rti(federate.process, &path, position, port)?;
    let listener = shared_pool(federate.process).and_then(|_| Listener::open().ok());
    let name = listener.as_ref().map(|listener| listener.name);
    let process = lfc_transport::system::own_process();
    if plan.returns(federate.id).is_transient {
        links.tell_rti(&ToRti::Interface(plan.interface(federate.id)));
    }
    links.tell_rti(&ToRti::Join { fingerprint: plan.fingerprint(), listener: name, process });
    links.rti_process = match next_from_rti(&mut links)? {
        FromRti::Welcome(process) => {
            process.as_ref().and_then(lfc_transport::system::watch_process)
        }
        other => return Err(out_of_turn(&other)),
    };
    let (peers, is_late) = match next_from_rti(&mut links)? {
        FromRti::Peers(peers) => (peers, false),
        FromRti::RunningPeers(peers) => (peers, true),
        other => return Err(out_of_turn(&other)),
    };
    meet_peers(federate.process, own, &mut links, listener, peers, is_late)?;
    links.endpoint.stop_answering();

    let clock = (position == 0).then(|| set_clock(federate, &mut links)).transpose()?;
    links.tell_rti(&ToRti::Ready);
    let mut part = None;
    let (start, entry) = loop {
        let frame = next_from_rti(&mut links)?;
        if let FromRti::Enter { restarts, .. } = frame {
            federate.partitions()[position].probe.note_restarts(restarts);
        }
        match frame {
            FromRti::Resume => part = Some(std::mem::take(&mut links.arrived.part)),
            FromRti::Start(start) => break (start, Entry::AtStart),
            FromRti::Enter { start, recovers: false, .. } => break (start, Entry::Afresh),
            FromRti::Enter { start, has_crashed, has_run, .. } => {
                break (start, Entry::Recovering { has_crashed, has_run });
            }
            other => return Err(out_of_turn(&other)),
        }
    };
    Ok(Joined { links, clock, start, entry, part })
}

fn set_clock(federate: &'static Federate, links: &mut Links) -> Result<Synchronizer, String> {
    let settings = &federate.plan.options.settings;
    let mut clock = Synchronizer::new(
        &federate.clock,
        &settings.clock_sync,
        federate.id.index(),
        is_beside_rti(links.endpoint.address()),
    );
    while clock.needs_probe() {
        links.tell_rti(&clock.probe());
        match next_from_rti(links)? {
            FromRti::ClockReply { probe, time } => clock.handle_reply(probe, time),
            other => return Err(out_of_turn(&other)),
        }
    }
    match clock.complaint() {
        // It waits for no clock.
        Some(complaint) if settings.fast => federate.process.warn(complaint),
        Some(complaint) => {
            links.close(Some(&complaint));
            return Err(complaint);
        }
        None => {}
    }
    Ok(clock)
}

/// A federate on the RTI's host is on loopback.
fn is_beside_rti(federate: SocketAddr) -> bool {
    federate.ip().is_loopback()
}

/// Returns once the RTI has answered by closing the link, or it has had time to.
pub(super) fn give_up(links: &mut Links, cause: String) {
    links.tell_rti(&ToRti::GiveUp(cause));
    let limit = Instant::now() + LAST_WORDS;
    while links.endpoint.address_of(Identity::Rti).is_some() && Instant::now() < limit {
        attend(links, None, Some(limit));
    }
}

/// Sends, sleeps until there may be news, and takes that in.
fn attend(links: &mut Links, listener: Option<&Listener>, until: Option<Instant>) {
    links.transmit();
    let (mut files, due) = links.prepare_to_sleep();
    listener.inspect(|listener| files.add(listener.as_fd().as_raw_fd()));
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
        match links.arrived.from_rti.pop_front() {
            Some(FromRti::Gone(peer)) => links.forget(peer),
            Some(frame) => return Ok(frame),
            None => {
                check_rti(links)?;
                attend(links, None, None);
            }
        }
    }
}

/// A ticket may be left from an earlier run, so it keeps looking for a newer one as it tries.
fn reach_rti(process: &Process, path: &Path, position: usize, port: u16) -> Result<Links, String> {
    let plan = process.plan;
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
            process.embedder.show("note", &format!("still trying to join: {obstacle}"));
        }
        let ticket =
            Ticket::read(path).map_err(|e| format!("cannot read {}: {e}", path.display()))?;
        if let Some(ticket) = ticket.filter(|new| attempt.as_ref().is_none_or(|old| old.0 != *new))
        {
            // In a cluster or while a board boots, the RTI's name or the way there may come later.
            match find_rti(plan, &ticket) {
                Ok((rti, route)) => {
                    let mut address = route.source;
                    address.set_port(port);
                    // The last attempt may have that port.
                    drop(attempt.take());
                    let links = call(plan, &ticket, position, rti, address)?;
                    if !has_called {
                        obstacle =
                            format!("no RTI at {rti}: {}", lfc_transport::quic::Error::NoAnswer);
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
            return Ok(links);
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

fn find_rti(plan: &Plan, ticket: &Ticket) -> Result<(SocketAddr, Route), String> {
    let given = plan.options.flags.rti.as_deref().map(resolve).transpose();
    let mut rti = given.map_err(|error| format!("--rti: {error}"))?.unwrap_or(ticket.rti);
    // The RTI has taken that for any free one.
    if rti.port() == 0 {
        rti.set_port(ticket.rti.port());
    }
    let route = Route::to(rti).map_err(|error| format!("no way to the RTI at {rti}: {error}"))?;
    if rti.ip().is_unspecified() {
        rti.set_ip(route.source.ip());
    }
    Ok((rti, route))
}

/// Peers are told the address that the RTI sees, so it listens on that alone.
fn call(
    plan: &Plan,
    ticket: &Ticket,
    position: usize,
    rti: SocketAddr,
    address: SocketAddr,
) -> Result<Links, String> {
    // The protocol's own flow control bounds the backlog.
    let silence = plan.options.settings.silence_limit();
    let limits = Limits { body: MAX_PAYLOAD, backlog: usize::MAX, silence };
    let credentials = std::iter::once(&ticket.credentials).chain(&ticket.enclaves).nth(position);
    let credentials = credentials.ok_or("its ticket is for another build of the program")?;
    let endpoint = Endpoint::bind(address, credentials, limits);
    let mut endpoint = endpoint.map_err(|error| error.to_string())?;
    let calling = endpoint.connect(rti, Identity::Rti);
    calling.map_err(|error| format!("cannot call the RTI at {rti}: {error}"))?;
    Ok(Links::new(endpoint))
}

/// Of two federates that share a channel, one calls the other. At the start, the caller is the one
/// on loopback, which then need not listen beyond it, or else the earlier.
fn meet_peers(
    process: &Process,
    own: MemberId,
    links: &mut Links,
    listener: Option<Listener>,
    mut missing: Vec<Peer>,
    is_late: bool,
) -> Result<(), String> {
    let Process { plan, pool, .. } = process;
    let unreachable = |peer: &Peer, error: &lfc_transport::quic::Error| {
        let name = &plan.program.partitions[peer.id].name;
        format!("cannot reach federate `{name}` at {}: {error}", peer.address)
    };
    let (address, rank) = (links.endpoint.address(), |id, address| (!is_beside_rti(address), id));
    let calls = |peer: &&Peer| match is_late {
        true => newcomer_calls(address, peer.address),
        false => rank(own, address) < rank(peer.id, peer.address),
    };
    for peer in missing.iter().filter(calls) {
        links.call(peer, listener.as_ref().map(|_| pool)).map_err(|it| unreachable(peer, &it))?;
    }
    loop {
        let identify = |secret| Some(missing.iter().find(|peer| peer.secret == secret)?.id);
        let answer = || listener.as_ref()?.answer(identify, pool).transpose();
        for caller in std::iter::from_fn(answer) {
            let (id, link) = caller.map_err(|error| {
                format!("cannot share memory with a federate: {error}; try `--transport quic`")
            })?;
            links.add_shared(id, link);
        }
        while let Some(&FromRti::Gone(id)) = links.arrived.from_rti.front() {
            links.arrived.from_rti.pop_front();
            links.forget(id);
            missing.retain(|peer| peer.id != id);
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
        attend(links, listener.as_ref(), None);
    }
}

/// During a run the peers call the newcomer, so that they need not listen. But from another host
/// they cannot reach one that is on loopback.
pub(super) fn newcomer_calls(newcomer: SocketAddr, peer: SocketAddr) -> bool {
    is_beside_rti(newcomer) && !is_beside_rti(peer)
}

/// `None` if the process is to share no memory.
pub(super) fn shared_pool(process: &Process) -> Option<&Arc<Pool>> {
    (process.plan.options.flags.transport == Transport::Auto).then_some(&process.pool)
}
