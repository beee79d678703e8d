//! The RTI's sockets, the tickets that lead federates to them, and what they send once admitted.

use std::collections::VecDeque;
use std::fs::DirBuilder;
use std::future::poll_fn;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::task::Poll;
use std::time::Instant;

use lfc_program::{FederateId, Plan, ProcessId, Returns};
use lfc_protocol::codec::MAX_PAYLOAD;
use lfc_protocol::{FromRti, MemberId, Tag, ToRti, codec};
use lfc_transport::quic::{Authority, Endpoint, Error, Identity, Limits, Ticket, resolve};
use tokio::io::unix::{AsyncFd, AsyncFdReadyGuard};
use tokio::time::sleep_until;

use crate::alerts::{Alert, Alerted, End};
use crate::console::say;

/// The most that may wait to be sent to a federate that does not read.
const MAX_BACKLOG: usize = 32 << 20;
/// So that a stranger cannot fill the log.
const MOST_WARNINGS: usize = 10;

pub(crate) struct Connections {
    endpoint: Endpoint,
    /// One for each of the endpoint's sockets.
    files: Vec<AsyncFd<OwnedFd>>,
    alerts: Alerted,
    /// Each with whether its federate can come back.
    tickets: Vec<(PathBuf, bool)>,
    heard: Heard,
}

pub(crate) enum Event {
    Frame(MemberId, ToRti),
    Closed(MemberId, Error),
    /// Of a checkpoint, as of just before this tag.
    Part(MemberId, Tag, Vec<u8>),
    /// From a member that can come back, until it is [promoted](Connections::promote).
    Newcomer(MemberId, ToRti),
    /// Its link has closed, or another newcomer has taken its place.
    NewcomerGone(MemberId),
    Ended(ProcessId, End),
    Signal(i32),
}

#[derive(Default)]
struct Heard {
    events: VecDeque<Event>,
    refusals: usize,
}

impl Connections {
    /// Listens on loopback or where `--rti` says, with fresh credentials, and writes each
    /// federate's ticket. An RTI that has a ticket of its own uses that, and the federates already
    /// have theirs.
    pub(crate) fn open(plan: &Plan, run_dir: &Path, alerts: Alerted) -> Result<Self, String> {
        let address = given_address(plan)?;
        let port = plan.program.host.as_ref().and_then(|host| host.port);
        let address = address.unwrap_or((Ipv4Addr::LOCALHOST, port.unwrap_or(0)).into());
        let authority = Authority::new().map_err(|error| error.to_string())?;
        let issue = |identity| authority.issue(identity).map_err(|error| error.to_string());
        let path = Ticket::rti_path(run_dir);
        let own =
            Ticket::read(&path).map_err(|e| format!("cannot read {}: {e}", path.display()))?;
        let fresh = issue(Identity::Rti)?;
        // Only the parts of checkpoints are large.
        let room = |flag: &Option<PathBuf>| if flag.is_some() { MAX_PAYLOAD } else { 0 };
        let (flags, silence) = (&plan.options.flags, plan.options.settings.silence_limit());
        let limits = Limits {
            body: room(&flags.checkpoint),
            backlog: MAX_BACKLOG + room(&flags.resume),
            silence,
        };
        let credentials = own.as_ref().map_or(&fresh, |ticket| &ticket.credentials);
        let endpoint = Endpoint::bind(address, credentials, limits);
        let mut endpoint = endpoint.map_err(|error| error.to_string())?;
        let can_return = |id| plan.returns(id) != Returns::default();
        let partitions = plan.program.partitions.iter().enumerate();
        partitions
            .filter(|(_, it)| can_return(it.federate))
            .for_each(|(id, _)| endpoint.expect_returns(id));
        let (files, tickets) = (vec![], vec![]);
        let mut connections = Self { endpoint, files, alerts, tickets, heard: Heard::default() };
        connections.watch_new_sockets()?;
        if own.is_some() {
            return Ok(connections);
        }

        let cannot_write = |error| format!("cannot write to {}: {error}", run_dir.display());
        DirBuilder::new().recursive(true).mode(0o700).create(run_dir).map_err(cannot_write)?;
        for (id, federate) in FederateId::all(&plan.program.federates) {
            let path = Ticket::path(run_dir, &federate.name);
            ticket(plan, id, &authority, connections.address())?
                .write(&path)
                .map_err(cannot_write)?;
            connections.tickets.push((path, can_return(id)));
        }
        Ok(connections)
    }

    /// Listens on one more address.
    pub(crate) fn listen(&mut self, ip: IpAddr) -> Result<(), String> {
        self.endpoint.listen(ip).map_err(|error| error.to_string())?;
        self.watch_new_sockets()
    }

    fn watch_new_sockets(&mut self) -> Result<(), String> {
        for file in self.endpoint.files().skip(self.files.len()) {
            let file = file.try_clone_to_owned().map_err(|error| error.to_string())?;
            self.files
                .push(crate::alerts::watch_readable(file).map_err(|error| error.to_string())?);
        }
        Ok(())
    }

    pub(crate) fn addresses(&self) -> impl Iterator<Item = SocketAddr> {
        self.endpoint.addresses()
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.endpoint.address()
    }

    pub(crate) fn address_of(&self, link: Identity) -> Option<SocketAddr> {
        self.endpoint.address_of(link)
    }

    /// It leaves with the next wait.
    pub(crate) fn send(&mut self, to: MemberId, frame: &FromRti) {
        self.endpoint.send(Identity::Federate(to), frame);
    }

    pub(crate) fn send_on(&mut self, link: Identity, frame: &FromRti) {
        self.endpoint.send(link, frame);
    }

    /// What the member gets of the checkpoint that the run resumes.
    pub(crate) fn send_part(&mut self, to: MemberId, part: &[u8]) {
        if let Some(outbox) = self.endpoint.outbox(Identity::Federate(to)) {
            outbox.push(&FromRti::Resume, part.into());
        }
    }

    /// Makes a newcomer the member itself. Take all events first, since they name the old links.
    pub(crate) fn promote(&mut self, member: MemberId) {
        self.endpoint.promote(member);
    }

    pub(crate) fn abort(&mut self, link: Identity, reason: &str) {
        self.endpoint.abort(link, reason);
    }

    pub(crate) fn turn_away(&mut self, federate: MemberId, reason: &str) {
        self.endpoint.abort(Identity::Federate(federate), reason);
    }

    /// Answers callers with no wait, and keeps the events for later.
    pub(crate) fn attend(&mut self) {
        self.endpoint.receive(|event| self.heard.note(event));
        self.endpoint.transmit();
    }

    /// `None` at the deadline. Before it waits, it sends what is waiting.
    pub(crate) async fn next_event(&mut self, deadline: Option<Instant>) -> Option<Event> {
        while self.heard.events.is_empty() && deadline.is_none_or(|time| Instant::now() < time) {
            self.endpoint.transmit();
            let due = self.endpoint.deadline().into_iter().chain(deadline).min();
            tokio::select! {
                Some(alert) = self.alerts.recv() => self.take_alert(alert),
                ready = readable(&self.files) => {
                    if !self.endpoint.receive(|event| self.heard.note(event)) {
                        ready.into_iter().for_each(|mut file| file.clear_ready());
                    }
                }
                () = sleep_until(due.unwrap_or_else(Instant::now).into()), if due.is_some() => {
                    self.attend();
                }
            }
        }
        self.heard.events.pop_front()
    }

    fn take_alert(&mut self, alert: Alert) {
        // A process's last words say more than its end.
        self.attend();
        let event = match alert {
            Alert::Signal(signal) => Some(Event::Signal(signal)),
            Alert::Ended(id, end) => Some(Event::Ended(id, end)),
            Alert::Calls(id, ip) => self.listen(ip).err().map(|error| {
                let how = format!("its host sees this one as {ip}, but the RTI {error}");
                Event::Ended(id, End::for_good(how))
            }),
        };
        self.heard.events.extend(event);
    }

    /// Has these come again, before any others.
    pub(crate) fn put_back(&mut self, events: Vec<Event>) {
        events.into_iter().rev().for_each(|event| self.heard.events.push_front(event));
    }

    /// Those that have come already.
    pub(crate) fn take_events(&mut self) -> VecDeque<Event> {
        std::mem::take(&mut self.heard.events)
    }

    /// All but those of the federates that can come back.
    pub(crate) fn remove_used_tickets(&mut self) {
        let used = self.tickets.extract_if(.., |(_, can_return)| !*can_return);
        used.for_each(|(ticket, _)| _ = std::fs::remove_file(ticket));
    }

    pub(crate) fn close(&mut self, failure: Option<&str>) {
        self.endpoint.close(failure);
    }
}

impl Drop for Connections {
    fn drop(&mut self) {
        self.tickets.iter().for_each(|(ticket, _)| _ = std::fs::remove_file(ticket));
        self.close(Some("the RTI has ended"));
    }
}

/// Waits until one is, and returns all that are.
async fn readable(files: &[AsyncFd<OwnedFd>]) -> Vec<AsyncFdReadyGuard<'_, OwnedFd>> {
    poll_fn(|context| {
        let ready = files.iter().filter_map(|file| match file.poll_read_ready(context) {
            Poll::Ready(guard) => guard.ok(),
            Poll::Pending => None,
        });
        Some(ready.collect::<Vec<_>>())
            .filter(|all| !all.is_empty())
            .map_or(Poll::Pending, Poll::Ready)
    })
    .await
}

impl Heard {
    fn note(&mut self, event: lfc_transport::quic::Event) -> Result<(), codec::DecodeError> {
        use lfc_transport::quic::Event::{Closed, Frame, Opened, Refused};
        match event {
            Frame(Identity::Federate(id), frame) => {
                self.events.push_back(match codec::decode(frame.head)? {
                    ToRti::Part(tag) => Event::Part(id, tag, frame.body.into_owned()),
                    frame => Event::Frame(id, frame),
                });
            }
            Frame(Identity::Newcomer(id), frame) => {
                self.events.push_back(Event::Newcomer(id, codec::decode(frame.head)?));
            }
            Opened(Identity::Newcomer(id)) | Closed(Identity::Newcomer(id), _) => {
                // An answer to those would reach the next one.
                self.events.retain(|it| !matches!(it, Event::Newcomer(from, _) if *from == id));
                self.events.push_back(Event::NewcomerGone(id));
            }
            Closed(Identity::Federate(id), error) => {
                self.events.push_back(Event::Closed(id, error))
            }
            Refused(address, error) if self.refusals < MOST_WARNINGS => {
                self.refusals += 1;
                say("warning", format!("the RTI refused a connection from {address}: {error}"));
            }
            _ => {}
        }
        Ok(())
    }
}

/// It has credentials for each of the federate's partitions, which join one by one.
pub(crate) fn ticket(
    plan: &Plan,
    federate: FederateId,
    authority: &Authority,
    rti: SocketAddr,
) -> Result<Ticket, String> {
    let issue = |id: lfc_program::PartitionId| authority.issue(Identity::Federate(id.index()));
    let all: Result<Vec<_>, _> = plan.program.partitions_of(federate).map(issue).collect();
    let mut enclaves = all.map_err(|error| error.to_string())?;
    Ok(Ticket { rti, credentials: enclaves.remove(0), enclaves })
}

/// What `--rti` names.
pub(crate) fn given_address(plan: &Plan) -> Result<Option<SocketAddr>, String> {
    let address = plan.options.flags.rti.as_deref().map(resolve);
    address.transpose().map_err(|error| format!("--rti: {error}"))
}
