//! Lets viewers on the launcher's host look at the processes on other hosts.
//!
//! The launcher listens in place of each. It hands a call to an `ssh` of its own, so that a slow viewer
//! never shares a stream with the run. At the far end, this executable passes the bytes on.

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use lfc_program::ProcessId;
use lfc_transport::inspection::{Address, Channel};
use tokio::process::Child;
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::alerts::watch_readable;
use crate::remote::Login;

/// After a call has failed, those for this long are hung up, or a viewer would log in without pause.
const PAUSE: Duration = Duration::from_secs(2);
/// How many calls a process may have at once.
const MOST_CALLS: usize = 64;

/// Listens until the launcher ends. If it cannot, the run goes on unseen.
pub(crate) async fn relay_to(login: Arc<Login>, run: i64, ProcessId(process): ProcessId) {
    let listener = Address { run, process, is_relayed: true }.listen();
    let Ok(listener) = listener.and_then(watch_readable) else { return };
    let (mut calls, mut paused_until) = (JoinSet::new(), Instant::now());
    loop {
        tokio::select! {
            Some(succeeded) = calls.join_next() => if !matches!(succeeded, Ok(Some(true))) {
                paused_until = Instant::now() + PAUSE;
            },
            Ok(mut ready) = listener.readable() => match ready.try_io(|it| it.get_ref().accept()) {
                Ok(Ok(viewer)) if paused_until <= Instant::now() && calls.len() < MOST_CALLS => {
                    let ssh = hand_over(viewer, &login, run, process);
                    calls.spawn(async { Some(ssh.ok()?.wait().await.ok()?.success()) });
                }
                // With no file left, the call stays where it is.
                Ok(Err(_)) => tokio::time::sleep(Duration::from_millis(10)).await,
                _ => {}
            },
        }
    }
}

/// The `ssh` may outlive the launcher, to deliver the last values. It ends when either side hangs up.
fn hand_over(viewer: Channel, login: &Login, run: i64, process: u32) -> io::Result<Child> {
    let socket = OwnedFd::from(viewer);
    let mut ssh =
        login.run_again(&["--run-relay-viewer", &run.to_string(), &process.to_string()])?;
    ssh.stdin(socket.try_clone()?).stdout(socket).stderr(Stdio::null()).process_group(0).spawn()
}

/// The far end: joins the standard streams to a process of this host.
pub(crate) fn relay_here(run: i64, process: u32) -> io::Result<()> {
    let channel = Address { run, process, is_relayed: false }.call()?;
    let socket = UnixStream::from(OwnedFd::from(channel));
    let (sender, ends) = mpsc::channel();
    let (writer, other) = (socket.try_clone()?, sender.clone());
    std::thread::spawn(move || other.send(pass(io::stdin(), writer)));
    std::thread::spawn(move || sender.send(pass(socket, io::stdout())));
    ends.recv().map_err(io::Error::other)?
}

/// Unlike `io::copy`, it leaves nothing in the buffer of standard output.
fn pass(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut bytes = vec![0; 1 << 16];
    while let size @ 1.. = from.read(&mut bytes)? {
        to.write_all(&bytes[..size]).and_then(|()| to.flush())?;
    }
    Ok(())
}
