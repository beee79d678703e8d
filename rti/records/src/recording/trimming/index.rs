//! Knows where each part of a growing file could be cut, in memory that does not grow with it.

use std::collections::VecDeque;

use lfc_protocol::Tag;

use crate::recording::chunk::{Chunk, decode};
use crate::recording::{Entry, Event, Manifest};

/// Within one span, a part can be cut at this many places.
const PLACES: i64 = 16;

pub(super) struct Index {
    span: i64,
    parts: Vec<PartIndex>,
    buffer: Vec<u8>,
}

#[derive(Default)]
struct PartIndex {
    starts_afresh: bool,
    /// The time of its first entry.
    first: Option<i64>,
    /// The identity of its last chunk.
    latest: Option<(u32, u32)>,
    /// The newest is at its last chunk. Only the oldest may be a span before that.
    cuts: VecDeque<Cut>,
}

/// A chunk that can give way to an [`Event::Trimmed`], with all of its part before it.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub position: u64,
    pub number: u32,
    /// It is later than every entry up to there.
    pub kept_from: Tag,
    /// The first tag of the chunk's life, if that joined a run that was under way.
    pub joined: Option<Tag>,
    /// Where the part's chunk before it is. A large value may be offered while the chunk before its
    /// entry's is still being written, but no sooner.
    pub values_from: u64,
}

impl Index {
    pub(super) fn new(manifest: &Manifest) -> Self {
        let part = |name| PartIndex {
            starts_afresh: manifest.afresh.contains(name),
            ..PartIndex::default()
        };
        let parts = manifest.parts.iter().map(part).collect();
        Self { span: manifest.last.unwrap_or(i64::MAX), parts, buffer: vec![] }
    }

    pub(super) fn add(&mut self, position: u64, chunk: &Chunk) {
        let Some(part) = self.parts.get_mut(chunk.part as usize) else { return };
        if part.latest.replace(chunk.identity()) == Some(chunk.identity()) {
            return;
        }
        let before = part.cuts.back().copied();
        let is_same_life =
            |before: &Cut| !part.starts_afresh || chunk.number != 0 || before.number == u32::MAX;
        let mut cut = Cut {
            position,
            number: chunk.number,
            kept_from: before.map_or(Tag::START, |it| it.kept_from),
            joined: before.filter(is_same_life).and_then(|it| it.joined),
            values_from: before.map_or(0, |it| it.position),
        };
        let mut body = chunk.unpack(&mut self.buffer).unwrap_or_default();
        while let Some(Entry { tag, event, .. }) = decode(&mut body) {
            part.first.get_or_insert(tag.time);
            cut.kept_from = cut.kept_from.max(tag.next());
            if let Event::Joined(first) = event {
                cut.joined = Some(first);
            }
        }
        let place = |cut: &Cut| cut.kept_from.time / (self.span / PLACES).max(1);
        if before.is_some_and(|before| place(&before) == place(&cut)) {
            part.cuts.pop_back();
        }
        part.cuts.push_back(cut);
        while part.cuts.get(1).is_some_and(|next| part.is_old(next, self.span)) {
            part.cuts.pop_front();
        }
    }

    /// Whether any part has that much.
    pub(super) fn has_two_spans(&self) -> bool {
        self.parts.iter().any(|part| {
            let time = part.first.zip(part.cuts.back()).map(|it| it.1.kept_from.time - it.0);
            time.is_some_and(|time| time / 2 >= self.span)
        })
    }

    /// For each part, the last that leaves it its span. Each counts from its own latest tag, so one
    /// that has died or fallen behind keeps what led to that.
    pub(super) fn cuts(&self) -> Vec<Option<Cut>> {
        let cut =
            |part: &PartIndex| part.cuts.front().copied().filter(|it| part.is_old(it, self.span));
        self.parts.iter().map(cut).collect()
    }
}

impl PartIndex {
    fn is_old(&self, cut: &Cut, span: i64) -> bool {
        self.cuts.back().is_some_and(|last| cut.kept_from.time < last.kept_from.time - span)
    }
}
