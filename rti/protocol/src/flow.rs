//! Backpressure that cannot deadlock.
//!
//! On a logical channel, a sender waits before a tag only while a whole window of its messages with
//! *earlier* tags is unconsumed. The earliest work in a federation is therefore never held back, and
//! messages that a long delay keeps in flight do not count.
//!
//! On a physical channel the receiver chooses the tags, so every message counts. A receiver that
//! could be waiting for the sender *lends* it another window.
//!
//! On a channel that keeps the newest, the window only bounds what is on its way. While it is full
//! the sender goes on, and *holds* the newest messages in place of older ones.

use std::collections::VecDeque;

use crate::{Channel, ChannelKind, Tag};

/// The weight of messages that a receiver may fall behind by, on one logical channel.
pub const WINDOW: u64 = 8 << 20;

/// The same for physical events. It is larger, since their senders are not meant to wait.
pub const PHYSICAL_WINDOW: u64 = 64 << 20;

/// The weight of physical events that may wait at one input, whatever is lent.
pub const MOST_BACKLOG: u64 = 1 << 30;

/// What a physical event takes in memory, besides its bytes.
pub const EVENT_WEIGHT: u64 = 256;

#[derive(Clone, Copy)]
pub(crate) struct Window {
    size: u64,
    /// A message weighs its bytes plus this.
    overhead: u64,
    /// And at most this, so that large messages can still overlap in a pipeline.
    heaviest: u64,
    /// The receiver announces each time that it has consumed this much.
    step: u64,
}

impl Window {
    pub(crate) fn new(channel: &Channel, size: u64) -> Self {
        match channel.kind {
            // What is on its way cannot be skipped, so it is little: two large messages.
            ChannelKind::Physical if channel.keep.is_some() => {
                let size = (size / 32).max(4);
                Self { size, overhead: EVENT_WEIGHT, heaviest: size / 2, step: size / 4 }
            }
            ChannelKind::Physical => {
                let (size, step) = (size * (PHYSICAL_WINDOW / WINDOW), size / 2);
                Self { size, overhead: EVENT_WEIGHT, heaviest: size / 4, step }
            }
            // It holds a few thousand small messages.
            _ => Self { size, overhead: 4096, heaviest: size / 4, step: size / 2 },
        }
    }

    #[inline]
    fn weight(self, bytes: usize) -> u64 {
        (bytes as u64 + self.overhead).min(self.heaviest)
    }
}

pub(crate) struct SendWindow {
    window: Window,
    /// For each run of unconsumed messages, the tag after which its last counts, and the total weight
    /// up to that one. A run spans a small part of the window, so that a channel takes little memory.
    unconsumed: VecDeque<(Tag, u64)>,
    run_ends_at: u64,
    sent: u64,
    consumed: u64,
}

impl SendWindow {
    pub(crate) fn new(window: Window) -> Self {
        Self { window, unconsumed: VecDeque::new(), run_ends_at: 0, sent: 0, consumed: 0 }
    }

    #[inline]
    pub(crate) fn send(&mut self, counts_after: Tag, bytes: usize) {
        self.sent += self.window.weight(bytes);
        match self.unconsumed.back_mut() {
            Some(run) if self.sent <= self.run_ends_at => *run = (counts_after, self.sent),
            _ => {
                self.unconsumed.push_back((counts_after, self.sent));
                self.run_ends_at = self.sent + self.window.size / 32;
            }
        }
    }

    /// Counts anew, from the weight of what the receiver still holds.
    pub(crate) fn restart(&mut self, counts_after: Tag, held: u64) {
        *self = Self::new(self.window);
        self.sent = held.min(u64::MAX / 2);
        self.unconsumed.push_back((counts_after, self.sent));
    }

    pub(crate) fn consumed(&mut self, weight: u64) {
        self.consumed = weight.clamp(self.consumed, self.sent);
        let done = self.unconsumed.partition_point(|&(_, total)| total <= self.consumed);
        self.unconsumed.drain(..done);
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.sent - self.consumed >= self.window.size
    }

    #[inline]
    pub(crate) fn holds_back(&self, next: Tag) -> bool {
        let size = self.window.size;
        self.is_full() && {
            let fills = self.unconsumed.partition_point(|&(_, sum)| sum - self.consumed < size);
            self.unconsumed[fills].0 < next
        }
    }
}

pub(crate) struct ReceiveWindow {
    window: Window,
    /// Not every channel counts these two: the weight of all messages, and the real size of
    /// those that wait.
    received: u64,
    backlog: u64,
    consumed: u64,
    announced: u64,
}

impl ReceiveWindow {
    pub(crate) fn new(window: Window) -> Self {
        Self { window, received: 0, backlog: 0, consumed: 0, announced: 0 }
    }

    pub(crate) fn receive(&mut self, bytes: usize) {
        self.received += self.window.weight(bytes);
        self.backlog += bytes as u64 + EVENT_WEIGHT;
    }

    /// Returns the total to announce, if that is due.
    #[inline]
    pub(crate) fn consume(&mut self, bytes: usize) -> Option<u64> {
        self.consumed += self.window.weight(bytes);
        self.backlog = self.backlog.saturating_sub(bytes as u64 + EVENT_WEIGHT);
        (self.consumed >= self.announced + self.window.step).then(|| {
            self.announced = self.consumed;
            self.consumed
        })
    }

    /// Counts anew, for a new link. Returns the weight of what is still to be consumed.
    pub(crate) fn restart(&mut self) -> u64 {
        self.received = self.received.saturating_sub(self.consumed);
        (self.consumed, self.announced) = (0, 0);
        self.received
    }

    /// The size of the backlog, if that is holding the sender back.
    pub(crate) fn full_backlog(&self) -> Option<u64> {
        (self.received >= self.announced + self.window.size).then_some(self.backlog)
    }

    /// Returns a total to announce, by which the sender has a whole window again.
    pub(crate) fn lend(&mut self) -> u64 {
        self.announced = self.received;
        self.received
    }

    /// The same, for a backlog that will never be consumed.
    pub(crate) fn write_off(&mut self) -> u64 {
        self.consumed = self.received;
        self.lend()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_of_small_messages_holds_its_sender_back_with_little_memory() {
        let mut window =
            SendWindow::new(Window::new(&Channel::new(0, 1, ChannelKind::Logical), WINDOW));
        let is_held = |&time: &i64| {
            window.send(Tag::at(time), 0);
            window.holds_back(Tag::at(time + 1))
        };
        assert_eq!((0..10_000).find(is_held), Some(2047));
        assert!(window.unconsumed.len() <= 33);
        assert!(!window.holds_back(Tag::at(2000)), "messages with later tags do not count");
        window.consumed(4096);
        assert!(!window.holds_back(Tag::at(2048)));
    }
}
