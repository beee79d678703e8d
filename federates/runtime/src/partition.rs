//! One scheduler, as threads share it.

use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32};
use std::time::Duration;

use lfc_program::{PartitionId, Plan, SignalId};
use lfc_protocol::{Tag, WINDOW};
use lfc_scheduler::{Fault, Job, Recovery, Scheduler};
use parking_lot::Condvar;

use crate::arena::Arena;
use crate::biased_lock::{BiasedLock, Guard};
use crate::clock::Clock;
use crate::context::{self, Context};
use crate::deferred;
use crate::federate::Federate;
use crate::federation::Federation;
use crate::host::PartitionHost;
use crate::inspection::{PortWatch, Probe};
use crate::instances::Call;
use crate::mailbox::{Mail, Mailbox};
use crate::observation::Observer;
use crate::outputs::OutputWatch;
use crate::process::Coordination;
use crate::recovery::Comeback;

pub(crate) struct Partition {
    pub federate: &'static Federate,
    pub id: PartitionId,
    pub workers: usize,
    pub current: &'static CurrentTag,
    /// Set if the run is traced, recorded or replayed, or the federate keeps a journal.
    pub observer: Option<&'static Observer>,
    pub comeback: &'static Comeback,
    /// Whether there is no observer, and no job can be one that is repeated.
    pub has_plain_jobs: AtomicBool,
    /// For each reaction.
    pub calls: &'static [Call],
    pub mailbox: Mailbox,
    /// Set if it has links to an RTI.
    pub federation: Option<Federation>,
    /// Tells the driver to look up from its quick steps: for a sample, a failure, the links or a viewer.
    pub has_knock: AtomicBool,
    /// It is biased towards the driver.
    state: BiasedLock<State>,
    has_changed: Condvar,
    pub watchdog_changed: Box<[Condvar]>,
    pub probe: Box<Probe>,
}

pub(crate) type Locked<'a> = Guard<'a, State>;

pub(crate) struct State {
    pub scheduler: Scheduler<'static, PartitionHost>,
    /// Whether another step might get further than the last.
    pub has_changed: bool,
    /// Whether the driver must be woken to see that.
    is_asleep: bool,
    /// An empty list, to take the place of the mailbox's.
    mail: Vec<Mail>,
}

/// A copy that reactions can read with no lock.
#[derive(Default)]
pub(crate) struct CurrentTag {
    time: AtomicI64,
    microstep: AtomicU32,
    is_last: AtomicBool,
}

impl CurrentTag {
    pub(crate) fn set(&self, tag: Tag, is_last: bool) {
        self.time.store(tag.time, Relaxed);
        self.microstep.store(tag.microstep, Relaxed);
        self.is_last.store(is_last, Relaxed);
    }

    pub(crate) fn get(&self) -> Tag {
        Tag { time: self.time.load(Relaxed), microstep: self.microstep.load(Relaxed) }
    }

    /// How far the clock is past it.
    pub(crate) fn lag(&self, clock: &Clock) -> i64 {
        clock.elapsed().saturating_sub(self.time.load(Relaxed))
    }

    /// Of what was sent at this time. A simulation goes by the tag, so that each run is the same.
    pub(crate) fn age(&self, plan: &Plan, sent: i64, now: impl FnOnce() -> i64) -> i64 {
        let now = if plan.options.is_simulated() { self.time.load(Relaxed) } else { now() };
        now.saturating_sub(sent).max(0)
    }

    pub(crate) fn is_last(&self) -> bool {
        self.is_last.load(Relaxed)
    }
}

impl Partition {
    pub(crate) fn new(
        federate: &'static Federate,
        id: PartitionId,
        calls: &'static [Call],
        arena: &Arena,
    ) -> Result<Self, String> {
        let (plan, instances) = (federate.plan, federate.instances());
        let current = arena.keep(CurrentTag::default());
        let comeback = arena.keep(Comeback::new(federate));
        let observer = Observer::of(federate, id, current, comeback)?.map(|it| arena.keep(it));
        let (resets, is_far, encoded) = Default::default();
        // A recording has the same bytes in every placement.
        let is_recorded = plan.options.flags.record.is_some() || federate.process.replay.is_some();
        // A channel that retains its messages needs them as bytes.
        let has_checkpoints =
            plan.options.flags.checkpoint.is_some() || plan.options.flags.resume.is_some();
        let host = PartitionHost {
            federate,
            plan,
            instances,
            calls,
            current,
            observer,
            comeback,
            resets,
            is_far,
            encoded,
            raised: None,
            has_device_wires: federate.process.has_device_wires,
            can_share: federate.process.federates().len() > 1 && !is_recorded && !has_checkpoints,
            watch: Box::new(PortWatch::new(federate)),
            outputs: OutputWatch::for_test(federate, id)?,
        };
        let mut scheduler = Scheduler::new(plan, id, host, WINDOW);
        observer.inspect(|observer| observer.attach(&mut scheduler));
        if scheduler.host.outputs.is_some() {
            scheduler.inspect(true);
        }
        for (action, tag, bytes) in &plan.options.inputs {
            if plan.program.partition_of(plan.program.actions[*action].reactor) == id {
                scheduler.feed(*action, *tag, std::borrow::Cow::from(bytes).into());
            }
        }
        let state = State { scheduler, has_changed: false, is_asleep: false, mail: vec![] };
        let federation = (federate.process.coordination == Coordination::Rti).then(Federation::new);
        let no_file = |error| format!("cannot make a file to wait on: {error}");
        Ok(Self {
            federate,
            id,
            workers: federate.workers(Some(id)),
            current,
            observer,
            comeback,
            has_plain_jobs: (observer.is_none() && !comeback.is_unsettled()).into(),
            calls,
            mailbox: Mailbox::default(),
            federation: federation.transpose().map_err(no_file)?,
            has_knock: AtomicBool::new(false),
            state: BiasedLock::new(state),
            has_changed: Condvar::new(),
            watchdog_changed: federate
                .plan
                .program
                .watchdogs
                .iter()
                .map(|_| Condvar::new())
                .collect(),
            probe: Box::default(),
        })
    }

    /// Fails the federate if there is a fault.
    #[inline(always)]
    pub(crate) fn check<T>(&self, result: Result<T, Fault>) -> Option<T> {
        let fail = |Fault(message)| {
            self.federate.fail(format!("{message}\n  at tag {}", self.current.get()));
        };
        result.map_err(fail).ok()
    }

    #[inline]
    pub(crate) fn is_overdue(&self, job: Job) -> bool {
        match self.observer {
            _ if self.comeback.is(Recovery::Starting) => {
                job.is_overdue(self.comeback.starting_lag(&self.federate.clock))
            }
            None => job.is_overdue(self.current.lag(&self.federate.clock)),
            Some(observer) => observer.is_overdue(job),
        }
    }

    /// The same where a handler is to run if it is, so that it counts as a miss.
    #[inline]
    pub(crate) fn misses_deadline(&self, job: Job) -> bool {
        let is_overdue = self.is_overdue(job);
        if is_overdue && !self.comeback.is_repeating() {
            self.probe.note_missed_deadline();
        }
        is_overdue
    }

    /// Makes the calling thread its driver.
    pub(crate) fn claim(&self) {
        context::with(|context| self.state.claim(&context.thread));
    }

    pub(crate) fn knock(&self) {
        self.has_knock.store(true, Release);
    }

    /// For calls that cannot give the scheduler more to do.
    #[inline(always)]
    pub(crate) fn lock(&self) -> Locked<'_> {
        context::with(|context| self.lock_from(context))
    }

    #[inline(always)]
    pub(crate) fn lock_from(&self, context: &Context) -> Locked<'_> {
        self.state.lock(&context.thread)
    }

    /// `None` unless this is its driver, which has long been the only one to lock it.
    #[inline(always)]
    pub(crate) fn lock_by_bias(&self, context: &Context) -> Option<Locked<'_>> {
        self.state.lock_by_bias(&context.thread)
    }

    pub(crate) fn lock_to_wait(&self) -> Locked<'_> {
        context::with(|context| self.state.lock_to_wait(&context.thread))
    }

    #[inline(always)]
    pub(crate) fn try_lock_for(&self, time: Duration) -> Option<Locked<'_>> {
        context::with(|context| self.state.try_lock_for(&context.thread, time))
    }

    /// Calls the scheduler from outside its driver, and wakes that.
    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut Scheduler<PartitionHost>) -> T) -> T {
        let mut state = self.lock();
        self.note_change(&mut state);
        change(&mut state.scheduler)
    }

    /// Holds back a thread that schedules an action faster than its events are used. It gives up
    /// after a second, since a reaction may be waiting for a lock that the thread holds.
    pub(crate) fn await_room(&self, action: SignalId) {
        for _ in 0..1000 {
            if !self.lock().scheduler.throttles(action) {
                return;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    #[inline]
    pub(crate) fn note_change(&self, state: &mut State) {
        state.has_changed = true;
        if std::mem::take(&mut state.is_asleep) {
            self.wake();
        }
    }

    #[cold]
    fn wake(&self) {
        match &self.federation {
            Some(federation) => federation.wake(),
            None => _ = self.has_changed.notify_one(),
        }
    }

    /// Gives the scheduler what the others of this process have sent.
    #[inline(never)]
    pub(crate) fn take_mail(&self, state: &mut State) {
        self.mailbox.take(&mut state.mail);
        if state.mail.is_empty() {
            return;
        }
        self.note_change(state);
        let (State { scheduler, mail, .. }, now) = (state, self.federate.clock.elapsed());
        for mail in mail.drain(..).filter(|_| !self.federate.has_failed()) {
            self.check(match mail {
                Mail::Frame(from, frame) => scheduler.handle_frame(from, frame, now),
                Mail::Order(order) => scheduler.handle_order(order),
            });
        }
    }

    /// Has its news passed on. Any thread may call it, with no partition locked.
    pub(crate) fn flush(&self) {
        match &self.federation {
            Some(federation) => federation.wake(),
            None => self.send(self.lock()),
        }
    }

    /// The same for a partition with no links.
    #[inline]
    pub(crate) fn send(&self, mut state: Locked) {
        state.scheduler.promise();
        self.federate.process.router.route(self, state, None);
    }

    /// Whether a wait for this time is over.
    pub(crate) fn is_due(&self, until: Option<i64>) -> bool {
        self.mailbox.has_mail()
            || self.lock().has_changed
            || until.is_some_and(|time| time <= self.federate.clock.elapsed())
    }

    /// From now on, a change wakes the driver. Returns false if there is one already.
    pub(crate) fn begin_sleep(&self, state: &mut State) -> bool {
        self.leave_mailbox(state);
        state.is_asleep = !state.has_changed;
        state.is_asleep
    }

    pub(crate) fn end_sleep(&self, state: &mut State) {
        state.is_asleep = false;
        self.mailbox.set_attended(true);
    }

    /// From now on, senders deliver their mail themselves.
    pub(crate) fn leave_mailbox(&self, state: &mut State) {
        self.mailbox.set_attended(false);
        self.take_mail(state);
    }

    /// Returns at this time, or when something has changed since the last step. Meanwhile it keeps
    /// the coordinator informed.
    pub(crate) fn sleep(&self, until: Option<i64>) {
        if let Some(federation) = &self.federation {
            return federation.sleep(until);
        }
        let clock = &self.federate.clock;
        while !self.is_due(until) {
            let mut state = self.lock();
            if state.scheduler.owes_reports() {
                state.scheduler.report();
            }
            self.send(state);
            deferred::run();

            let mut state = self.lock_to_wait();
            let wake_at = until.into_iter().chain(state.scheduler.report_due()).min();
            if self.begin_sleep(&mut state) {
                state.wait(&self.has_changed, wake_at.map(|time| clock.until(time)));
                state = self.lock();
            }
            self.end_sleep(&mut state);
        }
    }

    /// After its federate's failure, lets its threads see that.
    pub(crate) fn abandon(&self) {
        let mut state = self.lock();
        self.note_change(&mut state);
        self.leave_mailbox(&mut state);
        self.wake_watchdogs();
    }

    pub(crate) fn wake_watchdogs(&self) {
        self.watchdog_changed.iter().for_each(|it| _ = it.notify_one());
    }

    /// The events that the run ended before. Their destructors run with the scheduler unlocked.
    pub(crate) fn drop_leftovers(&self) {
        let events = self.lock().scheduler.take_leftovers();
        drop(events);
        self.wake_watchdogs();
    }
}
