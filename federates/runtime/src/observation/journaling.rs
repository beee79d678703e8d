//! Keeps the journal of a federate with `@restart(exact)`, and says when a snapshot is due.

use std::io;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use lfc_program::{ConnectionId, FederateId, ReactionId, WatchdogId};
use lfc_protocol::Tag;
use lfc_records::recording::journal::{self, Journal, Record, Snapshot};
use lfc_records::recording::{Entry, Event, SubjectId, Value, subject_ids};
use lfc_scheduler::Horizon;
use parking_lot::{Mutex, MutexGuard};

use super::recall::Recall;
use super::recorder::{Positions, Subjects};
use super::replayer::Script;
use crate::process::Process;

/// A snapshot is due once a recovery would have this much to repeat, or this many bytes to read.
const MOST_WORK: Duration = Duration::from_millis(30);
const MOST_BYTES: usize = 4 << 20;
/// What the runtime adds to a reaction that it repeats, at the most.
const WORK_AROUND_CODE: Duration = Duration::from_micros(2);
/// Where state is large, snapshots are rarer, so that each is paid for by this many times its work
/// or its size.
const WORK_FOR_EACH_SNAPSHOT: u32 = 20;
const BYTES_FOR_EACH_SNAPSHOT: usize = 4;

pub(super) struct Journaling {
    state: Mutex<Keeper>,
    /// Whether the driver has to look at [`Keeper::news`].
    has_news: &'static AtomicBool,
}

/// What the driver must do, and the scheduler's calls cannot.
#[derive(Default)]
pub(crate) struct News {
    pub wants_snapshot: bool,
    /// Why the federate cannot go on, in this life or any other.
    pub failure: Option<String>,
}

pub(super) struct Keeper {
    process: &'static Process,
    federate: FederateId,
    subject_ids: &'static [SubjectId],
    subjects: Subjects,
    journal: Journal,
    /// Whether the journal was of this run before this life began.
    is_inherited: bool,
    /// What initializers were given from it, before that could be known.
    pub early_readings: Vec<i64>,
    /// During a recovery, and until the tag at which that ends is over.
    pub recall: Option<Recall>,
    tag: Tag,
    positions: Positions,
    horizon: Option<Horizon>,
    /// What a recovery would have to repeat.
    work: Duration,
    /// The work and the size at which a snapshot is due. `None` while one is, or if none can be made.
    limits: Option<(Duration, usize)>,
    has_failed_to_save: bool,
    news: News,
    has_news: &'static AtomicBool,
}

impl Journaling {
    /// `None` if the federate keeps none.
    pub(super) fn open(
        process: &'static Process,
        federate: FederateId,
    ) -> Result<Option<Self>, String> {
        let (plan, own) = (process.plan, &process.plan.program.federates[federate]);
        let run_dir = plan.options.flags.run_dir.as_deref();
        let Some(run_dir) = run_dir.filter(|_| plan.returns(federate).is_exact()) else {
            return Ok(None);
        };
        let folder = journal::folder(plan.options.journal_dir(run_dir), &own.name);
        let journal = Journal::open(&folder).map_err(|error| cannot_write(&folder, &error))?;
        let arena = process.arena();
        let (subject_ids, has_news) =
            (arena.keep(subject_ids(plan)), arena.keep(AtomicBool::new(false)));
        let keeper = Keeper {
            process,
            federate,
            subject_ids,
            subjects: Subjects::new(subject_ids),
            early_readings: journal
                .read_base()
                .map(|past| past.early_readings())
                .unwrap_or_default(),
            journal,
            is_inherited: false,
            recall: None,
            tag: Tag::START,
            positions: Positions::default(),
            horizon: None,
            work: Duration::ZERO,
            limits: own.obstacle_to_saving.is_none().then_some((MOST_WORK, MOST_BYTES)),
            has_failed_to_save: false,
            news: News::default(),
            has_news,
        };
        Ok(Some(Self { state: Mutex::new(keeper), has_news }))
    }

    #[inline]
    pub(super) fn lock(&self) -> MutexGuard<'_, Keeper> {
        self.state.lock()
    }

    #[inline]
    pub(super) fn take_news(&self) -> Option<News> {
        self.has_news.load(Relaxed).then(|| {
            let mut keeper = self.lock();
            self.has_news.store(false, Relaxed);
            std::mem::take(&mut keeper.news)
        })
    }
}

fn cannot_write(folder: &Path, error: &io::Error) -> String {
    format!("cannot write its journal, {}: {error}", folder.display())
}

impl Keeper {
    /// Call it once the run's start time is known. Returns the tag of an earlier life's snapshot, with
    /// the chunks that were recorded by then.
    pub(super) fn begin(
        &mut self,
        start: i64,
        early_readings: &[i64],
    ) -> Result<Option<(Tag, u32)>, String> {
        self.is_inherited = self.journal.run() == Some(start);
        if self.is_inherited {
            return Ok(self
                .journal
                .read_base()
                .ok()
                .and_then(|past| past.snapshot().map(|it| (it.tag, it.chunks))));
        }
        let begun = self.journal.begin(start, early_readings.into());
        begun.map_err(|error| cannot_write(self.journal.folder(), &error))?;
        if !self.early_readings.is_empty() && !early_readings.is_empty() {
            let folder = self.journal.folder().display();
            return Err(format!(
                "its initializers were given the times of an earlier run, from {folder}; start it again"
            ));
        }
        Ok(None)
    }

    /// Returns the last horizon, and whether there is a snapshot.
    pub(super) fn recover(
        &mut self,
        has_run: bool,
        has_crashed: bool,
    ) -> Result<(Option<Horizon>, bool), String> {
        let (plan, folder) = (self.process.plan, self.journal.folder().to_owned());
        let explain =
            |error| format!("it cannot recover from its journal, {}: {error}", folder.display());
        // A life makes one before it joins.
        if has_run && !self.journal.was_there() {
            return Err(explain(io::Error::other("it is gone")));
        }
        if let Some(tag) = self.journal.repeated_crash(has_crashed && self.is_inherited) {
            return Err(self.explain_crash(tag));
        }
        self.horizon = self.journal.horizon().map_err(explain)?;
        let horizon = self.horizon.as_ref().map_or((Tag::START, 0), |it| (it.tag, it.stage));
        let past = self.journal.recover(horizon.0).map_err(explain)?;
        let has_snapshot = past.snapshot().is_some();
        self.recall = Some(Recall::new(plan, self.subject_ids, past, horizon));
        Ok((self.horizon.clone(), has_snapshot))
    }

    fn explain_crash(&self, tag: Tag) -> String {
        let (plan, program) = (self.process.plan, &self.process.plan.program);
        let path = format!("{}-crash.rec", program.federates[self.federate].name);
        let path = std::path::absolute(&path).unwrap_or_else(|_| path.into());
        let own = &program.processes[program.processes_by_federate()[self.federate.index()]];
        let index =
            Some(own.bank_index).filter(|&it| it > 0).map(|it| format!(" --bank-index {it}"));
        let executable = self.process.directory.join("bin").join(&own.executable);
        let advice =
            match journal::write_recording(plan, self.federate, self.journal.folder(), &path) {
                Ok(()) => format!(
                    "to repeat that: {}{} --replay {}",
                    executable.display(),
                    index.unwrap_or_default(),
                    path.display()
                ),
                Err(error) => format!("there is no recording of that: {error}"),
            };
        format!("it has crashed twice at {tag}\n  {advice}")
    }

    /// After an orderly end.
    pub(super) fn remove(&self) {
        std::fs::remove_dir_all(self.journal.folder()).ok();
    }

    /// A robot must not stop because a disk is full, so it goes on with no way back.
    #[inline]
    fn check(&mut self, outcome: io::Result<()>) {
        if let Err(error) = outcome {
            self.limits = None;
            let error = cannot_write(self.journal.folder(), &error);
            self.process.report(format!("{error}; it goes on, but can no longer recover"));
        }
    }

    pub(super) fn fail(&mut self, cause: String) {
        self.news.failure.get_or_insert(cause);
        self.has_news.store(true, Relaxed);
    }

    /// Only for what is new.
    #[inline]
    pub(super) fn add_record(&mut self, record: impl FnOnce(Tag) -> Record<'static>) {
        self.write(&record(self.tag));
    }

    #[inline]
    pub(super) fn add(&mut self, subject_id: Option<SubjectId>, event: Event) {
        let subject = subject_id.map_or(0, |subject_id| self.subjects.number(subject_id));
        self.write(&Record::Entry(Entry { tag: self.tag, subject, event }));
    }

    fn write(&mut self, record: &Record) {
        // Code that is not deterministic may ask for more than before, which need not show.
        if self.recall.as_ref().is_some_and(Recall::is_before_horizon) {
            return;
        }
        let outcome = self.journal.add(record);
        self.check(outcome);
        let (work, size) = (self.work, self.journal.size());
        if self.limits.take_if(|limits| work >= limits.0 || size >= limits.1).is_some() {
            self.news.wants_snapshot = true;
            self.has_news.store(true, Relaxed);
        }
    }

    #[inline]
    pub(super) fn note_horizon(&mut self, horizon: &Horizon) {
        if self.horizon.as_ref() != Some(horizon) {
            let outcome = self.journal.set_horizon(horizon);
            self.check(outcome);
            self.horizon = Some(horizon.clone());
        }
    }

    pub(super) fn begin_tag(&mut self, tag: Tag) {
        self.end_tag();
        self.tag = tag;
        self.positions.clear();
        self.recall.take_if(|recall| recall.horizon.0 < tag);
        self.recall.iter_mut().for_each(|recall| recall.begin_tag(tag));
    }

    pub(super) fn end_tag(&mut self) {
        if let Some(Err(cause)) = self.recall.as_mut().map(Recall::check_outputs) {
            self.fail(cause);
        }
    }

    /// Returns what an earlier life noted of this run, if one has begun it.
    pub(super) fn begin_job(&mut self, id: ReactionId) -> Option<Script> {
        self.positions.note_job(&self.process.plan.program, id);
        let script = self.recall.as_mut().and_then(|recall| recall.take_script(id));
        if script.is_none() {
            self.add(Some(SubjectId::Reaction(id)), Event::Ran);
        }
        self.enter_code();
        script
    }

    pub(super) fn enter_code(&mut self) {
        self.journal.enter_code(self.tag);
    }

    pub(super) fn leave_code(&mut self, work: Duration) {
        self.work += work + WORK_AROUND_CODE;
        self.journal.leave_code();
    }

    pub(super) fn add_expiry(&mut self, id: WatchdogId) {
        let next = self.positions.of(&self.process.plan.program, id);
        self.add(Some(SubjectId::Watchdog(id)), Event::Expired(next));
    }

    pub(super) fn note_output(&mut self, id: ConnectionId, value: Value) {
        match self.recall.as_mut().map_or(Ok(false), |recall| recall.compare(id, value)) {
            Ok(true) => {}
            Ok(false) => self.add(Some(SubjectId::Connection(id)), Event::Output(value)),
            Err(cause) => self.fail(cause),
        }
    }

    /// The snapshot was `begun` then.
    pub(super) fn cut(&mut self, snapshot: Result<Snapshot, &str>, begun: Instant) {
        self.end_tag();
        self.recall = None;
        let snapshot = match snapshot {
            _ if self.news.failure.is_some() => return,
            Ok(snapshot) => snapshot,
            Err(cause) => {
                if !std::mem::replace(&mut self.has_failed_to_save, true) {
                    self.process
                        .warn(format!("its journal grows until it can save its state: {cause}"));
                }
                self.limits =
                    Some((2 * self.work.max(MOST_WORK), 2 * self.journal.size().max(MOST_BYTES)));
                return;
            }
        };
        let outcome = self.journal.cut(snapshot);
        let work = MOST_WORK.max(begun.elapsed() * WORK_FOR_EACH_SNAPSHOT);
        let size = MOST_BYTES.max(snapshot.state.len() * BYTES_FOR_EACH_SNAPSHOT);
        (self.tag, self.work, self.limits) = (snapshot.tag, Duration::ZERO, Some((work, size)));
        self.check(outcome);
    }
}
