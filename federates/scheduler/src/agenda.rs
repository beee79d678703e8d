//! The future events of a partition: a queue for each source, and a heap over their heads.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use lfc_program::SourceId;
use lfc_protocol::Tag;

pub struct Event<Payload> {
    pub tag: Tag,
    pub payload: Payload,
    /// Set on a message from another partition.
    pub origin: Option<Origin>,
}

#[derive(Clone, Copy)]
pub struct Origin {
    pub intended: Tag,
    pub arrival: i64,
}

struct Queue<Payload> {
    /// In order, with at most one for each tag.
    events: VecDeque<Event<Payload>>,
    /// The tag of the event that was added last.
    latest: Option<Tag>,
    /// The tag at which its time stopped, while its mode is inactive.
    paused_at: Option<Tag>,
}

pub struct Agenda<Payload> {
    queues: Vec<Queue<Payload>>,
    /// Holds the head of every running queue, among entries that have gone stale.
    heads: BinaryHeap<Reverse<(Tag, SourceId)>>,
}

impl<Payload> Event<Payload> {
    pub fn new(tag: Tag, payload: Payload) -> Self {
        Self { tag, payload, origin: None }
    }
}

impl<Payload> Agenda<Payload> {
    pub fn new(sources: usize) -> Self {
        let queue = |_| Queue { events: VecDeque::new(), latest: None, paused_at: None };
        Self { queues: (0..sources).map(queue).collect(), heads: BinaryHeap::new() }
    }

    /// The tag of a source's next event, or [`Tag::FOREVER`].
    pub fn head(&self, source: SourceId) -> Tag {
        let queue = &self.queues[source.index()];
        let running = queue.events.front().filter(|_| queue.paused_at.is_none());
        running.map_or(Tag::FOREVER, |event| event.tag)
    }

    /// The tag of the next event, or [`Tag::FOREVER`].
    pub fn next_tag(&mut self) -> Tag {
        while let Some(&Reverse((tag, source))) = self.heads.peek() {
            if self.head(source) == tag {
                return tag;
            }
            self.heads.pop();
        }
        Tag::FOREVER
    }

    pub fn pop_at(&mut self, tag: Tag) -> Option<(SourceId, Event<Payload>)> {
        if self.next_tag() != tag {
            return None;
        }
        let Reverse((_, source)) = self.heads.pop()?;
        let event = self.queues[source.index()].events.pop_front()?;
        self.note_head(source);
        Some((source, event))
    }

    pub fn latest(&self, source: SourceId) -> Option<Tag> {
        self.queues[source.index()].latest
    }

    /// The first tag from `tag` on that is behind all of the source's events.
    pub fn behind_all(&self, source: SourceId, tag: Tag) -> Tag {
        self.queues[source.index()].events.back().map_or(tag, |last| tag.max(last.tag.next()))
    }

    /// The tags that the source's waiting messages were meant for, where they differ from their own.
    pub fn intended_tags(&self, source: SourceId) -> Vec<Tag> {
        let intended =
            |event: &Event<Payload>| Some(event.origin?.intended).filter(|&t| t < event.tag);
        self.queues[source.index()].events.iter().filter_map(intended).collect()
    }

    pub fn event_at(&mut self, source: SourceId, tag: Tag) -> Option<&mut Event<Payload>> {
        let events = &mut self.queues[source.index()].events;
        let position = events.binary_search_by_key(&tag, |event| event.tag).ok()?;
        events.get_mut(position)
    }

    /// Adds the event at the first free microstep from its tag on.
    pub fn add(&mut self, source: SourceId, mut event: Event<Payload>) {
        let queue = &mut self.queues[source.index()];
        let mut position = queue.events.len();
        if queue.events.back().is_some_and(|last| last.tag >= event.tag) {
            position = queue.events.partition_point(|other| other.tag < event.tag);
            while queue.events.get(position).is_some_and(|other| other.tag == event.tag) {
                (position, event.tag) = (position + 1, event.tag.next());
            }
        }
        if event.tag == Tag::FOREVER {
            return;
        }
        queue.latest = Some(event.tag);
        queue.events.insert(position, event);
        if position == 0 {
            self.note_head(source);
        }
    }

    pub fn remove(&mut self, source: SourceId, tag: Tag) {
        self.queues[source.index()].events.retain(|event| event.tag != tag);
        self.note_head(source);
    }

    /// Forgets the source's past and future, and leaves its time stopped at `tag`.
    pub fn restart(&mut self, source: SourceId, tag: Tag) {
        self.queues[source.index()] =
            Queue { events: VecDeque::new(), latest: None, paused_at: Some(tag) };
    }

    pub fn pause(&mut self, source: SourceId, tag: Tag) {
        self.queues[source.index()].paused_at.get_or_insert(tag);
    }

    /// Lets the source's time go on after `tag`. Each event keeps the delay that it had left.
    pub fn resume(&mut self, source: SourceId, tag: Tag) {
        let queue = &mut self.queues[source.index()];
        let Some(paused_at) = queue.paused_at.take() else { return };
        let mut free = tag.next();
        for event in &mut queue.events {
            let left = event.tag.time - paused_at.time;
            event.tag = Tag::at(tag.time.saturating_add(left)).max(free);
            free = event.tag.next();
            queue.latest = Some(event.tag);
        }
        self.note_head(source);
    }

    fn note_head(&mut self, source: SourceId) {
        let head = self.head(source);
        if head < Tag::FOREVER {
            self.heads.push(Reverse((head, source)));
        }
    }
}
