//! A federate that comes back writes to the part of its earlier life. After a recovery it goes on
//! from its snapshot, and what it repeats replaces what was there. A fresh life becomes a part of its
//! own, named as `viewer#2`.

use std::ops::Range;

use crate::recording::manifest::LIVES;
use crate::recording::{Manifest, Part};

/// Gathers the chunks that have one part's number.
pub(crate) struct Lives {
    /// For each life, where its entries are in the file.
    pub bodies: Vec<Vec<Range<usize>>>,
    can_return: bool,
    starts_afresh: bool,
}

impl Lives {
    /// For each of its parts.
    pub(crate) fn of(manifest: &Manifest) -> Vec<Self> {
        let can_return = manifest.needs.iter().any(|it| it == LIVES);
        let lives = |name| Self {
            bodies: vec![vec![]],
            can_return,
            starts_afresh: manifest.afresh.contains(name),
        };
        manifest.parts.iter().map(lives).collect()
    }

    pub(crate) fn add(&mut self, number: u32, body: Range<usize>) {
        let (last, number) = (self.bodies.last_mut().expect("there is one"), number as usize);
        if self.starts_afresh && number == 0 && !last.is_empty() {
            return self.bodies.push(vec![body]);
        }
        if self.can_return && !self.starts_afresh {
            last.truncate(number);
        }
        // What follows a chunk that is missing is of no use.
        if number == last.len() {
            last.push(body);
        }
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
pub(crate) fn name_all(manifest: &mut Manifest, all: Vec<Vec<Part>>) -> Vec<Part> {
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
