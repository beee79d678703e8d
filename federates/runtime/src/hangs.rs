//! `@hang_limit`: a thread watches how long reactions run, and fails the federate of one that hangs.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use lfc_program::units::{self, FOREVER};
use lfc_program::{FederateId, Plan, ReactionId};
use parking_lot::{Condvar, Mutex};

use crate::federate::Federate;
use crate::partition::Partition;
use crate::process::Coordination;
use crate::realtime::Duty;

/// The thread looks no more often than this, whatever the limit.
const SHORTEST_SLEEP: i64 = 1_000_000;
/// How long a process gets to end by itself after its run, with a thread that is stuck.
const GRACE: Duration = Duration::from_secs(2);

/// Those of one federate.
#[derive(Default)]
pub(crate) struct Hangs {
    /// In the order of their reactions.
    stopwatches: Vec<Stopwatch>,
    has_finished: Mutex<bool>,
    finishing: Condvar,
}

/// Its times are real, whatever the run's speed.
pub(crate) struct Stopwatch {
    reaction: ReactionId,
    limit: i64,
    /// When the reaction's run will have taken too long, or [`FOREVER`] between runs.
    expiry: AtomicI64,
}

impl Hangs {
    pub(crate) fn new(plan: &Plan, federate: FederateId) -> Self {
        // That is for a debugger, in which a reaction may stand for any time.
        if plan.options.is_debugged() {
            return Self::default();
        }
        let program = &plan.program;
        let stopwatches = ReactionId::all(&program.reactions).filter_map(|(reaction, it)| {
            let limit = plan.options.least(program.reactors[it.reactor].hang_limit?);
            (program.federate_of(it.reactor) == federate && (0..FOREVER).contains(&limit))
                .then(|| Stopwatch { reaction, limit, expiry: FOREVER.into() })
        });
        Self { stopwatches: stopwatches.collect(), ..Self::default() }
    }

    /// Call it before a reaction runs. `None` if this run of it may take any time.
    pub(crate) fn start(&self, partition: &Partition, reaction: ReactionId) -> Option<&Stopwatch> {
        let position = self.stopwatches.binary_search_by_key(&reaction, |it| it.reaction).ok()?;
        let (stopwatch, federate) = (&self.stopwatches[position], partition.federate);
        let applies = match partition.observer.filter(|observer| observer.is_replaying()) {
            Some(observer) => observer.has_hung(),
            None => !federate.clock.is_held(),
        };
        // A federate that replays alone is there to be debugged.
        if applies && federate.process.coordination != Coordination::None {
            let expiry = federate.clock.uncorrected().saturating_add(stopwatch.limit);
            stopwatch.expiry.store(expiry, Relaxed);
        }
        applies.then_some(stopwatch)
    }

    /// Starts the thread, if any reaction has a limit.
    pub(crate) fn watch(&'static self, federate: &'static Federate) {
        let Some(least) = self.stopwatches.iter().map(|it| it.limit).min() else { return };
        federate.spawn_for(Duty::GuardOfAll, "lf-hang-limit", move || {
            let Some(hung) = self.await_hang(federate, least) else { return };
            hung.fail(federate);
            // An interpreter's own thread may be the one that is stuck, and would never exit.
            if federate.process.embedder.exits() {
                federate.process.wait(None);
                std::thread::sleep(GRACE);
                federate.process.embedder.note_total_failure();
            }
        });
    }

    fn await_hang(&self, federate: &Federate, least: i64) -> Option<&Stopwatch> {
        let mut has_finished = self.has_finished.lock();
        while !*has_finished && !federate.has_failed() {
            let now = federate.clock.uncorrected();
            let expiries = self.stopwatches.iter().map(|it| (it.expiry.load(Relaxed), it));
            let (expiry, first) = expiries.min_by_key(|it| it.0)?;
            if expiry <= now {
                return Some(first);
            }
            // A run that starts meanwhile cannot expire sooner.
            let sleep = (expiry - now).min(least).max(SHORTEST_SLEEP);
            self.finishing.wait_for(&mut has_finished, Duration::from_nanos(sleep.unsigned_abs()));
        }
        None
    }

    pub(crate) fn finish(&self) {
        *self.has_finished.lock() = true;
        self.finishing.notify_one();
    }
}

impl Stopwatch {
    /// After the reaction. In a replay, its federate is lost here even if it has not hung again.
    pub(crate) fn stop(&self, partition: &Partition) {
        self.expiry.store(FOREVER, Relaxed);
        if partition.observer.is_some_and(|observer| observer.is_replaying()) {
            self.fail(partition.federate);
        }
    }

    fn fail(&self, federate: &'static Federate) {
        let program = &federate.plan.program;
        let id = program.partition_of(program.reactions[self.reaction].reactor);
        let partition = federate.partition(id).expect("its reactions run");
        partition.observer.inspect(|observer| observer.note_hang(self.reaction));
        federate.fail(format!(
            "{} hangs at tag {}: it has run for over {}, its `@hang_limit`",
            program.describe_reaction(self.reaction),
            partition.current.get(),
            units::format(self.limit)
        ));
    }
}
