//! The sockets through which viewers look at running processes.
//!
//! Their names are in Linux's abstract namespace, so they need no folder and a killed process leaves
//! nothing behind. Anyone can call or take such a name, so each end checks that the other is the same user.

use std::io::{self, BufReader, ErrorKind, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::Duration;

use lfc_protocol::codec::{self, MAX_PAYLOAD};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::net::{self, AddressFamily, SendFlags, SocketAddrUnix, SocketFlags, SocketType};
use rustix::process::geteuid;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A value of the greatest size, with what is said about it.
const MOST_BYTES: u32 = MAX_PAYLOAD as u32 + 4096;

/// Where one process of one of this user's runs can be reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    /// When the run really started, in nanoseconds since 1970. All its processes agree on that.
    pub run: i64,
    /// Its position among the program's processes.
    pub process: u32,
    /// Whether it is the launcher that listens, for a process on another host.
    pub is_relayed: bool,
}

impl Address {
    fn prefix() -> String {
        format!("lfc-multi/inspect/{}/", geteuid().as_raw())
    }

    fn name(self) -> String {
        format!("{}{}/{}/{}", Self::prefix(), self.run, self.process, self.is_relayed)
    }

    fn parse(rest: &str) -> Option<Self> {
        let [run, process, is_relayed] = Vec::from_iter(rest.split('/')).try_into().ok()?;
        let (run, process) = (run.parse().ok()?, process.parse().ok()?);
        Some(Self { run, process, is_relayed: is_relayed.parse().ok()? })
    }

    /// All that are in use in this network namespace, in order.
    pub fn all() -> io::Result<Vec<Self>> {
        let (table, prefix) = (std::fs::read("/proc/net/unix")?, format!(" @{}", Self::prefix()));
        let table = String::from_utf8_lossy(&table);
        let mut all =
            Vec::from_iter(table.lines().filter_map(|it| Self::parse(it.split_once(&prefix)?.1)));
        all.sort_unstable();
        all.dedup();
        Ok(all)
    }

    /// Its listener does not block.
    pub fn listen(self) -> io::Result<Listener> {
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(self.name())?)?;
        listener.set_nonblocking(true)?;
        Ok(Listener(listener))
    }

    /// It fails at once if the process has stopped taking calls.
    pub fn call(self) -> io::Result<Channel> {
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
        net::connect(&socket, &SocketAddrUnix::new_abstract_name(self.name().as_bytes())?)?;
        Channel::with_same_user(socket.into())
    }
}

/// A process's end, which viewers call.
pub struct Listener(UnixListener);

impl Listener {
    /// Another user's call is hung up, with the error [`ErrorKind::PermissionDenied`].
    pub fn accept(&self) -> io::Result<Channel> {
        Channel::with_same_user(self.0.accept()?.0)
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl AsRawFd for Listener {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

impl From<Listener> for OwnedFd {
    fn from(listener: Listener) -> Self {
        listener.0.into()
    }
}

/// Carries messages, each after its length. Its calls block.
pub struct Channel(BufReader<UnixStream>);

impl Channel {
    fn with_same_user(stream: UnixStream) -> io::Result<Self> {
        if net::sockopt::socket_peercred(&stream)?.uid != geteuid() {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is another user's"));
        }
        stream.set_nonblocking(false)?;
        Ok(Self(BufReader::new(stream)))
    }

    /// After a wait of this long has failed, the channel is of no more use.
    pub fn set_patience(&self, patience: Option<Duration>) -> io::Result<()> {
        self.0.get_ref().set_read_timeout(patience)?;
        self.0.get_ref().set_write_timeout(patience)
    }

    /// A peer that is gone gives an error, and no signal.
    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        self.send_all([message])
    }

    /// With as few system calls as it can.
    pub fn send_all(&self, messages: impl IntoIterator<Item: Serialize>) -> io::Result<()> {
        let mut bytes = vec![];
        for message in messages {
            let start = bytes.len() + size_of::<u32>();
            bytes.resize(start, 0);
            codec::encode_into(&message, &mut bytes);
            let size = u32::try_from(bytes.len() - start).map_err(io::Error::other)?;
            bytes[start - size_of::<u32>()..start].copy_from_slice(&size.to_le_bytes());
        }
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            let send = || net::send(self.0.get_ref(), rest, SendFlags::NOSIGNAL);
            rest = &rest[rustix::io::retry_on_intr(send)?..];
        }
        Ok(())
    }

    /// Takes memory only as the bytes arrive.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut size = [0; size_of::<u32>()];
        self.0.read_exact(&mut size)?;
        let (size, mut bytes) = (u32::from_le_bytes(size), vec![]);
        if size > MOST_BYTES {
            return Err(io::Error::new(ErrorKind::InvalidData, "a message is too large"));
        }
        if self.0.by_ref().take(size.into()).read_to_end(&mut bytes)? < size as usize {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        codec::decode(&bytes).map_err(|error| io::Error::new(ErrorKind::InvalidData, error))
    }

    /// Returns true as soon as the next message has begun to come, or the peer is gone.
    pub fn awaits_message(&self, time: Duration) -> bool {
        let (mut socket, time) = ([PollFd::new(self, PollFlags::IN)], time.try_into().ok());
        self.has_buffered() || poll(&mut socket, time.as_ref()).is_ok_and(|ready| ready > 0)
    }

    /// Whether the next message has begun to be read, so that its socket need not show it.
    pub fn has_buffered(&self) -> bool {
        !self.0.buffer().is_empty()
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.get_ref().as_fd()
    }
}

impl From<Channel> for OwnedFd {
    fn from(channel: Channel) -> Self {
        channel.0.into_inner().into()
    }
}
