//! Backpressure that cannot deadlock.
//!
//! A sender waits before a tag only while a whole window of its messages with *earlier* tags is
//! unconsumed. The earliest work in a federation is therefore never held back, and messages that a
//! long delay keeps in flight do not count.

use std::collections::VecDeque;

use crate::Tag;

/// The weight of messages that a receiver may fall behind by, on one channel.
pub const WINDOW: u64 = 8 << 20;

/// A message weighs its bytes plus this, so that a window holds a few thousand small ones.
const OVERHEAD: u64 = 4096;

/// At most a quarter of the window, so that large messages can still overlap in a pipeline.
#[inline]
fn weight(size: usize, window: u64) -> u64 {
    (size as u64 + OVERHEAD).min(window / 4)
}

#[derive(Default)]
pub(crate) struct SendWindow {
    /// Each unconsumed message's tag, and the total weight up to and including it.
    unconsumed: VecDeque<(Tag, u64)>,
    sent: u64,
    consumed: u64,
}

impl SendWindow {
    #[inline]
    pub fn send(&mut self, tag: Tag, size: usize, window: u64) {
        self.sent += weight(size, window);
        self.unconsumed.push_back((tag, self.sent));
    }

    pub fn consumed(&mut self, weight: u64) {
        self.consumed = weight.clamp(self.consumed, self.sent);
        let done = self.unconsumed.partition_point(|&(_, total)| total <= self.consumed);
        self.unconsumed.drain(..done);
    }

    #[inline]
    pub fn holds_back(&self, next: Tag, window: u64) -> bool {
        self.sent - self.consumed >= window && {
            let fills = self.unconsumed.partition_point(|&(_, sum)| sum - self.consumed < window);
            self.unconsumed[fills].0 < next
        }
    }
}

#[derive(Default)]
pub(crate) struct ReceiveWindow {
    consumed: u64,
    announced: u64,
}

impl ReceiveWindow {
    /// Returns the total to announce, every half window.
    #[inline]
    pub fn consume(&mut self, size: usize, window: u64) -> Option<u64> {
        self.consumed += weight(size, window);
        (self.consumed - self.announced >= window / 2).then(|| {
            self.announced = self.consumed;
            self.consumed
        })
    }
}
