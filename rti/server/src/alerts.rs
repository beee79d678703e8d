//! What the RTI hears from the operating system, and not from a link.

use std::net::IpAddr;
use std::os::fd::OwnedFd;

use lfc_program::FederateId;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use crate::failure::Failure;

pub(crate) enum Alert {
    Signal(i32),
    /// A federate's process has ended, in this way.
    Ended(FederateId, String),
    /// A federate on another host is about to call this address.
    Calls(FederateId, IpAddr),
}

pub(crate) type Alerts = mpsc::UnboundedSender<Alert>;
pub(crate) type Alerted = mpsc::UnboundedReceiver<Alert>;

/// Passes the first SIGINT or SIGTERM on. The future ends with the second.
pub(crate) fn watch_signals(alerts: Alerts) -> Result<impl Future<Output = Failure>, String> {
    let listen = |kind| signal(kind).map_err(|error| format!("cannot handle signals: {error}"));
    let kinds = [SignalKind::interrupt(), SignalKind::terminate()];
    let (mut interrupt, mut terminate) = (listen(kinds[0])?, listen(kinds[1])?);
    let mut next = async move || {
        tokio::select! {
            _ = interrupt.recv() => kinds[0].as_raw_value(),
            _ = terminate.recv() => kinds[1].as_raw_value(),
        }
    };
    Ok(async move {
        alerts.send(Alert::Signal(next().await)).ok();
        Failure::of_signal(next().await, "interrupted again, so the run ends at once")
    })
}

/// For a federate that this process did not start.
pub(crate) async fn watch_process(id: FederateId, process: OwnedFd, alerts: Alerts) -> Option<()> {
    #[allow(unsafe_code)]
    // SAFETY: the file is owned, so it stays open.
    let process = unsafe { AsyncFd::register_with_interest(process, Interest::READABLE) }.ok()?;
    process.readable().await.ok()?.retain_ready();
    alerts.send(Alert::Ended(id, "its process ended".into())).ok()
}
