//! The receiving ends of the connections whose values stay on the device. [`crate::parcel`] has the
//! protocol.

use std::collections::HashMap;
use std::io::Write;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};

use crate::Result;
use crate::device::{Address, Device, Event, Handle};
use crate::parcel::{Loan, Offer};
use crate::pool::Pool;
use crate::queues::{Mark, QueueId};

struct Link {
    socket: UnixStream,
    /// On one stream, a loan would wait for the readers of the one before.
    incoming: QueueId,
    returning: QueueId,
}

struct Debt {
    connection: u32,
    number: u8,
    drained: Event,
}

#[derive(Default)]
pub struct Borrower {
    links: HashMap<u32, Link>,
    /// Opening a handle is slow, and senders use the same few again and again.
    memories: HashMap<Handle, Address>,
    events: HashMap<Handle, Event>,
    debts: HashMap<Address, Debt>,
}

impl Borrower {
    /// An error says why the sender has to go on sending data.
    pub fn accept(&mut self, pool: &mut Pool, connection: u32, offer: &Offer) -> Result<()> {
        let mut socket = SocketAddr::from_abstract_name(&offer.socket)
            .and_then(|address| UnixStream::connect_addr(&address))
            .map_err(|_| "the sender is on another host or in another container, or has ended")?;
        let device = pool.queues.device.as_mut();
        if offer.device != device.identity() {
            return Err("the sender uses another device".into());
        }
        // Both are closed at once: the sender waits only for a receiver that has accepted.
        if !self.memories.contains_key(&offer.memory) {
            device.import_memory(&offer.memory).and_then(|it| device.close_memory(it))?;
        }
        device.import_event(&offer.event).and_then(|it| device.close_event(it))?;
        let (incoming, returning) = (pool.add_queue()?, pool.add_queue()?);
        socket.write_all(&offer.password).map_err(|_| "the sender has ended")?;
        self.links.insert(connection, Link { socket, incoming, returning });
        Ok(())
    }

    /// Returns a buffer that the caller holds.
    pub fn borrow(&mut self, pool: &mut Pool, connection: u32, loan: &Loan) -> Result<Address> {
        let link = self.links.get(&connection).ok_or("a buffer came with no offer before it")?;
        let (incoming, device) = (link.incoming, pool.queues.device.as_mut());
        let known = self.memories.get(&loan.memory).copied();
        let address = known.map_or_else(|| device.import_memory(&loan.memory), Ok)?;
        self.memories.insert(loan.memory, address);
        let (filled, drained) =
            (self.event(device, loan.filled)?, self.event(device, loan.drained)?);

        let ready = pool.queues.mark_after(incoming, filled)?;
        pool.adopt(address, loan.size, ready);
        // If the buffer is here already, the new loan covers its earlier readers too.
        match self.debts.insert(address, Debt { connection, number: loan.number, drained }) {
            Some(earlier) => self.repay(pool, &earlier, &[]).map(|()| address),
            None => Ok(address),
        }
    }

    /// Must follow every call that may release a buffer.
    pub fn return_released(&mut self, pool: &mut Pool) -> Result<()> {
        while let Some((address, last_uses)) = pool.to_return.pop() {
            if let Some(debt) = self.debts.remove(&address) {
                self.repay(pool, &debt, &last_uses)?;
            }
        }
        Ok(())
    }

    /// Lets the senders end. The device must be idle.
    pub fn close(self, device: &mut dyn Device) -> Result<()> {
        self.memories.into_values().try_for_each(|address| device.close_memory(address))?;
        self.events.into_values().try_for_each(|event| device.close_event(event))
    }

    fn event(&mut self, device: &mut dyn Device, handle: Handle) -> Result<Event> {
        let known = self.events.get(&handle).copied();
        let event = known.map_or_else(|| device.import_event(&handle), Ok)?;
        self.events.insert(handle, event);
        Ok(event)
    }

    fn repay(&mut self, pool: &mut Pool, debt: &Debt, last_uses: &[Mark]) -> Result<()> {
        let Link { socket, returning, .. } = &self.links[&debt.connection];
        last_uses.iter().try_for_each(|&mark| pool.queues.wait(*returning, mark))?;
        let stream = pool.queues.stream(*returning);
        pool.queues.device.record(debt.drained, stream)?;
        // This fails only if the sender is lost, which the runtime reports.
        let _ = { socket }.write_all(&[debt.number]);
        Ok(())
    }
}
