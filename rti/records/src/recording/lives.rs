//! A federate that comes back writes to the part of its earlier life. After a recovery it goes on
//! from its snapshot, and what it repeats replaces what was there. A fresh life becomes a part of its
//! own, named as `viewer#2`.

use lfc_protocol::Tag;

use crate::recording::chunk::Chunk;
use crate::recording::manifest::LIVES;
use crate::recording::{Manifest, Part};

/// Sorts the chunks that have one part's number into its lives.
pub(crate) struct Lives {
    /// The latest, counted from 0.
    life: usize,
    /// How many that has.
    chunks: usize,
    can_return: bool,
    starts_afresh: bool,
    may_be_trimmed: bool,
    /// If the last life starts with a chunk that stands for its start, the number of the next.
    trimmed_before: Option<u32>,
    latest: Option<(u32, u32)>,
}

impl Lives {
    /// For each of its parts.
    pub(crate) fn of(manifest: &Manifest) -> Vec<Self> {
        let can_return = manifest.needs.iter().any(|it| it == LIVES);
        let lives = |name| Self {
            life: 0,
            chunks: 0,
            can_return,
            starts_afresh: manifest.afresh.contains(name),
            may_be_trimmed: manifest.last.is_some(),
            trimmed_before: None,
            latest: None,
        };
        manifest.parts.iter().map(lives).collect()
    }

    /// The life that the next chunk is of, and its position there, where it replaces any later ones.
    pub(crate) fn place(&mut self, chunk: &Chunk) -> Option<(usize, usize)> {
        // One that is written while the file is replaced may come twice.
        if self.may_be_trimmed && self.latest.replace(chunk.identity()) == Some(chunk.identity()) {
            return None;
        }
        if self.may_be_trimmed && (self.chunks == 0 || self.starts_afresh) && chunk.is_trimmed() {
            self.trimmed_before = Some(chunk.number.wrapping_add(1));
            (self.life, self.chunks) = (self.life + usize::from(self.chunks > 0), 1);
            return Some((self.life, 0));
        }
        // In a run of weeks the numbers wrap around.
        let mut place = self
            .trimmed_before
            .map_or(chunk.number as usize, |first| chunk.number.wrapping_sub(first) as usize + 1);
        if self.starts_afresh && chunk.number == 0 && place != self.chunks {
            (self.trimmed_before, self.life, self.chunks, place) = (None, self.life + 1, 0, 0);
        }
        if self.can_return && !self.starts_afresh {
            // A recovery may go on from a snapshot that is older than all that is left.
            if self.trimmed_before.is_some() && place > i32::MAX as usize {
                (self.trimmed_before, place) = (Some(chunk.number), 1);
            }
            self.chunks = self.chunks.min(place);
        }
        // What follows a chunk that is missing is of no use.
        (place == self.chunks).then(|| {
            self.chunks += 1;
            (self.life, place)
        })
    }
}

/// Leaves a federate's lives just their last `span`. How much more a running file has is chance.
pub(crate) fn keep_last(lives: &mut Vec<Part>, span: i64) {
    let latest = lives.iter().filter_map(|life| life.reached).max().unwrap_or(Tag::START);
    let (from, count) = (Tag::at(latest.time.saturating_sub(span)), lives.len());
    if from <= Tag::START {
        return;
    }
    lives.retain(|life| life.reached >= Some(from));
    lives.sort_by_key(|life| life.joined);
    if lives.len() < count || lives[0].joined < Some(from) {
        lives[0].kept_from = lives[0].kept_from.max(Some(from));
    }
}

/// The name of a federate's part in one of its lives, counted from 1.
pub(crate) fn name(federate: &str, life: u32) -> String {
    if life <= 1 { federate.into() } else { format!("{federate}#{life}") }
}

/// The reverse.
pub(crate) fn split(name: &str) -> (&str, u32) {
    let numbered = name.rsplit_once('#').and_then(|(name, life)| Some((name, life.parse().ok()?)));
    numbered.unwrap_or((name, 1))
}

/// Takes the lives of each of the manifest's parts, and adds the later ones to it.
pub(crate) fn name_all<B>(manifest: &mut Manifest, all: Vec<Vec<Part<B>>>) -> Vec<Part<B>> {
    let (mut parts, mut later) = (vec![], vec![]);
    for (federate, mut lives) in manifest.parts.iter().zip(all) {
        let first = lives.remove(0);
        // The others never got into the run. Each host's chunks come together, whatever their tags.
        lives.retain(|life| life.joined.is_some());
        lives.insert(0, first);
        lives.sort_by_key(|life| life.joined);
        parts.push(lives.remove(0));
        later.extend((2..).map(|life| name(federate, life)).zip(lives));
    }
    for (name, part) in later {
        manifest.parts.push(name);
        parts.push(part);
    }
    for (own, part) in manifest.parts.iter().zip(&mut parts) {
        let (federate, life) = split(own);
        part.is_followed = manifest.parts.contains(&name(federate, life.saturating_add(1)));
        part.is_absent = part.reached.is_none() && manifest.afresh.contains(own);
    }
    parts
}
