//! Reads a recording, or as much of it as is sound.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::path::Path;

use lfc_program::{Encoding, Portable};
use lfc_protocol::Tag;
use memmap2::Mmap;

use crate::recording::chunk::{self, Chunk, LARGE_VALUES, MANIFEST, MARK, SHARED_VALUES, VERSION};
use crate::recording::large::{LargeValues, Piece};
use crate::recording::lives::{self, Lives};
use crate::recording::part::{self, MALFORMED, Noted, Part};
use crate::recording::retyping::Retyped;
use crate::recording::unpacked::Unpacked;
use crate::recording::{Entry, Event, Manifest, Value, values, version1};

pub(crate) const SEVERAL_RUNS: &str = "it has pieces of more than one run";

/// One that is open for reading. Entries are decoded only as they are asked for.
pub struct Recording {
    bytes: Box<dyn AsRef<[u8]> + Send + Sync>,
    /// What its compressed chunks stand for. Ranges beyond its own bytes are in here.
    unpacked: Option<Mmap>,
    /// Its lock keeps runs from emptying it.
    _file: Option<File>,
    pub(crate) version: u32,
    /// In today's form, whichever format the file has.
    pub manifest: Manifest,
    /// One for each of the manifest's.
    pub parts: Vec<Part>,
    large: LargeValues,
    /// The bodies of the chunks of shared values, by their numbers.
    shared: HashMap<u32, Range<usize>>,
    pub(crate) retyped: Retyped,
}

/// Those of one part, in order.
#[derive(Default)]
pub struct Entries<'a> {
    source: Option<(&'a Recording, u32)>,
    bodies: &'a [Range<usize>],
    body: &'a [u8],
    kept_from: Option<Tag>,
}

/// An entry as it is stored, which takes no memory to keep.
#[derive(Clone, Copy)]
pub struct StoredEntry<'a> {
    recording: &'a Recording,
    part: u32,
    pub(crate) bytes: &'a [u8],
}

impl Recording {
    /// Maps the file, and locks it so that no run overwrites it. The error names the path.
    pub fn open(path: &Path) -> Result<Self, String> {
        let explain = |cause: String| format!("cannot read {}: {cause}", path.display());
        let file = open_locked(path).map_err(explain)?;
        #[allow(unsafe_code)]
        // SAFETY: runs only append to a recording that is locked.
        let bytes = unsafe { Mmap::map(&file) }.map_err(|error| explain(error.to_string()))?;
        let folder = path.canonicalize().ok();
        let recording = Self::read(bytes, folder.as_deref().and_then(Path::parent));
        Ok(Self { _file: Some(file), ..recording.map_err(explain)? })
    }

    /// From the contents of a file. It accepts one that a crash has cut short.
    #[cfg(test)]
    pub(crate) fn new(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self, String> {
        Self::read(bytes, None)
    }

    fn read(
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
        folder: Option<&Path>,
    ) -> Result<Self, String> {
        let all = bytes.as_ref();
        let (mut unpacked, mut buffer) = (Unpacked::new(folder, all.len()), vec![]);
        let (version, manifest, first) = read_manifest(all)?;
        let mut lives = Lives::of(&manifest);
        let mut bodies = vec![vec![vec![]]; lives.len()];
        let (mut large, mut shared, mut start) = (LargeValues::default(), HashMap::new(), 0);
        while start < all.len() {
            // A process that is killed as it writes leaves half a chunk, and others follow that.
            let Some(chunk) = Chunk::at(&all[start..]) else {
                start += chunk::next_mark(&all[start..]);
                continue;
            };
            start += chunk.size();
            let body = match chunk.is_compressed {
                true => unpacked.add(chunk.unpack(&mut buffer).ok_or(MALFORMED)?)?,
                false => start - chunk.body.len()..start,
            };
            match (chunk.part, lives.get_mut(chunk.part as usize)) {
                (part, Some(lives)) => {
                    let Some((life, position)) = lives.place(&chunk) else { continue };
                    let lives = &mut bodies[part as usize];
                    lives.resize(life + 1, vec![]);
                    lives[life].truncate(position);
                    lives[life].push(body);
                }
                (LARGE_VALUES, _) => large.add(chunk.body, start).ok_or(MALFORMED)?,
                (SHARED_VALUES, _) => _ = shared.insert(chunk.number, body),
                _ if chunk.body == first.body => {}
                _ => return Err(SEVERAL_RUNS.into()),
            }
        }
        let (bytes, unpacked) = (Box::new(bytes), unpacked.map()?);
        let (parts, retyped) = Default::default();
        let mut this =
            Self { bytes, unpacked, _file: None, version, manifest, parts, large, shared, retyped };
        let check = |(part, lives): (u32, Vec<_>)| {
            lives.into_iter().map(|bodies| this.check(part, bodies)).collect()
        };
        let mut parts: Vec<_> = (0..).zip(bodies).map(check).collect::<Result<_, _>>()?;
        if let Some(span) = this.manifest.last.filter(|_| this.manifest.run != 0) {
            parts.iter_mut().for_each(|lives| lives::keep_last(lives, span));
        }
        this.parts = lives::name_all(&mut this.manifest, parts);
        Ok(this)
    }

    fn bytes(&self, range: &Range<usize>) -> &[u8] {
        let own = (*self.bytes).as_ref();
        match &self.unpacked {
            Some(unpacked) if range.start >= own.len() => {
                &unpacked[range.start - own.len()..range.end - own.len()]
            }
            _ => &own[range.clone()],
        }
    }

    /// Checks a part's entries once, so that no reader need.
    fn check(&self, index: u32, bodies: Vec<Range<usize>>) -> Result<Part, &'static str> {
        let mut part: Part = Part::new(index);
        for range in bodies {
            let mut body = self.bytes(&range);
            while !body.is_empty() {
                let here = range.end - body.len();
                let entry = self.decode(index, &mut body).ok_or(MALFORMED)?;
                let noted = part.note(&self.manifest, &entry, self.lacks_value(&entry.event))?;
                if noted == Noted::BreaksOff {
                    part.bodies.push(range.start..here);
                    return Ok(part);
                }
            }
            part.bodies.push(range);
        }
        Ok(part)
    }

    fn lacks_value(&self, event: &Event) -> bool {
        match (event, event.value()) {
            (_, Some(Value::Lost)) => true,
            (Event::Input { .. } | Event::Output(_), Some(value @ Value::Digest { .. })) => {
                self.pieces(value).is_none()
            }
            (Event::Set(_), Some(value @ Value::Digest { .. })) => {
                self.manifest.has_whole_values && self.pieces(value).is_none()
            }
            _ => false,
        }
    }

    /// Takes an entry from the front of a body, and looks up what its value refers to.
    fn decode<'a>(&'a self, part: u32, body: &mut &'a [u8]) -> Option<Entry<'a>> {
        if self.version == 1 {
            return Some(self.retyped.apply(version1::read_entry(body)?));
        }
        let mut entry: Entry = chunk::decode(body)?;
        if let Some(value) = entry.event.value_mut() {
            *value = self.resolve(part, *value).unwrap_or(Value::Lost);
        }
        Some(entry)
    }

    fn resolve<'a>(&'a self, part: u32, value: Value<'a>) -> Option<Value<'a>> {
        Some(match value {
            Value::Pending { encoding, size, number } => {
                Value::Digest { encoding, size, hash: self.large.hash((part, number))? }
            }
            Value::Shared { encoding, chunk, start, size } => {
                let body = self.bytes(self.shared.get(&chunk)?);
                Value::Bytes(encoding, body.get(start as usize..)?.get(..size as usize)?)
            }
            _ => value,
        })
    }

    /// Those of a large value with their stored bytes, if the recording has more than its digest.
    pub(crate) fn pieces(
        &self,
        value: Value,
    ) -> Option<impl Iterator<Item = (&Piece, &[u8])> + use<'_>> {
        let Value::Digest { size, hash, .. } = value else { return None };
        Some(self.large.pieces(hash, size)?.iter().map(|piece| (piece, self.bytes(&piece.range))))
    }

    /// The bytes that a digest stands for, if it has them.
    pub fn load(&self, value: Value) -> Option<(Encoding, Vec<u8>)> {
        let Value::Digest { encoding, size, .. } = value else { return None };
        let pieces = self.pieces(value)?;
        let (mut bytes, mut buffer) = (Vec::with_capacity(size as usize), vec![]);
        for (piece, stored) in pieces {
            bytes.extend_from_slice(piece.unpack(stored, &mut buffer)?);
        }
        Some((encoding, bytes))
    }

    /// Calls `then` with the value, but with bytes in place of a digest if it has them.
    pub(crate) fn with_whole<T>(&self, value: Value, then: impl FnOnce(Value) -> T) -> T {
        match self.load(value) {
            Some((encoding, bytes)) => then(Value::Bytes(encoding, &bytes)),
            None => then(value),
        }
    }

    /// For people: a long value is cut short, and one of no portable type is shown as bytes.
    pub fn show(&self, value: Value, ty: Option<&Portable>) -> String {
        self.with_whole(value, |value| values::show(value, ty))
    }

    /// Its position in [`Self::parts`].
    pub fn part_named(&self, name: &str) -> Option<usize> {
        self.manifest.parts.iter().position(|other| other == name)
    }

    /// In the order of their tags.
    pub fn entries(&self, part: usize) -> Entries<'_> {
        let Part { index, ref bodies, kept_from, .. } = self.parts[part];
        Entries { source: Some((self, index)), bodies, body: &[], kept_from }
    }

    /// The state that a part starts from, and the tag before that, unless it has all of a life.
    pub fn snapshot(&self, part: usize) -> Option<(Tag, &[u8])> {
        match self.entries(part).find(|entry| !matches!(entry.event, Event::Initializer(_)))? {
            Entry { tag, event: Event::Restored(state), .. } => Some((tag, state)),
            _ => None,
        }
    }

    /// Why no program can replay it, if it was made so.
    pub(crate) fn obstacle_to_replay(&self) -> Option<String> {
        if !self.manifest.ports.is_empty() {
            return Some(format!(
                "it has only {}; a replay needs a recording made with no --record-port, or with \
                 --record-port '*'",
                self.manifest.describe_ports()
            ));
        }
        let (from, span) = (self.kept_from()?, lfc_program::units::format(self.manifest.last?));
        Some(format!(
            "it was made with --record-last {span}, and its start is gone, up to {from}; a replay \
             needs all of a run"
        ))
    }

    /// The latest of [`Part::kept_from`].
    pub fn kept_from(&self) -> Option<Tag> {
        self.parts.iter().filter_map(|part| part.kept_from).max()
    }

    /// Says where the parts break off that have no end.
    pub fn shortfall(&self) -> Option<String> {
        part::shortfall(&self.manifest, &self.parts)
    }

    pub(crate) fn shortfall_of(&self, part: usize) -> Option<String> {
        self.parts[part].shortfall(&self.manifest.parts[part])
    }
}

/// The lock keeps runs from emptying it.
pub(crate) fn open_locked(path: &Path) -> Result<File, String> {
    // To open a named pipe would wait for its other end.
    if !path.metadata().map_err(|error| error.to_string())?.is_file() {
        return Err("it is not a file".into());
    }
    let file = File::open(path).map_err(|error| error.to_string())?;
    // Where the file system has no locks, no run can write either.
    file.lock_shared().ok();
    Ok(file)
}

/// Also returns the format's version.
pub(crate) fn read_manifest(bytes: &[u8]) -> Result<(u32, Manifest, Chunk<'_>), String> {
    let Some(rest) = bytes.strip_prefix(MARK) else {
        let cause = if bytes.is_empty() { "it is empty" } else { "it is not a recording" };
        return Err(cause.into());
    };
    let damaged = "its start is damaged or cut short";
    let version = u32::from_le_bytes(*rest.first_chunk().ok_or(damaged)?);
    // Nothing after the version need be the same in another.
    if version > VERSION {
        return Err(format!("it has format version {version}, which needs a later lfc-multi"));
    }
    let chunk = Chunk::at(bytes).filter(|chunk| chunk.part == MANIFEST).ok_or(damaged)?;
    let manifest = match version {
        1 => version1::read_manifest(chunk.body).ok_or(damaged)?,
        _ => Manifest::from_json(chunk.body)?,
    };
    Ok((version, manifest, chunk))
}

impl<'a> StoredEntry<'a> {
    /// The entry that came with it.
    pub fn decode(mut self) -> Option<Entry<'a>> {
        self.recording.decode(self.part, &mut self.bytes)
    }
}

impl<'a> Entries<'a> {
    /// Gives the entry in both forms.
    pub fn next_with_stored(&mut self) -> Option<(Entry<'a>, StoredEntry<'a>)> {
        let (recording, part) = self.source?;
        loop {
            while self.body.is_empty() {
                self.body = recording.bytes(self.bodies.split_off_first()?);
            }
            let before = self.body;
            let entry = recording.decode(part, &mut self.body)?;
            let bytes = &before[..before.len() - self.body.len()];
            if Some(entry.tag) >= self.kept_from {
                return Some((entry, StoredEntry { recording, part, bytes }));
            }
        }
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = Entry<'a>;

    fn next(&mut self) -> Option<Entry<'a>> {
        Some(self.next_with_stored()?.0)
    }
}
