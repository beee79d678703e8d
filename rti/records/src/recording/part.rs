//! How far a recording follows one federate or enclave.

use std::ops::Range;

use lfc_protocol::Tag;

use crate::recording::{Entry, Event, Manifest};

pub(crate) const MALFORMED: &str = "it has an entry that is malformed or out of order";

/// What the recording has of one partition.
#[derive(Clone, Default)]
pub struct Part<Bodies = Vec<Range<usize>>> {
    /// The tag of its last entry.
    pub reached: Option<Tag>,
    /// Whether that was the federate's last tag, and is over, and no value is missing.
    pub is_complete: bool,
    /// Whether it ends in a reaction that hung there. Nothing is missing of it then.
    pub is_hung: bool,
    /// Whether it has lost the RTI.
    pub is_isolated: bool,
    /// Its first tag, if it joined a run that was under way.
    pub joined: Option<Tag>,
    /// If `--record-last` has dropped its start, the tag from which on all is there.
    pub kept_from: Option<Tag>,
    /// Whether its federate came back afresh, which is another part.
    pub is_followed: bool,
    /// Whether its federate was free to stay away, and did.
    pub is_absent: bool,
    /// The number that its chunks have.
    pub(crate) index: u32,
    /// Where its entries are in the file.
    pub(crate) bodies: Bodies,
    lacks_value: bool,
}

/// What an entry is to its part.
#[derive(PartialEq)]
pub(crate) enum Noted {
    Counts,
    /// It is older than what `--record-last` has kept.
    Skipped,
    /// The part is of no use from here on.
    BreaksOff,
}

impl<Bodies: Default> Part<Bodies> {
    pub(crate) fn new(index: u32) -> Self {
        Self { index, ..Self::default() }
    }
}

impl<Bodies> Part<Bodies> {
    /// Takes in its next entry.
    pub(crate) fn note(
        &mut self,
        manifest: &Manifest,
        entry: &Entry,
        lacks_value: bool,
    ) -> Result<Noted, &'static str> {
        if let Event::Joined(tag) = entry.event {
            self.joined = Some(tag);
        }
        if Some(entry.tag) < self.kept_from {
            return Ok(Noted::Skipped);
        }
        let is_unknown = entry.subject as usize >= manifest.subjects.len();
        if self.reached > Some(entry.tag) || (is_unknown && entry.event.has_subject()) {
            return Err(MALFORMED);
        }
        self.lacks_value |= lacks_value;
        // No replay could go on from here.
        if lacks_value && matches!(entry.event, Event::Input { .. }) {
            return Ok(Noted::BreaksOff);
        }
        self.reached = Some(entry.tag);
        self.is_complete = entry.event == Event::End && !self.lacks_value;
        self.is_hung |= entry.event == Event::Hung && !self.lacks_value;
        self.is_isolated |= entry.event == Event::Isolated;
        if entry.event == Event::Trimmed {
            self.kept_from = Some(entry.tag);
        }
        Ok(Noted::Counts)
    }

    pub(crate) fn is_broken_off(&self) -> bool {
        !self.is_complete && !self.is_hung && !self.is_absent
    }

    /// A life that another has followed was meant to be able to end anywhere.
    pub(crate) fn falls_short(&self) -> bool {
        self.is_broken_off() && !self.is_followed
    }

    pub(crate) fn shortfall(&self, name: &str) -> Option<String> {
        self.falls_short().then(|| match self.reached {
            Some(tag) => format!("`{name}` breaks off at {tag}"),
            None => format!("it has nothing of `{name}`"),
        })
    }
}

/// Says where the parts break off that have no end.
pub(crate) fn shortfall<Bodies>(manifest: &Manifest, parts: &[Part<Bodies>]) -> Option<String> {
    let broken = manifest.parts.iter().zip(parts).filter_map(|(name, part)| part.shortfall(name));
    Some(lfc_program::short_list(broken, "; ")).filter(|list| !list.is_empty())
}
