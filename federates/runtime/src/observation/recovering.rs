//! The observer's part in a journal: what it tells the keeper, and what it takes from an earlier life.

use std::time::Instant;

use lfc_program::{SourceId, WatchdogId};
use lfc_protocol::Tag;
use lfc_records::recording::journal::{Record, Snapshot};
use lfc_records::recording::{Event, SubjectId};
use lfc_records::trace::What;
use lfc_scheduler::{Horizon, Kept, Recorded};

use super::Observer;
use super::journaling::{Keeper, News};
use super::recall::{Input, Recall};
use super::replayer::source_of;
use super::saver::NO_LIMIT;

impl Observer {
    #[inline]
    pub(super) fn keep<T>(&self, action: impl FnOnce(&mut Keeper) -> T) -> Option<T> {
        self.shared.journaling.as_ref().map(|journaling| action(&mut journaling.lock()))
    }

    #[inline]
    pub(super) fn recall<T>(&self, action: impl FnOnce(&mut Recall) -> T) -> Option<T> {
        self.keep(|keeper| keeper.recall.as_mut().map(action))?
    }

    /// For the recording and the journal alike.
    pub(super) fn add(&self, subject_id: Option<SubjectId>, event: Event) {
        self.record(|recorder| recorder.add(subject_id, event.clone()));
        self.keep(|keeper| keeper.add(subject_id, event));
    }

    /// Returns the last horizon, and whether there is a snapshot.
    pub(crate) fn recover(
        &self,
        has_run: bool,
        has_crashed: bool,
    ) -> Result<(Option<Horizon>, bool), String> {
        self.trace(What::Mark("recovers".into()));
        self.keep(|keeper| keeper.recover(has_run, has_crashed)).expect("it keeps a journal")
    }

    /// The scheduler is live, and may pass over tags that an earlier life had no work at.
    pub(crate) fn end_recall(&self) {
        self.recall(Recall::end_with_current_tag);
    }

    #[inline]
    pub(crate) fn take_news(&self) -> Option<News> {
        self.shared.journaling.as_ref()?.take_news()
    }

    /// The state in the snapshot of the journal or the recording.
    pub(crate) fn begin_restoring(&self) -> Option<Vec<u8>> {
        let Some((tag, state)) = self.replay(|replayer| replayer.snapshot()).flatten() else {
            return self.recall(|recall| Some(recall.past.snapshot()?.state.into()))?;
        };
        self.record(|recorder| recorder.begin_with(tag, state));
        Some(state.into())
    }

    /// With the state from after the current tag, which it was `begun` to save then.
    pub(crate) fn cut_journal(&self, state: Result<&[u8], &str>, begun: Instant) {
        // A later life goes on with the recording from here, so nothing before may be missing.
        self.shared.saver.iter().for_each(|saver| saver.flush(NO_LIMIT));
        let chunks = self.part.map_or(0, |part| part.recorder.lock().chunks());
        let snapshot = state.map(|state| Snapshot { tag: self.current.get(), chunks, state });
        self.keep(|keeper| keeper.cut(snapshot, begun));
    }

    #[inline]
    pub(crate) fn note_horizon(&self, horizon: &Horizon) {
        self.keep(|keeper| keeper.note_horizon(horizon));
    }

    pub(crate) fn note_physical_tag(&self, SourceId(source): SourceId, given: Tag) {
        self.keep(|keeper| keeper.add_record(|tag| Record::PhysicalTag { tag, source, given }));
    }

    pub(crate) fn recall_physical_tag(&self, source: SourceId) -> Option<Tag> {
        self.recall(|recall| recall.next_physical_tag(source))?
    }

    /// Takes the next input of the current tag from the journal, and makes its slot present.
    pub(super) fn recall_input(&self) -> Option<Recorded> {
        let Input { subject_id, late, kept, taken } = self.recall(Recall::next_input)??;
        if let Some(Kept { skipped, sent }) = kept {
            self.record(|recorder| recorder.add(Some(subject_id), Event::Kept { skipped, sent }));
        }
        if let Err(cause) = self.storage().restore(self.federate.instances(), subject_id, &taken) {
            let (name, tag) = (subject_id.name(&self.plan.program), self.current.get());
            self.keep(|it| it.fail(format!("it cannot recover `{name}` at {tag}: {cause}")));
            return None;
        }
        self.record_value(subject_id, taken, |value| Event::Input { late, value });
        Some(Recorded { source: source_of(self.plan, subject_id)?, late, kept })
    }

    /// If so, the run is no replay.
    pub(crate) fn keeps_journal(&self) -> bool {
        self.shared.journaling.is_some()
    }

    pub(crate) fn note_repeated_expiry(&self, id: WatchdogId) {
        self.record(|recorder| recorder.add_expiry(id));
    }

    /// Hold the result while a watchdog's handler runs, or startup's code before a restore, so that
    /// a crash there is known.
    pub(crate) fn watch_code(&'static self) -> WatchedCode {
        WatchedCode {
            observer: self,
            begun: self.keep(Keeper::enter_code).map(|()| Instant::now()),
        }
    }
}

/// See [`Observer::watch_code`].
pub(crate) struct WatchedCode {
    observer: &'static Observer,
    begun: Option<Instant>,
}

impl Drop for WatchedCode {
    fn drop(&mut self) {
        self.begun.map(|begun| self.observer.keep(|keeper| keeper.leave_code(begun.elapsed())));
    }
}
