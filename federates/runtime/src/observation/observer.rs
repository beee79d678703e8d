//! Hears of all that happens in one partition, and passes it to the trace and the recording. In a
//! replay it also answers reactions' questions about physical time.

use std::cell::RefCell;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use lfc_program::{ConnectionId, Kind, PartitionId, Plan, ReactionId, SourceId, WatchdogId};
use lfc_protocol::{Activity, Tag};
use lfc_recording::{Event, Thing};
use lfc_scheduler::{Job, Progress, Recorded, Scheduler};
use lfc_trace::{Track, What};
use parking_lot::Mutex;

use super::Observation;
use super::recorder::Recorder;
use super::replayer::{Replayer, Script};
use super::storage::End;
use super::tracer::{mark_driver, own_track};
use crate::clock::CLOCK;
use crate::failure::fail;
use crate::host::{ProcessHost, absolute};
use crate::partition::CurrentTag;
use crate::process::{self, Links};

/// Of the clock, that are recorded for one run of a reaction.
const MOST_READINGS: usize = 1 << 22;

/// In a replay, what is added to the clock where the recording has no reading.
static SKEW: AtomicI64 = AtomicI64::new(i64::MIN);

thread_local! {
    /// Set only in a run that is recorded or replayed.
    static RUN: RefCell<Option<Run>> = const { RefCell::new(None) };
}

/// One run of a reaction.
struct Run {
    reaction: ReactionId,
    script: Script,
    /// As [`Event::Clock`] has them.
    readings: Vec<i64>,
    last_reading: i64,
    checks: u32,
}

pub struct Observer {
    plan: &'static Plan,
    shared: &'static Observation,
    partition: PartitionId,
    current: &'static CurrentTag,
    recorder: Option<Mutex<Recorder>>,
    replayer: Option<Mutex<Replayer>>,
    /// What the trace shows the scheduler waiting for.
    wait: Mutex<Option<Activity>>,
}

fn is_alone() -> bool {
    matches!(process::get().links, Links::Alone)
}

impl Observer {
    /// `None` if nobody is watching.
    pub fn of(partition: PartitionId, current: &'static CurrentTag) -> Option<Self> {
        let shared = &process::get().observation;
        let plan = shared.plan;
        let recorder = shared.recording.as_ref().zip(shared.storage.as_ref());
        let recorder = recorder.map(|(output, storage)| {
            let part = shared.parts.iter().position(|&id| id == partition).expect("it takes part");
            Mutex::new(Recorder::new(plan, part, output, storage))
        });
        let replayer = shared.replay.as_ref().zip(plan.options.flags.replay.as_ref());
        let replayer = replayer.map(|(replay, path)| {
            let refuse = |cause| fail(format!("cannot replay {}: {cause}", path.display()));
            Mutex::new(Replayer::new(plan, replay, partition, is_alone()).unwrap_or_else(refuse))
        });
        let is_needed = recorder.is_some() || replayer.is_some() || shared.tracer.is_some();
        let wait = Mutex::default();
        is_needed.then_some(Self { plan, shared, partition, current, recorder, replayer, wait })
    }

    pub fn attach(&self, scheduler: &mut Scheduler<ProcessHost>) {
        scheduler.observe();
        if let Some((live, last_tag)) = self.replay(|it| (it.live.clone(), it.last_tag)) {
            scheduler.replay(|id| live.contains(&id));
            if is_alone() {
                scheduler.stand_alone(last_tag.unwrap_or(Tag::FOREVER));
            }
        }
    }

    fn record(&self, action: impl FnOnce(&mut Recorder)) {
        if let Some(recorder) = &self.recorder {
            action(&mut recorder.lock());
        }
    }

    fn replay<T>(&self, action: impl FnOnce(&mut Replayer) -> T) -> Option<T> {
        self.replayer.as_ref().map(|replayer| action(&mut replayer.lock()))
    }

    fn trace_on(&self, track: impl FnOnce() -> Track, what: What) {
        if let Some(tracer) = &self.shared.tracer {
            let (time, partition) = (CLOCK.now(), self.partition);
            tracer.add(lfc_trace::Event { time, partition, track: track(), what });
        }
    }

    fn trace(&self, what: What) {
        self.trace_on(own_track, what);
    }

    pub fn begin_tag(&self, tag: Tag) {
        mark_driver();
        self.record(|recorder| recorder.begin_tag(tag));
        self.replay(Replayer::begin_tag);
    }

    /// The driver calls this after each step, with the scheduler still locked.
    #[inline(never)]
    pub fn note_step(&self, scheduler: &Scheduler<ProcessHost>, progress: Progress) {
        if self.shared.tracer.is_some() {
            mark_driver();
            let wait = matches!(progress, Progress::Wait(_)).then(|| scheduler.activity());
            let before = std::mem::replace(&mut *self.wait.lock(), wait);
            if before != wait {
                before.inspect(|_| self.trace(What::End));
                wait.inspect(|&activity| self.trace(What::Wait(activity)));
            }
            if progress == Progress::Finished {
                self.trace(What::Finished);
            }
        }
        self.record(|recorder| {
            if scheduler.has_ended() {
                recorder.end();
            }
            if progress != Progress::Again {
                recorder.flush();
            }
        });
    }

    pub fn note_input(&self, source: SourceId, late: Option<Tag>, message: Option<&[u8]>) {
        let (wiring, source) = (&self.plan.wiring, &self.plan.wiring.sources[source]);
        let thing = match (source.connection, wiring.signals[source.signal].kind) {
            (Some(id), _) => {
                self.trace(What::Received(id, self.current.get()));
                Thing::Connection(id)
            }
            (None, Kind::Action(id)) => Thing::Action(id),
            (None, Kind::Watchdog(id)) => Thing::Watchdog(id),
            (None, kind) => unreachable!("{kind:?} does not come from outside"),
        };
        self.record(|recorder| {
            recorder
                .add_value(thing, End::Destination, message, |value| Event::Input { late, value });
        });
    }

    pub fn note_output(&self, id: ConnectionId, message: Option<&[u8]>) {
        self.trace(What::Sent(id, self.current.get()));
        let thing = Thing::Connection(id);
        #[expect(clippy::redundant_closure, reason = "the variant alone has one fixed lifetime")]
        self.record(|it| it.add_value(thing, End::Origin, message, |value| Event::Output(value)));
    }

    pub fn note_expiry(&self, id: WatchdogId) {
        let name = Thing::Watchdog(id).name(&self.plan.program);
        self.note_mark(&format!("{name} expires"), None);
        self.record(|recorder| recorder.add_expiry(id));
    }

    /// An instant, or with a value, a point of a counter.
    pub fn note_mark(&self, name: &str, value: Option<i64>) {
        match value {
            None => self.trace(What::Mark(name.into())),
            Some(value) => self.trace_on(|| Track::Counter(name.into()), What::Count(value)),
        }
    }

    pub fn next_recorded_tag(&self) -> Tag {
        self.replay(Replayer::next_tag).unwrap_or(Tag::FOREVER)
    }

    pub fn restore_input(&self) -> Result<Option<Recorded>, String> {
        let storage = self.shared.storage.as_ref().expect("a replay has one");
        while let Some((thing, event)) =
            self.replay(|it| it.next_event(self.current.get())).flatten()
        {
            self.record(|recorder| recorder.add(Some(thing), event.clone()));
            if let Event::Input { late, value } = event
                && let Some(source) = self.replay(|it| it.source(thing)).flatten()
            {
                storage.restore(thing, value).map_err(|cause| {
                    format!("cannot replay `{}`: {cause}", thing.name(&self.plan.program))
                })?;
                return Ok(Some(Recorded { source, late }));
            }
        }
        Ok(None)
    }

    /// In a replay, the watchdogs whose handlers must run before this reaction.
    pub fn expiries_before(&self, reaction: ReactionId) -> Vec<WatchdogId> {
        self.replay(|it| it.take_expiries(Some(reaction))).unwrap_or_default()
    }

    /// Likewise, those that must run at the end of the tag.
    pub fn remaining_expiries(&self) -> Vec<WatchdogId> {
        self.replay(|it| it.take_expiries(None)).unwrap_or_default()
    }

    pub fn begin_job(&self, reaction: ReactionId) {
        let tag = self.current.get();
        if self.shared.storage.is_some() {
            self.record(|recorder| recorder.begin_job(reaction));
            let script = self.replay(|it| it.take_script(reaction)).unwrap_or_default();
            let last_reading = absolute(tag).time;
            RUN.set(Some(Run { reaction, script, readings: vec![], last_reading, checks: 0 }));
        }
        self.trace(What::Reaction(reaction, tag));
    }

    pub fn end_job(&self) {
        self.trace(What::End);
        if let Some(run) = RUN.take().filter(|run| !run.readings.is_empty()) {
            self.record(|recorder| self.record_readings(recorder, run));
        }
    }

    fn record_readings(&self, recorder: &mut Recorder, Run { reaction, readings, .. }: Run) {
        let thing = Thing::Reaction(reaction);
        if readings.len() == MOST_READINGS {
            let location = &self.plan.program.reactions[reaction].location;
            recorder.warn_once(thing, || {
                format!("{location}: only {MOST_READINGS} readings of the clock are recorded for one run of a reaction")
            });
        }
        recorder.add(Some(thing), Event::Clock(readings));
    }

    /// As the process ends, perhaps inside a reaction or inside the recorder itself.
    pub fn salvage(&self) {
        let Some(mut recorder) = self.recorder.as_ref().and_then(Mutex::try_lock) else { return };
        let is_own = |run: &mut Run| {
            let program = &self.plan.program;
            !run.readings.is_empty()
                && program.partition_of(program.reactions[run.reaction].reactor) == self.partition
        };
        if let Ok(Some(run)) = RUN.try_with(|run| run.try_borrow_mut().ok()?.take_if(is_own)) {
            self.record_readings(&mut recorder, run);
        }
        recorder.flush();
    }

    pub fn is_overdue(&self, job: Job) -> bool {
        let (tag, lag) = (self.current.get(), self.current.lag());
        let is_overdue = RUN.with_borrow_mut(|run| {
            let Some(run) = run else { return job.is_overdue(lag) };
            let check = run.checks;
            run.checks = check.saturating_add(1);
            let is_overdue = match self.replayer {
                Some(_) => job.deadline == 0 || run.script.misses.binary_search(&check).is_ok(),
                None => job.is_overdue(lag),
            };
            if is_overdue {
                self.record(|recorder| {
                    recorder.add(Some(Thing::Reaction(job.reaction)), Event::Missed(check));
                    recorder.flush();
                });
            }
            is_overdue
        });
        if is_overdue {
            self.trace(What::Missed { tag, deadline: job.deadline, lag });
        }
        is_overdue
    }

    pub fn read_clock(&self) -> i64 {
        // A destructor may ask after the thread's variables are gone.
        let recorded = RUN.try_with(|run| {
            let mut run = run.borrow_mut();
            let run = run.as_mut()?;
            let given = run.script.readings.next().map(|step| run.last_reading.wrapping_add(step));
            let reading = given.unwrap_or_else(|| self.running_clock(run.last_reading));
            if run.readings.len() < MOST_READINGS {
                run.readings.push(reading.wrapping_sub(run.last_reading));
            }
            run.last_reading = reading;
            Some(reading)
        });
        recorded.ok().flatten().unwrap_or_else(|| self.running_clock(i64::MIN))
    }

    /// In a replay it jumps ahead as need be, to be behind neither the tag nor `least`.
    fn running_clock(&self, least: i64) -> i64 {
        let now = CLOCK.now();
        if self.replayer.is_none() {
            return now;
        }
        let needed = least.max(absolute(self.current.get()).time).saturating_sub(now);
        now.saturating_add(SKEW.fetch_max(needed, Relaxed).max(needed))
    }
}
