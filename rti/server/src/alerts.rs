//! What the RTI hears from the operating system, and not from a link.

use std::io;
use std::net::IpAddr;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use lfc_program::ProcessId;
use lfc_protocol::ProcessKey;
use rustix::process::{WaitId, WaitIdOptions, waitid};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use crate::failure::Failure;

pub(crate) enum Alert {
    Signal(i32),
    Ended(ProcessId, End),
    /// A process on another host is about to call this address.
    Calls(ProcessId, IpAddr),
}

/// How a process has ended.
pub(crate) struct End {
    /// For the user.
    pub how: String,
    /// On its host. `None` if it cannot be started, or its host is gone, so that it cannot come back.
    pub id: Option<u32>,
    /// Whether a launcher had started it.
    pub is_launched: bool,
    /// Whether it is known to have failed by itself.
    pub is_crash: bool,
}

impl End {
    pub(crate) fn for_good(how: String) -> Self {
        Self { how, id: None, is_launched: true, is_crash: false }
    }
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

/// For a process on this host. Of a child of this one, the launcher can tell more.
pub(crate) async fn watch_process(id: ProcessId, key: ProcessKey, alerts: Alerts) -> Option<()> {
    let process = lfc_transport::system::watch_process(&key)?;
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    waitid(WaitId::PidFd(process.as_fd()), peek).err()?;
    watch_readable(process).ok()?.readable().await.ok()?.retain_ready();
    let how = "its process ended".into();
    alerts
        .send(Alert::Ended(id, End { how, id: Some(key.id), is_launched: false, is_crash: false }))
        .ok()
}

pub(crate) fn watch_readable<T: AsRawFd + Into<OwnedFd>>(file: T) -> io::Result<AsyncFd<T>> {
    #[allow(unsafe_code)]
    // SAFETY: the file is owned, so it stays open.
    Ok(unsafe { AsyncFd::register_with_interest(file, Interest::READABLE) }?)
}
