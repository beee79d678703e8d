//! Threads that run independent reactions beside the driver.
//!
//! Each thread starts on its own share of a batch, so that reactors stay with their cores, and then
//! takes from the others'. To wake a thread costs more than most batches do. So a helper keeps its
//! core for a moment after a long one, and otherwise dozes and looks in now and then.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard, RwLock, RwLockWriteGuard};

/// The longest that a shared job waits behind a slow one, and the time between samples.
const DOZE: Duration = Duration::from_millis(1);
const WORTH_WAKING_FOR: Duration = Duration::from_micros(20);
/// The longest that a thread polls, since to be woken takes about as long.
const POLL: Duration = Duration::from_micros(100);
/// The start of that, for which it does not offer its core to others.
const SPIN: Duration = Duration::from_micros(10);

/// Of a batch.
#[derive(Clone, Copy, Default)]
pub(crate) struct Times {
    /// From its start to its end.
    pub wall: Duration,
    /// About the sum of its jobs' own times.
    pub work: Duration,
}

/// The body of a helper's thread.
type Helper = Box<dyn FnOnce() + Send>;

pub(crate) struct Workers<Job> {
    shared: Arc<Shared<Job>>,
    helpers: usize,
    spawn: Box<dyn Fn(Helper)>,
}

struct Shared<Job> {
    run: Box<dyn Fn(Job) + Send + Sync>,
    ask_for_sample: Box<dyn Fn() + Send + Sync>,
    /// Whoever runs its jobs is reading it, so to write it is to wait for them.
    batch: Line<RwLock<Batch<Job>>>,
    rest: Line<Mutex<Rest>>,
    seats: Box<[Line<Seat>]>,
}

/// Keeps what threads write apart in the cache.
#[derive(Default)]
#[repr(align(128))]
struct Line<T>(T);

struct Batch<Job> {
    jobs: Vec<Job>,
    /// For each thread that is wanted, the driver first, its next job and the end of its share.
    shares: Vec<Line<(AtomicUsize, usize)>>,
    /// How long helpers poll for the next one.
    patience: Duration,
}

/// Where a helper waits.
#[derive(Default)]
struct Seat {
    /// How many it has been wanted for.
    batches: AtomicU64,
    is_driver_awake: AtomicBool,
    has_work: Condvar,
}

struct Rest {
    /// For each helper, whether it has stopped looking in.
    is_asleep: Vec<bool>,
    takes_samples: bool,
    sample_asked_at: Option<Instant>,
    is_closed: bool,
}

/// Calls `look` until it gives something, for at most `limit`.
fn poll<T>(limit: Duration, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let mut start = None;
    loop {
        for _ in 0..16 {
            if let found @ Some(_) = look() {
                return found;
            }
            std::hint::spin_loop();
        }
        match start.get_or_insert_with(Instant::now).elapsed() {
            time if time >= limit => return None,
            time if time >= SPIN => std::thread::yield_now(),
            _ => {}
        }
    }
}

impl<Job: Copy + Send + Sync + 'static> Workers<Job> {
    /// `count` includes the caller. The others start when they are first needed.
    pub(crate) fn new(
        count: usize,
        run: impl Fn(Job) + Send + Sync + 'static,
        ask_for_sample: impl Fn() + Send + Sync + 'static,
        spawn: impl Fn(Helper) + 'static,
    ) -> Self {
        let is_asleep = vec![false; count - 1];
        let shared = Shared {
            run: Box::new(run),
            ask_for_sample: Box::new(ask_for_sample),
            batch: Line(Batch { jobs: vec![], shares: vec![], patience: Duration::ZERO }.into()),
            seats: is_asleep.iter().map(|_| Line::default()).collect(),
            rest: Line(Mutex::new(Rest {
                is_asleep,
                takes_samples: false,
                sample_asked_at: None,
                is_closed: false,
            })),
        };
        Self { shared: Arc::new(shared), helpers: 0, spawn: Box::new(spawn) }
    }

    /// Runs the jobs, the first `own` of them and at least one on this thread. `expected` is their
    /// work, if that is known and not short.
    pub(crate) fn run(&mut self, jobs: &[Job], own: usize, expected: Duration) -> Times {
        let (own, free) = jobs.split_at(own.max(1));
        let helpers = self.shared.seats.len().min(free.len());
        self.start_helpers(helpers);
        let shared = &*self.shared;
        let mut batch = shared.await_helpers();
        batch.jobs.clear();
        batch.jobs.extend(free);
        let end = |share: usize| (share * jobs.len() / (helpers + 1)).saturating_sub(own.len());
        batch.shares.clear();
        batch.shares.extend((0..=helpers).map(|it| Line((end(it).into(), end(it + 1)))));
        batch.patience = POLL.min(expected);
        let batch = RwLockWriteGuard::downgrade(batch);
        for Line(seat) in &shared.seats[..helpers] {
            seat.is_driver_awake.store(true, Relaxed);
            seat.batches.store(seat.batches.load(Relaxed) + 1, Release);
        }
        shared.wake(&mut shared.rest.0.lock(), helpers, expected >= WORTH_WAKING_FOR);

        let start = Instant::now();
        own.iter().for_each(|&job| (shared.run)(job));
        let done = own.len() + shared.work(&batch, 0);
        drop(batch);
        let busy = start.elapsed();
        if done == jobs.len() {
            return Times { wall: busy, work: busy };
        }
        drop(shared.await_helpers());
        let wall = start.elapsed();
        Times { wall, work: wall.max(busy.mul_f32(jobs.len() as f32 / done as f32)) }
    }

    fn start_helpers(&mut self, count: usize) {
        while self.helpers < count {
            let (shared, index) = (self.shared.clone(), self.helpers);
            self.helpers += 1;
            (self.spawn)(Box::new(move || shared.help(index)));
        }
    }

    /// From now on a helper asks for a sample each time that it looks in.
    pub(crate) fn take_samples(&mut self) {
        self.start_helpers(1);
        let mut rest = self.shared.rest.0.lock();
        rest.takes_samples = true;
        self.shared.wake(&mut rest, 1, false);
    }

    /// How long ago a sample was asked for, if one was.
    pub(crate) fn answer_sample(&self) -> Option<Duration> {
        Some(self.shared.rest.0.lock().sample_asked_at.take()?.elapsed())
    }

    /// Before the driver sleeps. It ends the polling and the samples.
    pub(crate) fn rest(&self) {
        if self.helpers > 0 {
            let seats = self.shared.seats[..self.helpers].iter();
            seats.for_each(|seat| seat.0.is_driver_awake.store(false, Relaxed));
            let mut rest = self.shared.rest.0.lock();
            (rest.takes_samples, rest.sample_asked_at) = (false, None);
        }
    }
}

impl<Job> Drop for Workers<Job> {
    fn drop(&mut self) {
        let mut rest = self.shared.rest.0.lock();
        rest.is_closed = true;
        self.shared.wake(&mut rest, self.helpers, true);
    }
}

impl<Job> Shared<Job> {
    fn wake(&self, rest: &mut Rest, helpers: usize, even_from_doze: bool) {
        for (is_asleep, seat) in rest.is_asleep[..helpers].iter_mut().zip(&self.seats) {
            if std::mem::take(is_asleep) || even_from_doze {
                seat.0.has_work.notify_one();
            }
        }
    }

    fn await_helpers(&self) -> RwLockWriteGuard<'_, Batch<Job>> {
        let batch = &self.batch.0;
        let try_write = || (!batch.is_locked()).then(|| batch.try_write()).flatten();
        poll(POLL, try_write).unwrap_or_else(|| batch.write())
    }
}

impl<Job: Copy> Shared<Job> {
    /// Returns how many jobs it has run.
    fn work(&self, batch: &Batch<Job>, share: usize) -> usize {
        let (before, from_own) = batch.shares.split_at(share);
        let mut done = 0;
        for Line((next, end)) in from_own.iter().chain(before) {
            let claim = || (next.load(Relaxed) < *end).then(|| next.fetch_add(1, Relaxed));
            while let Some(position) = claim().filter(|position| position < end) {
                (self.run)(batch.jobs[position]);
                done += 1;
            }
        }
        done
    }

    fn help(&self, index: usize) {
        let Seat { batches, is_driver_awake, .. } = &self.seats[index].0;
        loop {
            let seen = batches.load(Acquire);
            let has_news = || batches.load(Relaxed) != seen;
            // While the driver writes, no job is left, and the next batch is still to be counted.
            let patience = self.batch.0.try_read().map(|batch| {
                self.work(&batch, batch.shares.len().min(index + 1));
                batch.patience
            });
            let is_over = || (has_news() || !is_driver_awake.load(Relaxed)).then_some(());
            poll(patience.unwrap_or(SPIN), is_over);
            let mut expects_more = true;
            while !has_news() {
                let mut rest = self.rest.0.lock();
                if rest.is_closed {
                    return;
                }
                if !has_news() {
                    self.doze(&mut rest, index, std::mem::take(&mut expects_more));
                }
            }
        }
    }

    fn doze(&self, rest: &mut MutexGuard<Rest>, index: usize, expects_more: bool) {
        let takes_samples = |rest: &Rest| index == 0 && rest.takes_samples;
        if !expects_more && !takes_samples(rest) {
            rest.is_asleep[index] = true;
            return self.seats[index].0.has_work.wait(rest);
        }
        if self.seats[index].0.has_work.wait_for(rest, DOZE).timed_out() && takes_samples(rest) {
            rest.sample_asked_at.get_or_insert_with(Instant::now);
            (self.ask_for_sample)();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn jobs_that_need_each_other_finish_even_after_many_quick_batches() {
        let (barrier, done) = (Barrier::new(3), Arc::new(AtomicUsize::new(0)));
        let counter = done.clone();
        let mut workers = Workers::new(
            3,
            move |meets: bool| {
                if meets {
                    barrier.wait();
                }
                counter.fetch_add(1, Ordering::Relaxed);
            },
            || {},
            |helper| _ = std::thread::spawn(helper),
        );
        for batch in 1..=3000 {
            let jobs = [batch % 100 == 0; 3];
            workers.run(&jobs, usize::from(batch % 200 == 0), Duration::ZERO);
            assert_eq!(done.load(Ordering::Relaxed), 3 * batch);
        }
    }

    #[test]
    fn each_job_runs_once_before_the_batch_returns_and_own_ones_stay() {
        let runs: Arc<[AtomicUsize]> = (0..40).map(|_| AtomicUsize::new(0)).collect();
        let (counts, driver) = (runs.clone(), std::thread::current().id());
        let run = move |(job, is_own): (usize, bool)| {
            (0..job * 20).for_each(|_| std::hint::spin_loop());
            let is_in_place = !is_own || std::thread::current().id() == driver;
            counts[job].fetch_add(is_in_place.into(), Ordering::Relaxed);
        };
        let mut workers = Workers::new(4, run, || {}, |helper| _ = std::thread::spawn(helper));
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let count = rng.usize(1..40);
            let own = if rng.bool() { 0 } else { rng.usize(..=count) };
            let jobs: Vec<_> = (0..count).map(|job| (job, job < own)).collect();
            workers.run(&jobs, own, Duration::from_micros(rng.u64(..40)));
            let runs: Vec<_> = runs.iter().map(|it| it.swap(0, Ordering::Relaxed)).collect();
            assert_eq!(runs, Vec::from_iter((0..40).map(|job| usize::from(job < count))));
        }
    }

    #[test]
    fn samples_are_asked_for_until_the_driver_rests() {
        let (ask, asked) = std::sync::mpsc::channel();
        let spawn = |helper| _ = std::thread::spawn(helper);
        let mut workers = Workers::new(2, |()| {}, move || _ = ask.send(()), spawn);
        workers.take_samples();
        asked.recv().unwrap();
        assert!(workers.answer_sample().is_some());
        workers.rest();
        asked.try_iter().for_each(drop);
        assert!(asked.recv_timeout(10 * DOZE).is_err() && workers.answer_sample().is_none());
    }
}
