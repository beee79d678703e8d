//! How two federates find that they are on one host, and come to share memory.
//!
//! A listener is an abstract Unix socket with a random name, so only processes in the same network
//! namespace can reach it. Both ends must be the same user's, and the caller must know a secret.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::Arc;
use std::time::Duration;

use rustix::net::sockopt;

use super::socket::{receive, send_with_file};
use super::{Link, Pool, memory};

/// A caller speaks as soon as it has connected, unless its host is very busy.
const PATIENCE: Duration = Duration::from_secs(10);

/// Where peers of the same user [`call`] to set up a link.
pub struct Listener {
    /// Random. It names a socket in Linux's abstract namespace, so no file is left behind.
    pub name: u128,
    listener: UnixListener,
}

fn address(name: u128) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("lfc-multi-{name:032x}"))
}

fn check_user(socket: &UnixStream) -> io::Result<()> {
    match sockopt::socket_peercred(socket)?.uid == rustix::process::geteuid() {
        true => Ok(()),
        false => Err(io::Error::other("it is another user's process")),
    }
}

/// Fails if the listener is not on this host, or this process may not have the memory.
pub fn call(listener: u128, secret: u128, pool: &Arc<Pool>) -> io::Result<Link> {
    let file = memory::create(memory::WHOLE)?;
    let socket = UnixStream::connect_addr(&address(listener)?)?;
    check_user(&socket)?;
    let ([to, from], memory) = memory::map(&file)?;
    send_with_file(&socket, &secret.to_le_bytes(), file.as_fd())?;
    Link::new(socket, [to, from], memory, pool)
}

impl Listener {
    /// Under a new name.
    pub fn open() -> io::Result<Self> {
        let mut name = [0; size_of::<u128>()];
        getrandom::fill(&mut name).map_err(|error| io::Error::other(error.to_string()))?;
        let name = u128::from_le_bytes(name);
        let listener = UnixListener::bind_addr(&address(name)?)?;
        listener.set_nonblocking(true)?;
        Ok(Self { name, listener })
    }

    /// The next caller that `identify` knows by its secret. Others are turned away.
    pub fn answer<Peer>(
        &self,
        identify: impl Fn(u128) -> Option<Peer>,
        pool: &Arc<Pool>,
    ) -> io::Result<Option<(Peer, Link)>> {
        loop {
            let socket = match self.listener.accept() {
                Ok((socket, _)) => socket,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(None),
                Err(error) => return Err(error),
            };
            let mut secret = [0; _];
            let greeting = check_user(&socket).and_then(|()| {
                socket.set_read_timeout(Some(PATIENCE))?;
                receive(&socket, &mut secret)
            });
            let Ok((_, Some(file))) = greeting else { continue };
            let Some(peer) = identify(u128::from_le_bytes(secret)) else { continue };
            let ([from, to], memory) = memory::map(&file?)?;
            return Ok(Some((peer, Link::new(socket, [to, from], memory, pool)?)));
        }
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }
}
