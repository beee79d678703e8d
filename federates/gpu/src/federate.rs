//! One federate's use of its device: its reactors' streams, and its ends of connections.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use lfc_abi::raw::Tag;
use lfc_runtime::{GpuState, GpuWork, Readiness, Wake};
use parking_lot::Mutex;

use crate::device::{Address, Stream};
use crate::gpu::Gpu;
use crate::message::{DeviceMessage, Transfer};
use crate::queues::{Origin, QueueId};
use crate::receiver::DeviceReceiver;
use crate::registry::Lease;
use crate::sender::DeviceSender;
use crate::timeline::Timeline;
use crate::{Error, Result};

pub(crate) struct Federate {
    pub gpu: Arc<Lease>,
    pub ordinal: i64,
    reactors: Mutex<Vec<Arc<Reactor>>>,
    /// By connection; `None` where this end cannot share memory.
    senders: Mutex<HashMap<u32, Option<Arc<DeviceSender>>>>,
    receivers: Mutex<HashMap<u32, Arc<DeviceReceiver>>>,
    /// The connections for which a reason for staging has been given.
    explained: Mutex<HashSet<u32>>,
}

pub(crate) struct Reactor {
    pub name: Arc<str>,
    pub gpu: Arc<Lease>,
    pub ordinal: i64,
    pub queue: QueueId,
    pub stream: Stream,
    /// Only in a run that is traced.
    timeline: Mutex<Option<Timeline<GpuWork>>>,
}

/// Why a value is staged, the first time that its connection has a reason.
pub(crate) type Refusal = Option<String>;

impl Federate {
    pub(crate) fn new(gpu: Lease, ordinal: i64) -> Self {
        let (reactors, senders, receivers, explained) = Default::default();
        Self { gpu: Arc::new(gpu), ordinal, reactors, senders, receivers, explained }
    }

    /// The federate keeps it until it finishes.
    pub(crate) fn add_reactor(&self, name: Arc<str>) -> Result<Arc<Reactor>> {
        let (gpu, ordinal, queue) = (self.gpu.clone(), self.ordinal, self.gpu.pool().add_queue()?);
        let (stream, timeline) = (gpu.pool().queues.stream(queue), Mutex::default());
        let reactor = Arc::new(Reactor { name, gpu, ordinal, queue, stream, timeline });
        self.reactors.lock().push(reactor.clone());
        Ok(reactor)
    }

    pub(crate) fn first_reactor(&self) -> Option<Arc<str>> {
        self.reactors.lock().first().map(|reactor| reactor.name.clone())
    }

    /// Unless the transfer is a loan, the caller downloads the data to go with it.
    pub(crate) fn send(&self, connection: u32, address: Address) -> Result<(Transfer, Refusal)> {
        let known = self.senders.lock().get(&connection).cloned();
        let (transfer, refusal) = match known {
            Some(Some(sender)) => {
                let loan = sender.lend(&self.gpu, address)?;
                (loan.map_or(Transfer::Data, Transfer::Loan), sender.take_refusal())
            }
            Some(None) => (Transfer::Data, None),
            None => {
                let offered = DeviceSender::offer(&self.gpu);
                self.senders
                    .lock()
                    .insert(connection, offered.as_ref().ok().map(|it| it.0.clone()));
                match offered {
                    Ok((_, offer)) => (Transfer::DataAndOffer(offer), None),
                    Err(reason) => (Transfer::Data, Some(reason.to_string())),
                }
            }
        };
        Ok((transfer, refusal.filter(|_| self.explained.lock().insert(connection))))
    }

    /// Returns a buffer that the caller holds.
    pub(crate) fn receive(
        &self,
        connection: u32,
        transfer: &Transfer,
        data: &[u8],
    ) -> Result<(Address, Refusal)> {
        let known = self.receivers.lock().get(&connection).cloned();
        let refusal = match (transfer, known) {
            (Transfer::Loan(loan), Some(receiver)) => {
                return Ok((receiver.borrow(&self.gpu, loan)?, None));
            }
            (Transfer::DataAndOffer(offer), None) => DeviceReceiver::accept(&self.gpu, offer)
                .map(|receiver| self.receivers.lock().insert(connection, Arc::new(receiver)))
                .err(),
            (Transfer::Data, _) => None,
            _ => return Err(Error::Malformed),
        };
        Ok((self.gpu.upload(data)?, refusal.map(|reason| reason.to_string())))
    }

    /// Waits for the reactions' work. If the device has a fault, returns those that may be to blame.
    pub(crate) fn suspects(&self) -> Vec<Origin> {
        let queues: Vec<_> = self.reactors.lock().iter().map(|reactor| reactor.queue).collect();
        let waited = self.gpu.device.with(|| {
            queues.iter().try_for_each(|&queue| {
                let mark = self.gpu.pool().queues.latest(queue);
                self.gpu.block_on(mark)
            })
        });
        match waited {
            Err(Error::Driver { .. }) => self.gpu.pool().queues.unfinished(&queues),
            _ => vec![],
        }
    }

    /// Waits for the reactors' work, and gives up their streams. After an error they are still here.
    pub(crate) fn finish_reactors(&self, trace: fn(GpuWork, i64, i64)) -> Result<()> {
        loop {
            let Some(reactor) = self.reactors.lock().last().cloned() else { return Ok(()) };
            self.gpu.remove_queue(reactor.queue)?;
            self.reactors.lock().pop();
            if let Some(mut timeline) = reactor.timeline.lock().take() {
                timeline.collect(&*self.gpu.device, trace)?;
                timeline.restart();
                self.gpu.spare_timelines.lock().push(timeline);
            }
        }
    }

    /// Closes all of them, even if one fails.
    pub(crate) fn close_connections(&self) -> Result<()> {
        let gpu: &Gpu = &self.gpu;
        let senders = std::mem::take(&mut *self.senders.lock()).into_values().flatten();
        let receivers = std::mem::take(&mut *self.receivers.lock()).into_values();
        let closed = senders.map(|it| it.close(gpu)).chain(receivers.map(|it| it.close(gpu)));
        closed.collect::<Vec<_>>().into_iter().collect::<Result<()>>()?;
        gpu.free_idle()
    }
}

impl GpuState for Federate {
    /// What is malformed is ready to be refused.
    fn readiness(&self, connection: u32, message: &[u8], wake: Wake) -> Readiness {
        match (DeviceMessage::decode(message), self.receivers.lock().get(&connection)) {
            (Ok(message), Some(receiver)) => receiver.readiness(&message, wake),
            _ => Readiness::Ready,
        }
    }
}

impl Drop for Federate {
    /// A run that failed has not finished, and has reported its error.
    fn drop(&mut self) {
        let _ = self.gpu.device.with(|| {
            let finished = self.finish_reactors(|_, _, _| {});
            finished.and(self.close_connections())
        });
    }
}

impl Reactor {
    /// With `work`, traces what is submitted up to [`Self::end`].
    pub(crate) fn begin(&self, work: Option<GpuWork>) -> Result<()> {
        let device = &*self.gpu.device;
        device.bind_thread()?;
        self.gpu.pool().begin(self.queue);
        let Some(work) = work else { return Ok(()) };
        let mut kept = self.timeline.lock();
        let spare = kept.take().or_else(|| self.gpu.spare_timelines.lock().pop());
        device.with(|| {
            let timeline = kept.insert(spare.map_or_else(|| Timeline::new(device), Ok)?);
            timeline.begin(device, self.stream, work, GpuWork::now)
        })
    }

    pub(crate) fn end(&self, reaction: u32, tag: Tag) -> Result<()> {
        let device = &*self.gpu.device;
        if device.is_capturing(self.stream)? {
            return Err(Error::StillCapturing);
        }
        if let Some(timeline) = &mut *self.timeline.lock() {
            timeline.end(device, self.stream)?;
            timeline.collect(device, GpuWork::trace)?;
        }
        self.gpu.end(self.queue, Some(Origin { reactor: self.name.clone(), reaction, tag }))
    }
}
