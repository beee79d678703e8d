//! The sending end of a connection whose values stay on the device. [`crate::parcel`] has the
//! protocol.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::Duration;

use crate::Result;
use crate::device::{Address, EXPORT_GRANULE, Event, Handle};
use crate::parcel::{Loan, Offer};
use crate::pool::Pool;
use crate::queues::QueueId;

/// Past either limit, values go through the host, where the runtime's flow control takes over.
const MAX_LOANS: usize = 32;
const MAX_WINDOW: usize = 2 << 30;
/// A sender waits for its receiver once it has lent this many buffers, and this many bytes.
const FREE_LOANS: usize = 3;
const FIRST_WINDOW: usize = if cfg!(test) { 4 << 10 } else { 192 << 20 };
/// The receiver may be unable to go on until the sender does, as behind an `after` delay. So after
/// waiting this long, the sender doubles its window.
const PATIENCE: Duration = Duration::from_millis(if cfg!(test) { 1 } else { 50 });

enum Link {
    Offered { listener: UnixListener, password: [u8; 16], callers: Vec<UnixStream> },
    Accepted(UnixStream),
    Closed,
}

struct Slot {
    filled: (Event, Handle),
    drained: (Event, Handle),
    lent: Option<Address>,
}

pub struct Lender {
    link: Link,
    /// On one stream, a loan would wait for the readers of the one before.
    outgoing: QueueId,
    returning: QueueId,
    slots: Vec<Slot>,
    window: usize,
}

impl Lender {
    pub fn offer(pool: &mut Pool) -> Result<(Self, Offer)> {
        let (listener, socket, password) =
            listen().map_err(|error| format!("cannot open a local socket: {error}"))?;
        let link = Link::Offered { listener, password, callers: vec![] };
        let (outgoing, returning) = (pool.add_queue()?, pool.add_queue()?);
        let mut lender = Self { link, outgoing, returning, slots: vec![], window: FIRST_WINDOW };

        pool.begin(outgoing);
        let sample = pool.take(outgoing, EXPORT_GRANULE);
        pool.end(outgoing, None)?;
        let memory = sample.and_then(|sample| {
            let handle = pool.export(sample);
            pool.release(sample);
            handle
        })?;
        lender.add_slot(pool)?;
        let (device, event) = (pool.queues.device.identity(), lender.slots[0].filled.1);
        Ok((lender, Offer { socket, password, device, memory, event }))
    }

    /// `None` if this value has to go through the host.
    pub fn lend(&mut self, pool: &mut Pool, address: Address) -> Result<Option<Loan>> {
        self.accept();
        self.collect(pool, None)?;
        while self.is_ahead(pool) {
            if self.window > MAX_WINDOW {
                return Ok(None);
            }
            if !self.collect(pool, Some(PATIENCE))? {
                self.window *= 2;
            }
        }
        let number = self.slots.iter().take_while(|slot| slot.lent.is_some()).count();
        if !matches!(self.link, Link::Accepted(_)) || number == MAX_LOANS {
            return Ok(None);
        }
        if number == self.slots.len() {
            self.add_slot(pool)?;
        }

        pool.begin(self.outgoing);
        let lent = if pool.can_export(address) {
            pool.hold(address);
            pool.read(self.outgoing, address)?;
            address
        } else {
            pool.duplicate(self.outgoing, address, EXPORT_GRANULE)?
        };
        let (slot, stream) = (&mut self.slots[number], pool.queues.stream(self.outgoing));
        slot.lent = Some(lent);
        pool.queues.device.record(slot.filled.0, stream)?;
        pool.end(self.outgoing, None)?;
        let (memory, size) = (pool.export(lent)?, pool.size(lent));
        let (filled, drained) = (slot.filled.1, slot.drained.1);
        Ok(Some(Loan { number: number as u8, memory, size, filled, drained }))
    }

    /// Blocks until the receiver has closed every handle, or has ended.
    pub fn outlive_receiver(mut self) {
        self.accept();
        if let Link::Accepted(mut socket) = self.link {
            // An error too means that the receiver has gone.
            let _ = (socket.set_nonblocking(false))
                .and_then(|()| socket.set_read_timeout(None))
                .and_then(|()| io::copy(&mut socket, &mut io::sink()));
        }
    }

    fn add_slot(&mut self, pool: &mut Pool) -> Result<()> {
        let device = &mut pool.queues.device;
        let (filled, drained) = (device.export_new_event()?, device.export_new_event()?);
        self.slots.push(Slot { filled, drained, lent: None });
        Ok(())
    }

    fn is_ahead(&self, pool: &Pool) -> bool {
        let lent = || self.slots.iter().filter_map(|slot| slot.lent);
        lent().count() >= FREE_LOANS && lent().map(|it| pool.size(it)).sum::<usize>() >= self.window
    }

    /// Any process on the host can connect, but only the receiver knows the password.
    fn accept(&mut self) {
        let Link::Offered { listener, password, callers } = &mut self.link else { return };
        let new = listener.incoming().map_while(io::Result::ok);
        callers.extend(new.filter(|caller| caller.set_nonblocking(true).is_ok()));
        for mut caller in std::mem::take(callers) {
            let mut said = [0; 16];
            match caller.read_exact(&mut said) {
                Ok(()) if said == *password => return self.link = Link::Accepted(caller),
                Err(error) if error.kind() == ErrorKind::WouldBlock => callers.push(caller),
                _ => {}
            }
        }
    }

    /// Takes back the loans that the receiver has returned. Returns whether there was any news.
    fn collect(&mut self, pool: &mut Pool, patience: Option<Duration>) -> Result<bool> {
        let Link::Accepted(socket) = &mut self.link else { return Ok(false) };
        let mut numbers = [0; MAX_LOANS];
        let count = match read(socket, &mut numbers, patience) {
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                return Ok(false);
            }
            count => count.unwrap_or(0),
        };
        for &number in &numbers[..count] {
            let slot = self.slots.get_mut(usize::from(number));
            let (address, drained) = slot
                .and_then(|slot| Some((slot.lent.take()?, slot.drained.0)))
                .ok_or("the receiver returned a buffer that it had not borrowed")?;
            let last_use = pool.queues.mark_after(self.returning, drained)?;
            pool.release_after(address, last_use);
        }
        if count == 0 {
            self.link = Link::Closed;
            self.slots.drain(..).filter_map(|slot| slot.lent).for_each(|it| pool.release(it));
        }
        Ok(true)
    }
}

fn listen() -> io::Result<(UnixListener, String, [u8; 16])> {
    let mut random = [[0; 16]; 2];
    File::open("/dev/urandom")?.read_exact(random.as_flattened_mut())?;
    let name = format!("lfc-gpu-{:032x}", u128::from_le_bytes(random[0]));
    let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
    listener.set_nonblocking(true)?;
    Ok((listener, name, random[1]))
}

fn read(socket: &mut UnixStream, into: &mut [u8], patience: Option<Duration>) -> io::Result<usize> {
    if patience.is_none() {
        return socket.read(into);
    }
    socket.set_read_timeout(patience)?;
    socket.set_nonblocking(false)?;
    let count = socket.read(into);
    socket.set_nonblocking(true).and(count)
}
