//! Goes through the entries once, to check them and to count each subject's events.

use std::io;

use lfc_program::Encoding;
use lfc_protocol::Tag;

use crate::recording::part::Noted;
use crate::recording::ports::file::Body;
use crate::recording::ports::index::Index;
use crate::recording::ports::scratch::List;
use crate::recording::{Entry, Event, Manifest, Part, Value};

/// Why an event that had a value has none in the recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lack {
    /// It is an inner port's, of which a digest was enough.
    Digest,
    /// Its type cannot be stored.
    Unstored,
    /// Its process was killed before it was written, or the file is damaged.
    Lost,
}

/// The events of one end of a subject. A connection has two ends, and all else has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stream(pub usize);

impl Stream {
    pub(super) fn new(subject: usize, is_origin: bool) -> Self {
        Self(2 * subject + usize::from(!is_origin))
    }

    /// Also whether the entry gives way to an earlier one of its tag that does not.
    pub(super) fn of(entry: &Entry) -> (Self, bool) {
        let stream = Self::new(entry.subject as usize, matches!(entry.event, Event::Output(_)));
        // An action that a thread schedules has its whole value as an input, and then a digest.
        (stream, matches!(entry.event, Event::Set(_)))
    }
}

/// What a recording has of a [`Stream`].
#[derive(Clone, Default)]
pub(super) struct Tally {
    pub count: u64,
    pub span: Option<[Tag; 2]>,
    /// How many events have each [`Lack`].
    pub lacking: [u64; 3],
    /// That of the latest value that had bytes.
    pub encoding: Option<Encoding>,
    /// The positions of the lives that have any, by their parts.
    pub lives: Vec<(u32, usize)>,
    /// Of the latest event, which another of its tag replaces.
    latest: Option<(Tag, bool, Option<Lack>)>,
}

impl Tally {
    fn add(&mut self, tag: Tag, gives_way: bool, lack: Option<Lack>) {
        match self.latest.filter(|latest| latest.0 == tag) {
            Some((_, false, _)) if gives_way => return,
            Some((.., replaced)) => {
                replaced.into_iter().for_each(|it| self.lacking[it as usize] -= 1)
            }
            None => self.count += 1,
        }
        lack.into_iter().for_each(|it| self.lacking[it as usize] += 1);
        self.latest = Some((tag, gives_way, lack));
        let [first, last] = self.span.unwrap_or([tag; 2]);
        self.span = Some([first.min(tag), last.max(tag)]);
    }
}

/// Where the entries of one life are, as far as they are of use.
#[derive(Default)]
pub(super) struct Bodies {
    /// Its position among the lives of its part, in the order of the file.
    pub life: usize,
    pub chunks: List,
    /// How much of the last body counts, if not all.
    pub end: Option<usize>,
}

pub(super) struct Survey<'a> {
    pub index: &'a Index,
    pub manifest: &'a Manifest,
    /// One for each stream.
    pub tallies: Vec<Tally>,
    /// It gets the size of each chunk that is read.
    pub progress: &'a mut dyn FnMut(u64),
}

impl Index {
    /// For the value of an entry, once that is resolved. `is_needed` is for one that is stored whole.
    pub(super) fn lack(&self, value: Value, is_needed: bool) -> io::Result<Option<Lack>> {
        Ok(match value {
            Value::Digest { hash, size, .. } if self.has_large(hash, size)? => None,
            Value::Digest { .. } if !is_needed => Some(Lack::Digest),
            Value::Digest { .. } | Value::Pending { .. } | Value::Lost => Some(Lack::Lost),
            Value::Unstored => Some(Lack::Unstored),
            Value::None | Value::Bytes(..) | Value::Shared { .. } => None,
        })
    }
}

impl Survey<'_> {
    pub(super) fn life(&mut self, number: u32, bodies: Bodies) -> io::Result<Part<Bodies>> {
        let (mut part, mut body) = (Part::new(number), Body::default());
        part.bodies = bodies;
        for at in 0..part.bodies.chunks.length {
            (self.progress)(self.index.load_chunk(&part.bodies.chunks, at, &mut body)?);
            let mut rest = body.bytes();
            while !rest.is_empty() {
                let here = body.bytes().len() - rest.len();
                if self.note(&mut part, &self.index.decode(&mut rest)?)? == Noted::BreaksOff {
                    (part.bodies.chunks.length, part.bodies.end) = (at + 1, Some(here));
                    return Ok(part);
                }
            }
        }
        Ok(part)
    }

    fn note(&mut self, part: &mut Part<Bodies>, entry: &Entry) -> io::Result<Noted> {
        let Some(value) = entry.event.value() else {
            return part.note(self.manifest, entry, false).map_err(io::Error::other);
        };
        let ((stream, gives_way), value) =
            (Stream::of(entry), self.index.resolve(part.index, value)?);
        let lack = self.index.lack(value, !gives_way || self.manifest.has_whole_values)?;
        match part.note(self.manifest, entry, lack == Some(Lack::Lost)).map_err(io::Error::other)? {
            Noted::Counts => {}
            other => return Ok(other),
        }
        let (tally, life) = (&mut self.tallies[stream.0], (part.index, part.bodies.life));
        if tally.lives.last() != Some(&life) {
            tally.lives.push(life);
            tally.latest = None;
        }
        tally.add(entry.tag, gives_way, lack);
        if let Value::Bytes(encoding, [_, ..])
        | Value::Shared { encoding, .. }
        | Value::Digest { encoding, .. } = value
        {
            tally.encoding = Some(encoding);
        }
        Ok(Noted::Counts)
    }
}
