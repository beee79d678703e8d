//! What users' code learns of physical time: a recording keeps the answers, and a replay gives them.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use lfc_program::{PartitionId, Plan, ReactionId, SignalId, WatchdogId};
use lfc_records::recording::journal::Record;
use lfc_records::recording::{Event, Replay, SubjectId};
use lfc_records::trace::What;
use lfc_scheduler::{Job, Recovery};

use super::journaling::Keeper;
use super::recorder::Recorder;
use super::replayer::Script;
use super::{Observer, PATIENCE, report_inexact};
use crate::clock::Clock;

/// The readings in one entry.
const BATCH: usize = 1 << 16;

thread_local! {
    /// Set only in a run that is recorded or replayed, or where there is a journal.
    static RUN: RefCell<Option<Run>> = const { RefCell::new(None) };
    static READER: Cell<Option<Reader>> = const { Cell::new(None) };
}

/// Users' code that the runtime calls outside reactions.
#[derive(Clone, Copy)]
enum Reader {
    Handler(WatchdogId),
    Initializer,
}

/// What initializers read as the reactors are created. They count as the first partition's.
pub(crate) struct EarlyReadings {
    partition: Option<PartitionId>,
    /// From a recording or a journal.
    pub known: VecDeque<i64>,
    pub given: Vec<i64>,
}

impl EarlyReadings {
    pub(crate) fn new(
        plan: &Plan,
        partition: Option<PartitionId>,
        replay: Option<&Replay>,
    ) -> Self {
        let entries = replay.zip(partition).and_then(|(replay, partition)| {
            Some(replay.recording.entries(replay.part(&plan.program, partition)?))
        });
        let recorded = entries.into_iter().flatten().map_while(|entry| match entry.event {
            Event::Initializer(reading) => Some(reading),
            _ => None,
        });
        Self { partition, known: recorded.collect(), given: vec![] }
    }

    pub(crate) fn read(&mut self, clock: &Clock) -> i64 {
        let reading = self.known.pop_front().unwrap_or_else(|| clock.physical());
        self.given.push(reading);
        reading
    }
}

/// One run of a reaction.
struct Run {
    reaction: ReactionId,
    script: Script,
    /// Those that have yet to be recorded, as [`Event::Clock`] has them.
    readings: Vec<i64>,
    /// How many of those are from the script.
    scripted: usize,
    last_reading: i64,
    checks: u32,
    /// Set where there is a journal.
    begun: Option<Instant>,
}

impl Run {
    fn record_readings(&mut self, recorder: &mut Recorder) {
        let readings = std::mem::take(&mut self.readings);
        recorder.add(Some(SubjectId::Reaction(self.reaction)), Event::Clock(readings));
    }

    /// Call it before those are recorded.
    fn journal_readings(&mut self, keeper: &mut Keeper) {
        let new = &self.readings[std::mem::take(&mut self.scripted)..];
        if !new.is_empty() {
            keeper.add(Some(SubjectId::Reaction(self.reaction)), Event::Clock(new.into()));
        }
    }
}

/// What is observed of the reaction that a thread is running, apart from that thread.
#[derive(Default)]
pub(crate) struct ReactionRun(Option<Run>);

impl ReactionRun {
    pub(crate) fn take() -> Self {
        Self(RUN.take())
    }

    pub(crate) fn put_back(self) {
        RUN.set(self.0);
    }
}

/// Calls a watchdog's handler, so that the readings of the clock count as its own.
pub(crate) fn as_handler(id: WatchdogId, handler: impl FnOnce()) {
    as_reader(Reader::Handler(id), handler);
}

/// Likewise, for the initializers of state that is reset.
pub(crate) fn as_initializer(initializers: impl FnOnce()) {
    as_reader(Reader::Initializer, initializers);
}

fn as_reader(reader: Reader, code: impl FnOnce()) {
    READER.set(Some(reader));
    code();
    READER.set(None);
}

impl Observer {
    /// Makes them the first entries of the part.
    pub(super) fn adopt(&self, early: &EarlyReadings) {
        for &reading in early.given.iter().filter(|_| early.partition == Some(self.partition)) {
            self.repeat(None);
            self.record(|recorder| recorder.add(None, Event::Initializer(reading)));
        }
    }

    /// When the message that is now in this slot arrived.
    pub(crate) fn arrival(&self, signal: SignalId, live: i64) -> i64 {
        let Some(&subject_id) = self.timed_inputs.get(&signal) else { return live };
        let event = |time| Event::Clock(vec![time]);
        let time = self.repeat(Some(subject_id));
        let time = time.unwrap_or_else(|| self.journal_reading(Some(subject_id), live, event));
        self.record(|recorder| recorder.add(Some(subject_id), event(time)));
        time
    }

    /// In a replay, whether the calling thread's reaction hung in the recorded run.
    pub(crate) fn has_hung(&self) -> bool {
        RUN.with_borrow(|run| run.as_ref().is_some_and(|run| run.script.hangs))
    }

    /// Returns whether an earlier life has begun it.
    pub(super) fn begin_run(&self, reaction: ReactionId) -> bool {
        let recalled = self.keep(|keeper| keeper.begin_job(reaction));
        let (begun, recalled) = (recalled.is_some().then(Instant::now), recalled.flatten());
        let is_repeated = recalled.is_some();
        let script =
            recalled.or_else(|| self.replay(|it| it.take_script(reaction))).unwrap_or_default();
        let last_reading = self.federate.clock.absolute(self.current.get()).time;
        RUN.set(Some(Run {
            reaction,
            script,
            readings: vec![],
            scripted: 0,
            last_reading,
            checks: 0,
            begun,
        }));
        is_repeated
    }

    /// Returns the reaction, if [`Self::begin_run`] was called.
    pub(super) fn end_run(&self) -> Option<ReactionId> {
        let mut run = RUN.take()?;
        self.keep(|keeper| {
            // A recording needs the readings of code that the recovery has skipped.
            while let Some(step) = run.script.next_reading() {
                run.readings.push(step);
                run.scripted += 1;
            }
            run.journal_readings(keeper);
            if run.checks > 1 && !run.script.is_whole {
                keeper.add_record(|tag| Record::Checked { tag, reaction: run.reaction.0 });
            }
            keeper.leave_code(run.begun.map(|begun| begun.elapsed()).unwrap_or_default());
        });
        if !run.readings.is_empty() {
            self.record(|recorder| run.record_readings(recorder));
        }
        Some(run.reaction)
    }

    /// Those of the reaction inside which the process ends.
    pub(super) fn salvage_readings(&self) {
        let is_own = |run: &mut Run| {
            !run.readings.is_empty()
                && SubjectId::Reaction(run.reaction).partition(&self.plan.program) == self.partition
        };
        if let Ok(Some(mut run)) = RUN.try_with(|run| run.try_borrow_mut().ok()?.take_if(is_own))
            && let Some(mut recorder) = self.part.and_then(|it| it.recorder.try_lock_for(PATIENCE))
        {
            run.record_readings(&mut recorder);
        }
    }

    pub(crate) fn is_overdue(&self, job: Job) -> bool {
        let (tag, lag) = (self.current.get(), self.current.lag(&self.federate.clock));
        let is_overdue = RUN.with_borrow_mut(|run| {
            let Some(run) = run else { return job.is_overdue(lag) };
            let (check, subject_id) = (run.checks, Some(SubjectId::Reaction(job.reaction)));
            run.checks = check.saturating_add(1);
            let is_known = job.deadline == 0 || run.script.misses.binary_search(&check).is_ok();
            let is_new =
                !is_known && !run.script.is_whole && job.is_overdue(self.own_lag(run, check, lag));
            if is_new {
                self.keep(|keeper| keeper.add(subject_id, Event::Missed(check)));
            }
            if is_known || is_new {
                self.record(|recorder| recorder.add(subject_id, Event::Missed(check)));
                self.save();
            }
            is_known || is_new
        });
        if is_overdue {
            self.trace(What::Missed { tag, deadline: job.deadline, lag });
        }
        is_overdue
    }

    /// To catch up is not to be late. But a reaction that works until its deadline must still end, so
    /// there the deadline counts from its start.
    fn own_lag(&self, run: &Run, check: u32, lag: i64) -> i64 {
        match run.begun.filter(|_| !self.comeback.is(Recovery::Over)) {
            None => lag,
            Some(_) if check == 0 => 0,
            Some(begun) => {
                lag.min((begun.elapsed().as_nanos() as f64 * self.federate.clock.speed()) as i64)
            }
        }
    }

    pub(crate) fn read_clock(&self) -> i64 {
        // A destructor may ask after the thread's variables are gone.
        let in_run = RUN.try_with(|run| Some(self.read_in_run(run.borrow_mut().as_mut()?)));
        let outside = || Some(self.read_outside_reactions(READER.get()?));
        in_run.ok().flatten().or_else(outside).unwrap_or_else(|| self.running_clock(i64::MIN))
    }

    fn read_in_run(&self, run: &mut Run) -> i64 {
        let given = run.script.next_reading().map(|step| run.last_reading.wrapping_add(step));
        // What never read the clock before has no time to repeat.
        if given.is_none()
            && !run.script.hangs
            && self.replay(|it| it.fit.clock_readers.contains(&run.reaction)) == Some(true)
        {
            self.report_missing_reading(Some(SubjectId::Reaction(run.reaction)));
        }
        let reading = given.unwrap_or_else(|| self.running_clock(run.last_reading));
        if self.part.is_some() || self.keeps_journal() {
            run.readings.push(reading.wrapping_sub(run.last_reading));
            run.scripted += usize::from(given.is_some());
        }
        if run.readings.len() == BATCH {
            self.keep(|keeper| run.journal_readings(keeper));
            self.record(|recorder| run.record_readings(recorder));
            run.readings.clear();
            self.save_if_full();
        }
        run.last_reading = reading;
        reading
    }

    fn read_outside_reactions(&self, reader: Reader) -> i64 {
        let subject_id = match reader {
            Reader::Handler(id) => Some(SubjectId::Watchdog(id)),
            Reader::Initializer => None,
        };
        if self.comeback.is(Recovery::Starting) {
            return self.running_clock(i64::MIN);
        }
        let event = |reading| match reader {
            Reader::Handler(_) => Event::Clock(vec![reading]),
            Reader::Initializer => Event::Initializer(reading),
        };
        let live = || self.journal_reading(subject_id, self.running_clock(i64::MIN), event);
        let reading = self.repeat(subject_id).unwrap_or_else(live);
        // A handler runs beside the tags, so a replay copies its readings where they were.
        if subject_id.is_none() || !self.is_replaying() {
            self.record(|recorder| recorder.add(subject_id, event(reading)));
        }
        reading
    }

    /// Returns the reading.
    fn journal_reading(
        &self,
        subject_id: Option<SubjectId>,
        reading: i64,
        event: impl FnOnce(i64) -> Event<'static>,
    ) -> i64 {
        self.keep(|keeper| keeper.add(subject_id, event(reading)));
        reading
    }

    /// In a replay, the next of [`lfc_records::recording::Fit::readings`], and likewise in a recovery.
    fn repeat(&self, subject_id: Option<SubjectId>) -> Option<i64> {
        if self.keeps_journal() {
            return self.recall(|it| it.readings.get_mut(&subject_id)?.pop_front())?;
        }
        let reading =
            self.replay(|it| Some(it.fit.readings.get_mut(&subject_id)?.pop_front()))??;
        // A handler that outlasts the last tag has no more recorded.
        if reading.is_none() && !self.current.is_last() {
            self.report_missing_reading(subject_id);
        }
        reading
    }

    fn report_missing_reading(&self, subject_id: Option<SubjectId>) {
        if self.is_unreported(subject_id) {
            let name =
                subject_id.map_or("an initializer".into(), |it| it.subject(self.plan).describe());
            let tag = self.current.get();
            report_inexact(
                self.federate.process,
                format!("at {tag}, {name} reads the clock more often than was recorded"),
            );
        }
    }

    /// In a replay it jumps ahead as need be, to be behind neither the tag nor `least`.
    fn running_clock(&self, least: i64) -> i64 {
        let now = self.federate.clock.physical();
        if !self.is_replaying() {
            return now;
        }
        let needed =
            least.max(self.federate.clock.absolute(self.current.get()).time).saturating_sub(now);
        now.saturating_add(self.skew.fetch_max(needed, Relaxed).max(needed))
    }
}
