//! The RTI's socket, the tickets that lead federates to it, and what they send once admitted.

use std::fs::DirBuilder;
use std::net::SocketAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use lfc_program::Plan;
use lfc_protocol::{MemberId, ToRti};
use lfc_quic::{Authority, Caller, Endpoint, Error, Identity, Link, Sender, Ticket};
use tokio::sync::mpsc;

pub struct Venue {
    endpoint: Endpoint,
    tickets: Vec<PathBuf>,
}

pub enum Event {
    /// Nothing more is read from the link unless `admit` is answered.
    Called {
        link: Sender,
        fingerprint: u64,
        admit: tokio::sync::oneshot::Sender<()>,
    },
    Frame(ToRti),
    Closed(Error),
}

pub type Events = mpsc::UnboundedReceiver<(MemberId, Event)>;

impl Venue {
    /// Listens, with fresh credentials, and writes each federate's ticket.
    pub fn open(plan: &Plan, run_dir: &Path) -> Result<Self, String> {
        let address = plan.options.flags.rti_address()?;
        let address = address.unwrap_or(SocketAddr::from(([127, 0, 0, 1], 0)));
        let authority = Authority::new().map_err(|error| error.to_string())?;
        let issue = |identity| authority.issue(identity).map_err(|error| error.to_string());
        let endpoint = Endpoint::bind(address, &issue(Identity::Rti)?);
        let mut venue = Self { endpoint: endpoint.map_err(|e| e.to_string())?, tickets: vec![] };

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
        self.endpoint.address()
    }

    pub fn listen(&self) -> Events {
        let (events, received) = mpsc::unbounded_channel();
        let endpoint = self.endpoint.clone();
        tokio::spawn(async move {
            while let Some(caller) = endpoint.next_caller().await {
                tokio::spawn(attend(caller, events.clone()));
            }
        });
        received
    }

    pub async fn close(&self, outcome: &Result<(), String>) {
        self.endpoint.close(outcome.as_ref().err().map(String::as_str)).await;
    }
}

impl Drop for Venue {
    fn drop(&mut self) {
        for ticket in &self.tickets {
            std::fs::remove_file(ticket).ok();
        }
    }
}

async fn attend(caller: Caller, events: mpsc::UnboundedSender<(MemberId, Event)>) -> Option<()> {
    let address = caller.address();
    let (id, mut link, fingerprint) = match greet(caller).await {
        Ok(greeted) => greeted,
        Err(error) => {
            eprintln!("warning: the RTI refused a connection from {address}: {error}");
            return None;
        }
    };
    let (admit, admitted) = tokio::sync::oneshot::channel();
    events.send((id, Event::Called { link: link.sender, fingerprint, admit })).ok()?;
    admitted.await.ok()?;
    loop {
        match link.receiver.receive().await {
            Ok(frame) => events.send((id, Event::Frame(frame))).ok()?,
            Err(error) => return events.send((id, Event::Closed(error))).ok(),
        }
    }
}

async fn greet(caller: Caller) -> Result<(MemberId, Link, u64), Error> {
    let (identity, mut link) = caller.verify().await?;
    match (identity, link.receiver.receive().await?) {
        (Identity::Federate(id), ToRti::Join(fingerprint)) => Ok((id, link, fingerprint)),
        _ => Err(Error::Other("it did not ask to join".into())),
    }
}
