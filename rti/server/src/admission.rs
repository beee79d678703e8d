//! The RTI's socket, the tickets that lead federates to it, and what they send once admitted.

use std::fs::DirBuilder;
use std::net::SocketAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use lfc_program::Plan;
use lfc_protocol::{FromRti, MemberId, ToRti, codec};
use lfc_quic::{Authority, Endpoint, Error, Identity, Ticket};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::time::sleep_until;

pub struct Venue {
    endpoint: AsyncFd<Endpoint>,
    tickets: Vec<PathBuf>,
    events: Vec<(MemberId, Event)>,
}

pub enum Event {
    Frame(ToRti),
    Closed(Error),
}

impl Venue {
    /// Listens, with fresh credentials, and writes each federate's ticket.
    pub fn open(plan: &Plan, run_dir: &Path) -> Result<Self, String> {
        let address = plan.options.flags.rti_address()?;
        let address = address.unwrap_or(SocketAddr::from(([127, 0, 0, 1], 0)));
        let authority = Authority::new().map_err(|error| error.to_string())?;
        let issue = |identity| authority.issue(identity).map_err(|error| error.to_string());
        // No frame for the RTI has a body.
        let endpoint = Endpoint::bind(address, &issue(Identity::Rti)?, 0);
        let endpoint = endpoint.map_err(|error| error.to_string())?;
        // SAFETY: an endpoint keeps its socket open for as long as it lives.
        let endpoint = unsafe { AsyncFd::register_with_interest(endpoint, Interest::READABLE) };
        let mut venue = Self {
            endpoint: endpoint.map_err(|e| e.to_string())?,
            tickets: vec![],
            events: vec![],
        };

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

    /// It leaves with the next call of [`Self::exchange`].
    pub fn send(&mut self, to: MemberId, frame: &FromRti) {
        self.endpoint.get_mut().send(Identity::Federate(to), frame);
    }

    pub fn turn_away(&mut self, federate: MemberId, reason: &str) {
        self.endpoint.get_mut().abort(Identity::Federate(federate), reason);
    }

    /// Answers callers with no wait, and keeps the events for later.
    pub fn attend(&mut self) {
        let endpoint = self.endpoint.get_mut();
        endpoint.receive(|event| note(event, &mut self.events));
        endpoint.transmit();
    }

    /// Sends what is waiting, and returns the next events. Nothing is lost if the future is dropped.
    pub async fn exchange(&mut self) -> Vec<(MemberId, Event)> {
        while self.events.is_empty() {
            self.endpoint.get_mut().transmit();
            let deadline = self.endpoint.get_ref().deadline();
            tokio::select! {
                Ok(mut socket) = self.endpoint.readable_mut() => {
                    if !socket.get_inner_mut().receive(|event| note(event, &mut self.events)) {
                        socket.clear_ready();
                    }
                }
                () = sleep_until(deadline.unwrap_or_else(Instant::now).into()), if deadline.is_some() => self.attend(),
            }
        }
        std::mem::take(&mut self.events)
    }

    pub fn close(&mut self, outcome: &Result<(), String>) {
        self.endpoint.get_mut().close(outcome.as_ref().err().map(String::as_str));
    }
}

impl Drop for Venue {
    fn drop(&mut self) {
        for ticket in &self.tickets {
            std::fs::remove_file(ticket).ok();
        }
    }
}

fn note(
    event: lfc_quic::Event,
    events: &mut Vec<(MemberId, Event)>,
) -> Result<(), codec::DecodeError> {
    use lfc_quic::Event::{Closed, Frame, Refused};
    match event {
        Frame(Identity::Federate(id), it) => {
            events.push((id, Event::Frame(codec::decode(it.head)?)))
        }
        Closed(Identity::Federate(id), error) => events.push((id, Event::Closed(error))),
        Refused(address, error) => {
            eprintln!("warning: the RTI refused a connection from {address}: {error}");
        }
        _ => {}
    }
    Ok(())
}
