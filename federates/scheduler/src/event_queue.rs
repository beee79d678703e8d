//! The future events of a partition: a queue for each source, and one of their heads.

use lfc_program::SourceId;
use lfc_protocol::Tag;

use crate::events::{Event, Events};
use crate::heads::Heads;

struct Queue<Payload> {
    events: Events<Payload>,
    /// The tag of the event that was added last.
    latest: Option<Tag>,
    /// The tag at which its time stopped, while its mode is inactive.
    paused_at: Option<Tag>,
}

pub(crate) struct EventQueue<Payload> {
    queues: Vec<Queue<Payload>>,
    /// The earliest head, at [`Tag::FOREVER`] if there is none. One busy source needs no more.
    first: (Tag, SourceId),
    /// Holds the head of every other running queue, among entries that have gone stale.
    heads: Heads<(Tag, SourceId)>,
}

impl<Payload: Default> Queue<Payload> {
    fn new(paused_at: Option<Tag>) -> Self {
        Self { events: Events::new(), latest: None, paused_at }
    }

    #[inline]
    fn head(&self) -> Tag {
        if self.paused_at.is_none() { self.events.first.tag } else { Tag::FOREVER }
    }
}

impl<Payload: Default> EventQueue<Payload> {
    pub(crate) fn new(sources: usize) -> Self {
        Self {
            queues: (0..sources).map(|_| Queue::new(None)).collect(),
            first: (Tag::FOREVER, SourceId(0)),
            heads: Heads::new(),
        }
    }

    /// The tag of a source's next event, or [`Tag::FOREVER`].
    pub(crate) fn head(&self, source: SourceId) -> Tag {
        self.queues[source.index()].head()
    }

    pub(crate) fn len(&self, source: SourceId) -> usize {
        self.queues[source.index()].events.len()
    }

    /// The tag of the event that has this many of its source before it, or [`Tag::FOREVER`].
    pub(crate) fn tag_at_position(&self, source: SourceId, position: usize) -> Tag {
        self.queues[source.index()].events.tag_at_position(position)
    }

    /// Takes a source's next event, which there must be.
    pub(crate) fn take_head(&mut self, source: SourceId) -> Event<Payload> {
        let event = self.queues[source.index()].events.take_first();
        self.note_head(source);
        event
    }

    /// The tag of the next event, or [`Tag::FOREVER`].
    #[inline]
    pub(crate) fn next_tag(&self) -> Tag {
        self.first.0
    }

    /// That of the next event, which there must be.
    #[inline(always)]
    pub(crate) fn next_source(&self) -> SourceId {
        self.first.1
    }

    /// The source of the next event, if that has this tag.
    #[inline(always)]
    pub(crate) fn source_at(&self, tag: Tag) -> Option<SourceId> {
        (self.first.0 == tag).then_some(self.first.1)
    }

    #[inline(always)]
    pub(crate) fn peek(&mut self) -> &mut Event<Payload> {
        &mut self.queues[self.first.1.index()].events.first
    }

    /// Takes the next event.
    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Event<Payload> {
        let events = &mut self.queues[self.first.1.index()].events;
        let (event, after) = (events.take_first(), events.first.tag);
        self.move_first(after);
        event
    }

    /// Removes the next event, whose payload owns nothing.
    #[inline(always)]
    pub(crate) fn skip(&mut self) {
        let after = self.queues[self.first.1.index()].events.skip();
        self.move_first(after);
    }

    /// Gives a later tag to the next event, which is the only one of its source and has no payload.
    #[inline(always)]
    pub(crate) fn postpone(&mut self, tag: Tag) {
        self.peek().tag = tag;
        self.move_first(tag);
    }

    #[inline(always)]
    fn move_first(&mut self, tag: Tag) {
        self.first.0 = tag;
        if !self.heads.is_empty() {
            self.settle();
        }
    }

    /// Makes `first`, which is some source's true head, the earliest.
    #[inline(never)]
    fn settle(&mut self) {
        let moved = self.first.1;
        while let Some((tag, source)) = self.heads.pop_below(self.first) {
            let is_stale = source == moved || self.queues[source.index()].head() != tag;
            if !is_stale {
                let later = std::mem::replace(&mut self.first, (tag, source));
                if later.0 < Tag::FOREVER {
                    self.heads.push(later);
                }
                return;
            }
        }
    }

    pub(crate) fn latest(&self, source: SourceId) -> Option<Tag> {
        self.queues[source.index()].latest
    }

    /// The first tag from `tag` on that is behind all of the source's events.
    #[inline]
    pub(crate) fn behind_all(&self, source: SourceId, tag: Tag) -> Tag {
        self.queues[source.index()].events.last_tag().map_or(tag, |last| tag.max(last.next()))
    }

    /// The tag that [`Self::add`] would give an event for `tag`.
    pub(crate) fn first_free(&mut self, source: SourceId, mut tag: Tag) -> Tag {
        while self.event_at(source, tag).is_some() {
            tag = tag.next();
        }
        tag
    }

    /// The tags that the source's waiting messages were meant for, where they differ from their own.
    pub(crate) fn intended_tags(&self, source: SourceId) -> Vec<Tag> {
        self.queues[source.index()].events.iter().filter_map(Event::late).collect()
    }

    pub(crate) fn event_at(&mut self, source: SourceId, tag: Tag) -> Option<&mut Event<Payload>> {
        self.queues[source.index()].events.at(tag)
    }

    /// Adds an event before [`Tag::FOREVER`] to a source that is running, if that has none.
    #[inline(always)]
    pub(crate) fn add_first(
        &mut self,
        source: SourceId,
        tag: Tag,
        payload: impl FnOnce() -> Payload,
    ) -> bool {
        let queue = &mut self.queues[source.index()];
        if !queue.events.is_empty() {
            return false;
        }
        queue.latest = Some(tag);
        queue.events.start(tag, payload());
        self.add_head(tag, source);
        true
    }

    /// Adds the event at the first free microstep from its tag on.
    #[inline(always)]
    pub(crate) fn add(&mut self, source: SourceId, event: Event<Payload>) {
        let (queue, tag) = (&mut self.queues[source.index()], event.tag);
        let is_last = queue.events.last_tag().is_none_or(|last| last < tag);
        if !is_last || tag.time == Tag::FOREVER.time || queue.paused_at.is_some() {
            return self.insert(source, event);
        }
        queue.latest = Some(tag);
        if queue.events.push(event) {
            self.add_head(tag, source);
        }
    }

    #[inline(never)]
    fn insert(&mut self, source: SourceId, event: Event<Payload>) {
        let queue = &mut self.queues[source.index()];
        if let Some(tag) = queue.events.insert(event) {
            queue.latest = Some(tag);
            if tag == queue.events.first.tag {
                self.note_head(source);
            }
        }
    }

    pub(crate) fn remove(&mut self, source: SourceId, tag: Tag) {
        self.queues[source.index()].events.remove(tag);
        self.note_head(source);
    }

    /// Forgets the source's past and future. Its time stands at `paused_at`, if that is given.
    pub(crate) fn clear(&mut self, source: SourceId, paused_at: Option<Tag>) {
        self.queues[source.index()] = Queue::new(paused_at);
        self.note_head(source);
    }

    pub(crate) fn set_latest(&mut self, source: SourceId, latest: Option<Tag>) {
        self.queues[source.index()].latest = latest;
    }

    pub(crate) fn paused_at(&self, source: SourceId) -> Option<Tag> {
        self.queues[source.index()].paused_at
    }

    pub(crate) fn of(&self, source: SourceId) -> impl Iterator<Item = &Event<Payload>> {
        self.queues[source.index()].events.iter()
    }

    pub(crate) fn pause(&mut self, source: SourceId, tag: Tag) {
        self.queues[source.index()].paused_at.get_or_insert(tag);
        self.note_head(source);
    }

    /// Lets the source's time go on after `tag`. Each event keeps the delay that it had left.
    pub(crate) fn resume(&mut self, source: SourceId, tag: Tag) {
        let queue = &mut self.queues[source.index()];
        let Some(paused_at) = queue.paused_at.take() else { return };
        let mut free = tag.next();
        for event in queue.events.iter_mut() {
            let left = event.tag.time - paused_at.time;
            event.tag = Tag::at(tag.time.saturating_add(left)).max(free);
            free = event.tag.next();
            queue.latest = Some(event.tag);
        }
        // Those that would come after the end of time.
        queue.events.remove(Tag::FOREVER);
        self.note_head(source);
    }

    /// After any change to a source's head.
    fn note_head(&mut self, source: SourceId) {
        let head = self.head(source);
        if self.first.1 == source {
            self.move_first(head);
        } else if head < Tag::FOREVER {
            self.add_head(head, source);
        }
    }

    #[inline(always)]
    fn add_head(&mut self, tag: Tag, source: SourceId) {
        if self.first.0.time == Tag::FOREVER.time {
            self.first = (tag, source);
        } else {
            self.add_another_head(tag, source);
        }
    }

    #[inline(never)]
    fn add_another_head(&mut self, tag: Tag, source: SourceId) {
        self.heads.push(self.first.max((tag, source)));
        self.first = self.first.min((tag, source));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_event_is_the_earliest_head_after_any_changes() {
        for seed in 0..500 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut queue = EventQueue::new(4);
            for _ in 0..100 {
                let (source, tag) = (SourceId(rng.u32(..4)), Tag::at(rng.i64(0..6)));
                let heads = (0..4).map(|id| (queue.head(SourceId(id)), SourceId(id)));
                let (earliest, owner) = heads.min().unwrap();
                assert_eq!(queue.next_tag(), earliest, "seed {seed}");
                match rng.u32(..10) {
                    0 => queue.pause(source, Tag::START),
                    1 => queue.resume(source, Tag::START),
                    2 => queue.remove(source, tag),
                    3 => queue.clear(source, Some(Tag::START)),
                    4..7 if earliest < Tag::FOREVER => {
                        assert_eq!(queue.source_at(earliest), Some(owner), "seed {seed}");
                        assert_eq!(queue.pop().tag, earliest, "seed {seed}");
                    }
                    _ => queue.add(source, Event::new(tag, ())),
                }
            }
        }
    }
}
