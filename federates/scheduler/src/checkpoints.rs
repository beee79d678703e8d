//! When a partition saves its state: for a checkpoint of the whole program, or to cut its own log.

use std::collections::BTreeMap;

use lfc_program::{Plan, ReactionId};
use lfc_protocol::{ChannelId, Tag};

use crate::scheduler::Phase;
use crate::watchdogs::Watch;
use crate::{Host, Progress, Scheduler};

pub(crate) struct Saving {
    /// Whether the run makes checkpoints.
    pub takes_part: bool,
    pub is_snapshot_wanted: bool,
    /// The tag of the last that it has saved a part of.
    pub latest: Tag,
    /// From [`Progress::Checkpoint`] until the driver is done, with the tag of the checkpoint if any.
    under_way: Option<Option<Tag>>,
    /// For each physical input, the tag of its latest message.
    pub arrivals: BTreeMap<ChannelId, Tag>,
    /// Those that reactions have set.
    pub deadlines: BTreeMap<ReactionId, i64>,
}

impl Saving {
    pub(crate) fn new(plan: &Plan) -> Self {
        let takes_part = plan.options.flags.checkpoint.is_some();
        Self {
            takes_part,
            is_snapshot_wanted: false,
            latest: Tag::START,
            under_way: None,
            arrivals: BTreeMap::new(),
            deadlines: BTreeMap::new(),
        }
    }

    pub(crate) fn is_under_way(&self) -> bool {
        self.under_way.is_some()
    }
}

impl<H: Host> Scheduler<'_, H> {
    /// Has a [`Progress::Checkpoint`] come just before the next tag that it starts live.
    pub fn request_snapshot(&mut self) {
        (self.saving.is_snapshot_wanted, self.unusual_from) = (true, Tag::START);
    }

    /// After [`Progress::Checkpoint`]: the tag of the program's checkpoint that it is to save its part
    /// of. `None` for a snapshot that was requested.
    pub fn checkpoint_tag(&self) -> Option<Tag> {
        self.saving.under_way.flatten()
    }

    /// Ends what [`Progress::Checkpoint`] began.
    pub fn note_saved(&mut self, is_saved: bool) {
        match self.saving.under_way.take().flatten() {
            Some(tag) => self.member.note_saved(tag, is_saved),
            None => self.saving.is_snapshot_wanted = false,
        }
    }

    /// The tag before which it is to save its part next. The last checkpoint is before the last tag,
    /// so that a run which resumes from it goes on as if there had been no shutdown.
    pub(crate) fn checkpoint_due(&self) -> Tag {
        let (member, end) = (&self.member, self.member.end());
        let is_last_due = self.saving.takes_part
            && !member.has_saved_last()
            && !member.is_leaving()
            && end > self.tag;
        member.checkpoint_due().min(if is_last_due { end } else { Tag::FOREVER })
    }

    /// It waits for that tag as if it had work there, so that it has had all that comes before.
    pub(crate) fn approach_checkpoint(&mut self) -> Option<Progress> {
        let due = Some(self.checkpoint_due())
            .filter(|&due| due <= self.next_tag() && due < Tag::FOREVER)?;
        let wait =
            self.wait_to_start(due).or_else(|| self.runs_handler().then_some(Progress::Wait(None)));
        Some(wait.unwrap_or_else(|| self.begin_checkpoint(due)))
    }

    pub(crate) fn begin_checkpoint(&mut self, tag: Tag) -> Progress {
        self.saving.latest = tag;
        self.saving.under_way = Some(Some(tag));
        Progress::Checkpoint
    }

    pub(crate) fn offer_snapshot(&mut self) -> Option<Progress> {
        let is_due = self.saving.is_snapshot_wanted
            && self.phase == Phase::BetweenTags
            && !self.runs_handler();
        is_due.then(|| {
            self.saving.under_way = Some(None);
            Progress::Checkpoint
        })
    }

    /// A watchdog's handler may change its reactor's state at any time.
    fn runs_handler(&self) -> bool {
        self.watches.contains(&Watch::Expired)
    }

    /// No event that is not yet known may get an earlier tag. A stop may still have one, so that
    /// checkpoints do not change where a run ends.
    #[inline]
    pub(crate) fn next_open_tag(&self) -> Tag {
        self.tag.next().max(self.saving.latest.min(self.member.last_tag()))
    }
}
