//! The Unix socket of a link, which carries files and wakes a peer that sleeps.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, ReturnFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};

/// A file that has come, unless this process had no descriptor left for it.
pub(crate) type Attachment = io::Result<OwnedFd>;

pub(crate) fn send_with_file(
    stream: &UnixStream,
    bytes: &[u8],
    file: BorrowedFd,
) -> io::Result<()> {
    let (files, mut space) = ([file], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut attachment = SendAncillaryBuffer::new(&mut space);
    attachment.push(SendAncillaryMessage::ScmRights(&files));
    sendmsg(stream, &[IoSlice::new(bytes)], &mut attachment, SendFlags::NOSIGNAL)?;
    Ok(())
}

/// Returns how many bytes it has read. The kernel ends a read after a file.
pub(crate) fn receive(
    stream: &UnixStream,
    bytes: &mut [u8],
) -> io::Result<(usize, Option<Attachment>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut attachment, mut into) =
        (RecvAncillaryBuffer::new(&mut space), [IoSliceMut::new(bytes)]);
    let flags = RecvFlags::CMSG_CLOEXEC;
    let read = rustix::io::retry_on_intr(|| recvmsg(stream, &mut into, &mut attachment, flags))?;
    let file = attachment.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next().map(Ok),
        _ => None,
    });
    let is_cut = read.flags.contains(ReturnFlags::CTRUNC);
    Ok((read.bytes, file.or_else(|| is_cut.then(|| Err(io::Error::other("too many open files"))))))
}

pub(crate) struct Socket {
    stream: UnixStream,
    /// Those that have come ahead of their frames.
    files: VecDeque<Attachment>,
}

impl Socket {
    pub(crate) fn new(stream: UnixStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        Ok(Self { stream, files: VecDeque::new() })
    }

    /// If this fails, the peer is gone or has a socket full of earlier rings.
    pub(crate) fn wake(&self) {
        rustix::net::send(&self.stream, &[0], SendFlags::NOSIGNAL).ok();
    }

    pub(crate) fn send_file(&self, file: BorrowedFd) -> io::Result<()> {
        send_with_file(&self.stream, &[0], file)
    }

    /// Reads some of what is waiting. It is an error if nothing is, or the peer is gone.
    pub(crate) fn read(&mut self) -> io::Result<()> {
        let (size, file) = receive(&self.stream, &mut [0; 64])?;
        self.files.extend(file);
        if size == 0 { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }

    /// The peer has sent it before the frame that names it.
    pub(crate) fn take_file(&mut self) -> Attachment {
        loop {
            match self.files.pop_front() {
                Some(file) => return file,
                None => self.read()?,
            }
        }
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.stream.as_fd()
    }
}
