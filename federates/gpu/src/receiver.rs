//! The receiving end of a connection whose values stay on the device. [`crate::message`] has the
//! protocol.

use std::collections::{HashMap, HashSet};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::thread::{Builder, JoinHandle};

use lfc_runtime::{Readiness, Wake};
use parking_lot::Mutex;

use crate::channel::{Channel, Heard, Note};
use crate::device::{Address, Device};
use crate::gpu::Gpu;
use crate::message::{DeviceMessage, Loan, Offer, Secret};
use crate::pool::Debt;
use crate::queues::QueueId;
use crate::{Error, Result};

pub(crate) struct DeviceReceiver {
    channel: Arc<Channel>,
    source: Source,
}

enum Source {
    /// The key of the connection in the pool's `in_transit`.
    SamePool(Secret),
    OtherProcess {
        inbox: Arc<Inbox>,
        returning: QueueId,
        thread: Mutex<Option<JoinHandle<()>>>,
    },
}

/// What the sender has said. A thread keeps it, so that the sender need not wait for a reaction here
/// to have a buffer mapped or freed.
#[derive(Default)]
struct Inbox {
    news: Mutex<News>,
}

#[derive(Default)]
struct News {
    /// By the sender's address: ours, and the capacity.
    mappings: HashMap<usize, (Address, usize)>,
    filled: HashSet<u8>,
    is_closed: bool,
    wake: Option<Wake>,
}

impl DeviceReceiver {
    /// An error says why the sender has to go on sending data.
    pub(crate) fn accept(gpu: &Gpu, offer: &Offer) -> Result<Self> {
        let channel = Channel::connect(offer.socket)
            .map_err(|_| "the sender is on another host or in another container, or has ended")?;
        if offer.device != gpu.device.identity() {
            return Err("the sender uses another device".into());
        }
        let (channel, has_same_pool) = (Arc::new(channel), offer.pool == gpu.id);
        let source = if has_same_pool {
            gpu.pool().in_transit.insert(offer.password, Default::default());
            Source::SamePool(offer.password)
        } else {
            let (inbox, returning) = (Arc::<Inbox>::default(), gpu.pool().add_queue()?);
            let (keeper, channel, device) = (inbox.clone(), channel.clone(), gpu.device.clone());
            let thread = Builder::new().name("lf-gpu-inbox".into());
            let thread = thread.spawn(move || keeper.keep(&channel, &*device));
            let thread = thread.map_err(|error| format!("cannot start a thread: {error}"))?;
            Source::OtherProcess { inbox, returning, thread: Mutex::new(Some(thread)) }
        };
        channel.send(&Note::Hello { password: offer.password, has_same_pool });
        Ok(Self { channel, source })
    }

    /// After `Pending`, another thread calls `wake` when there is news.
    pub(crate) fn readiness(&self, message: &DeviceMessage, wake: Wake) -> Readiness {
        let Source::OtherProcess { inbox, .. } = &self.source else { return Readiness::Ready };
        let mut news = inbox.news.lock();
        match (message.loans().all(|loan| news.filled.contains(&loan.number)), news.is_closed) {
            (true, _) => Readiness::Ready,
            (false, true) => Readiness::Lost,
            (false, false) => {
                news.wake = Some(wake);
                Readiness::Pending
            }
        }
    }

    /// Returns a buffer that the caller holds. The loan must be ready.
    pub(crate) fn borrow(
        &self,
        gpu: &Gpu,
        &Loan { number, address, size }: &Loan,
    ) -> Result<Address> {
        match &self.source {
            Source::SamePool(key) => {
                let mut pool = gpu.pool();
                let unread = pool.in_transit.get_mut(key).ok_or(Error::Malformed)?;
                let index = unread.iter().position(|&it| it == (number, Address(address)));
                unread.remove(index.ok_or(Error::Malformed)?);
                drop(pool);
                self.channel.send(&Note::Returned(number));
                Ok(Address(address))
            }
            Source::OtherProcess { inbox, returning, .. } => {
                let mut news = inbox.news.lock();
                if !news.filled.remove(&number) {
                    return Err(Error::Malformed);
                }
                let mapping = news.mappings.get(&address).filter(|mapping| size <= mapping.1);
                let (&(address, _), channel) =
                    (mapping.ok_or(Error::Malformed)?, self.channel.clone());
                drop(news);
                let repay = Box::new(move |_| channel.send(&Note::Returned(number)));
                gpu.pool().borrow(address, size, Debt { queue: *returning, repay });
                Ok(address)
            }
        }
    }

    /// Buffers that somebody still holds stay good.
    pub(crate) fn close(&self, gpu: &Gpu) -> Result<()> {
        self.channel.close();
        match &self.source {
            Source::SamePool(key) => {
                let mut pool = gpu.pool();
                let unread = pool.in_transit.remove(key).unwrap_or_default();
                unread.into_iter().try_for_each(|(_, address)| pool.release(address))
            }
            Source::OtherProcess { inbox, returning, thread } => {
                // A panic there has been printed, and has cost at most some mappings.
                let _ = thread.lock().take().map(JoinHandle::join);
                let mut unused = std::mem::take(&mut inbox.news.lock().mappings);
                unused.retain(|_, (address, _)| !gpu.pool().inherit(*address));
                gpu.remove_queue(*returning)?;
                unused.into_values().try_for_each(|(address, _)| gpu.device.free(address))
            }
        }
    }
}

impl Inbox {
    fn keep(&self, channel: &Channel, device: &(dyn Device + 'static)) {
        loop {
            let (address, outcome) = match channel.receive() {
                Heard::Note(Note::Filled(number), _) => {
                    self.announce(|news| _ = news.filled.insert(number));
                    continue;
                }
                Heard::Note(Note::Map { address, capacity }, memory) => {
                    (address, device.with(|| self.map(device, address, capacity, memory)))
                }
                Heard::Note(Note::Unmap { address }, _) => {
                    (address, device.with(|| self.unmap(device, address)))
                }
                Heard::Nothing => {
                    channel.await_news(None);
                    continue;
                }
                Heard::Note(..) | Heard::Closed => break,
            };
            let refusal = |error: Error| Note::Refused { address, reason: error.to_string() };
            channel.send(&outcome.map_or_else(refusal, |()| Note::Done));
        }
        channel.close();
        self.announce(|news| news.is_closed = true);
    }

    fn announce(&self, change: impl FnOnce(&mut News)) {
        let mut news = self.news.lock();
        change(&mut news);
        let wake = news.wake.take();
        drop(news);
        wake.into_iter().for_each(|wake| wake());
    }

    fn map(
        &self,
        device: &dyn Device,
        address: usize,
        capacity: usize,
        memory: Option<OwnedFd>,
    ) -> Result<()> {
        self.unmap(device, address)?;
        let memory = memory.ok_or("the receiver has too many open files")?;
        let mapping = (device.import_memory(memory, capacity)?, capacity);
        self.news.lock().mappings.insert(address, mapping);
        Ok(())
    }

    fn unmap(&self, device: &dyn Device, address: usize) -> Result<()> {
        let mapping = self.news.lock().mappings.remove(&address);
        mapping.map_or(Ok(()), |(address, _)| device.free(address))
    }
}
