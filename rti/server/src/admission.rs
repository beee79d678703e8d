//! The RTI's socket, the tickets that lead federates to it, and what they send once admitted.

use std::collections::VecDeque;
use std::fs::DirBuilder;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use lfc_program::Plan;
use lfc_protocol::{FromRti, MemberId, ToRti, codec};
use lfc_quic::{Authority, Endpoint, Error, Identity, Limits, Ticket};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::time::sleep_until;

use crate::alerts::{Alert, Alerted};
use crate::console::say;

/// The most that may wait to be sent to a federate that does not read.
const MAX_BACKLOG: usize = 32 << 20;
/// So that a stranger cannot fill the log.
const MOST_WARNINGS: usize = 10;

pub struct Venue {
    endpoint: AsyncFd<Endpoint>,
    alerts: Alerted,
    tickets: Vec<PathBuf>,
    heard: Heard,
}

pub enum Event {
    Frame(MemberId, ToRti),
    Closed(MemberId, Error),
    /// Its process has ended, in this way.
    Ended(MemberId, String),
    Signal(i32),
}

#[derive(Default)]
struct Heard {
    events: VecDeque<Event>,
    refusals: usize,
}

impl Venue {
    /// Listens, with fresh credentials, and writes each federate's ticket. An RTI that has a ticket
    /// of its own uses that, and the federates already have theirs.
    pub fn open(plan: &Plan, run_dir: &Path, alerts: Alerted) -> Result<Self, String> {
        let address = plan.options.flags.rti_address()?;
        let address = address.unwrap_or_else(|| default_address(plan));
        let authority = Authority::new().map_err(|error| error.to_string())?;
        let issue = |identity| authority.issue(identity).map_err(|error| error.to_string());
        let path = Ticket::rti_path(run_dir);
        let own =
            Ticket::read(&path).map_err(|e| format!("cannot read {}: {e}", path.display()))?;
        let fresh = issue(Identity::Rti)?;
        // No frame for the RTI has a body.
        let silence = plan.options.settings.silence_limit();
        let limits = Limits { body: 0, backlog: MAX_BACKLOG, silence };
        let credentials = own.as_ref().map_or(&fresh, |ticket| &ticket.credentials);
        let endpoint = Endpoint::bind(address, credentials, limits);
        let endpoint = endpoint.map_err(|error| error.to_string())?;
        // SAFETY: an endpoint keeps its socket open for as long as it lives.
        let endpoint = unsafe { AsyncFd::register_with_interest(endpoint, Interest::READABLE) };
        let endpoint = endpoint.map_err(|error| error.to_string())?;
        let mut venue = Self { endpoint, alerts, tickets: vec![], heard: Heard::default() };
        if own.is_some() {
            return Ok(venue);
        }

        let cannot_write = |error| format!("cannot write to {}: {error}", run_dir.display());
        DirBuilder::new().recursive(true).mode(0o700).create(run_dir).map_err(cannot_write)?;
        for (index, process) in plan.program.processes.iter().enumerate() {
            let credentials = issue(Identity::Federate(index))?;
            let path = Ticket::path(run_dir, &process.name);
            Ticket { rti: venue.address(), credentials }.write(&path).map_err(cannot_write)?;
            venue.tickets.push(path);
        }
        Ok(venue)
    }

    pub fn address(&self) -> SocketAddr {
        self.endpoint.get_ref().address()
    }

    pub fn address_of(&self, federate: MemberId) -> Option<SocketAddr> {
        self.endpoint.get_ref().address_of(Identity::Federate(federate))
    }

    /// It leaves with the next wait.
    pub fn send(&mut self, to: MemberId, frame: &FromRti) {
        self.endpoint.get_mut().send(Identity::Federate(to), frame);
    }

    pub fn turn_away(&mut self, federate: MemberId, reason: &str) {
        self.endpoint.get_mut().abort(Identity::Federate(federate), reason);
    }

    /// Answers callers with no wait, and keeps the events for later.
    pub fn attend(&mut self) {
        let endpoint = self.endpoint.get_mut();
        endpoint.receive(|event| self.heard.note(event));
        endpoint.transmit();
    }

    /// `None` at the deadline. Before it waits, it sends what is waiting.
    pub async fn next_event(&mut self, deadline: Option<Instant>) -> Option<Event> {
        while self.heard.events.is_empty() && deadline.is_none_or(|time| Instant::now() < time) {
            self.endpoint.get_mut().transmit();
            let due = self.endpoint.get_ref().deadline().into_iter().chain(deadline).min();
            tokio::select! {
                Some(alert) = self.alerts.recv() => {
                    // A process's last words say more than its end.
                    self.attend();
                    self.heard.events.push_back(match alert {
                        Alert::Signal(signal) => Event::Signal(signal),
                        Alert::Ended(id, how) => Event::Ended(id, how),
                    });
                }
                Ok(mut socket) = self.endpoint.readable_mut() => {
                    if !socket.get_inner_mut().receive(|event| self.heard.note(event)) {
                        socket.clear_ready();
                    }
                }
                () = sleep_until(due.unwrap_or_else(Instant::now).into()), if due.is_some() => {
                    self.attend();
                }
            }
        }
        self.heard.events.pop_front()
    }

    /// Those that have come already.
    pub fn take_events(&mut self) -> VecDeque<Event> {
        std::mem::take(&mut self.heard.events)
    }

    pub fn remove_tickets(&mut self) {
        self.tickets.drain(..).for_each(|ticket| _ = std::fs::remove_file(ticket));
    }

    pub fn close(&mut self, failure: Option<&str>) {
        self.endpoint.get_mut().close(failure);
    }
}

impl Drop for Venue {
    fn drop(&mut self) {
        self.remove_tickets();
        self.close(Some("the RTI has ended"));
    }
}

/// On loopback, unless the program names another host.
fn default_address(plan: &Plan) -> SocketAddr {
    let (own, processes) = (plan.program.host.as_ref(), &plan.program.processes);
    let names_hosts =
        own.is_some_and(|it| !it.is_local()) || processes.iter().any(|it| it.host.is_some());
    let is_open = names_hosts && !plan.options.flags.all_local;
    let ip = if is_open { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST };
    (ip, own.and_then(|host| host.port).unwrap_or(0)).into()
}

impl Heard {
    fn note(&mut self, event: lfc_quic::Event) -> Result<(), codec::DecodeError> {
        use lfc_quic::Event::{Closed, Frame, Refused};
        match event {
            Frame(Identity::Federate(id), frame) => {
                self.events.push_back(Event::Frame(id, codec::decode(frame.head)?));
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
