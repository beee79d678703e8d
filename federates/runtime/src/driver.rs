//! The thread that steps a scheduler: it runs the jobs, and passes the news on.

use std::cell::Cell;

use lfc_scheduler::{Job, Progress};
use parking_lot::{Mutex, MutexGuard};

use crate::deferred::Deferred;
use crate::observation::Observer;
use crate::partition::{Partition, State, or_fail};
use crate::process::{self, Links};
use crate::watchdogs;
use crate::workers::Workers;

pub struct Driver {
    partition: &'static Partition,
    /// `None` for a partition that is the whole program.
    links: Option<&'static Links>,
    jobs: Vec<Job>,
    workers: Workers<Job>,
    /// Whether any reaction must stay on this thread.
    has_confined: bool,
}

/// What a thread is doing, for the calls that users' code makes on it.
pub struct Context {
    pub partition: Cell<Option<&'static Partition>>,
    pub job: Cell<Option<Job>>,
    pub deferred: Deferred,
}

thread_local! {
    pub static CONTEXT: Context = const {
        Context { partition: Cell::new(None), job: Cell::new(None), deferred: Deferred::new() }
    };
}

/// Makes the partition the calling thread's, and then calls `body`.
#[inline(always)]
pub fn enter<T>(partition: &'static Partition, body: impl FnOnce(&Context) -> T) -> T {
    CONTEXT.with(|context| {
        context.partition.set(Some(partition));
        body(context)
    })
}

/// Runs the partition to its end on this thread.
pub fn run(partition: &'static Partition) {
    let mut driver = Driver::new(partition);
    while let Progress::Wait(until) = driver.work(|| true) {
        if !driver.poll_briefly(until) {
            partition.sleep(until);
        }
    }
}

#[inline(always)]
fn run_job(partition: &Partition, context: &Context, job: Job) {
    if let Some(observer) = partition.observer {
        return run_observed_job(partition, observer, context, job);
    }
    let call = &partition.calls[job.reaction.index()];
    context.job.set(Some(job));
    let is_overdue = |job: Job| job.is_overdue(partition.current.lag());
    match call.exclusion {
        None => job.run(is_overdue, |body| call.react(body)),
        Some(exclusion) => {
            let _exclusive = exclusion.lock();
            job.run(is_overdue, |body| call.react(body));
        }
    }
    context.job.set(None);
}

#[inline(never)]
fn run_observed_job(partition: &Partition, observer: &Observer, context: &Context, job: Job) {
    let call = &partition.calls[job.reaction.index()];
    let _exclusive = call.exclusion.map(Mutex::lock);
    if call.exclusion.is_some() {
        observer.expiries_before(job.reaction).into_iter().for_each(watchdogs::run_handler);
    }
    context.job.set(Some(job));
    observer.begin_job(job.reaction);
    job.run(|job| observer.is_overdue(job), |body| call.react(body));
    observer.end_job();
    context.job.set(None);
}

impl Driver {
    pub fn new(partition: &'static Partition) -> Self {
        let run = move |job| enter(partition, |context| run_job(partition, context, job));
        let process = process::get();
        let is_alone = !process.plan.program.federated && process::partitions().len() == 1;
        let links = Some(&process.links).filter(|_| !is_alone);
        let has_confined = partition.calls.iter().any(|call| call.is_confined);
        let workers = Workers::new(partition.workers, run);
        Self { partition, links, jobs: vec![], workers, has_confined }
    }

    /// The start of a wait, which is often all of it. Returns whether it is over.
    pub fn poll_briefly(&self, until: Option<i64>) -> bool {
        matches!(self.links, Some(Links::Federated(federation)) if federation.poll_briefly(until))
    }

    /// Steps the scheduler until it waits or has finished, or `goes_on` says no after a step.
    #[inline(always)]
    pub fn work(&mut self, mut goes_on: impl FnMut() -> bool) -> Progress {
        let partition = self.partition;
        enter(partition, |context| {
            loop {
                let mut state = partition.lock();
                let progress = or_fail(state.scheduler.step(), partition);
                if let Some(observer) = partition.observer {
                    observer.note_step(&state.scheduler, progress);
                }
                match progress {
                    Progress::Run(job)
                        if state.scheduler.has_ready_work() && partition.workers > 1 =>
                    {
                        self.run_in_parallel(state, context, job);
                    }
                    Progress::Run(job) => {
                        self.release(state, context);
                        run_job(partition, context, job);
                    }
                    Progress::Again => self.end_tag(state, context),
                    Progress::Wait(_) | Progress::Finished => {
                        self.pause(state);
                        context.deferred.run();
                        return progress;
                    }
                }
                if !goes_on() {
                    return Progress::Again;
                }
            }
        })
    }

    /// Unlocks the scheduler before users' code runs, and passes its news on.
    #[inline(always)]
    fn release(&self, state: MutexGuard<State>, context: &Context) {
        if let Some(links) = self.links {
            let has_news = state.scheduler.has_news();
            drop(state);
            match links {
                Links::Local(switchboard) if has_news => switchboard.flush(process::partitions()),
                Links::Local(_) | Links::Alone => {}
                Links::Federated(federation) => federation.step(has_news),
            }
        } else {
            drop(state);
        }
        context.deferred.run();
    }

    #[inline(never)]
    fn run_in_parallel(&mut self, mut state: MutexGuard<State>, context: &Context, first: Job) {
        self.jobs.clear();
        self.jobs.push(first);
        while let Some(job) = state.scheduler.parallel_job(&self.jobs) {
            self.jobs.push(job);
        }
        self.release(state, context);
        match self.jobs[..] {
            [job] => run_job(self.partition, context, job),
            _ if self.has_confined => {
                let is_free = |job: &Job| !self.partition.calls[job.reaction.index()].is_confined;
                self.jobs.sort_by_key(is_free);
                let (own, free) = self.jobs.split_at(self.jobs.partition_point(|it| !is_free(it)));
                self.workers.run(own, free);
            }
            _ => self.workers.run(&[], &self.jobs),
        }
    }

    #[inline(never)]
    fn end_tag(&self, mut state: MutexGuard<State>, context: &Context) {
        let resets = std::mem::take(&mut state.scheduler.host.resets);
        self.release(state, context);
        for id in self.partition.observer.map(Observer::remaining_expiries).unwrap_or_default() {
            let _exclusive = watchdogs::instance(id).exclude();
            watchdogs::run_handler(id);
        }
        for (reactor, mode) in resets {
            let instance = process::get().instances.get(reactor);
            let _exclusive = instance.exclude();
            instance.reset_state(mode);
        }
    }

    /// Before a wait, which any later change ends.
    #[inline(never)]
    fn pause(&self, mut state: MutexGuard<State>) {
        state.has_changed = false;
        if let Links::Local(switchboard) = &process::get().links {
            // What has arrived may let it promise more, with no work of its own.
            state.scheduler.promise();
            if state.scheduler.has_news() {
                drop(state);
                switchboard.flush(process::partitions());
            }
        }
    }
}
