//! What a partition's log must hold, besides its inputs, so that a later life can keep every promise
//! of this one. The host keeps the log.

use std::collections::{BTreeMap, BTreeSet};

use lfc_program::SourceId;
use lfc_protocol::{ChannelId, Tag};
use serde::{Deserialize, Serialize};

use crate::scheduler::Phase;
use crate::{Host, Scheduler};

/// How far a partition had come. Its log has all that it had learned by then.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Horizon {
    /// The latest tag that had started.
    pub tag: Tag,
    /// No node of this stage or a later one had started. It is [`u64::MAX`] once the tag is over.
    pub stage: u64,
    /// Others had been told that no physical event will get an earlier time.
    pub(crate) floor: i64,
    pub(crate) leaves_at: Tag,
    /// Events, each with its source, that a recovery will make again though they were dropped.
    pub(crate) withdrawn: BTreeSet<(Tag, u32)>,
    /// As [`lfc_protocol::Position::missed`], for the inputs that have any.
    pub(crate) missed: BTreeMap<ChannelId, u64>,
}

pub(crate) struct Log {
    pub horizon: Horizon,
    /// The physical events to come that a recovery would make again.
    made: BTreeSet<(Tag, SourceId)>,
    /// Up to this tag, an earlier life may have noted physical tags.
    pub recalls_until: Option<Tag>,
}

impl Horizon {
    pub(crate) fn at(tag: Tag, stage: u64) -> Self {
        let (withdrawn, missed) = (BTreeSet::new(), BTreeMap::new());
        Self { tag, stage, floor: 0, leaves_at: Tag::FOREVER, withdrawn, missed }
    }
}

impl Log {
    pub(crate) fn note_made(&mut self, source: SourceId, tag: Tag) {
        if tag < Tag::FOREVER {
            self.made.insert((tag, source));
        }
    }

    fn reinstate(&mut self, source: SourceId, tag: Tag) {
        if self.made.contains(&(tag, source)) {
            self.horizon.withdrawn.remove(&(tag, source.0));
        }
    }

    pub(crate) fn withdraw(&mut self, source: SourceId, tag: Tag) {
        if self.made.remove(&(tag, source)) {
            self.horizon.withdrawn.insert((tag, source.0));
        }
    }
}

impl<H: Host> Scheduler<'_, H> {
    /// Tells the host what a recovery needs. Call it after [`Self::observe`], before the first step.
    pub fn keep_log(&mut self) {
        let horizon = Horizon::at(Tag::START, 0);
        self.log = Some(Box::new(Log { horizon, made: BTreeSet::new(), recalls_until: None }));
    }

    /// The driver calls it before it runs jobs, so that a recovery knows which may have run.
    #[inline]
    pub fn note_horizon(&mut self) {
        if self.log.is_some() {
            self.raise_horizon();
        }
    }

    /// So the log has no input beyond its horizon's tag.
    pub(crate) fn note_horizon_before_input(&mut self) {
        if self.log.as_ref().is_some_and(|log| log.horizon.tag < self.tag) {
            self.raise_horizon();
        }
    }

    #[inline(never)]
    fn raise_horizon(&mut self) {
        let is_restoring = self.is_restoring();
        let Some(log) = self.log.as_mut().filter(|_| !is_restoring) else { return };
        let Log { horizon, made, .. } = &mut **log;
        let stage = match self.phase {
            Phase::Unstarted => 0,
            Phase::InTag => self.stage,
            _ => u64::MAX,
        };
        if self.tag < horizon.tag {
            return;
        }
        (horizon.tag, horizon.stage) = (self.tag, stage).max((horizon.tag, horizon.stage));
        horizon.floor = self.floor;
        horizon.leaves_at =
            if self.member.is_leaving() { self.member.last_tag() } else { horizon.leaves_at };
        while made.first().is_some_and(|&(tag, _)| tag < self.tag) {
            made.pop_first();
        }
        while horizon.withdrawn.first().is_some_and(|&(tag, _)| tag < self.tag) {
            horizon.withdrawn.pop_first();
        }
        self.host.note_horizon(horizon);
    }

    /// The tag that an earlier life gave the event which users' code now makes.
    pub(crate) fn recall_tag(&mut self, source: SourceId) -> Option<Tag> {
        let until = self.log.as_ref()?.recalls_until?;
        (self.tag <= until && !self.is_restoring())
            .then(|| self.host.recall_physical_tag(source))?
    }

    /// The tag of a physical event that a recovery would make again, where the clock gives `live`.
    #[inline]
    pub(crate) fn logged_tag(&mut self, source: SourceId, live: Tag) -> Tag {
        if self.log.is_none() {
            return live;
        }
        let tag = self.recall_tag(source).unwrap_or_else(|| self.note_physical_tag(source, live));
        self.log.iter_mut().for_each(|log| log.note_made(source, tag));
        tag
    }

    /// Returns the tag.
    pub(crate) fn note_physical_tag(&mut self, source: SourceId, tag: Tag) -> Tag {
        if !self.is_restoring() {
            // It may take the place of one that was dropped.
            self.log.iter_mut().for_each(|log| log.reinstate(source, tag));
            // A recovery must have made the event again before it promises anything.
            self.raise_horizon();
            self.host.note_physical_tag(source, tag);
        }
        tag
    }

    /// The sender of an input has said where it goes on.
    pub(crate) fn note_position(&mut self, channel: ChannelId) {
        let missed = self.member.position(channel).missed;
        if let Some(log) = self.log.as_mut().filter(|_| missed > 0) {
            log.horizon.missed.insert(channel, missed);
        }
    }
}
