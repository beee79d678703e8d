//! The receiving end of a channel.

use super::Position;
use crate::flow::{ReceiveWindow, Window};
use crate::{ChannelState, Epoch, Tag};

pub(super) struct Input {
    /// The least tag that could still arrive.
    pub frontier: Tag,
    /// The latest that was said in an epoch which the member has yet to enter.
    ahead: (Epoch, Tag),
    /// The tag after that of the last message.
    pub next_free: Tag,
    /// How many messages its sender has made before the next that can arrive.
    pub received: u64,
    /// Whether that is known. One that joins must be told.
    pub has_position: bool,
    /// How many of those it is done with. Only a channel that can break counts them.
    pub position: Position,
    /// What its sender has dropped since the last message.
    pub skipped: u64,
    /// One that waits for the data that it counted.
    pub grant: Option<(ChannelState, Epoch)>,
    pub window: ReceiveWindow,
    /// Whether its sender is gone, so that nothing more is taken from it.
    pub is_closed: bool,
    /// Whether anyone can wait for it: it is not physical, and its sender takes part in the run.
    pub is_awaited: bool,
    /// Whether its sender is leaving, and waits to hear that its messages are safe.
    pub is_parting: bool,
    /// Whether its sender keeps each message until it is acknowledged.
    pub is_retained: bool,
}

impl Input {
    pub(super) fn new(window: Window, is_awaited: bool, is_retained: bool) -> Self {
        Self {
            frontier: if is_awaited { Tag::START } else { Tag::FOREVER },
            ahead: (Epoch(0), Tag::START),
            next_free: Tag::START,
            received: 0,
            has_position: true,
            position: Position::default(),
            skipped: 0,
            grant: None,
            window: ReceiveWindow::new(window),
            is_closed: false,
            is_awaited,
            is_parting: false,
            is_retained,
        }
    }

    /// `cuts` has the tag at which each of the member's past epochs ended.
    #[inline]
    pub(super) fn raise(&mut self, mut tag: Tag, epoch: Epoch, cuts: &[Tag]) {
        if epoch.0 as usize != cuts.len() {
            std::hint::cold_path();
            match cuts.get(epoch.0 as usize..) {
                Some(since) => tag = since.iter().copied().fold(tag, Tag::min),
                None => self.ahead = self.ahead.max((epoch, tag)),
            }
        }
        self.frontier = tag.max(self.frontier);
    }

    #[inline]
    pub(super) fn apply_grant(&mut self, cuts: &[Tag]) {
        let received = self.received;
        if let Some((grant, epoch)) = self.grant.take_if(|(grant, _)| received >= grant.messages) {
            self.raise(grant.tag, epoch, cuts);
        }
    }

    /// As the member enters `epoch`, which has new work at `tag`.
    pub(super) fn cut(&mut self, tag: Tag, epoch: Epoch) {
        if self.is_awaited {
            let ahead = if self.ahead.0 >= epoch { self.ahead.1 } else { Tag::START };
            self.frontier = self.frontier.min(tag).max(self.next_free).max(ahead);
        }
    }

    /// Nobody waits for it from now on.
    pub(super) fn stop_awaiting(&mut self) {
        (self.is_awaited, self.frontier, self.grant) = (false, Tag::FOREVER, None);
    }

    pub(super) fn close(&mut self) {
        self.stop_awaiting();
        (self.is_closed, self.is_parting, self.ahead) = (true, false, (Epoch(0), Tag::START));
    }
}
