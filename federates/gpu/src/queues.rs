//! Streams, and marks that tell how far each has come.

use std::collections::VecDeque;
use std::sync::Arc;

use lfc_abi::raw::Tag;

use crate::Result;
use crate::device::{Device, Event, Stream};

/// How many marks the host may be ahead of a stream.
const DEPTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueueId(pub usize);

/// Stands for the work that was submitted to a queue before it.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub queue: QueueId,
    /// From 1. Mark 0 stands for no work.
    number: usize,
}

/// The reaction that submitted some work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub reactor: Arc<str>,
    pub reaction: u32,
    pub tag: Tag,
}

struct Queue {
    stream: Stream,
    /// The last mark that is known to have been reached.
    reached: usize,
    /// The marks after it.
    pending: VecDeque<(Event, Option<Origin>)>,
}

pub struct Queues {
    pub device: Box<dyn Device>,
    queues: Vec<Queue>,
    spare_events: Vec<Event>,
    next_to_poll: usize,
}

impl Queues {
    pub fn new(device: Box<dyn Device>) -> Self {
        Self { device, queues: vec![], spare_events: vec![], next_to_poll: 0 }
    }

    pub fn add(&mut self) -> Result<QueueId> {
        let stream = self.device.create_stream()?;
        self.queues.push(Queue { stream, reached: 0, pending: VecDeque::new() });
        Ok(QueueId(self.queues.len() - 1))
    }

    pub fn stream(&self, id: QueueId) -> Stream {
        self.queues[id.0].stream
    }

    pub fn latest(&self, id: QueueId) -> Mark {
        let queue = &self.queues[id.0];
        Mark { queue: id, number: queue.reached + queue.pending.len() }
    }

    pub fn mark(&mut self, id: QueueId, origin: Option<Origin>) -> Result<Mark> {
        self.poll(id)?;
        // The others take turns, so that a fault is not blamed on work that ended long ago.
        self.next_to_poll = (self.next_to_poll + 1) % self.queues.len();
        if self.next_to_poll != id.0 {
            self.poll(QueueId(self.next_to_poll))?;
        }
        if self.queues[id.0].pending.len() == DEPTH {
            self.block_on(Mark { queue: id, number: self.queues[id.0].reached + 1 })?;
        }
        let event = self.spare_events.pop().map_or_else(|| self.device.create_event(), Ok)?;
        self.device.record(event, self.stream(id))?;
        self.queues[id.0].pending.push_back((event, origin));
        Ok(self.latest(id))
    }

    /// Orders the queue's later work behind the mark, without holding up the host.
    pub fn wait(&mut self, id: QueueId, mark: Mark) -> Result<()> {
        match self.event(mark) {
            Some(event) if mark.queue != id => self.device.wait(self.stream(id), event),
            _ => Ok(()),
        }
    }

    /// Orders the queue's later work behind an event of another process, and marks that point.
    pub fn mark_after(&mut self, id: QueueId, event: Event) -> Result<Mark> {
        self.device.wait(self.stream(id), event)?;
        self.mark(id, None)
    }

    pub fn is_reached(&mut self, mark: Mark) -> Result<bool> {
        if self.event(mark).is_some() {
            self.poll(mark.queue)?;
        }
        Ok(self.event(mark).is_none())
    }

    pub fn block_on(&mut self, mark: Mark) -> Result<()> {
        if let Some(event) = self.event(mark) {
            self.device.block_on(event)?;
            while self.event(mark).is_some() {
                self.retire_oldest(mark.queue);
            }
        }
        Ok(())
    }

    /// Blocks until every stream is idle.
    pub fn drain(&mut self) -> Result<()> {
        for id in (0..self.queues.len()).map(QueueId) {
            let mark = self.mark(id, None)?;
            self.block_on(mark)?;
        }
        Ok(())
    }

    /// For each queue, the first reaction whose work was not seen to end; the earliest comes first.
    /// After a fault the device answers no more questions, so this is all that can be known.
    pub fn unfinished(&self) -> Vec<&Origin> {
        let firsts = self
            .queues
            .iter()
            .filter_map(|queue| queue.pending.iter().find_map(|(_, origin)| origin.as_ref()));
        let mut origins: Vec<_> = firsts.collect();
        origins.sort_by_key(|origin| (origin.tag.time, origin.tag.microstep));
        origins
    }

    fn event(&self, mark: Mark) -> Option<Event> {
        let queue = &self.queues[mark.queue.0];
        Some(queue.pending[mark.number.checked_sub(queue.reached + 1)?].0)
    }

    fn poll(&mut self, id: QueueId) -> Result<()> {
        while let Some(&(event, _)) = self.queues[id.0].pending.front()
            && self.device.is_done(event)?
        {
            self.retire_oldest(id);
        }
        Ok(())
    }

    fn retire_oldest(&mut self, id: QueueId) {
        let queue = &mut self.queues[id.0];
        self.spare_events.extend(queue.pending.pop_front().map(|(event, _)| event));
        queue.reached += 1;
    }
}
