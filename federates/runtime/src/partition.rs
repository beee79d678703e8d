//! Drives one scheduler: runs its jobs, sends its news, and sleeps when it must wait.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32};
use std::time::Duration;

use lfc_program::{PartitionId, Plan};
use lfc_protocol::{Tag, WINDOW};
use lfc_scheduler::{Fault, Job, Progress, Scheduler};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::clock::CLOCK;
use crate::failure::fail;
use crate::host::ProcessHost;
use crate::instances::Instances;
use crate::process::{self, Links};
use crate::workers::Workers;

pub struct Partition {
    pub id: PartitionId,
    pub workers: usize,
    pub current: &'static CurrentTag,
    plan: &'static Plan,
    instances: &'static Instances,
    state: Mutex<State>,
    has_changed: Condvar,
    pub watchdogs_changed: Condvar,
}

pub struct State {
    pub scheduler: Scheduler<'static, ProcessHost>,
    /// Whether another step might get further than the last.
    pub has_changed: bool,
    /// Whether the driver must be woken to see that.
    pub is_asleep: bool,
}

/// A copy that reactions can read with no lock.
#[derive(Default)]
pub struct CurrentTag {
    time: AtomicI64,
    microstep: AtomicU32,
    is_last: AtomicBool,
}

/// What the thread that steps a partition keeps to itself.
pub struct Driver {
    partition: &'static Partition,
    links: &'static Links,
    jobs: Vec<Job>,
    workers: Workers<Job>,
}

/// What a thread is doing, for the calls that users' code makes on it.
#[derive(Clone, Copy)]
pub struct Context {
    pub partition: Option<&'static Partition>,
    pub job: Option<Job>,
}

thread_local! {
    pub static CONTEXT: Cell<Context> = const { Cell::new(Context { partition: None, job: None }) };
}

impl CurrentTag {
    pub fn set(&self, tag: Tag, is_last: bool) {
        self.time.store(tag.time, Relaxed);
        self.microstep.store(tag.microstep, Relaxed);
        self.is_last.store(is_last, Relaxed);
    }

    pub fn get(&self) -> Tag {
        Tag { time: self.time.load(Relaxed), microstep: self.microstep.load(Relaxed) }
    }

    pub fn is_last(&self) -> bool {
        self.is_last.load(Relaxed)
    }
}

pub fn or_fail<T>(result: Result<T, Fault>, tag: Tag) -> T {
    result.unwrap_or_else(|Fault(message)| fail(format!("{message}\n  at tag {tag}")))
}

impl Partition {
    pub fn new(
        plan: &'static Plan,
        id: PartitionId,
        instances: &'static Instances,
        workers: usize,
    ) -> Self {
        let current = Box::leak(Box::default());
        let host = ProcessHost { plan, instances, current, resets: vec![], pools: vec![] };
        let scheduler = Scheduler::new(plan, id, host, WINDOW);
        let state = State { scheduler, has_changed: false, is_asleep: false };
        let (state, (has_changed, watchdogs_changed)) = (Mutex::new(state), Default::default());
        Self { id, workers, current, plan, instances, state, has_changed, watchdogs_changed }
    }

    /// For calls that cannot give the scheduler more to do.
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Calls the scheduler from outside its driver, and wakes that.
    pub fn change<T>(&self, change: impl FnOnce(&mut Scheduler<ProcessHost>) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state.scheduler);
        state.has_changed = true;
        if std::mem::take(&mut state.is_asleep) {
            self.wake();
        }
        result
    }

    #[cold]
    fn wake(&self) {
        match &process::get().links {
            Links::Local(_) => drop(self.has_changed.notify_one()),
            Links::Federated(federation) => federation.ring_bell(),
        }
    }

    /// Runs the partition to its end on this thread.
    pub fn run(&'static self) {
        let mut driver = Driver::new(self);
        loop {
            match driver.step() {
                Progress::Run => {}
                Progress::Wait(until) if driver.poll_briefly(until) => {}
                Progress::Wait(until) => self.sleep(until),
                Progress::Finished => return,
            }
        }
    }

    /// Returns at this time, or when something has changed since the last step. Meanwhile it keeps
    /// the coordinator informed.
    pub fn sleep(&self, until: Option<i64>) {
        if let Links::Federated(federation) = &process::get().links {
            return federation.sleep(until);
        }
        let mut state = self.state.lock();
        loop {
            let left = until.map(|time| CLOCK.until(time));
            if state.has_changed || left == Some(Duration::ZERO) {
                return;
            }
            state.scheduler.report();
            state.scheduler.promise();
            if state.scheduler.has_news() {
                MutexGuard::unlocked(&mut state, || process::get().flush());
                if state.has_changed {
                    return;
                }
            }
            let answer_in = state.scheduler.report_due().map(|time| CLOCK.until(time));
            state.is_asleep = true;
            match left.into_iter().chain(answer_in).min() {
                Some(sleep) => drop(self.has_changed.wait_for(&mut state, sleep)),
                None => self.has_changed.wait(&mut state),
            }
            state.is_asleep = false;
        }
    }

    #[inline]
    fn run_job(&'static self, job: Job) {
        let reaction = &self.plan.program.reactions[job.reaction];
        let instance = self.instances.get(reaction.reactor);
        let _exclusive = instance.exclude();
        CONTEXT.with(|context| {
            context.set(Context { partition: Some(self), job: Some(job) });
            job.run(|| CLOCK.elapsed(), |body| instance.react(reaction.index, body));
            context.set(Context { partition: Some(self), job: None });
        });
    }
}

impl Driver {
    pub fn new(partition: &'static Partition) -> Self {
        CONTEXT.set(Context { partition: Some(partition), job: None });
        let workers = Workers::new(partition.workers, |job| partition.run_job(job));
        Self { partition, links: &process::get().links, jobs: vec![], workers }
    }

    /// The start of a wait, which is often all of it. Returns whether it is over.
    pub fn poll_briefly(&self, until: Option<i64>) -> bool {
        matches!(self.links, Links::Federated(federation) if federation.poll_briefly(until))
    }

    /// Steps the scheduler once, and runs what it hands out.
    #[inline]
    pub fn step(&mut self) -> Progress {
        let partition = self.partition;
        let mut state = partition.state.lock();
        state.has_changed = false;
        let scheduler = &mut state.scheduler;
        let limit = if partition.workers == 1 { 1 } else { usize::MAX };
        let progress = or_fail(scheduler.step(&mut self.jobs, limit), scheduler.tag());
        if progress != Progress::Run && matches!(self.links, Links::Local(_)) {
            // What has arrived may let it promise more, with no work of its own.
            scheduler.promise();
        }
        let has_news = scheduler.has_news();
        let resets = std::mem::take(&mut scheduler.host.resets);
        drop(state);

        match self.links {
            Links::Local(switchboard) if has_news => switchboard.flush(process::partitions()),
            Links::Federated(federation) if progress == Progress::Run => federation.step(has_news),
            _ => {}
        }
        for (reactor, mode) in resets {
            let instance = partition.instances.get(reactor);
            let _exclusive = instance.exclude();
            instance.reset_state(mode);
        }
        match self.jobs[..] {
            [] => {}
            [job] => partition.run_job(job),
            _ => self.workers.run(&self.jobs),
        }
        progress
    }
}
