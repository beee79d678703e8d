//! One federate's end of a link: frames in and out, and the blocks that they lend.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use lfc_protocol::codec::{DecodeError, MAX_PAYLOAD};
use lfc_protocol::{Frame, Inbox, Outbox};

use super::block::Block;
use super::loans::{Borrower, Lender, Loan};
use super::memory::{Direction, Mapping};
use super::pool::Pool;
use super::ring::{Corrupt, Reader, Writer};
use super::socket::Socket;

/// Gets the bytes that a frame lends.
pub type Borrow<'a> = &'a mut dyn FnMut(Loan) -> io::Result<(Arc<Block>, Range<usize>)>;

/// One end of a link. Its peer can write the memory at any time, so all that is read is checked.
pub struct Link {
    /// Frames wait here until the ring has room.
    pub outbox: Outbox,
    socket: Socket,
    writer: Writer<'static>,
    reader: Reader<'static>,
    inbox: Inbox,
    lender: Lender,
    borrower: Borrower,
}

impl From<Corrupt> for DecodeError {
    fn from(_: Corrupt) -> Self {
        Self("its shared memory has been overwritten".into())
    }
}

impl Link {
    /// It holds the `memory` of its directions, until it and the loans that it has taken are gone.
    pub(crate) fn new(
        socket: UnixStream,
        [to, from]: [Direction; 2],
        memory: Arc<Mapping>,
        pool: &Arc<Pool>,
    ) -> io::Result<Self> {
        Ok(Self {
            outbox: Outbox::default(),
            socket: Socket::new(socket)?,
            writer: Writer::new(to.control, to.ring),
            reader: Reader::new(from.control, from.ring),
            inbox: Inbox::new(MAX_PAYLOAD),
            lender: Lender::new(pool.clone(), to.returns, memory.clone()),
            borrower: Borrower::new(pool.clone(), from.returns, memory),
        })
    }

    /// Keeps the block for the peer, to whom the next frame must take the loan. `None` if the bytes
    /// have to be copied.
    pub fn lend(&mut self, block: &Arc<Block>, range: Range<usize>) -> Option<Loan> {
        self.lender.lend(block, range, &self.socket)
    }

    /// Moves as much of the outbox into the ring as has room.
    #[inline]
    pub fn transmit(&mut self) -> Result<(), DecodeError> {
        let mut written = Ok(0);
        self.outbox.drain(|bytes| {
            let size = self.writer.write(bytes).unwrap_or_else(|corrupt| {
                written = Err(corrupt);
                0
            });
            written.iter_mut().for_each(|total| *total += size);
            size
        });
        if written? > 0 && self.writer.must_wake_reader() {
            self.socket.wake();
        }
        Ok(())
    }

    /// It makes no system call, so a caller can spin on it.
    #[inline]
    pub fn has_input(&self) -> bool {
        !self.reader.is_empty()
    }

    /// Calls `take` with the frames that have arrived, as far as they fit the buffer.
    #[inline]
    pub fn receive(
        &mut self,
        buffer: &mut [u8],
        mut take: impl FnMut(Frame, Borrow) -> Result<(), DecodeError>,
    ) -> Result<(), DecodeError> {
        let size = self.reader.read(buffer)?;
        if size > 0 && self.reader.must_wake_writer() {
            self.socket.wake();
        }
        let mut borrow = |loan| self.borrower.borrow(loan, &mut self.socket);
        self.inbox.feed(&buffer[..size], |frame| take(frame, &mut borrow))
    }

    /// Returns whether there is nothing to do. If so, the link becomes readable when there is.
    pub fn prepare_to_sleep(&mut self) -> bool {
        self.reader.prepare_to_sleep() && (self.outbox.is_empty() || self.writer.prepare_to_sleep())
    }

    /// Spares the peer the cost of ringing.
    pub fn end_sleep(&self) {
        self.reader.end_sleep();
        self.writer.end_sleep();
    }

    /// Call it when the link is readable. Returns whether the peer is still there.
    pub fn take_wake_up(&mut self) -> bool {
        self.socket.read().err().is_none_or(|error| error.kind() == ErrorKind::WouldBlock)
    }
}

impl AsFd for Link {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
