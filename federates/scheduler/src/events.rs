//! The future events of one source. Most sources have one at a time, so the first is kept in place.

use std::collections::VecDeque;
use std::hint::black_box;
use std::mem::{replace, take};

use lfc_protocol::Tag;

use crate::Kept;

const READ_AHEAD: usize = 8;

pub(crate) struct Event<Payload> {
    pub tag: Tag,
    pub payload: Payload,
    pub origin: Origin,
}

#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Own,
    /// A message from another partition.
    Sent {
        intended: Tag,
        arrival: i64,
    },
    /// It is physical and has `@keep`, wherever it is from.
    Kept {
        kept: Kept,
        arrival: i64,
    },
}

/// In order, with at most one for each tag, and none at [`Tag::FOREVER`].
pub(crate) struct Events<Payload> {
    /// If there is none, its tag is [`Tag::FOREVER`] and its payload owns nothing.
    pub first: Event<Payload>,
    rest: VecDeque<Event<Payload>>,
}

impl<Payload> Event<Payload> {
    #[inline(always)]
    pub(crate) fn new(tag: Tag, payload: Payload) -> Self {
        Self { tag, payload, origin: Origin::Own }
    }

    /// How many were dropped just before it, on the way here.
    pub(crate) fn skipped(&self) -> u64 {
        match self.origin {
            Origin::Kept { kept, .. } => kept.skipped,
            _ => 0,
        }
    }

    /// Of a tardy message, the tag that it was meant for.
    #[inline]
    pub(crate) fn late(&self) -> Option<Tag> {
        match self.origin {
            Origin::Sent { intended, .. } if intended < self.tag => Some(intended),
            _ => None,
        }
    }
}

impl<Payload: Default> Events<Payload> {
    pub(crate) fn new() -> Self {
        Self { first: Event::new(Tag::FOREVER, Payload::default()), rest: VecDeque::new() }
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.first.tag.time == Tag::FOREVER.time
    }

    pub(crate) fn len(&self) -> usize {
        usize::from(!self.is_empty()) + self.rest.len()
    }

    #[inline]
    pub(crate) fn last_tag(&self) -> Option<Tag> {
        (!self.is_empty()).then(|| self.rest.back().unwrap_or(&self.first).tag)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Event<Payload>> {
        (!self.is_empty()).then_some(&self.first).into_iter().chain(&self.rest)
    }

    /// The caller keeps the tags in order.
    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Event<Payload>> {
        (!self.is_empty()).then_some(&mut self.first).into_iter().chain(&mut self.rest)
    }

    pub(crate) fn tag_at_position(&self, position: usize) -> Tag {
        let event = position.checked_sub(1).map_or(Some(&self.first), |it| self.rest.get(it));
        event.map_or(Tag::FOREVER, |event| event.tag)
    }

    pub(crate) fn at(&mut self, tag: Tag) -> Option<&mut Event<Payload>> {
        if self.first.tag == tag && !self.is_empty() {
            return Some(&mut self.first);
        }
        let position = self.rest.binary_search_by_key(&tag, |event| event.tag).ok()?;
        self.rest.get_mut(position)
    }

    /// For when it is empty.
    #[inline(always)]
    pub(crate) fn start(&mut self, tag: Tag, payload: Payload) {
        (self.first.tag, self.first.origin) = (tag, Origin::Own);
        std::mem::forget(replace(&mut self.first.payload, payload));
    }

    /// For one that is later than all. Returns whether it is the first too.
    #[inline(always)]
    pub(crate) fn push(&mut self, event: Event<Payload>) -> bool {
        let is_first = self.is_empty();
        match is_first {
            true => std::mem::forget(replace(&mut self.first, event)),
            false => self.rest.push_back(event),
        }
        is_first
    }

    /// Adds the event at the first free microstep from its tag on, and returns that.
    pub(crate) fn insert(&mut self, mut event: Event<Payload>) -> Option<Tag> {
        if event.tag.time == Tag::FOREVER.time {
            return None;
        }
        if event.tag < self.first.tag {
            let second = replace(&mut self.first, event);
            if second.tag < Tag::FOREVER {
                self.rest.push_front(second);
            }
            return Some(self.first.tag);
        }
        if event.tag == self.first.tag {
            event.tag = event.tag.next();
        }
        let mut position = self.rest.partition_point(|other| other.tag < event.tag);
        // Tags rise strictly, so the end of a pile of microsteps can be found by halving.
        let (first, Tag { time, microstep }, mut end) = (position, event.tag, self.rest.len());
        while position < end {
            let middle = position.midpoint(end);
            let other = self.rest[middle].tag;
            match other.time == time && (other.microstep - microstep) as usize == middle - first {
                true => (position, event.tag) = (middle + 1, other.next()),
                false => end = middle,
            }
        }
        // The pile may go on beyond its time's last microstep.
        while self.rest.get(position).is_some_and(|other| other.tag == event.tag) {
            (position, event.tag) = (position + 1, event.tag.next());
        }
        let tag = Some(event.tag).filter(|&tag| tag < Tag::FOREVER)?;
        self.rest.insert(position, event);
        Some(tag)
    }

    /// Removes the first event, whose payload owns nothing now. Returns the new first tag.
    #[inline(always)]
    pub(crate) fn skip(&mut self) -> Tag {
        if self.rest.is_empty() {
            self.first.tag = Tag::FOREVER;
            return Tag::FOREVER;
        }
        self.move_up();
        self.first.tag
    }

    #[inline(never)]
    fn move_up(&mut self) {
        self.take_first();
    }

    /// There must be one.
    #[inline(always)]
    pub(crate) fn take_first(&mut self) -> Event<Payload> {
        let Some(second) = self.rest.pop_front() else {
            let (tag, origin) = (replace(&mut self.first.tag, Tag::FOREVER), self.first.origin);
            return Event { tag, payload: take(&mut self.first.payload), origin };
        };
        // A long queue has left the cache. To read several events at once overlaps their misses.
        if self.rest.len().is_multiple_of(READ_AHEAD) {
            let ends =
                |event: &Event<Payload>| (event.tag.time, matches!(event.origin, Origin::Own));
            self.rest.iter().take(READ_AHEAD).for_each(|event| _ = black_box(ends(event)));
        }
        replace(&mut self.first, second)
    }

    pub(crate) fn remove(&mut self, tag: Tag) {
        let from = self.rest.partition_point(|it| it.tag < tag);
        self.rest.drain(from..self.rest.partition_point(|it| it.tag <= tag));
        if self.first.tag == tag {
            self.first.payload = Payload::default();
            self.skip();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_is_an_ordered_map_that_defers_clashes() {
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut events, mut model) = (Events::new(), BTreeMap::new());
            for payload in 0..60 {
                let tag = Tag { time: rng.i64(0..3), microstep: rng.u32(..3) };
                match rng.u32(..6) {
                    0 => (events.remove(tag), _ = model.remove(&tag)).0,
                    1 | 2 if model.pop_first().is_some() => _ = events.skip(),
                    3 => assert_eq!(events.insert(Event::new(Tag::FOREVER, payload)), None),
                    _ => {
                        let mut tags = std::iter::successors(Some(tag), |it| Some(it.next()));
                        let free = tags.find(|it| !model.contains_key(it));
                        assert_eq!(events.insert(Event::new(tag, payload)), free, "seed {seed}");
                        model.insert(free.unwrap(), payload);
                    }
                }
                let all: Vec<_> = events.iter().map(|it| (it.tag, it.payload)).collect();
                assert_eq!(all, Vec::from_iter(model.clone()), "seed {seed}");
                assert_eq!(events.len(), model.len(), "seed {seed}");
                assert_eq!(events.last_tag(), model.keys().last().copied(), "seed {seed}");
                assert_eq!(events.at(tag).map(|it| it.payload), model.get(&tag).copied());
            }
        }
    }
}
