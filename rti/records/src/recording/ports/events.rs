//! The events of some ports, merged from all parts in the order of their tags.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use lfc_program::{Encoding, Portable};
use lfc_protocol::Tag;

use crate::recording::Value;
use crate::recording::ports::PortReader;
use crate::recording::ports::file::Body;
use crate::recording::ports::shared::SharedValues;
use crate::recording::ports::survey::{Lack, Stream};

/// A port is present at a tag.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PortEvent {
    /// A position among the ports that were asked for.
    pub port: usize,
    /// From the start of the run.
    pub tag: Tag,
}

/// What a recording has of an event's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PortValue<'a> {
    /// It had none.
    Present,
    /// One value of the port's portable type, in the wire format.
    Portable(&'a [u8]),
    /// One of a type that is not portable.
    Opaque(Encoding, &'a [u8]),
    /// It had one, which the recording does not have.
    Lacking(Lack),
}

/// Within a tag, causes come before their effects. It holds one chunk of each part, and one value.
pub struct PortEvents {
    reader: Arc<PortReader>,
    ports: Vec<usize>,
    /// For each stream, the positions of the ports that have it.
    wanted: Vec<Vec<usize>>,
    tags: RangeInclusive<Tag>,
    cursors: Vec<Cursor>,
    /// The cursors that have an event, by its tag.
    waiting: BinaryHeap<Reverse<(Tag, usize)>>,
    /// The events of the current tag with their ports, in reverse.
    ready: Vec<(usize, Found)>,
    /// The bytes that their entries have.
    inline: Vec<u8>,
    current: Option<(usize, Found)>,
    shared: SharedValues,
    buffer: Vec<u8>,
}

#[derive(Clone)]
struct Found {
    tag: Tag,
    stream: Stream,
    gives_way: bool,
    part: u32,
    /// Its bytes, if it has any, are at `inline`.
    value: Value<'static>,
    inline: Range<usize>,
}

/// A place in one life.
struct Cursor {
    part: usize,
    next_chunk: u64,
    body: Body,
    /// What is left of the body.
    rest: Range<usize>,
    /// Its next event, whose bytes are in the body.
    found: Option<Found>,
}

impl PortEvents {
    pub(super) fn new(
        reader: Arc<PortReader>,
        ports: &[usize],
        tags: RangeInclusive<Tag>,
    ) -> io::Result<Self> {
        let (mut wanted, mut parts) = (vec![vec![]; reader.parts_of.len()], vec![]);
        for (position, &port) in ports.iter().enumerate() {
            for stream in &reader.ports[port].streams {
                wanted[stream.0].push(position);
                parts.extend(&reader.parts_of[stream.0]);
            }
        }
        parts.sort_unstable();
        parts.dedup();
        let cursors = parts.into_iter().map(|part| Cursor::before(&reader, part, *tags.start()));
        let (cursors, ports) = (cursors.collect::<io::Result<_>>()?, ports.into());
        let (waiting, ready, inline, current, shared, buffer) = Default::default();
        let mut this = Self {
            reader,
            ports,
            wanted,
            tags,
            cursors,
            waiting,
            ready,
            inline,
            current,
            shared,
            buffer,
        };
        (0..this.cursors.len()).try_for_each(|at| this.advance(at))?;
        Ok(this)
    }

    /// `None` after the last. Its value is read only if [`Self::value`] asks for it.
    #[expect(clippy::should_implement_trait, reason = "a loop must be able to ask for the value")]
    pub fn next(&mut self) -> Result<Option<PortEvent>, String> {
        if self.ready.is_empty() {
            self.gather().map_err(|error| self.reader.explain(&error))?;
        }
        self.current = self.ready.pop();
        Ok(self.current.as_ref().map(|&(port, Found { tag, .. })| PortEvent { port, tag }))
    }

    /// That of the event which [`Self::next`] has just given.
    pub fn value(&mut self) -> Result<PortValue<'_>, String> {
        let Self { reader, inline, shared, buffer, .. } = self;
        let (port, found) = self.current.as_ref().expect("there is an event");
        let ty = reader.ports[self.ports[*port]].ty.as_ref();
        load(reader, found, ty, (inline, shared, buffer)).map_err(|error| reader.explain(&error))
    }

    /// That of the latest event's value, if the recording has one in place of the value.
    pub fn digest(&self) -> Option<u128> {
        let Value::Digest { hash, .. } = self.current.as_ref()?.1.value else { return None };
        Some(hash)
    }

    /// What [`Self::digest`] would be for a value with these bytes.
    pub fn digest_of(bytes: &[u8]) -> u128 {
        xxhash_rust::xxh3::xxh3_128(bytes)
    }

    /// Makes the events of the next tag ready.
    fn gather(&mut self) -> io::Result<()> {
        let Some(&Reverse((tag, _))) = self.waiting.peek() else { return Ok(()) };
        self.inline.clear();
        while let Some(&Reverse((_, at))) = self.waiting.peek().filter(|it| it.0.0 == tag) {
            self.waiting.pop();
            let Cursor { found, body, .. } = &mut self.cursors[at];
            let (found, start) = (found.take().expect("it was waiting"), self.inline.len());
            self.inline.extend_from_slice(&body.bytes()[found.inline.clone()]);
            let found = Found { inline: start..self.inline.len(), ..found };
            self.ready
                .extend(self.wanted[found.stream.0].iter().map(|&port| (port, found.clone())));
            self.advance(at)?;
        }
        // The last of a stream counts, and so comes first here.
        self.ready.reverse();
        self.ready.sort_by_key(|(port, it)| (Reverse((it.stream, *port, it.part)), it.gives_way));
        self.ready.dedup_by_key(|(port, it)| (*port, it.stream, it.part));
        Ok(())
    }

    fn advance(&mut self, at: usize) -> io::Result<()> {
        let cursor = &mut self.cursors[at];
        cursor.found = cursor.find(&self.reader, &self.wanted, &self.tags)?;
        self.waiting.extend(cursor.found.as_ref().map(|it| Reverse((it.tag, at))));
        Ok(())
    }
}

fn load<'a>(
    reader: &PortReader,
    found: &Found,
    ty: Option<&Portable>,
    (inline, shared, buffer): (&'a [u8], &'a mut SharedValues, &'a mut Vec<u8>),
) -> io::Result<PortValue<'a>> {
    let (index, value) = (&reader.index, reader.index.resolve(found.part, found.value)?);
    if let Some(lack) = index.lack(value, !found.gives_way || reader.manifest.has_whole_values)? {
        return Ok(PortValue::Lacking(lack));
    }
    let (encoding, elsewhere) = match value {
        Value::Bytes(encoding, _) => (encoding, Some(&inline[found.inline.clone()])),
        Value::Shared { encoding, chunk, start, size } => {
            match shared.get(index, [chunk, start, size])? {
                None => return Ok(PortValue::Lacking(Lack::Lost)),
                bytes => (encoding, bytes),
            }
        }
        Value::Digest { encoding, size, hash } => {
            index.load_large(hash, size, buffer)?;
            (encoding, None)
        }
        _ => return Ok(PortValue::Present),
    };
    // C's `char*` is stored as C has it.
    if (encoding, ty) == (Encoding::Native, Some(&Portable::String)) {
        elsewhere.inspect(|&bytes| bytes.clone_into(buffer));
        buffer.pop_if(|last| *last == 0);
        buffer.splice(..0, (buffer.len() as u64).to_le_bytes());
        return Ok(PortValue::Portable(buffer));
    }
    Ok(match (elsewhere.unwrap_or(buffer), ty) {
        (bytes, Some(ty)) if encoding == Encoding::Portable && ty.is_value(bytes) => {
            PortValue::Portable(bytes)
        }
        ([], _) if encoding != Encoding::Proto => PortValue::Present,
        (bytes, _) => PortValue::Opaque(encoding, bytes),
    })
}

impl Cursor {
    /// At the last chunk that starts before this tag.
    fn before(reader: &PortReader, part: usize, tag: Tag) -> io::Result<Self> {
        let (chunks, mut body) = (&reader.parts[part].bodies.chunks, Body::default());
        let (mut low, mut high) = (0, if tag > Tag::START { chunks.length } else { 0 });
        while low + 1 < high {
            let middle = low.midpoint(high);
            reader.index.load_chunk(chunks, middle, &mut body)?;
            let is_before = reader.index.decode(&mut body.bytes()).is_ok_and(|it| it.tag < tag);
            *(if is_before { &mut low } else { &mut high }) = middle;
        }
        Ok(Self { part, next_chunk: low, body, rest: 0..0, found: None })
    }

    fn find(
        &mut self,
        reader: &PortReader,
        wanted: &[Vec<usize>],
        tags: &RangeInclusive<Tag>,
    ) -> io::Result<Option<Found>> {
        let part = &reader.parts[self.part];
        loop {
            while self.rest.is_empty() {
                if self.next_chunk == part.bodies.chunks.length {
                    return Ok(None);
                }
                reader.index.load_chunk(&part.bodies.chunks, self.next_chunk, &mut self.body)?;
                self.next_chunk += 1;
                let end = part.bodies.end.filter(|_| self.next_chunk == part.bodies.chunks.length);
                self.rest = 0..end.unwrap_or(self.body.bytes().len());
            }
            let mut rest = &self.body.bytes()[self.rest.clone()];
            let entry = reader.index.decode(&mut rest)?;
            self.rest.start = self.rest.end - rest.len();
            if entry.tag > *tags.end() {
                return Ok(None);
            }
            let (stream, gives_way) = Stream::of(&entry);
            let is_early = entry.tag < *tags.start() || Some(entry.tag) < part.kept_from;
            let is_wanted = |_: &_| !is_early && !wanted[stream.0].is_empty();
            if let Some(value) = entry.event.value().filter(is_wanted) {
                // An entry ends with its value.
                let (value, size) = value.without_bytes();
                let inline = self.rest.start - size..self.rest.start;
                let (tag, part) = (entry.tag, part.index);
                return Ok(Some(Found { tag, stream, gives_way, part, value, inline }));
            }
        }
    }
}

impl Value<'_> {
    /// Also returns how many it had.
    fn without_bytes(self) -> (Value<'static>, usize) {
        let value = match self {
            Self::Bytes(encoding, bytes) => return (Value::Bytes(encoding, &[]), bytes.len()),
            Self::None => Value::None,
            Self::Unstored => Value::Unstored,
            Self::Lost => Value::Lost,
            Self::Digest { encoding, size, hash } => Value::Digest { encoding, size, hash },
            Self::Pending { encoding, size, number } => Value::Pending { encoding, size, number },
            Self::Shared { encoding, chunk, start, size } => {
                Value::Shared { encoding, chunk, start, size }
            }
        };
        (value, 0)
    }
}
