//! The thread that steps a scheduler: it runs the jobs, and passes the news on.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::Instant;

use lfc_program::{ConnectionId, Step};
use lfc_scheduler::{Body, Job, Progress, Recovery};
use parking_lot::Mutex;

use crate::context::{Context, enter};
use crate::host::{decode, encode};
use crate::instances::Call;
use crate::observation::{News, Observer};
use crate::partition::{Locked, Partition};
use crate::poll_policy::{Leave, PollPolicy};
use crate::realtime::Duty;
use crate::sharing::Sharing;
use crate::workers::{Times, Workers};
use crate::{awaiting, watchdogs};

/// How many looks at a mailbox take about a microsecond.
const GLANCES: usize = 32;

pub(crate) struct Driver {
    partition: &'static Partition,
    /// Whether the partition is the whole program.
    is_alone: bool,
    /// How it waits, if it has no links.
    policy: PollPolicy,
    /// From its links, if it has any.
    leave: Cell<Leave>,
    jobs: Vec<Job>,
    workers: Workers<Job>,
    sharing: Sharing,
    /// Whether any reaction must stay on this thread.
    has_confined: bool,
    /// Whether a viewer wants values or counts.
    pub is_inspected: bool,
}

/// Runs the partition to its end on this thread.
pub(crate) fn run(partition: &'static Partition) {
    let mut driver = Driver::new(partition);
    driver.fill_held_inputs();
    while let Progress::Wait(until) = driver.work(false) {
        if !driver.poll_briefly(until) {
            partition.sleep(until);
            driver.end_sleep();
        }
    }
}

#[inline(always)]
fn run_job(partition: &'static Partition, context: &Context, job: Job) {
    let call = &partition.calls[job.reaction.index()];
    if !partition.has_plain_jobs.load(Relaxed) || !call.is_plain {
        return run_unusual_job(partition, context, job);
    }
    context.begin_job(call, job);
    job.run(|job| partition.misses_deadline(job), |body| call.react_plainly(body));
    context.end_job();
}

#[cold]
#[inline(never)]
fn run_unusual_job(partition: &'static Partition, context: &Context, job: Job) {
    let (call, federate) = (&partition.calls[job.reaction.index()], partition.federate);
    let _exclusive = call.exclusion.map(Mutex::lock);
    let is_starting = partition.comeback.is(Recovery::Starting);
    let (is_repeated, watched) = match (partition.observer, is_starting) {
        (None, _) => (is_starting, None),
        (Some(observer), true) => (true, Some(observer.watch_code())),
        (Some(observer), false) => {
            if call.exclusion.is_some() {
                let expiries = observer.expiries_before(job.reaction).into_iter();
                expiries.for_each(|id| watchdogs::repeat(partition, id));
            }
            (observer.begin_job(job.reaction), None)
        }
    };
    let is_skipped = is_repeated && federate.plan.program.reactions[job.reaction].is_side_effect;
    let code = partition.begin_code(is_repeated);
    let stopwatch = federate.hangs.start(partition, job.reaction);
    let react = |body| {
        if !federate.has_failed() && !is_skipped {
            call.react(body);
        }
    };
    context.begin_job(call, job);
    // To run again before a restore is not to be late.
    job.run(
        |job| if is_starting { job.is_overdue(0) } else { partition.misses_deadline(job) },
        react,
    );
    awaiting::when_done(partition, context, move || {
        stopwatch.inspect(|stopwatch| stopwatch.stop(partition));
        drop((code, watched));
        partition.observer.filter(|_| !is_starting).inspect(|observer| observer.end_job());
    });
    context.end_job();
}

impl Driver {
    pub(crate) fn new(partition: &'static Partition) -> Self {
        let (federate, plan) = (partition.federate, partition.federate.plan);
        let run = move |job| enter(partition, |context| run_job(partition, context, job));
        let spawn = move |body| federate.spawn_for(Duty::Work(partition.id), "lf-worker", body);
        let nodes = plan.wiring.nodes.iter().filter(|node| node.partition == partition.id);
        let reactions = nodes.filter(|node| matches!(node.step, Step::Reaction(_)));
        let stages: Vec<_> = reactions.map(|node| node.stage).collect();
        partition.claim();
        if !partition.comeback.is_repeating() {
            partition.settle();
        }
        Self {
            partition,
            is_alone: plan.program.partitions.len() == 1 && partition.federation.is_none(),
            policy: PollPolicy::new(!plan.options.settings.fast, Instant::now()),
            leave: Cell::default(),
            jobs: vec![],
            workers: Workers::new(partition.workers, run, || partition.knock(), spawn),
            sharing: Sharing::new(&stages, partition.workers),
            has_confined: partition.calls.iter().any(|call| call.is_confined),
            is_inspected: plan.options.flags.table.is_some(),
        }
    }

    /// Call it before the first step, when the modules can decode.
    pub(crate) fn fill_held_inputs(&self) {
        let Partition { federate, id, .. } = *self.partition;
        enter(self.partition, |context| {
            federate.instances().fill_held_inputs(id).unwrap_or_else(|error| federate.fail(error));
            context.deferred.run();
        });
    }

    /// The start of a wait, which is often all of it. Returns whether it is over.
    pub(crate) fn poll_briefly(&mut self, until: Option<i64>) -> bool {
        let partition = self.partition;
        let is_over = match &partition.federation {
            Some(federation) => federation.poll_briefly(until),
            None if self.is_alone => false,
            None => {
                let glance = || {
                    let is_empty = |_: &usize| !partition.mailbox.has_mail();
                    (0..GLANCES).take_while(is_empty).for_each(|_| std::hint::spin_loop());
                };
                self.policy.poll(Instant::now(), |_, spins| {
                    if spins {
                        glance();
                    }
                    partition.is_due(until)
                })
            }
        };
        if !is_over {
            self.sharing.note_sleep();
            self.workers.rest();
        }
        is_over
    }

    /// Call it after a wait that went on to sleep.
    pub(crate) fn end_sleep(&mut self) {
        if !self.is_alone {
            self.policy.end_wait(Instant::now());
        }
    }

    /// Steps the scheduler once, or until it waits or has finished.
    #[inline(always)]
    pub(crate) fn work(&mut self, is_once: bool) -> Progress {
        let (partition, federate) = (self.partition, self.partition.federate);
        let is_plain = !is_once && self.is_alone && partition.has_plain_jobs.load(Relaxed);
        enter(partition, |context| {
            loop {
                let mut state = partition.lock_from(context);
                if partition.mailbox.has_mail() {
                    partition.take_mail(&mut state);
                }
                if partition.has_knock.load(Relaxed) {
                    self.answer_knock(&mut state);
                }
                if federate.has_failed() {
                    return Progress::Finished;
                }
                let Some(mut progress) = partition.check(state.scheduler.step()) else { continue };
                if !partition.has_plain_jobs.load(Relaxed) {
                    (state, progress) = self.watch_step(state, context, progress);
                }
                if self.is_inspected {
                    (state, progress) = self.serve_viewers(state, context, progress);
                }
                let may_be_plain = is_plain && !self.is_inspected;
                match progress {
                    Progress::Run(job)
                        if state.scheduler.has_ready_work()
                            && self.sharing.is_shared(state.scheduler.stage()) =>
                    {
                        self.run_in_parallel(state, context, job, may_be_plain);
                    }
                    Progress::Run(job) => self.run_alone(state, context, job, may_be_plain),
                    Progress::Encode(connection) => self.encode(state, context, connection),
                    Progress::Decode => self.decode(state, context),
                    Progress::Look => drop(state),
                    Progress::Again => self.end_tag(state, context),
                    Progress::Checkpoint | Progress::Restore => {
                        self.save_or_restore(state, context, progress)
                    }
                    Progress::Wait(_) | Progress::Finished => {
                        self.pause(state, progress);
                        partition.observer.inspect(|observer| observer.save_if_full());
                        context.deferred.run();
                        return progress;
                    }
                }
                if is_once {
                    return Progress::Again;
                }
            }
        })
    }

    /// After a step of a partition that is observed, or is coming back.
    #[inline(never)]
    fn watch_step(
        &self,
        mut state: Locked<'static>,
        context: &Context,
        mut progress: Progress,
    ) -> (Locked<'static>, Progress) {
        let partition = self.partition;
        if partition.comeback.is_unsettled() && !partition.comeback.is_repeating() {
            drop(state);
            // The last life may have died while it waited, within a tag or after one.
            self.repeat_expiries();
            partition.settle();
            partition.observer.inspect(|observer| observer.note_return());
            state = partition.lock_from(context);
            if let Progress::Wait(_) = progress {
                progress = Progress::Again;
            }
        }
        let Some(observer) = partition.observer else { return (state, progress) };
        observer.note_step(&state.scheduler, progress);
        let News { wants_snapshot, failure } = observer.take_news().unwrap_or_default();
        if let Some(cause) = failure {
            drop(state);
            partition.give_up(cause);
            return (partition.lock_from(context), Progress::Again);
        }
        if wants_snapshot {
            state.scheduler.request_snapshot();
        }
        if let Progress::Run(_) = progress {
            state.scheduler.note_horizon();
        }
        (state, progress)
    }

    /// After a step. Values are encoded before their readers run, which may take them over.
    #[inline(never)]
    fn serve_viewers(
        &self,
        mut state: Locked<'static>,
        context: &Context,
        progress: Progress,
    ) -> (Locked<'static>, Progress) {
        let scheduler = &mut state.scheduler;
        if !scheduler.open_stage().is_some_and(|stage| scheduler.host.review(stage)) {
            return (state, progress);
        }
        let due = scheduler.host.watch.take_due();
        // Messages go out first, so that no other partition waits for this.
        self.release(state, context);
        due.iter().for_each(|tap| tap.take_sample(self.partition.current.get()));
        // What has changed meanwhile would not end a wait.
        let progress = if let Progress::Wait(_) = progress { Progress::Look } else { progress };
        (self.partition.lock_from(context), progress)
    }

    #[cold]
    fn save_or_restore(&self, state: Locked, context: &Context, progress: Progress) {
        self.release(state, context);
        if progress == Progress::Checkpoint {
            self.partition.save();
        } else {
            self.partition.restore();
            self.repeat_expiries();
        }
        context.deferred.run();
    }

    /// Those of the current tag that no reaction has come after.
    fn repeat_expiries(&self) {
        for id in self.partition.observer.map(Observer::remaining_expiries).unwrap_or_default() {
            let _exclusive = watchdogs::instance(self.partition.federate, id).exclude();
            watchdogs::repeat(self.partition, id);
        }
    }

    #[inline(always)]
    fn run_alone(&self, state: Locked, context: &Context, job: Job, may_be_plain: bool) {
        let is_plain = may_be_plain && state.scheduler.can_step_plainly();
        self.release(state, context);
        run_job(self.partition, context, job);
        if is_plain {
            self.run_plain_jobs(context);
        }
    }

    /// Most reactions of most programs run here.
    #[inline(never)]
    fn run_plain_jobs(&self, context: &Context) {
        let (partition, is_shared) = (self.partition, |stage| self.sharing.is_shared(stage));
        while !partition.has_knock.load(Relaxed) {
            let call = if let Some(mut state) = partition.lock_by_bias(context) {
                let Some(call) = state.scheduler.step_plainly(is_shared) else { break };
                call
            } else {
                let Some(call) = self.step_plainly_with_mutex(context) else { break };
                call
            };
            if context.deferred.is_pending() {
                context.end_job();
                context.deferred.run();
            }
            if call.is_plain {
                context.reaction.set(Some(call));
                call.react_plainly(Body::Main);
            } else {
                run_unusual_job(partition, context, Job::plain(call.reaction));
            }
        }
        context.end_job();
    }

    #[cold]
    #[inline(never)]
    fn step_plainly_with_mutex(&self, context: &Context) -> Option<&'static Call> {
        let mut state = self.partition.lock_from(context);
        state.scheduler.step_plainly(|stage| self.sharing.is_shared(stage))
    }

    #[cold]
    fn answer_knock(&mut self, state: &mut Locked) {
        self.partition.has_knock.swap(false, Acquire);
        self.leave.take();
        if let Some(rest) = self.workers.answer_sample() {
            self.sharing.note_sample(state.scheduler.stage(), rest);
        }
        if let Some(wishes) = self.partition.probe.take_new_wishes() {
            let host = &mut state.scheduler.host;
            self.is_inspected = host.watch.adopt(wishes, host.current.get(), host.raised);
            state.scheduler.inspect(self.is_inspected);
        }
    }

    /// This and the next may wait for a device, so nothing is locked meanwhile.
    #[inline(never)]
    fn encode(&self, state: Locked, context: &Context, connection: ConnectionId) {
        let pool = state.scheduler.host.pool(connection);
        self.release(state, context);
        let message = encode(self.partition.federate, connection, pool);
        let mut state = self.partition.lock_from(context);
        self.partition.check(state.scheduler.send_encoded(message));
    }

    #[inline(never)]
    fn decode(&self, mut state: Locked, context: &Context) {
        let (connection, message) = state.scheduler.take_undecoded();
        self.release(state, context);
        let outcome = decode(self.partition.federate, connection, &message);
        let state = self.partition.lock_from(context);
        self.partition.check(state.scheduler.check_decoding(connection, outcome));
    }

    /// Unlocks the scheduler before users' code runs, and passes its news on.
    #[inline(always)]
    fn release(&self, state: Locked, context: &Context) {
        let has_news = !self.is_alone && state.scheduler.has_news();
        match &self.partition.federation {
            _ if self.is_alone => drop(state),
            None if has_news => self.partition.send(state),
            None => drop(state),
            Some(federation) => {
                drop(state);
                let mut leave = self.leave.get();
                if !leave.take_step(has_news) {
                    leave = federation.step(has_news);
                }
                self.leave.set(leave);
            }
        }
        context.deferred.run();
    }

    #[inline(never)]
    fn run_in_parallel(&mut self, mut state: Locked, context: &Context, job: Job, plain: bool) {
        self.jobs.clear();
        self.jobs.push(job);
        while let Some(job) = state.scheduler.parallel_job(&self.jobs) {
            self.jobs.push(job);
        }
        let stage = state.scheduler.stage();
        if self.jobs.len() == 1 {
            self.note_batch(stage, Times::default());
            return self.run_alone(state, context, job, plain);
        }
        self.release(state, context);
        let mut own = 0;
        if self.has_confined {
            let is_free = |job: &Job| !self.partition.calls[job.reaction.index()].is_confined;
            self.jobs.sort_by_key(is_free);
            own = self.jobs.partition_point(|it| !is_free(it));
        }
        let expected = self.sharing.plan_batch(stage);
        let own = if expected.is_some() { own } else { self.jobs.len() };
        let times = self.workers.run(&self.jobs, own, expected.unwrap_or_default());
        self.note_batch(stage, times);
    }

    fn note_batch(&mut self, stage: u32, times: Times) {
        if self.sharing.note_batch(stage, self.jobs.len(), times) {
            self.workers.take_samples();
        }
    }

    #[inline(never)]
    fn end_tag(&self, mut state: Locked, context: &Context) {
        let federate = self.partition.federate;
        let resets = std::mem::take(&mut state.scheduler.host.resets);
        self.release(state, context);
        self.partition.observer.inspect(|observer| observer.save_if_full());
        self.repeat_expiries();
        for (reactor, mode) in resets {
            let instance = federate.instances().get(reactor);
            let _exclusive = instance.exclude();
            instance.reset_state(mode);
        }
    }

    /// Before a wait, which any later change ends.
    #[inline(never)]
    fn pause(&self, mut state: Locked, progress: Progress) {
        state.has_changed = false;
        self.leave.take();
        if progress == Progress::Finished {
            self.partition.leave_mailbox(&mut state);
            self.workers.rest();
            self.partition.probe.note_end();
        }
        if self.partition.federation.is_none() {
            // What has arrived may let it promise more, with no work of its own.
            self.partition.send(state);
        }
    }
}
