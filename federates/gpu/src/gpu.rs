//! One process's use of its device: the pool, and the ways in and out of it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use lfc_runtime::GpuWork;

use crate::Result;
use crate::borrower::Borrower;
use crate::device::{Address, Device};
use crate::lender::Lender;
use crate::parcel::Parcel;
use crate::pool::Pool;
use crate::queues::{Origin, QueueId};
use crate::staging::Lane;
use crate::timeline::Timeline;

pub struct Gpu {
    pub pool: Pool,
    uploads: Lane,
    downloads: Lane,
    /// By connection; `None` where this end cannot share memory.
    lenders: HashMap<u32, Option<Lender>>,
    borrower: Borrower,
    /// Only in a run that is traced.
    timeline: Option<Timeline<GpuWork>>,
    /// Set by the `send` or `receive` that finds that its connection needs staging: the reason.
    pub refusal: Option<String>,
}

impl Gpu {
    pub fn new(mut device: Box<dyn Device>) -> Result<Self> {
        device.bind_thread()?;
        let mut pool = Pool::new(device);
        let (uploads, downloads) = (Lane::new(&mut pool)?, Lane::new(&mut pool)?);
        let (lenders, borrower, timeline, refusal) = Default::default();
        Ok(Self { pool, uploads, downloads, lenders, borrower, timeline, refusal })
    }

    /// Traces the queue's work up to the next [`Self::end`].
    pub fn time(&mut self, queue: QueueId, work: GpuWork) -> Result<()> {
        let (stream, device) = (self.pool.queues.stream(queue), self.pool.queues.device.as_mut());
        let timeline = self.timeline.take().map_or_else(|| Timeline::new(device), Ok)?;
        self.timeline.insert(timeline).begin(device, stream, work, GpuWork::now)
    }

    pub fn trace_finished_work(&mut self) -> Result<()> {
        let device = self.pool.queues.device.as_mut();
        self.timeline.iter_mut().try_for_each(|it| it.collect(device, GpuWork::trace))
    }

    pub fn end(&mut self, queue: QueueId, origin: Origin) -> Result<()> {
        if let Some(timeline) = &mut self.timeline {
            let stream = self.pool.queues.stream(queue);
            timeline.end(self.pool.queues.device.as_mut(), stream)?;
        }
        self.pool.end(queue, Some(origin))?;
        self.trace_finished_work()?;
        self.borrower.return_released(&mut self.pool)
    }

    pub fn release(&mut self, address: Address) -> Result<()> {
        self.pool.release(address);
        self.borrower.return_released(&mut self.pool)
    }

    pub fn upload(&mut self, bytes: &[u8]) -> Result<Address> {
        self.uploads.upload(&mut self.pool, bytes)
    }

    pub fn download(&mut self, address: Address, bytes: &mut [u8]) -> Result<()> {
        self.downloads.download(&mut self.pool, address, bytes)
    }

    /// Unless the parcel is a loan, the caller downloads the data to go with it.
    pub fn send(&mut self, connection: u32, address: Address) -> Result<Parcel> {
        Ok(match self.lenders.entry(connection) {
            Entry::Occupied(entry) => match entry.into_mut() {
                Some(lender) => {
                    lender.lend(&mut self.pool, address)?.map_or(Parcel::Data, Parcel::Loan)
                }
                None => Parcel::Data,
            },
            Entry::Vacant(entry) => match Lender::offer(&mut self.pool) {
                Ok((lender, offer)) => {
                    entry.insert(Some(lender));
                    Parcel::DataAndOffer(offer)
                }
                Err(reason) => {
                    entry.insert(None);
                    self.refusal = Some(reason);
                    Parcel::Data
                }
            },
        })
    }

    /// Returns a buffer that the caller holds.
    pub fn receive(&mut self, connection: u32, parcel: &Parcel, data: &[u8]) -> Result<Address> {
        match parcel {
            Parcel::Loan(loan) => return self.borrower.borrow(&mut self.pool, connection, loan),
            Parcel::DataAndOffer(offer) => {
                self.refusal = self.borrower.accept(&mut self.pool, connection, offer).err();
            }
            Parcel::Data => {}
        }
        self.upload(data)
    }

    /// Waits for all work, and gives up what was borrowed. Every process does so before it waits
    /// for its own receivers, so a cycle of them cannot deadlock.
    pub fn stop_borrowing(&mut self) -> Result<()> {
        self.pool.queues.drain()?;
        self.trace_finished_work()?;
        std::mem::take(&mut self.borrower).close(self.pool.queues.device.as_mut())
    }

    pub fn outlive_receivers(&mut self) {
        self.lenders.drain().filter_map(|(_, lender)| lender).for_each(Lender::outlive_receiver);
    }
}
