//! A federate's links to the RTI and to its peers.
//!
//! The thread that steps the scheduler, its *driver*, also reads and writes the links, so no message
//! waits for another thread. When a long reaction keeps the driver away, a *deputy* thread takes the
//! links over, so that the reaction neither holds messages back nor looks like a crash.

mod bulletin;
mod clock_sync;
mod joining;
mod links;
mod pace;
mod sleep;
mod station;

use std::os::fd::AsRawFd;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use lfc_program::Plan;
use lfc_protocol::FromRti;
use lfc_quic::Error;
use parking_lot::{Mutex, MutexGuard};

use crate::clock::CLOCK;
use crate::failure::{fail, spawn};
use crate::partition::Partition;
use pace::{Errand, Pace};
use sleep::{Bell, Ticker};
use station::Station;

/// The deputy looks in this often while the driver is awake.
const TICK: Duration = Duration::from_millis(1);
/// How long a federate waits for a promise before it turns to the RTI.
const REPORT_AFTER: Duration = Duration::from_micros(200);
/// The same where promises are enough, and a report only tells that the events have run out.
const REPORT_AT_LEISURE: Duration = Duration::from_millis(10);

pub struct Federation {
    post: OnceLock<Mutex<Post>>,
    /// Wakes whichever thread sleeps on the links.
    bell: Bell,
    ticker: Ticker,
}

/// The driver holds its lock for as long as it waits.
struct Post {
    station: Station,
    pace: Pace,
    is_deputys: bool,
    report_after: Duration,
    /// Set by the first wait after some work, or after the last report.
    report_at: Option<Instant>,
}

impl Federation {
    pub fn new() -> Self {
        Self { post: OnceLock::new(), bell: Bell::new(), ticker: Ticker::new() }
    }

    /// Calls `begin` with the start time, once that is agreed.
    pub fn join(
        &'static self,
        plan: &'static Plan,
        partition: &'static Partition,
        begin: impl FnOnce(i64),
    ) {
        let joined = joining::join(plan, partition.id.index()).unwrap_or_else(|error| fail(error));
        begin(joined.start);
        let needs_grants = plan.lookahead.graph.needs_grants();
        let post = self.post.get_or_init(|| {
            Mutex::new(Post {
                station: Station::new(plan, partition, joined),
                pace: Pace::new(!plan.options.settings.fast, Instant::now()),
                is_deputys: false,
                report_after: if needs_grants { REPORT_AFTER } else { REPORT_AT_LEISURE },
                report_at: None,
            })
        });
        self.ticker.set(TICK);
        spawn("lf-deputy", || self.deputize(post));
    }

    /// Any thread may call this, to have the scheduler's news sent and its changes seen.
    pub fn ring_bell(&self) {
        self.bell.ring();
    }

    /// For the driver.
    #[inline]
    fn take_post(&self) -> MutexGuard<'_, Post> {
        let mut post = self.post.get().expect("it joins before it runs").lock();
        if std::mem::take(&mut post.is_deputys) {
            self.ticker.set(TICK);
        }
        post
    }

    /// The driver calls this before the jobs of each step.
    #[inline]
    pub fn step(&self, has_news: bool) {
        let (mut post, now) = (self.take_post(), Instant::now());
        post.report_at = None;
        match post.pace.step(now, has_news) {
            Errand::None => return,
            Errand::Send => {}
            Errand::Exchange => {
                post.pace.exchanged_at = now;
                post.station.bulletin.note_activity(now);
                post.station.receive(now);
            }
        }
        post.station.send();
        post.pace.end_errand(Instant::now());
    }

    /// The start of the driver's wait. Returns whether the wait is over.
    pub fn poll_briefly(&self, until: Option<i64>) -> bool {
        let mut post = self.take_post();
        let Post { station, pace, report_after, report_at, .. } = &mut *post;
        station.send();
        let mut now = Instant::now();
        station.bulletin.note_activity(now);
        let polling = pace.begin_wait(now);
        // Frames that change nothing must not put the report off for ever.
        if now >= *report_at.get_or_insert(now + *report_after) {
            return false;
        }
        loop {
            station.receive(now);
            if is_over(station.partition, until) {
                pace.end_wait(now);
                return true;
            }
            if now >= polling.ends_at {
                return false;
            }
            station.links.transmit();
            let spins = now < polling.spins_until;
            if spins {
                station.links.watch_rings()
            } else {
                std::thread::yield_now()
            }
            let before = std::mem::replace(&mut now, Instant::now());
            if !spins {
                pace.note_yield(before, now);
            }
        }
    }

    /// The rest of the driver's wait.
    pub fn sleep(&self, until: Option<i64>) {
        let mut post = self.take_post();
        let Post { station, pace, report_at, .. } = &mut *post;
        let partition = station.partition;
        let instant = |time| Instant::now().checked_add(CLOCK.until(time));
        self.ticker.set(Duration::ZERO);
        loop {
            let mut state = partition.lock();
            let is_asked = state.scheduler.report_due().is_some_and(|time| time <= CLOCK.elapsed());
            if report_at.take_if(|time| *time <= Instant::now()).is_some() || is_asked {
                state.scheduler.report();
            }
            let answer_at = state.scheduler.report_due().and_then(instant);
            state.is_asleep = !state.has_changed;
            let wake_at = state.has_changed.then(Instant::now);
            drop(state);

            station.send();
            let (mut files, links_due) = station.prepare_to_sleep(&self.bell);
            let times = [wake_at, until.and_then(instant), answer_at, *report_at, links_due];
            files.sleep(times.into_iter().flatten().min());
            partition.lock().is_asleep = false;
            station.end_sleep(&files, &self.bell);
            if is_over(partition, until) {
                break;
            }
        }
        self.ticker.set(TICK);
        pace.end_wait(Instant::now());
    }

    /// Returns once no other federate needs anything more from this one.
    pub fn await_finish(&self) {
        let mut post = self.take_post();
        self.ticker.set(Duration::ZERO);
        while !post.station.has_finished {
            post.station.send();
            let (mut files, until) = post.station.prepare_to_sleep(&self.bell);
            files.sleep(until);
            post.station.end_sleep(&files, &self.bell);
        }
        post.station.close();
    }

    /// The deputy's thread. Each of its turns lasts until the driver takes the post back.
    fn deputize(&self, post: &Mutex<Post>) {
        loop {
            self.ticker.wait();
            let is_left = |post: &MutexGuard<Post>| {
                post.pace.exchanged_at.elapsed() >= TICK && !post.station.has_finished
            };
            let Some(mut held) = post.try_lock().filter(is_left) else { continue };
            held.is_deputys = true;
            self.ticker.set(Duration::ZERO);
            loop {
                held.station.send();
                let (mut files, until) = held.station.prepare_to_sleep(&self.bell);
                files.add(self.ticker.0.as_raw_fd());
                drop(held);
                files.sleep(until);
                let Some(again) = post.try_lock().filter(|post| post.is_deputys) else { break };
                held = again;
                held.station.end_sleep(&files, &self.bell);
            }
        }
    }
}

fn is_over(partition: &Partition, until: Option<i64>) -> bool {
    partition.lock().has_changed || until.is_some_and(|time| time <= CLOCK.elapsed())
}

fn rti_lost(error: Error) -> String {
    match error {
        Error::Aborted(reason) => format!("stopped by the RTI: {reason}"),
        error => format!("lost the RTI: {error}"),
    }
}

fn out_of_turn(frame: &FromRti) -> String {
    format!("protocol violation: the RTI sent {frame:?} out of turn")
}
