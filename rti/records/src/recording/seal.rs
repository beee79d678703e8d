//! Rewrites a recording in the one order that has nothing of the run's races in it, so that the same
//! run gives the same bytes. Entries that have the same value then share it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::io::{self, Write};
use std::path::Path;

use xxhash_rust::xxh3::xxh3_128;

use crate::recording::chunk::SHARED_VALUES;
use crate::recording::large::PieceWriter;
use crate::recording::recent::Recent;
use crate::recording::{Entry, Event, Manifest, PartWriter, Recording, Value};
use crate::replacement::Replacement;

/// A reference to a value of this many bytes would be no shorter.
const LARGEST_UNSHARED: usize = 8;
/// After this many bytes of values, all the entries so far are written. A copy that is cut short
/// would otherwise have hours of images, and none of their tags.
const MOST_VALUE_BYTES_AHEAD: usize = 256 << 10;

/// Call it when nothing writes to the file any more. Returns a warning if it is incomplete.
pub fn seal(path: &Path) -> Result<Option<String>, String> {
    let recording = Recording::open(path)?;
    let replace = || {
        let path = path.canonicalize()?;
        let mut sealed = Replacement::new(&path, path.metadata()?.permissions())?;
        write_sealed(&recording, &mut sealed.file)?;
        sealed.file.sync_data()?;
        sealed.put_in_place()
    };
    let explain =
        |error| format!("cannot put {} in order, though it is usable: {error}", path.display());
    replace().map_err(explain)?;
    Ok(recording.shortfall().map(|it| format!("{} is incomplete: {it}", path.display())))
}

/// Goes through all parts at once, tag by tag, so that the two ends of a message are near each other.
pub(crate) fn write_sealed(recording: &Recording, out: &mut impl Write) -> io::Result<()> {
    out.write_all(&Manifest { run: 0, ..recording.manifest.clone() }.to_chunk())?;
    let (shared, places, large) = (PartWriter::new(SHARED_VALUES), Recent::default(), [].into());
    let mut sealed = Sealed { recording, out, shared, places, large, ahead: 0 };
    let (mut parts, mut next) = (vec![], BinaryHeap::new());
    for (index, part) in recording.parts.iter().enumerate() {
        let (mut entries, mut writer) = (recording.entries(index), PartWriter::new(index as u32));
        part.kept_from.inspect(|&tag| writer.add_trimmed(tag, part.joined));
        let is_wanted = |event: &Event| match event {
            Event::Reached | Event::Trimmed => false,
            Event::Joined(_) => part.kept_from.is_none(),
            _ => true,
        };
        let entries = std::iter::from_fn(move || entries.next_with_stored());
        let mut entries = entries.filter(move |(entry, _)| is_wanted(&entry.event)).peekable();
        next.extend(entries.peek().map(|(entry, _)| Reverse((entry.tag, index))));
        parts.push((entries, writer));
    }
    let mut at_tag = vec![];
    while let Some(Reverse((tag, index))) = next.pop() {
        let (entries, writer) = &mut parts[index];
        while let Some((entry, stored)) = entries.next_if(|(entry, _)| entry.tag == tag) {
            // Readings of the clock may be too many to hold decoded.
            at_tag.push((entry.rank(), stored, entry.event.value().map(|_| entry)));
        }
        at_tag.sort_by_key(|&(rank, ..)| rank);
        for (_, stored, entry) in at_tag.drain(..) {
            match entry {
                Some(entry) => writer.add(&sealed.share(entry)?),
                None => writer.add_bytes(stored.bytes),
            }
            if writer.is_full() {
                sealed.cut(writer)?;
            }
        }
        next.extend(entries.peek().map(|(entry, _)| Reverse((entry.tag, index))));
        // A chunk for each part must not outweigh the values.
        if sealed.ahead > MOST_VALUE_BYTES_AHEAD.max(parts.len() << 10) {
            sealed.ahead = 0;
            parts.iter_mut().try_for_each(|(_, writer)| sealed.cut(writer))?;
        }
    }
    for (part, (_, writer)) in recording.parts.iter().zip(&mut parts) {
        if let Some(tag) = part.reached.filter(|_| !part.is_complete) {
            writer.add(&Entry { tag, subject: 0, event: Event::Reached });
        }
        sealed.cut(writer)?;
    }
    Ok(())
}

struct Sealed<'a, W> {
    recording: &'a Recording,
    out: W,
    shared: PartWriter,
    /// For each shared value, its chunk and its start there.
    places: Recent<Option<(u32, u32)>>,
    /// The large values that have been written.
    large: HashSet<u128>,
    /// The bytes of values since the entries of all parts were last written.
    ahead: usize,
}

impl<W: Write> Sealed<'_, W> {
    /// Stores the entry's value apart, unless that has been done.
    fn share<'e>(&mut self, mut entry: Entry<'e>) -> io::Result<Entry<'e>> {
        let Some(value) = entry.event.value_mut() else { return Ok(entry) };
        match *value {
            Value::Bytes(encoding, bytes) if bytes.len() > LARGEST_UNSHARED => {
                let (chunk, start) = *self.places.entry(xxh3_128(bytes)).get_or_insert_with(|| {
                    let place = self.shared.position();
                    self.shared.add_bytes(bytes);
                    self.ahead += bytes.len();
                    place
                });
                *value = Value::Shared { encoding, chunk, start, size: bytes.len() as u32 };
            }
            Value::Digest { hash, .. } => {
                let pieces = self.recording.pieces(*value).filter(|_| self.large.insert(hash));
                // Every writer divides and compresses a value alike, so the pieces stay as they are.
                let mut writer = PieceWriter::new(hash);
                for (piece, stored) in pieces.into_iter().flatten() {
                    self.ahead += stored.len();
                    let write = |chunk: &[u8]| self.out.write_all(chunk);
                    writer.write(piece.offset, stored, piece.is_compressed, write)?;
                }
            }
            _ => {}
        }
        if self.shared.is_full() {
            let compression = self.recording.manifest.compression();
            self.shared.cut_with(compression, |chunk| self.out.write_all(chunk)).transpose()?;
        }
        Ok(entry)
    }

    /// Values come before their entries, so that a file which is cut short has those that it needs.
    fn cut(&mut self, entries: &mut PartWriter) -> io::Result<()> {
        let compression = self.recording.manifest.compression();
        let mut cut = |writer: &mut PartWriter| {
            writer.cut_with(compression, |chunk| self.out.write_all(chunk)).unwrap_or(Ok(()))
        };
        cut(&mut self.shared).and_then(|()| cut(entries))
    }
}
