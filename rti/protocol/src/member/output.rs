//! The sending end of a channel. Most send each message at once, and forget it. The others have a
//! queue: for the newest of a channel that skips, and for what a receiver may ask for again.

use std::collections::VecDeque;

use crate::flow::{SendWindow, Window};
use crate::{Channel, ChannelId, ChannelKind, Continuity, MemberId, PeerFrame, Resume, Tag};

pub(super) type Frames<Payload> = VecDeque<(MemberId, PeerFrame<Payload>)>;

/// Whether anything can be sent.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flow {
    Open,
    /// Until the receiver says where to resume.
    Paused,
    /// The receiver is gone, and messages are dropped.
    Closed,
}

pub(super) struct Output<Payload> {
    pub channel: ChannelId,
    pub to: MemberId,
    pub is_logical: bool,
    /// The tag after that of the last message.
    pub next_free: Tag,
    /// What the receiver has been told, or will be.
    pub promised: Tag,
    /// How many messages have been made for it, whatever became of them.
    pub made: u64,
    /// How many the receiver will never need again.
    pub acknowledged: u64,
    pub window: SendWindow,
    pub flow: Flow,
    pub queue: Option<Box<Queue<Payload>>>,
    /// One that came while the member was recovering, and the weight that was consumed since.
    pub resume: Option<(Resume, u64)>,
}

pub(super) struct Queue<Payload> {
    /// The last that were made, each with its tag and size.
    pub messages: VecDeque<(Tag, Payload, usize)>,
    /// The number of the next to send, counted as `made` is.
    next: u64,
    keep: Option<usize>,
    /// Set if messages stay until they are acknowledged.
    copy: Option<fn(&Payload) -> Payload>,
}

impl<Payload> Output<Payload> {
    pub(super) fn new(
        id: ChannelId,
        channel: &Channel,
        window: Window,
        copy: fn(&Payload) -> Payload,
    ) -> Self {
        let queue = Queue {
            messages: VecDeque::new(),
            next: 0,
            keep: channel.keep.map(|keep| keep as usize),
            copy: (channel.continuity == Continuity::Retained).then_some(copy),
        };
        let has_queue = channel.keep.is_some() || channel.continuity != Continuity::Unbroken;
        Self {
            channel: id,
            to: channel.to,
            is_logical: channel.kind == ChannelKind::Logical,
            next_free: Tag::START,
            promised: if channel.kind == ChannelKind::Physical { Tag::FOREVER } else { Tag::START },
            made: 0,
            acknowledged: 0,
            window: SendWindow::new(window),
            flow: Flow::Open,
            queue: has_queue.then(|| Box::new(queue)),
            resume: None,
        }
    }

    #[inline]
    pub(super) fn retains(&self) -> bool {
        self.queue.as_ref().is_some_and(|queue| queue.copy.is_some())
    }

    /// The tag after which a message for this one takes up room.
    #[inline]
    fn counts_after(is_logical: bool, tag: Tag) -> Tag {
        if is_logical { tag } else { Tag::START.previous() }
    }

    #[inline]
    pub(super) fn send(
        &mut self,
        tag: Tag,
        payload: Payload,
        size: usize,
        out: &mut Frames<Payload>,
    ) {
        self.made += 1;
        if self.queue.is_some() {
            return self.enqueue(tag, payload, size, out);
        }
        if self.flow == Flow::Open {
            self.window.send(Self::counts_after(self.is_logical, tag), size);
            out.push_back((self.to, PeerFrame::Data { channel: self.channel, tag, payload }));
        }
    }

    #[inline(never)]
    fn enqueue(&mut self, tag: Tag, payload: Payload, size: usize, out: &mut Frames<Payload>) {
        let Some(queue) = self.queue.as_mut().filter(|_| self.flow != Flow::Closed) else { return };
        // While the receiver is away, a full window holds the sender back as ever.
        if queue.keep.is_none() && self.made > queue.next {
            self.window.send(Self::counts_after(self.is_logical, tag), size);
        }
        queue.messages.push_back((tag, payload, size));
        self.flush(out);
    }

    /// Sends what it can of its queue, and drops what is no longer needed.
    pub(super) fn flush(&mut self, out: &mut Frames<Payload>) {
        let (Some(queue), channel) = (&mut self.queue, self.channel) else { return };
        let needed = self.made.saturating_sub(self.acknowledged).try_into().unwrap_or(usize::MAX);
        let excess = queue.messages.len().saturating_sub(queue.keep.unwrap_or(needed).min(needed));
        queue.messages.drain(..excess);
        while self.flow == Flow::Open && !(queue.keep.is_some() && self.window.is_full()) {
            let first = self.made - queue.messages.len() as u64;
            let at = queue.next.saturating_sub(first) as usize;
            let message = match queue.copy {
                Some(copy) => queue.messages.get(at).map(|it| (it.0, copy(&it.1), it.2)),
                None => queue.messages.drain(..(at + 1).min(queue.messages.len())).nth(at),
            };
            let Some((tag, payload, size)) = message else { return };
            if first > queue.next {
                out.push_back((self.to, PeerFrame::Skipped { channel, count: first - queue.next }));
            }
            if queue.keep.is_some() {
                // So it holds no tag back.
                self.window.send(Tag::FOREVER, size);
            }
            queue.next = first + at as u64 + 1;
            out.push_back((self.to, PeerFrame::Data { channel, tag, payload }));
        }
    }

    /// Goes on from where the receiver says, over a new link.
    pub(super) fn open(&mut self, resume: Resume, out: &mut Frames<Payload>) {
        let Some(queue) = &mut self.queue else { return };
        let first = if queue.keep.is_some() { 0 } else { self.made - queue.messages.len() as u64 };
        queue.next = resume.from.map_or(self.made, |from| from.max(first));
        self.acknowledged = if resume.from.is_none() { self.made } else { self.acknowledged };
        self.window
            .restart(Self::counts_after(self.is_logical, resume.free.previous()), resume.held);
        let again =
            queue.messages.iter().skip((queue.next - first).try_into().unwrap_or(usize::MAX));
        for (tag, _, size) in again.filter(|_| queue.keep.is_none()) {
            self.window.send(Self::counts_after(self.is_logical, *tag), *size);
        }
        let (channel, next, free) = (self.channel, queue.next, self.next_free);
        out.push_back((self.to, PeerFrame::Position { channel, next, free }));
        self.flow = Flow::Open;
        self.flush(out);
    }

    pub(super) fn close(&mut self) {
        (self.flow, self.resume) = (Flow::Closed, None);
        self.window.consumed(u64::MAX);
        self.queue.iter_mut().for_each(|queue| queue.messages.clear());
    }

    /// Whether all that it has made is on its way.
    pub(super) fn has_sent_all(&self) -> bool {
        self.flow == Flow::Open && self.queue.as_ref().is_none_or(|queue| queue.next >= self.made)
    }
}
