//! Reads the events of a recording's ports, in memory that does not depend on how long the run was.

mod events;
mod file;
mod index;
mod names;
mod scratch;
mod shared;
mod survey;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lfc_protocol::Tag;

use crate::recording::reader::open_locked;
use crate::recording::{Manifest, Part, lives, part};
pub use events::{PortEvent, PortEvents, PortValue};
use index::Index;
use names::Links;
pub use names::RecordedPort;
pub use survey::Lack;
use survey::{Bodies, Survey, Tally};

/// A recording that is open for the events of its ports. It has as much as is sound of a damaged one.
pub struct PortReader {
    /// In today's form, whichever format the file has.
    pub manifest: Manifest,
    /// In the order of their names. Actions are among them.
    pub ports: Vec<RecordedPort>,
    /// The other names of those, from connections within a federate.
    pub aliases: BTreeMap<String, usize>,
    path: PathBuf,
    index: Index,
    /// One for each of the manifest's.
    parts: Vec<Part<Bodies>>,
    /// For each stream, those that have its events.
    parts_of: Vec<Vec<usize>>,
}

impl PortReader {
    /// Reads all of the file, and locks it so that no run overwrites it. `progress` gets the share
    /// of that work which is done, from 0 to 1. Errors name the path.
    pub fn open(path: &Path, progress: &mut dyn FnMut(f64)) -> Result<Arc<Self>, String> {
        let read = open_locked(path)
            .map_err(io::Error::other)
            .and_then(|file| Self::read(path, file, progress));
        read.map(Arc::new).map_err(|cause| explain(path, &cause))
    }

    fn read(path: &Path, file: std::fs::File, progress: &mut dyn FnMut(f64)) -> io::Result<Self> {
        // Each byte is read once to check it, and at most once more for its entries.
        let mut report = |done: u64, size: u64| progress(done as f64 / (2 * size) as f64);
        let (index, mut manifest, lists) = Index::new(file, &mut report)?;
        let mut done = index.size;
        let mut survey = Survey {
            index: &index,
            manifest: &manifest,
            tallies: vec![Tally::default(); 2 * manifest.subjects.len()],
            progress: &mut |size| {
                done += size;
                report(done, index.size);
            },
        };
        let mut parts = vec![];
        for (part, lists) in (0..).zip(lists) {
            let lives = lists.into_iter().enumerate();
            let lives =
                lives.map(|(life, chunks)| survey.life(part, Bodies { life, chunks, end: None }));
            parts.push(lives.collect::<io::Result<_>>()?);
        }
        let tallies = survey.tallies;
        let parts = lives::name_all(&mut manifest, parts);
        let positions: HashMap<_, _> =
            parts.iter().enumerate().map(|(at, it)| ((it.index, it.bodies.life), at)).collect();
        let parts_of = |tally: &Tally| {
            tally.lives.iter().filter_map(|life| positions.get(life).copied()).collect()
        };
        let (parts_of, ports) =
            (tallies.iter().map(parts_of).collect(), names::ports(&manifest, &tallies));
        let aliases = Links::new(&manifest).aliases(&ports);
        Ok(Self { manifest, ports, aliases, path: path.into(), index, parts, parts_of })
    }

    /// A position in [`Self::ports`]. A receiver has the tags at which its messages arrived.
    pub fn port(&self, name: &str) -> Result<usize, String> {
        let found = self.ports.binary_search_by(|it| it.name.as_str().cmp(name)).ok();
        found.or_else(|| self.aliases.get(name).copied()).ok_or_else(|| {
            let (path, shown) = (self.path.display(), name.escape_debug());
            match self.senders_of(name) {
                Some(senders) => {
                    format!("{path} has `{shown}` only as what it receives, from {senders}")
                }
                None if self.manifest.ports.is_empty() => format!("{path} has no port `{shown}`"),
                None => {
                    let chosen = self.manifest.describe_ports();
                    format!("{path} has no port `{shown}`, since it has only {chosen}")
                }
            }
        })
    }

    /// In words, for a port that has a delay or several senders, and so no events of its own.
    pub fn senders_of(&self, name: &str) -> Option<String> {
        Links::new(&self.manifest).explain(name)
    }

    /// Those of these positions in [`Self::ports`]. It finds the first tag without reading up to it.
    pub fn events(
        self: &Arc<Self>,
        ports: &[usize],
        tags: RangeInclusive<Tag>,
    ) -> Result<PortEvents, String> {
        PortEvents::new(self.clone(), ports, tags).map_err(|cause| self.explain(&cause))
    }

    /// The file's, as it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.index.size
    }

    /// That of the file's format.
    pub fn version(&self) -> u32 {
        self.index.version
    }

    /// The last tag that any federate reached.
    pub fn last_tag(&self) -> Option<Tag> {
        self.parts.iter().filter_map(|part| part.reached).max()
    }

    /// If `--record-last` has dropped the start, the tag from which on it has all of every federate.
    pub fn kept_from(&self) -> Option<Tag> {
        self.parts.iter().filter_map(|part| part.kept_from).max()
    }

    /// Says where the parts break off that have no end.
    pub fn shortfall(&self) -> Option<String> {
        part::shortfall(&self.manifest, &self.parts)
    }

    fn explain(&self, cause: &io::Error) -> String {
        explain(&self.path, cause)
    }
}

fn explain(path: &Path, cause: &io::Error) -> String {
    format!("cannot read {}: {cause}", path.display())
}
